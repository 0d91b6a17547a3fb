// Go's linker leaves the runs of zeros out of a program's data, by cutting it into tens of thousands of segments.
// Their addresses do not compress, and the zeros would, so one segment makes a smaller download.

const headerSize = 8;
const dataSection = 11;
const [i32Const, end] = [0x41, 0x0b];

class Reader {
  at = 0;
  constructor(readonly bytes: Buffer) {}

  /** Reads a LEB128 number that is not negative. */
  number(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes.readUInt8(this.at++);
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  }

  take(length: number): Buffer {
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  expect(...bytes: number[]) {
    if (!this.take(bytes.length).equals(Buffer.from(bytes))) throw new Error("Go's data segments have a new form");
  }
}

/** Encodes a number in a way that is right whether it is read as signed or not. */
const leb128 = (n: number): number[] => (n < 0x40 ? [n] : [(n & 0x7f) | 0x80, ...leb128(n >>> 7)]);

function joinSegments(section: Buffer): Buffer {
  const r = new Reader(section);
  const segments = Array.from({ length: r.number() }, () => {
    r.expect(0, i32Const);
    const address = r.number();
    r.expect(end);
    return { address, data: r.take(r.number()) };
  });
  const first = segments.reduce((least, { address }) => Math.min(least, address), Infinity);
  const last = segments.reduce((most, { address, data }) => Math.max(most, address + data.length), 0);
  const joined = Buffer.alloc(last - first);
  for (const { address, data } of segments) data.copy(joined, address - first);
  return Buffer.concat([Buffer.from([1, 0, i32Const, ...leb128(first), end, ...leb128(joined.length)]), joined]);
}

/** Returns the same program with its data in one segment. */
export function withOneSegment(program: Buffer): Buffer {
  const r = new Reader(program);
  const parts = [r.take(headerSize)];
  while (r.at < program.length) {
    const id = r.number();
    const section = r.take(r.number());
    const contents = id === dataSection ? joinSegments(section) : section;
    parts.push(Buffer.from([id, ...leb128(contents.length)]), contents);
  }
  return Buffer.concat(parts);
}
