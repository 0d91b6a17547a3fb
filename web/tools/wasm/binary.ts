// Just enough of WebAssembly's binary format to rewrite what Go's linker makes.

export const op = {
  unreachable: 0x00,
  nop: 0x01,
  block: 0x02,
  loop: 0x03,
  if: 0x04,
  end: 0x0b,
  br: 0x0c,
  brIf: 0x0d,
  brTable: 0x0e,
  call: 0x10,
  callIndirect: 0x11,
  localGet: 0x20,
  localSet: 0x21,
  i32Const: 0x41,
  i64Const: 0x42,
  localTee: 0x22,
  i64Load8U: 0x31,
  i32Eqz: 0x45,
  i64Eq: 0x51,
  i64LeU: 0x58,
  i32Wrap: 0xa7,
} as const;

/** Stops the build, since a guess could make a program that is quietly wrong. */
export function unknown(what: string): never {
  throw new Error(`Go's linker has written an unknown ${what}`);
}

export class Reader {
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
    if (!this.take(bytes.length).equals(Buffer.from(bytes))) unknown("layout of a section");
  }
}

/** Encodes a number in a way that is right whether it is read as signed or not. */
export const leb128 = (n: number): number[] => (n < 0x40 ? [n] : [(n & 0x7f) | 0x80, ...leb128(n >>> 7)]);

export const sized = (contents: Buffer) => Buffer.concat([Buffer.from(leb128(contents.length)), contents]);

/** Its first immediate operand is value, which is right only if it is not negative. */
export interface Instruction {
  code: number;
  value: number;
  /** The labels of a br_table, with its default last. */
  labels?: number[];
  bytes: Uint8Array | number[];
}

export const instruction = (code: number, value?: number): Instruction => ({
  code,
  value: value ?? 0,
  bytes: value === undefined ? [code] : [code, ...leb128(value)],
});

export const brTable = (labels: number[]): Instruction => ({
  code: op.brTable,
  value: 0,
  labels,
  bytes: [op.brTable, ...leb128(labels.length - 1), ...labels.flatMap(leb128)],
});

const within = (code: number, low: number, high: number) => low <= code && code <= high;

export function decode(r: Reader): Instruction {
  const start = r.at;
  const code = r.bytes.readUInt8(r.at++);
  let value = 0;
  if (code === op.brTable) return brTable(Array.from({ length: r.number() + 1 }, () => r.number()));
  if (code === op.callIndirect || within(code, 0x28, 0x3e)) {
    value = r.number(); // loads and stores have two operands as well
    r.number();
  } else if (code === 0x43 || code === 0x44) {
    r.take(code === 0x43 ? 4 : 8); // floating constants
  } else if (code === 0xfc) {
    // The first eight are conversions. memory.copy and memory.fill name their memories.
    const second = r.number();
    r.take(second < 8 ? 0 : ({ 10: 2, 11: 1 }[second] ?? unknown(`instruction 0xfc ${second}`)));
  } else if (
    within(code, op.block, op.if) ||
    [op.br, op.brIf, op.call].some((c) => c === code) ||
    within(code, 0x20, 0x24) ||
    within(code, 0x3f, 0x42)
  ) {
    value = r.number();
  } else if (code > 0xc4 || within(code, 0x06, 0x0a) || within(code, 0x12, 0x19) || within(code, 0x1c, 0x27)) {
    unknown(`instruction 0x${code.toString(16)}`);
  }
  return { code, value, bytes: r.bytes.subarray(start, r.at) };
}

/** Returns a module with some of its sections rewritten, by their numbers. */
export function rewrite(module: Buffer, rewriters: Record<number, (section: Buffer) => Buffer>): Buffer {
  const r = new Reader(module);
  const parts = [r.take(8)];
  while (r.at < module.length) {
    const id = r.number();
    const section = r.take(r.number());
    parts.push(Buffer.from([id]), sized(rewriters[id]?.(section) ?? section));
  }
  return Buffer.concat(parts);
}
