// Plants one change at a time in a sample app, and says what `proofrun compare` makes of it.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "./apps.js";

/** @typedef {import("./apps.js").App} App */
/** @typedef {{ source: string, start: (folder: string) => Promise<App> }} Sample */
/** @typedef {{ file: string, old: string, new: string }} Edit */
/** @typedef {{ name: string, kind: "bug" | "harmless", edits: Edit[] }} Change */

const HERE = import.meta.dirname;
const INSTALLED = join(HERE, "../target/bench");
const BUDGET = "30";

/** @type {(folder: string) => Promise<App>} */
const serveFolder = (folder) => serve((path) => readFile(join(folder, path === "/" ? "index.html" : path)));

/** @type {Record<string, Sample>} */
export const SAMPLES = {
  shop: { source: join(HERE, "../crates/proofrun/demo/shop"), start: serveFolder },
  vite: { source: join(HERE, "planted/vite"), start: startVite },
  django: { source: join(HERE, "planted/django"), start: startDjango },
};

/** @param {string} cwd @param {string} program @param {string[]} words @returns {void} */
export function complete(cwd, program, ...words) {
  const { status, stderr } = spawnSync(program, words, { cwd, encoding: "utf8" });
  if (status !== 0) throw new Error(`${words.join(" ")} failed: ${stderr}`);
}

/** @param {string} folder @returns {Promise<App>} */
async function startVite(folder) {
  complete(folder, process.execPath, join(INSTALLED, "vite/node_modules/vite/bin/vite.js"), "build");
  return serveFolder(join(folder, "dist"));
}

/** @param {string} cwd @returns {Promise<App>} */
async function startDjango(cwd) {
  const python = join(INSTALLED, "venv/bin/python");
  complete(cwd, python, "manage.py", "migrate");
  complete(cwd, python, "manage.py", "loaddata", "seed");
  const { url, stop: freePort } = await serve(async () => "");
  freePort();
  const server = spawn(python, ["manage.py", "runserver", "--noreload", new URL(url).host], { cwd, stdio: "ignore" });
  while (!(await fetch(url).catch(() => null))) {
    if (server.exitCode !== null) throw new Error("Django did not start.");
    await sleep(50);
  }
  return { url, stop: () => void server.kill() };
}

/** @param {string} name @param {Edit[]} edits @param {string} folder @returns {Promise<Sample>} */
export async function copyInto(name, edits, folder) {
  const sample = SAMPLES[name];
  if (!sample) throw new Error(`There is no sample named ${name}.`);
  await cp(sample.source, folder, { recursive: true });
  for (const edit of edits) {
    const text = await readFile(join(folder, edit.file), "utf8");
    if (text.split(edit.old).length !== 2) throw new Error(`${edit.file} does not hold this once: ${edit.old}`);
    await writeFile(
      join(folder, edit.file),
      text.replace(edit.old, () => edit.new),
    );
  }
  return sample;
}

/** @template T @param {string} name @param {Edit[]} edits @param {string} side @param {(url: string) => Promise<T>} work @returns {Promise<T>} */
export async function withFresh(name, edits, side, work) {
  const folder = join(INSTALLED, "vite", side);
  await rm(folder, { recursive: true, force: true });
  const app = await (await copyInto(name, edits, folder)).start(folder);
  return work(app.url).finally(app.stop);
}

/** @type {(name: string) => Promise<Change[]>} */
export const changesOf = async (name) => JSON.parse(await readFile(join(HERE, `planted/changes/${name}.json`), "utf8"));

/** @param {string} program @param {string} cwd @param {string} name @returns {Promise<void>} */
export async function plant(program, cwd, name) {
  /** @type {(...words: string[]) => Promise<number>} */
  const proofrun = async (...words) => (await once(spawn(program, words, { cwd, stdio: "ignore" }), "exit"))[0];
  for (const { name: change, kind, edits } of await changesOf(name)) {
    const options = ["--interact", "--budget", BUDGET, "--json", "compared.json"];
    await withFresh(name, [], "base", (base) =>
      withFresh(name, edits, "head", (head) => proofrun("compare", "--base-url", base, "--url", head, ...options)),
    );
    /** @type {{ error: string | null, findings: { title: string, case: string }[] }} */
    const { error, findings } = JSON.parse(await readFile(join(cwd, "compared.json"), "utf8"));
    console.log(`${name}, ${kind}, ${change}: ${error ?? `${findings.length} found`}`);
    for (const finding of findings) {
      /** @type {(side: string, own: Edit[]) => Promise<number>} */
      const run = (side, own) =>
        withFresh(name, own, side, (url) => proofrun("run", finding.case, "--url", url, "--out", side));
      const exits = await Promise.all([run("base", []), run("head", edits)]);
      console.log(`  ${exits.join() === "0,1" ? "holds on fresh builds" : "DOES NOT HOLD"}: ${finding.title}`);
    }
  }
}
