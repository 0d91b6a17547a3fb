package asm

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/isa"
)

// roundTrip checks that code's disassembly assembles to code.
func roundTrip(t *testing.T, code []byte, pc uint32) {
	t.Helper()
	var source strings.Builder
	for line := range (isa.Disassembler{Exact: true}).Lines(code, pc) {
		source.WriteString(line.Text + "\n")
	}
	p, err := Assemble("listing", []byte(source.String()), Options{Origin: pc})
	if err != nil {
		t.Fatalf("% x\n%s%v", code, &source, err)
	}
	if !bytes.Equal(p.Image, code) {
		t.Fatalf("% x\n%sbecame\n% x", code, &source, p.Image)
	}
}

// randomInstruction favours the modes that use PC, and values at the edges of their sizes.
func randomInstruction(r *rand.Rand, info *isa.Info) ([]byte, *isa.Instruction) {
	edges := []byte{0, 0, 0, 0, 0xFF, 0xFF, 0x7F, 0x80, 0x40, 0x3F, 0x8F, 0x8F, 0x9F, 0xAF, 0xDF, 0xEF}
	for {
		code := info.Opcode.Append(nil)
		for len(code) < isa.MaxLen {
			if r.IntN(2) == 0 {
				code = append(code, edges[r.IntN(len(edges))])
			} else {
				code = append(code, byte(r.Uint32()))
			}
		}
		if in := new(isa.Instruction); in.Decode(code, 0) == nil {
			return code[:in.Len], in
		}
	}
}

func TestAssemblerAgainstDisassembler(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 780))
	var modes [isa.NumModes]int
	for _, info := range isa.All() {
		for range 100 {
			code, in := randomInstruction(r, info)
			roundTrip(t, code, r.Uint32N(0xFFFFFF00))
			for _, s := range in.Specs[:in.Count] {
				modes[s.Mode]++
			}
		}
	}
	for mode, n := range modes {
		if n < 500 {
			t.Errorf("%v mode was tried only %d times", isa.Mode(mode), n)
		}
	}
}

func TestPowersOfTwo(t *testing.T) {
	for op, step := range map[isa.Opcode]int{isa.TSTF: 0x80, isa.TSTD: 0x80, isa.TSTG: 0x70, isa.TSTH: 211} {
		for first := 0; first < 0x8000; first += step {
			data := make([]byte, isa.Lookup(op).Operands[0].Type.Size())
			binary.LittleEndian.PutUint16(data, uint16(first))
			roundTrip(t, append(append(op.Append(nil), 0x8F), data...), 0)
		}
	}
}

func TestEveryPDP11Word(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 780))
	d := isa.Disassembler{Compat: true}
	for first := range 1 << 16 {
		code := binary.LittleEndian.AppendUint64(nil, r.Uint64()<<16|uint64(first))
		pc := r.Uint32N(0x7FFD) * 2
		text, n := d.Instruction(code, pc)
		p, err := Assemble("listing", []byte(".pdp11;"+text), Options{Origin: pc})
		if err != nil || !bytes.Equal(p.Image, code[:n]) {
			t.Fatalf("% x is %s, which became %v, %v", code[:n], text, p, err)
		}
	}
}

// follow returns where the jump at pc goes when it is taken.
func follow(t *testing.T, p *Program, pc uint32) uint32 {
	var in isa.Instruction
	if err := in.Decode(p.Image[pc-p.Origin:], pc); err != nil {
		t.Fatal(err)
	}
	if in.Info.Opcode == isa.BNEQ {
		return follow(t, p, pc+uint32(in.Len))
	}
	return in.Specs[0].Value
}

func checkJumps(t *testing.T, source string, targets []int) {
	p := assemble(t, source)
	for i, target := range targets {
		from, _ := p.Lookup(fmt.Sprint("L", i))
		want, _ := p.Lookup(fmt.Sprint("L", target))
		if got := follow(t, p, from); got != want {
			t.Fatalf("the jump at %x goes to %x, want %x", from, got, want)
		}
	}
}

func TestJumpsReach(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 780))
	for range 50 {
		var source strings.Builder
		targets := make([]int, 300)
		for i := range targets {
			targets[i] = min(max(i+r.IntN(41)-20, 0), len(targets)-1)
			name := []string{"jbr", "jeql", "jmp", "tstl"}[r.IntN(4)]
			fmt.Fprintf(&source, "L%d: %s L%d; .space %d; .align %d\n", i, name, targets[i], r.IntN(1<<r.IntN(6))+r.IntN(30)/29*32600, r.IntN(3))
		}
		checkJumps(t, source.String(), targets)
	}
}

// Each jump here is in range until the next one grows, which would take a round apiece.
func TestChainOfJumpsSettles(t *testing.T) {
	var source strings.Builder
	targets := make([]int, 5000)
	for i := range targets {
		targets[i] = i + 2
		fmt.Fprintf(&source, "L%d: jbr L%d; .space %d\n", i, i+2, 62+i%2)
	}
	fmt.Fprintf(&source, "L%d: .space 200; L%d:", len(targets), len(targets)+1)
	checkJumps(t, source.String(), targets)
}
