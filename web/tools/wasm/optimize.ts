import { Reader, rewrite } from "./binary.ts";
import { dataSection, joinSegments } from "./data.ts";
import { codeSection, straightenJumps } from "./jumps.ts";

const customSection = 0;

/** Before adding a release, compare jumps.ts with its cmd/internal/obj/wasm, and run the page's tests. */
const knownReleases = ["go1.26"];

/** Returns the numbers of the functions by their names, if a custom section is the one that has them. */
function functionNames(section: Buffer): Map<string, number> | undefined {
  const r = new Reader(section);
  const text = () => String(r.take(r.number()));
  if (text() !== "name") return undefined;
  r.expect(1); // the subsection of functions
  r.number();
  const names = new Map<string, number>();
  for (let count = r.number(); count > 0; count--) {
    const index = r.number();
    names.set(text(), index);
  }
  return names;
}

/** Returns a program that does the same as one from Go's linker, but is smaller and faster. */
export function optimize(program: Buffer, goVersion: string): Buffer {
  if (!knownReleases.includes(/^go\d+\.\d+/.exec(goVersion)?.[0] ?? "")) {
    throw new Error(`the page cannot be built with ${goVersion}: set GOTOOLCHAIN=${knownReleases.at(-1)}.0`);
  }
  let sigpanic: number | undefined;
  const stripped = rewrite(program, {
    [customSection]: (section) => {
      sigpanic ??= functionNames(section)?.get("runtime.sigpanic");
      return Buffer.from([0]); // no name and no contents
    },
  });
  return rewrite(stripped, {
    [codeSection]: (section) => straightenJumps(section, sigpanic),
    [dataSection]: joinSegments,
  });
}
