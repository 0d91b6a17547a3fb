// A file server on loopback, and a Chromium that can reach nothing else.

import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, extname, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const types: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".txt": "text/plain",
};

/** Serves a folder's files until the program ends, and returns the address of its index. */
export async function serve(folder: string): Promise<string> {
  const server = createServer((request, response) => {
    const name = request.url?.endsWith("/") ? "index.html" : basename(request.url ?? "");
    readFile(join(folder, name)).then(
      (contents) =>
        response.setHeader("Content-Type", types[extname(name)] ?? "application/octet-stream").end(contents),
      () => response.writeHead(404).end(),
    );
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening).unref());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

/** Starts the browser that CHROMIUM names, or else the chromium on the PATH. */
export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    chromiumSandbox: process.getuid?.() !== 0, // Chromium will not start as root with it
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}
