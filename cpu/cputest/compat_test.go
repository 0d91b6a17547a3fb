package cputest

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/isa/pdp11"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

const compatData = 0x2000

// randomWord is a pointer to the data, a value at some edge, or anything.
func randomWord(r *rand.Rand) uint16 {
	edges := []uint16{0, 1, 2, 0xF, 0x10, 0x11, 0x1F, 0x20, 0x21, 0x30, 0x3F, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFE, 0xFFFF}
	switch r.IntN(8) {
	case 0, 1:
		return edges[r.IntN(len(edges))]
	case 2:
		return uint16(r.Uint32())
	}
	return compatData + 2*uint16(r.IntN(16))
}

// randomCompatInstruction makes each opcode as likely as another, and favours registers.
func randomCompatInstruction(r *rand.Rand) []byte {
	word := uint16(r.Uint32())
	for {
		if info := pdp11.Lookup(word); info != nil && r.IntN(1<<fieldBits(info)) < 64 && (info.Fields != nil || r.IntN(4) == 0) {
			for _, f := range info.Fields {
				if f.Width == 6 && f.Kind == pdp11.General && r.IntN(2) == 0 {
					word &^= 0o70 << f.Shift
				}
			}
			break
		} else if info == nil && r.IntN(2000) == 0 {
			break
		}
		word = uint16(r.Uint32())
	}
	code, _ := binary.Append(nil, binary.LittleEndian, []uint16{word, randomWord(r), randomWord(r)})
	return code[:pdp11.Decode(code, 0).Len]
}

func fieldBits(info *pdp11.Info) (n uint8) {
	for _, f := range info.Fields {
		n += f.Width
	}
	return n
}

// randomCompatState is a few instructions, which may cross a page or the end of the 64 KB.
func randomCompatState(r *rand.Rand) (s *State, listing string) {
	s = NewState()
	s.PSL = (isa.PSLCM | isa.PSL(r.IntN(16))).WithModes(isa.User, isa.User)
	s.IPR[ipr.MAPEN], s.IPR[ipr.KSP] = 1, mmu.SystemBase+MemorySize
	for i := range pdp11.PC {
		s.R[i] = uint32(randomWord(r))
	}
	for i := range 16 {
		binary.LittleEndian.PutUint16(s.Memory[compatData+2*i:], randomWord(r))
	}
	pc := []uint16{CodeAddr, CodeAddr - 4, 0xFFFC}[r.IntN(3)] + 2*uint16(r.IntN(2))
	s.PC = uint32(pc)
	for range 1 + r.IntN(5) {
		code := randomCompatInstruction(r)
		text, _ := pdp11.Disassemble(code, pc, nil)
		listing += "\n\t" + text
		for _, b := range code {
			s.Memory[pc] = b
			pc++
		}
	}
	return s, listing
}

// TestRandomCompat compares the engines on random PDP-11 programs, and with SIMH if that is set.
func TestRandomCompat(t *testing.T) {
	r, n := rand.New(rand.NewPCG(11, 70)), 400
	if guesttest.Soaking() {
		n = 8000
	}
	type run struct {
		start, end *State
		listing    string
	}
	compare := func(t *testing.T, run run, engine string, got *State) {
		got.Unwind(run.start.Memory, true)
		if diffs := Diff(got, run.end); diffs != nil {
			t.Errorf("at %x with %x, cc %s:%s\n%s: %s", run.start.PC, run.start.R[:pdp11.PC], codesText(run.start.PSL), run.listing, engine, strings.Join(diffs, "; "))
		}
	}
	engines, compiled, all := Engines(), 0, n
	for ; n > 0; n -= 400 {
		var runs []run
		var starts []*State
		for len(runs) < 400 {
			s, listing := randomCompatState(r)
			end, err := engines[0].Run(s)
			if err != nil {
				continue // it loops
			}
			end.Unwind(s.Memory, true)
			runs, starts = append(runs, run{s, end, listing}), append(starts, s)
			for _, engine := range engines[1:] {
				got := mustRun(t, engine, s)
				compare(t, runs[len(runs)-1], engine.Name, got)
				if got.Compiled {
					compiled++
				}
			}
		}
		t.Run("SIMH", func(t *testing.T) {
			for i, got := range runSIMH(t, guesttest.Need(t, "SIMH"), starts) {
				for r := range pdp11.PC {
					got.R[r] &= 0xFFFF // SIMH undoes an autoincrement that wrapped without wrapping back
				}
				compare(t, runs[i], "SIMH", got)
			}
		})
	}
	if cpu.NativeAvailable() && compiled < all*9/10 {
		t.Errorf("only %d of %d programs ran generated code", compiled, all)
	}
}
