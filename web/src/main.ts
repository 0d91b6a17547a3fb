// The page: it starts the worker, and joins its messages to the parts that show them.

import "@xterm/xterm/css/xterm.css";
import "./style.css";
import { Chart } from "./chart.ts";
import { Diagram } from "./diagram.ts";
import { byId, confirmLoss } from "./dom.ts";
import { Media } from "./media.ts";
import { Messages } from "./messages.ts";
import { Processor } from "./processor.ts";
import { type FromWorker, lockWait, type Send, storeName, type ToWorker } from "./protocol.ts";
import { Terminals } from "./terminals.ts";

const worker = new Worker("worker.js", { type: "module" });
const send: Send = (request, file) => worker.postMessage({ request, file } satisfies ToWorker);

const messages = new Messages();
const terminals = new Terminals(send);
const processor = new Processor(send, (focus) => terminals.select(0, focus));
const media = new Media(send);
const diagram = new Diagram();
const chart = new Chart();

function download(name: string, contents: Blob) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(contents) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

worker.addEventListener("error", (event) => messages.fail(event.message || "its worker could not be loaded"));
worker.addEventListener("message", ({ data }: MessageEvent<FromWorker>) => {
  if (data.started) {
    document.body.dataset.system = data.started.system;
    terminals.start(data.started);
  }
  for (const { terminal, text } of data.output ?? []) terminals.write(terminal, text);
  if (data.panel) {
    processor.draw(data.panel);
    diagram.draw(data.panel);
    chart.add(data.panel);
    media.list(data.panel.media);
  }
  if (data.offer) media.offer(data.offer);
  if (data.notice) messages.notice(data.notice);
  if (data.keeping) messages.keeping(data.keeping);
  if (data.unkept) messages.keepsNothing(data.unkept);
  if (data.download) download(data.download.name, data.download.contents);
  if (data.failure) messages.fail(data.failure);
});

byId("afresh").addEventListener("click", async () => {
  const loss = "All your disks, tapes and files on this page are deleted. Download any that you want to keep first.";
  if (!(await confirmLoss("Start afresh?", loss, "Delete and start afresh"))) return;
  messages.clear();
  if (document.body.dataset.state !== "failed") return send({ action: "afresh" });
  // With no machine to do it, the page empties the store, unless another tab is using that.
  worker.terminate();
  if (!messages.unkept) {
    const empty = () => new Promise((done) => indexedDB.deleteDatabase(storeName).addEventListener("success", done));
    // If the lock is refused, the reloaded page says why.
    await navigator.locks?.request(storeName, { signal: AbortSignal.timeout(lockWait) }, empty).catch(() => {});
  }
  location.reload();
});

document.addEventListener("visibilitychange", () => {
  send({ action: "watch", number: Number(!document.hidden) });
  send({ action: "save" });
});

// The worker saves while the browser asks.
addEventListener("beforeunload", (event) => {
  if (!messages.unsaved) return;
  send({ action: "save" });
  event.preventDefault();
});

// The terminal keeps Tab for the guest, so this is the way to and from it.
addEventListener("keydown", (event) => {
  if (event.key !== "F6") return;
  event.preventDefault();
  if (byId("glass").contains(document.activeElement)) byId("run").focus();
  else terminals.focus();
});
