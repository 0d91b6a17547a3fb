// Boots a disk in the page, and joins its console to this terminal and its lines to a TCP port.
// The benchmark runs this as it would run "vax11 boot".
//
//   terminal.ts SITE DISK TAPE MEGABYTES ADDRESS

import { createServer, type Socket } from "node:net";
import type { FromWorker, ToWorker } from "../src/protocol.ts";
import { launch, serve } from "./browser.ts";
import { Visitor } from "./visitor.ts";

const [site = "", disk = "", tape = "", megabytes = "", address = ""] = process.argv.slice(2);

declare const machine: Worker;
declare const printed: (output: FromWorker["output"]) => void;

const context = await (await launch()).newContext({ viewport: { width: 1366, height: 800 } });
// The page draws its terminals as usual, and this listens in.
await context.addInitScript(
  "globalThis.Worker = class extends Worker { constructor(...args) { super(...args); globalThis.machine = this; } }",
);
const visitor = await Visitor.arrive(context, await serve(site));
const { page } = visitor;
await visitor.sees(/(login:|demo>)$/);

const lines: (Socket | undefined)[] = [];
let booted = false;
await page.exposeFunction("printed", (output: FromWorker["output"]) => {
  for (const { terminal, text } of output ?? []) {
    if (booted) (terminal === 0 ? process.stdout : lines[terminal - 1])?.write(text);
  }
});
await page.evaluate(() => machine.addEventListener("message", ({ data }) => data.output && printed(data.output)));

function type(terminal: number, keys: Buffer) {
  const message: ToWorker = { request: { action: "type", terminal, text: String(keys) } };
  return page.evaluate((message) => machine.postMessage(message), message);
}

await visitor.drops(disk, "Boot", `${megabytes} MB`);
await visitor.isTold(/^Booting/);
await visitor.drops(tape, "Mount");
await visitor.isTold(/ is in TU0/);
await visitor.sees(/login:$/);
booted = true;
process.stdout.write("login: ");

process.stdin.setRawMode(true).on("data", (keys: Buffer) => type(0, keys));
const { hostname, port } = new URL(`tcp://${address}`);
createServer((caller) => {
  const line = [...lines, undefined].indexOf(undefined);
  lines[line] = caller.on("data", (keys: Buffer) => type(line + 1, keys)).on("error", () => caller.destroy());
  caller.on("close", () => {
    lines[line] = undefined;
  });
}).listen(Number(port), hostname);
