// Go's linker leaves the runs of zeros out of a program's data, by cutting it into tens of thousands of segments.
// Their addresses do not compress, and the zeros would, so one segment makes a smaller download.

import { leb128, op, Reader } from "./binary.ts";

export const dataSection = 11;

export function joinSegments(section: Buffer): Buffer {
  const r = new Reader(section);
  const segments = Array.from({ length: r.number() }, () => {
    r.expect(0, op.i32Const);
    const address = r.number();
    r.expect(op.end);
    return { address, data: r.take(r.number()) };
  });
  const first = segments.reduce((least, { address }) => Math.min(least, address), Infinity);
  const last = segments.reduce((most, { address, data }) => Math.max(most, address + data.length), 0);
  const joined = Buffer.alloc(last - first);
  for (const { address, data } of segments) data.copy(joined, address - first);
  return Buffer.concat([Buffer.from([1, 0, op.i32Const, ...leb128(first), op.end, ...leb128(joined.length)]), joined]);
}
