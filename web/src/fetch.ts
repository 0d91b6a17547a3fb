// The site's large files. They are compressed already, so that any file server will do.

import startDecoder, { decompress } from "brotli-dec-wasm/web";

async function get(name: string): Promise<Response> {
  const response = await fetch(name, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${name} could not be loaded: status ${response.status}`);
  return response;
}

const bytesOf = async (response: Response) => new Uint8Array(await response.arrayBuffer());

async function gunzip(name: string) {
  return bytesOf(new Response((await get(name)).body?.pipeThrough(new DecompressionStream("gzip"))));
}

export const fetchSeed = () => gunzip("system.gzip");

/** Brotli makes the program a fifth smaller than gzip does, but Chromium does not offer its decoder to a page. */
export async function fetchProgram() {
  const [packed] = await Promise.all([
    get("vax11.wasm.brotli").then(bytesOf),
    startDecoder({ module_or_path: gunzip("brotli.wasm.gzip") }),
  ]);
  return decompress(packed) as Uint8Array<ArrayBuffer>;
}
