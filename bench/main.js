// Runs the parts of the benchmark that are asked for, and prints a line for each figure.

import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { django, todomvc } from "./apps.js";
import { interleaved, peakMemory, time } from "./measure.js";
import { plant, SAMPLES } from "./planted.js";
import { review } from "./review.js";
import { DIMENSIONS, growingApp, writeProject } from "./scale.js";

/** @typedef {import("./measure.js").Command} Command */
/** @typedef {{ median: number, least: number, most: number }} Spread */

const HERE = import.meta.dirname;
const PROGRAM = process.env.BENCH_PROOFRUN ?? join(HERE, "../target/release/proofrun");
const SECRETS = { PROOFRUN_SECRET_PASSWORD: "qa-pass-123" };
const MEMORY_ROUNDS = 3;

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "7" } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
const scratch = await mkdtemp(join(tmpdir(), "proofrun-bench-"));

/** @type {(cwd: string, url: string, ...words: string[]) => Command} */
const proofrun = (cwd, url, ...words) => ({
  program: PROGRAM,
  words: ["run", "--url", url, "--workers", "2", ...words],
  cwd,
  env: SECRETS,
});

/** @type {(suite: string, url: string, keepsTraces: boolean, ...words: string[]) => Command} */
const playwright = (suite, url, keepsTraces, ...words) => ({
  // Straight through Node, so that `npx` is not counted against it.
  program: process.execPath,
  words: [join(HERE, "../node_modules/@playwright/test/cli.js"), "test", `${suite}.spec.js`, ...words],
  cwd: HERE,
  env: { ...SECRETS, BENCH_URL: url, BENCH_OUT: join(scratch, "playwright"), BENCH_TRACE: keepsTraces ? "yes" : "" },
});

/** @param {string} suite @returns {Promise<string>} A copy, for a run to leave its files in. */
async function copyOf(suite) {
  await cp(join(HERE, suite, "qa"), join(scratch, suite, "qa"), { recursive: true });
  return join(scratch, suite);
}

/** @param {Command[]} commands @param {number} [count] @returns {Promise<Spread[]>} */
async function timed(commands, count = rounds) {
  // One round is not counted, so that each finds its files cached.
  for (const command of commands) await time(command);
  return interleaved(commands, count, time);
}

/** @param {string} name @param {string} unit @param {Spread} [first] @param {Spread} [second] @returns {void} */
function show(name, unit, first, second) {
  if (!first || !second) throw new Error(`${name} was not measured`);
  /** @type {(spread: Spread) => string} */
  const told = ({ median, least, most }) =>
    `${median.toPrecision(3)} ${unit} (${least.toPrecision(3)} to ${most.toPrecision(3)})`;
  console.log(`${name}: ${told(first)} / ${told(second)} = ${(first.median / second.median).toFixed(2)}`);
}

/** @param {string} suite @param {import("./apps.js").App} app @returns {Promise<void>} */
async function compareSuite(suite, { url }) {
  const [ours, bare] = [proofrun(await copyOf(suite), url), playwright(suite, url, false)];
  const [own, withoutTraces, withTraces] = await timed([ours, bare, playwright(suite, url, true)]);
  show(`${suite}, Playwright with no trace / Proofrun`, "s", withoutTraces, own);
  show(`${suite}, Playwright keeping traces on failure / Proofrun`, "s", withTraces, own);
  const [lighter, heavier] = await interleaved(
    [ours, bare],
    MEMORY_ROUNDS,
    async (command) => (await peakMemory(command)).all,
  );
  show(`${suite}, peak memory, Proofrun / Playwright with no trace`, "MB", lighter, heavier);
}

/** @param {import("./apps.js").App} app @returns {Promise<void>} */
async function compareColdStart({ url }) {
  const name = "Adds a todo";
  const commands = [
    playwright("todomvc", url, false, "--grep", name),
    proofrun(await copyOf("todomvc"), url, "--scenario", name),
  ];
  const [theirs, ours] = await timed(commands);
  show("one test from a cold start, Playwright / Proofrun", "s", theirs, ours);
}

/** @param {import("./apps.js").App} app @returns {Promise<void>} */
async function compareSizes({ url }) {
  for (const { name, size, steps } of DIMENSIONS) {
    const projects = await Promise.all(
      [10 * size, size].map((count) => writeProject(join(scratch, `${name} ${count}`), steps(count))),
    );
    const commands = projects.map((project) => proofrun(project, url));
    const [large, small] = await timed(commands, Math.min(rounds, 3));
    show(`${name}, ${10 * size} / ${size}`, "s", large, small);
    for (const command of commands) {
      const { own, all } = await peakMemory(command);
      console.log(
        `  ${command === commands[0] ? 10 * size : size}: at most ${own.toFixed(0)} MB, and ${all.toFixed(0)} MB with the browser`,
      );
    }
  }
}

/** @type {Record<string, [() => Promise<import("./apps.js").App>, (app: import("./apps.js").App) => Promise<void>]>} */
const PARTS = {
  todomvc: [todomvc, (app) => compareSuite("todomvc", app)],
  cold: [todomvc, compareColdStart],
  django: [() => django(scratch), (app) => compareSuite("django", app)],
  scale: [growingApp, compareSizes],
};

try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
    if (/^(planted|review)/.test(name)) {
      const samples = name.includes(":") ? name.split(":").slice(1) : Object.keys(SAMPLES);
      for (const sample of samples) await (name.startsWith("review") ? review : plant)(PROGRAM, scratch, sample);
      continue;
    }
    const [start, compare] = PARTS[name] ?? [];
    if (!start || !compare)
      throw new Error(`There is no part "${name}". The parts are planted, review, ${Object.keys(PARTS).join(", ")}.`);
    const app = await start();
    await compare(app).finally(app.stop);
  }
} finally {
  await rm(scratch, { recursive: true, force: true });
}
