// Package micro turns instructions into micro-operations. That expansion is
// the only statement of what an instruction does: both engines consume it, and
// neither knows an opcode.
//
// An instruction becomes the flows of its specifiers and then the flow of its
// opcode. Register and literal operands cost nothing, since they become fields
// of other operations. For example, "addl2 4(ap),r0" is
//
//	load.4 t0, 4(ap)
//	add.4  r0, r0, t0
//
// Faults are precise because every flow keeps to one order: first whatever can
// fail, then the writes to registers and condition codes. The exceptions are
// Step, which the processor undoes by reading the operations backward, and
// CASE's Compare, which is simply done again. The tests verify this order.
//
// A flow may be specialised for a value that is known only at run time, such
// as a procedure's entry mask. It asks for the value, and gets a guess and a
// Guard that checks it. When the guard fails the instruction is decoded again
// with the value that was seen, and that variant is linked to the guard.
package micro
