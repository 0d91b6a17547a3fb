// Go compiles a function to one loop round a br_table, which chooses among its basic blocks by the local
// variable 0. That lets a goroutine resume in the middle of a function, but Go uses it for every jump too:
//
//   i32.const PC; local.set 0; br LOOP
//
// A jump forward needs none of that, since the block that it wants is already open. With plain branches
// the browser's compiler sees the real flow of control, and keeps values in registers.

import { brTable, decode, type Instruction, instruction, leb128, op, Reader, sized, unknown } from "./binary.ts";
import { addJumpTables } from "./switches.ts";

export const codeSection = 10;

/** sigpanic is the function that is called for a nil pointer. */
export function straightenJumps(section: Buffer, sigpanic: number | undefined): Buffer {
  const r = new Reader(section);
  const count = r.number();
  const bodies = Array.from({ length: count }, () => sized(rewriteFunction(r.take(r.number()), sigpanic)));
  return Buffer.concat([Buffer.from(leb128(count)), ...bodies]);
}

function rewriteFunction(body: Buffer, sigpanic: number | undefined): Buffer {
  const r = new Reader(body);
  for (let fields = 2 * r.number(); fields > 0; fields--) r.number(); // the locals
  const output = [...body.subarray(0, r.at)];
  const code: Instruction[] = [];
  while (r.at < body.length) {
    const i = decode(r);
    // sigpanic comes back only to unwind the stack, by the br_if. Saying so lets values stay in registers round each check.
    const afterPanic = i.code === op.end && code.at(-1)?.code === op.brIf && is(code.at(-4), op.call, sigpanic ?? -1);
    code.push(...(afterPanic ? [instruction(op.unreachable), i] : [i]));
  }
  const at = code.findIndex(({ labels }) => labels);
  const table = code[at]?.labels;
  if (!table || !is(code[at - 1], op.localGet, 0) || !is(code[at + 1], op.end)) return body;

  const blocks = split(code.slice(at + 2), table.at(-1) ?? 0);
  const entered = entries(blocks);
  const jumps = code.slice(0, at).some((i) => i.code === op.loop); // a function that only resumes has no loop
  const straight = jumps ? blocks.map((block, n) => straighten(block, n, blocks.length - 1, table, entered)) : blocks;
  const entry = brTable(table.map((n) => (entered.has(n) ? n : blocks.length - 1)));
  for (const part of [code.slice(0, at), [entry, instruction(op.end)], ...addJumpTables(straight)]) {
    for (const { bytes } of part) for (const byte of bytes) output.push(byte);
  }
  return Buffer.from(output);
}

const is = (i: Instruction | undefined, code: number, value = 0) => i?.code === code && i.value === value;

/** Returns by how much an instruction deepens the nesting. */
const nesting = ({ code }: Instruction) => (code === op.end ? -1 : Number(op.block <= code && code <= op.if));

/** Divides code into basic blocks, each with the end that leads to the next. The last has all that remains. */
function split(code: Instruction[], last: number): Instruction[][] {
  const blocks: Instruction[][] = [[]];
  let depth = 0;
  for (const i of code) {
    if (i.code !== op.nop) blocks.at(-1)?.push(i);
    depth += nesting(i);
    if (depth < 0 && blocks.length <= last) {
      blocks.push([]);
      depth = 0;
    }
  }
  return blocks;
}

/** Returns the blocks at which a function can start or resume: after a call, or before one to run deferred calls. */
function entries(blocks: Instruction[][]): Set<number> {
  const entered = new Set([0]);
  for (const [n, block] of blocks.entries()) {
    let depth = 0;
    for (const i of block) {
      depth += nesting(i);
      if (depth === 0 && (i.code === op.call || i.code === op.callIndirect)) entered.add(n).add(n + 1);
    }
  }
  return entered;
}

/** Makes the forward jumps of block n direct, and adds the targets of its other jumps to entered. */
function straighten(block: Instruction[], n: number, last: number, table: number[], entered: Set<number>) {
  const result: Instruction[] = [];
  let depth = 0;
  for (const i of block) {
    depth += nesting(i);
    const pc = result.at(-2);
    const labels = i.labels ?? (i.code === op.br || i.code === op.brIf ? [i.value] : []);
    if (depth >= 0 && labels.includes(depth + last - n)) {
      if (i.code !== op.br || !is(result.at(-1), op.localSet, 0) || pc?.code !== op.i32Const) unknown("kind of jump");
      const target = table[pc.value] ?? last;
      if (target > n) {
        result.splice(-2, 2, instruction(op.br, depth + target - n - 1));
        continue;
      }
      entered.add(target);
    }
    result.push(i);
  }
  return result;
}
