package cpu

import (
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// stringMachine returns a processor about to run some code at 1000, with a MASSBUS adaptor at TR8.
func stringMachine(t *testing.T, source string) (*CPU, []byte) {
	program, err := asm.Assemble("test.s", []byte(source+"\nhalt\n"), asm.Options{Origin: 0x1000})
	if err != nil {
		t.Fatal(err)
	}
	ram, bus := mem.NewRAM(1<<16), sbi.New()
	mba.New(bus, ram, mba.FirstTR)
	ram.Write(0x1000, program.Image)
	c := New(Config{}, bus, ram)
	t.Cleanup(c.Close)
	c.SetReg(isa.PC, 0x1000)
	return c, ram.Bytes()
}

// The adaptor's map registers take only aligned longwords.
func TestStringsInIOSpace(t *testing.T) {
	c, memory := stringMachine(t, `
		movc5	$8,*$0x2000,$1,$12,*$0x200109fc
		movc3	$12,*$0x200109fc,*$0x3000`)
	copy(memory[0x2000:], "ab\x01\x80de\x02\x80") // a valid bit, and a frame number of 21 bits
	if stop := c.Run(1e6); stop != Halted || c.HaltCause().Code != HaltInstruction {
		t.Fatal(stop, c.HaltCause())
	}
	if got, want := string(memory[0x3000:][:12]), "ab\x01\x80de\x02\x80\x01\x01\x01\x00"; got != want {
		t.Errorf("read back %q, want %q", got, want)
	}
}

func TestWatchpointsSeeOnlyWhatAStringInstructionUses(t *testing.T) {
	for _, test := range []struct {
		code        string
		last        uint32 // the last byte that it refers to
		read, write bool
	}{
		{"locc $0,$500,*$0x2000", 0x2003, true, false},
		{"scanc $500,*$0x2000,*$0x2000-'c,$0xff", 0x2002, true, false},
		{"cmpc3 $500,*$0x2000,*$0x4000", 0x2000, true, false},
		{"movtuc $500,*$0x2000,$'c,*$0x2000-'a,$500,*$0x3000", 0x3001, false, true},
		{"movc5 $0,(r0),$0,$5,*$0x3000", 0x3004, false, true},
		{"cvtlp $1,$5,*$0x3020", 0x3022, false, true},
	} {
		for address, want := range map[uint32]Stop{test.last: Watchpoint, test.last + 1: Halted} {
			c, memory := stringMachine(t, test.code)
			copy(memory[0x2000:], "abc")
			c.SetWatchpoints([]Watch{{Address: address, Size: 1, Read: test.read, Write: test.write}})
			if got := c.Run(1e6); got != want {
				t.Errorf("%s, watching %x: %v, want %v", test.code, address, got, want)
			}
		}
	}
}
