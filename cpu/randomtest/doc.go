// Package randomtest tests the processor on random instructions.
//
// Each is a trial, with its own registers, memory and page tables. They are packed by the thousand
// into a memory image with a small driver (testdata/driver.s), which runs each and logs all that it
// changed. The log must be the same on each engine, with page faults and interrupts or without, and
// on Open SIMH but for the differences that docs/processor.md lists. SIMH's results on the first
// batches are recorded in the top-level testdata/simh, so that check needs no SIMH.
package randomtest
