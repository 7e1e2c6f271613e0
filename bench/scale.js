// Suites that can be made at any size, to see that time grows no faster than the work.

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { serve } from "./apps.js";

/** @typedef {{ name: string, size: number, steps: (size: number) => string }} Dimension */

/** @type {(count: number, make: (number: number) => string) => string} */
const repeat = (count, make) => Array.from({ length: count }, (_, number) => make(number)).join("");
/** @type {(row: number) => string} */
const buy = (row) => `- Click "Buy" in the row with "Item ${row}"\n- Expect "Bought ${row}"\n- Expect no "Error"\n`;

/** @type {Dimension[]} */
export const DIMENSIONS = [
  {
    name: "Scenarios in a suite",
    size: 30,
    steps: (size) => repeat(size, (number) => `## Scenario ${number}\n- Go to /rows/10\n${buy(5)}`),
  },
  {
    name: "Elements on a page",
    size: 2_000,
    steps: (size) => `- Go to /rows/${size / 4}\n${repeat(5, (number) => buy((number * size) / 20))}`,
  },
  {
    name: "Requests in a scenario",
    size: 500,
    steps: (size) =>
      `- Go to /calls/${size / 10}\n${repeat(10, (number) => `- Click "Load"\n- Expect no "Error"\n- Expect "Round ${number + 1}" within 60 seconds\n`)}`,
  },
];

/** @returns {Promise<import("./apps.js").App>} */
export function growingApp() {
  return serve(async (path) => {
    const [, kind, size] = path.split("/");
    /** @type {(row: number) => string} */
    const row = (number) =>
      `<tr><td>Item ${number}<td><button onclick="out.textContent = 'Bought ${number}'">Buy</button>`;
    const load = `Promise.all(Array.from({ length: ${size} }, (_, n) => fetch('/call/' + round + '/' + n).then((answer) => answer.text()))).then(() => (out.textContent = 'Round ' + ++round))`;
    const content =
      kind === "rows"
        ? `<table>${repeat(Number(size), row)}</table>`
        : `<script>let round = 0</script><button onclick="${load}">Load</button>`;
    return kind === "call" ? "ok" : `<!doctype html><link rel=icon href="data:,"><p id=out></p>${content}`;
  });
}

/** @param {string} folder @param {string} steps @returns {Promise<string>} The folder. */
export async function writeProject(folder, steps) {
  await mkdir(join(folder, "qa"), { recursive: true });
  await writeFile(join(folder, "qa/case.md"), steps);
  return folder;
}
