// The rewriting of Go's WebAssembly must refuse what it does not know. The page's tests run what it makes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { decode, op, Reader, sized } from "../tools/wasm/binary.ts";
import { straightenJumps } from "../tools/wasm/jumps.ts";
import { optimize } from "../tools/wasm/optimize.ts";

/** Returns the code section of one function, with two basic blocks of which the first is given. */
function section(...first: number[]): Buffer {
  const none = 0x40;
  const start = [op.loop, none, op.block, none, op.block, none, op.localGet, 0, op.brTable, 2, 0, 1, 1, op.end];
  const body = [0, ...start, ...first, op.end, op.end, op.unreachable, op.end];
  return Buffer.concat([Buffer.from([1]), sized(Buffer.from(body))]);
}

test("a jump forward becomes a branch, and one of an unknown kind is refused", () => {
  assert.deepEqual(straightenJumps(section(op.i32Const, 1, op.localSet, 0, op.br, 1), undefined), section(op.br, 0));
  const conditional = section(op.i32Const, 1, op.localSet, 0, op.i32Const, 1, op.brIf, 1);
  assert.throws(() => straightenJumps(conditional, undefined), /unknown kind of jump/);
});

test("an unknown instruction or release of Go is refused", () => {
  assert.throws(() => decode(new Reader(Buffer.from([0xfc, 8, 0, 0]))), /unknown instruction 0xfc 8/);
  assert.throws(() => optimize(Buffer.alloc(8), "go1.99.1"), /go1.99.1: set GOTOOLCHAIN/);
});
