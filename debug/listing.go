package debug

import (
	"fmt"
	"io"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// MaxListing is the most instructions that are disassembled at once.
const MaxListing = 1 << 16

func (d *Debugger) disassembler(psl isa.PSL) isa.Disassembler {
	return isa.Disassembler{Name: d.Symbols.Name, Compat: psl&isa.PSLCM != 0}
}

// line writes an instruction with its address.
func (d *Debugger) line(pc uint32, text string) string {
	return fmt.Sprintf("%-28s %s", d.Symbols.Place(pc)+":", text)
}

// Instruction returns a line for the instruction at pc, if that is in memory.
func (d *Debugger) Instruction(pc uint32) (string, bool) {
	var e executed
	d.capture(&e, pc)
	text, _ := d.text(&e)
	return d.line(pc, text), e.size > 0
}

// Disassemble lists count instructions from pc, or as many as are in memory,
// and returns the address after them.
func (d *Debugger) Disassemble(w io.Writer, pc uint32, count int, micro bool) uint32 {
	dis := d.disassembler(d.cpu.PSL())
	if d.Symbols.AfterMask(pc) != pc {
		dis.Procedures = []uint32{pc}
	}
	for _, p := range d.Symbols.Programs() {
		if p.InText(pc) && d.Symbols.applies(p) {
			dis.Procedures = append(dis.Procedures, p.Symbols.Procedures()...)
		}
	}
	for l := range dis.Lines(d.Read(pc, make([]byte, count*isa.MaxLen)), pc) {
		text := d.line(l.Addr, l.Text)
		if l.Comment != "" {
			text += "  # " + l.Comment
		}
		fmt.Fprintf(w, "\t%s\n", text)
		if micro && !strings.HasPrefix(l.Text, ".") {
			d.listMicrocode(w, l.Addr)
		}
		pc = l.Addr + uint32(len(l.Bytes))
		if count--; count == 0 {
			break
		}
	}
	return pc
}

func (d *Debugger) listMicrocode(w io.Writer, pc uint32) {
	ops, err := d.cpu.Microcode(pc)
	if err != nil {
		ops = []string{"(" + err.Error() + ")"}
	}
	for _, op := range ops {
		fmt.Fprintf(w, "\t%32s%s\n", "", op)
	}
}

// Translation shows how the page tables map va.
func (d *Debugger) Translation(w io.Writer, va uint32) {
	region := []string{"P0", "P1", "SYSTEM", "RESERVED"}[va>>30]
	fmt.Fprintf(w, "\tV %s  %s PAGE %X, BYTE %X\n", d.Symbols.Place(va), region, va<<2>>(2+mmu.PageShift), va&mmu.OffsetMask)
	t, err := d.cpu.Translate(va)
	if !d.mapped() {
		fmt.Fprintln(w, "\tMAPPING IS OFF")
	} else if err == nil || t.PTEAddr != 0 {
		state := "NOT VALID"
		if t.PTE&mmu.Valid != 0 {
			state = "VALID"
		}
		if t.PTE&mmu.Modified != 0 {
			state += ", MODIFIED"
		}
		fmt.Fprintf(w, "\tPTE %08X AT P %08X: %s, PROTECTION %s\n", uint32(t.PTE), uint32(t.PTEAddr), state, t.PTE.Protection())
	}
	if err != nil {
		fmt.Fprintf(w, "\tNO PHYSICAL ADDRESS: %v\n", err)
	} else {
		fmt.Fprintf(w, "\tP %08X\n", uint32(t.PA))
	}
}
