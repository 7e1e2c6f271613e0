// The time and the peak memory of a command, with all the processes that it starts.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";

/** @typedef {{ program: string, words: string[], cwd: string, env?: Record<string, string> }} Command */

/**
 * A run in which a test fails measures nothing, and stops the benchmark.
 * @param {Command} command @param {(process: number) => void} [sample] Called ten times a second.
 * @returns {Promise<number>} Seconds.
 */
export async function time({ program, words, cwd, env }, sample) {
  const started = performance.now();
  const child = spawn(program, words, { cwd, env: { ...process.env, ...env } });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (part) => (output += part));
  const sampling = sample && setInterval(() => sample(child.pid ?? 0), 100);
  const [status] = await once(child, "exit");
  clearInterval(sampling);
  if (status !== 0) throw new Error(`${program} ${words.join(" ")} ended with ${status}:\n${output.slice(-4000)}`);
  return (performance.now() - started) / 1000;
}

/**
 * Proportional set sizes, so that a page which processes share counts once. Reading them is slow,
 * so these runs are not timed.
 * @param {Command} command @returns {Promise<{ all: number, own: number }>} Megabytes.
 */
export async function peakMemory(command) {
  const peak = { all: 0, own: 0 };
  await time(command, (root) => {
    const sizes = family(root).map(
      (id) => Number(/^Pss: +(\d+)/m.exec(read(`/proc/${id}/smaps_rollup`))?.[1] ?? 0) / 1024,
    );
    peak.all = Math.max(
      peak.all,
      sizes.reduce((sum, size) => sum + size),
    );
    peak.own = Math.max(peak.own, sizes[0] ?? 0);
  });
  return peak;
}

/** @param {number} root @returns {number[]} It, and then its descendants. */
function family(root) {
  const ids = readdirSync("/proc").map(Number).filter(Boolean);
  const parents = new Map(ids.map((id) => [id, Number(/\) . (\d+)/.exec(read(`/proc/${id}/stat`))?.[1])]));
  const members = [root];
  for (const member of members) members.push(...ids.filter((id) => parents.get(id) === member));
  return members;
}

/** @param {string} path @returns {string} Nothing, if the process has ended meanwhile. */
function read(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/**
 * Each round measures every command once, starting with a different one, so that a change in the
 * machine's load falls on all alike.
 * @param {Command[]} commands @param {number} rounds @param {(command: Command) => Promise<number>} measure
 * @returns {Promise<{ median: number, least: number, most: number }[]>}
 */
export async function interleaved(commands, rounds, measure) {
  const entries = commands.map((command) => ({ command, values: /** @type {number[]} */ ([]) }));
  for (let round = 0; round < rounds; round++) {
    const first = round % entries.length;
    for (const { command, values } of [...entries.slice(first), ...entries.slice(0, first)])
      values.push(await measure(command));
  }
  return entries.map(({ values }) => {
    values.sort((a, b) => a - b);
    const median = ((values[(rounds - 1) >> 1] ?? NaN) + (values[rounds >> 1] ?? NaN)) / 2;
    return { median, least: Math.min(...values), most: Math.max(...values) };
  });
}
