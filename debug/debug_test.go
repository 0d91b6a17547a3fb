package debug

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// load returns a debugger whose processor is about to run code. Rn holds n*100,
// and each longword from 100 holds its own address plus 2000.
func load(t testing.TB, code []byte) *Debugger {
	const origin = 0x4000
	ram := mem.NewRAM(64 << 10)
	processor := cpu.New(cpu.Config{Engine: cpu.Portable}, sbi.New(), ram)
	t.Cleanup(processor.Close)
	for pa := 0x100; pa < 0x1000; pa += 4 {
		ram.Write(sbi.Addr(pa), []byte{byte(pa), byte(pa>>8 + 0x20)})
	}
	ram.Write(origin, code)
	for r := range isa.PC {
		processor.SetReg(r, uint32(r)<<8)
	}
	processor.SetReg(isa.PC, origin)
	return New(processor, ram)
}

// The processor is the judge: MOVAx leaves the operand's address in R0.
func TestTracedAddresses(t *testing.T) {
	for _, mode := range []string{"(r2)", "-(r2)", "(r2)+", "*(r2)+", "-8(r2)", "*0x404(r2)", "*$0x500", "0x500", "*0x500"} {
		for _, source := range []string{"movab " + mode + ",r0", "movaq " + mode + "[r1],r0", "movaw " + mode + "[r3],r0"} {
			p, err := asm.Assemble("case", []byte(source), asm.Options{Origin: 0x4000})
			if err != nil {
				t.Fatal(err)
			}
			d := load(t, p.Image)
			var out bytes.Buffer
			d.StartTrace(Trace{To: &out, JSON: true, Count: 1, Within: Everywhere})
			d.cpu.Step()
			var r record
			if err := json.Unmarshal(out.Bytes(), &r); err != nil || len(r.Operands) == 0 {
				t.Fatalf("%s: %s: %v", source, &out, err)
			}
			if got, want := r.Operands[len(r.Operands)-1].Address, d.cpu.Reg(isa.R0); got != want {
				t.Errorf("%s: traced %X, and the processor used %X", source, got, want)
			}
		}
	}
}

func TestExpressions(t *testing.T) {
	d := load(t, nil)
	for text, want := range map[string]uint32{
		"10-4-2":              0xA,
		"-1":                  0xFFFFFFFF,
		"%d10+%O10+0x10":      34,
		"@+*":                 0x75,
		"[R2+4]":              0x2204,
		"[ap]-[r1]":           0xB00,
		"R3&F00==300":         1,
		"-1>0":                1,
		"1 || 0 && 0":         1,
		"(1 || 0) && 0":       0,
		"R0 != 0 && [F00000]": 0,
	} {
		e, err := d.Parse(text, Scope{Radix: 16, Datum: 0x70, Here: 5})
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got, err := e.Value(); got != want || err != nil {
			t.Errorf("%s is %X (%v), want %X", text, got, err, want)
		}
	}
}

// A guest's stack and code are whatever it made them.
func FuzzLooking(f *testing.F) {
	f.Add([]byte{0xBA, 0x3F, 0x02, 0x04}, uint32(0x4000), uint32(0x4000))
	f.Fuzz(func(t *testing.T, code []byte, fp, sp uint32) {
		d := load(t, code)
		d.cpu.SetReg(isa.FP, fp)
		d.cpu.SetReg(isa.SP, sp)
		before, memory := d.cpu.PSL(), bytes.Clone(d.ram.Bytes())
		d.Backtrace(io.Discard)
		d.Disassemble(io.Discard, d.cpu.Reg(isa.PC), 8, true)
		if d.cpu.PSL() != before || d.cpu.Reg(isa.SP) != sp || !bytes.Equal(memory, d.ram.Bytes()) {
			t.Error("looking changed the machine")
		}
		d.StartTrace(Trace{To: io.Discard, JSON: true, Count: 1, Within: Everywhere})
		d.cpu.Step()
	})
}
