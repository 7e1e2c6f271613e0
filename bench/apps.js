// The apps that are tested, each on a port of its own on loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {{ url: string, stop: () => void }} App */

const INSTALLED = join(import.meta.dirname, "../target/bench");
/** @type {Record<string, string>} */
const TYPES = {
  "": "text/html",
  ".html": "text/html",
  ".svg": "image/svg+xml",
  ".css": "text/css",
  ".js": "text/javascript",
  ".png": "image/png",
};

/** @param {(path: string) => Promise<string | Buffer>} contentOf @returns {Promise<App>} */
export async function serve(contentOf) {
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? "/", "http://host");
    contentOf(pathname).then(
      (content) => response.setHeader("content-type", TYPES[extname(pathname)] ?? "text/plain").end(content),
      () => response.writeHead(404).end(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, stop: () => void server.close() };
}

/** @returns {Promise<App>} */
export function todomvc() {
  return serve((path) => readFile(join(INSTALLED, "todomvc", path === "/" ? "index.html" : path)));
}

/** @param {string} scratch Gets a fresh copy of its database. @returns {Promise<App>} */
export async function django(scratch) {
  const { url, stop: freePort } = await serve(async () => "");
  freePort();
  const cwd = join(scratch, "django-app");
  await cp(join(INSTALLED, "django"), cwd, { recursive: true });
  const command = ["manage.py", "runserver", "--noreload", new URL(url).host];
  const server = spawn(join(INSTALLED, "venv/bin/python"), command, { cwd, stdio: "ignore" });
  while (!(await fetch(`${url}/admin/`).catch(() => null))) {
    if (server.exitCode !== null) throw new Error("Django did not start. Remove target/bench, and try again.");
    await sleep(100);
  }
  return { url, stop: () => void server.kill() };
}
