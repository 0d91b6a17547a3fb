// The worker that runs the machine. It gives wasm/main.go the parts of the browser that it needs.

import "go:wasm_exec";
import { fetchProgram, fetchSeed } from "./fetch.ts";
import type { FromWorker, ToWorker } from "./protocol.ts";
import { openStore } from "./store.ts";

const post = (message: FromWorker) => postMessage(message);

const files = new Map<number, File>();
const early: string[] = [];
let deliver = (request: string): unknown => early.push(request);

addEventListener("message", ({ data }: MessageEvent<ToWorker>) => {
  if (data.file && "file" in data.request) files.set(data.request.file.id, data.file);
  deliver(JSON.stringify(data.request));
});

async function run() {
  const go = new Go();
  const program = fetchProgram().then((bytes) => WebAssembly.instantiate(bytes, go.importObject));
  const { store, unkept } = await openStore();
  if (unkept) post({ unkept });
  // A first visit needs the system too, which can arrive while the program does.
  let seed = (await store.get("state")) ? undefined : fetchSeed();
  const pauses = new MessageChannel();

  const vax11Host = {
    listen(listener: (request: string) => void) {
      deliver = listener;
      early.splice(0).forEach(listener);
    },
    post: (event: string) => post(JSON.parse(event)),
    fail: (failure: string) => post({ failure }),
    // A timer would wait for at least 4 ms.
    pause: () =>
      new Promise((resume) => {
        pauses.port1.onmessage = resume;
        pauses.port2.postMessage(null);
      }),
    seed() {
      const wanted = seed ?? fetchSeed();
      seed = undefined;
      return wanted;
    },
    get: store.get.bind(store),
    commit: store.commit.bind(store),
    async read(id: number, offset: number, length: number) {
      const part = files.get(id)?.slice(offset, offset + length);
      return new Uint8Array(await (part ?? new Blob()).arrayBuffer());
    },
    download(name: string, compress: boolean) {
      const { readable, writable } = compress ? new CompressionStream("gzip") : new TransformStream();
      new Response(readable).blob().then(
        (contents) => post({ download: { name, contents } }),
        (error) => post({ notice: { tone: "failed", text: `${name} could not be made: ${error}` } }),
      );
      return writable.getWriter();
    },
  };
  Object.assign(globalThis, { vax11Host });
  await go.run((await program).instance);
  throw new Error("the emulator has stopped");
}

run().catch((error: Error) => post({ failure: error.message }));
