package debug

import (
	"bytes"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

// A client other than the console can run the processor, and learn why it stopped.
func TestRunControlWithoutAConsole(t *testing.T) {
	p, err := asm.Assemble("case", []byte("nop\nnop\nmovl $7,*$0x100\nhalt\n"), asm.Options{Origin: 0x4000})
	if err != nil {
		t.Fatal(err)
	}
	d := load(t, p.Image)
	never, _ := d.Parse("R1==0", Scope{Radix: 16})
	for _, point := range []Point{{Address: 0x4000, Condition: &never}, {Address: 0x4001}, {Address: 0x100, Length: 4}} {
		if err := d.AddPoint(point); err != nil {
			t.Fatal(err)
		}
	}
	run := func() (stop *Stop) {
		for d.Continue(); d.Running(); {
			stop = d.Stopped(d.cpu.Run(sbi.Second))
		}
		return stop
	}

	if hits := run().Hits; len(hits) != 1 || hits[0].Access != Executed || hits[0].Address != 0x4001 {
		t.Fatalf("the breakpoint: %+v", hits)
	}
	d.BeginSteps()
	if stop := d.Step(); stop != nil || d.cpu.Reg(isa.PC) != 0x4002 {
		t.Fatalf("a step gave %+v, and ended at %X", stop, d.cpu.Reg(isa.PC))
	}
	hits := run().Hits
	if len(hits) != 1 || hits[0].Access != Written || hits[0].PC != 0x4002 ||
		!bytes.Equal(hits[0].Before, []byte{0, 0x21, 0, 0}) || !bytes.Equal(hits[0].After, []byte{7, 0, 0, 0}) {
		t.Fatalf("the watchpoint: %+v", hits)
	}
	if stop := run(); stop.Halt == nil || stop.Halt.Code != cpu.HaltInstruction || !d.Ended() {
		t.Fatalf("the HALT: %+v", stop)
	}
}

// Where PDP-11 code goes next is not predicted, and a long STEP in it must still let the host have its turn.
func TestMoveInCompatibilityModeGivesWay(t *testing.T) {
	const steps = 5 * maxSteps
	d := load(t, []byte{0x80, 0x0A, 0xFE, 0x01}) // inc r0; br .-2
	d.cpu.SetReg(isa.R0, 0)
	d.cpu.SetPSL(isa.PSLCM | 0x03C00000) // user mode
	stop, err := d.Move(Into, steps)
	if stop != nil || err != nil {
		t.Fatalf("it went all the way at once: %+v, %v", stop, err)
	}
	d.Continue()
	for turns := 0; stop == nil && turns < steps; turns++ {
		stop = d.Stopped(d.cpu.Run(sbi.Second))
	}
	if r0 := d.cpu.Reg(isa.R0); stop == nil || stop.Arrival == nil || r0 != steps/2 {
		t.Errorf("it ended with %+v after %d times round, want %d", stop, r0, steps/2)
	}
}
