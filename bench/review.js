// Says what `proofrun review` makes of each planted change, with the model of PROOFRUN_MODEL.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { changesOf, complete, copyInto, withFresh } from "./planted.js";

/** @typedef {{ error: string | null, incomplete?: string[], findings: { label: string, title: string }[] }} Review */

/** The commit has no message, since a change's name would give the bug away. */
const COMMIT = "-c user.name=Bench -c user.email=bench@example.com commit -q --allow-empty-message --no-edit";

/** @param {string} program @param {string} scratch @param {string} name @returns {Promise<void>} */
export async function review(program, scratch, name) {
  if (!process.env.PROOFRUN_MODEL) throw new Error("Set PROOFRUN_MODEL, and its provider's key.");
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { name: change, kind, edits } of await changesOf(name)) {
    const [cwd, json] = [await mkdtemp(join(scratch, "change-")), join(scratch, "review.json")];
    await copyInto(name, [], cwd);
    for (const line of ["init -q -b main", "add .", COMMIT]) complete(cwd, "git", ...line.split(" "));
    await copyInto(name, edits, cwd);
    await withFresh(name, [], "base", (base) =>
      withFresh(name, edits, "head", (head) => {
        const words = ["review", "--base-url", base, "--url", head, "--budget", "5", "--json", json];
        return once(spawn(program, words, { cwd, stdio: "ignore" }), "exit");
      }),
    );
    /** @type {Review} */
    const { error, incomplete = [], findings } = JSON.parse(await readFile(json, "utf8"));
    const outcome = findings[0]?.label ?? (error || incomplete.length > 0 ? "incomplete" : "nothing");
    counts.set(`${kind}: ${outcome}`, (counts.get(`${kind}: ${outcome}`) ?? 0) + 1);
    console.log(`${name}, ${kind}, ${change}: ${outcome}`, error ?? incomplete.join(" "));
    for (const { label, title } of findings) console.log(`  ${label}: ${title}`);
  }
  for (const [line, count] of [...counts].sort()) console.log(`${name} in all, ${line}: ${count}`);
}
