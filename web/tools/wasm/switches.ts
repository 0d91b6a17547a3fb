// For WebAssembly, Go compiles a switch to a binary search, which costs an interpreter seven branches for each
// operation. Where the search is on a byte that has just been loaded, a br_table takes its place.

import { brTable, type Instruction, instruction, op } from "./binary.ts";

/** A shorter search is as fast as a table. */
const leastTargets = 12;

const comparisons: Record<number, (a: number, b: number) => boolean> = {
  [op.i64Eq]: (a, b) => a === b,
  [op.i64LeU]: (a, b) => a <= b,
};

/**
 * Returns the block that follows block n for a value, if the rest of n is only a test of that value:
 *
 *   i64.const K; COMPARISON; [i32.eqz]; if; br; end; [br]; end
 */
function follow(test: Instruction[], n: number, value: number): number | undefined {
  const [constant, comparison, ...rest] = test;
  const compare = comparisons[comparison?.code ?? 0];
  if (constant?.code !== op.i64Const || constant.value > 0xff || !compare) return undefined;
  const negative = (constant.bytes[constant.bytes.length - 1] ?? 0) >= 0x40;
  const negated = rest[0]?.code === op.i32Eqz;
  const branches = rest.slice(Number(negated));
  const shape = String(branches.map(({ code }) => code));
  const fallsOn = shape === String([op.if, op.br, op.end, op.end]);
  if (negative || (!fallsOn && shape !== String([op.if, op.br, op.end, op.br, op.end]))) return undefined;
  if (compare(value, constant.value) !== negated) return n + (branches[1]?.value ?? 0);
  return n + 1 + (fallsOn ? 0 : (branches[3]?.value ?? 0));
}

/** Takes a function's basic blocks, whose forward jumps are direct. */
export function addJumpTables(blocks: Instruction[][]): Instruction[][] {
  return blocks.map((block, root) => {
    const tee = block.findLastIndex((i, at) => i.code === op.localTee && block[at - 1]?.code === op.i64Load8U);
    const test = block.slice(tee + 1);
    if (tee < 0 || follow(test, root, 0) === undefined) return block;
    const targets = Array.from({ length: 256 }, (_, value) => {
      for (let n = follow(test, root, value) ?? root; ; ) {
        const [first, ...rest] = blocks[n] ?? [];
        const next =
          first?.code === op.localGet && first.value === block[tee]?.value ? follow(rest, n, value) : undefined;
        if (next === undefined) return n;
        n = next;
      }
    });
    if (new Set(targets).size < leastTargets) return block;
    const table = brTable(targets.map((n) => n - root - 1));
    return [...block.slice(0, tee + 1), instruction(op.i32Wrap), table, instruction(op.end)];
  });
}
