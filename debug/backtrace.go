package debug

import (
	"fmt"
	"io"
	"math/bits"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

const (
	maxFrames    = 200
	maxArguments = 8
)

// context is the registers that say where a routine stands.
type context struct {
	pc, sp, fp, ap uint32
	psl            isa.PSL
}

// Backtrace writes the chain of calls and exceptions that led to the present PC.
func (d *Debugger) Backtrace(w io.Writer) {
	at := context{d.cpu.Reg(isa.PC), d.cpu.Reg(isa.SP), d.cpu.Reg(isa.FP), d.cpu.Reg(isa.AP), d.cpu.PSL()}
	place := d.Symbols.Place(at.pc)
	for n := range maxFrames {
		line := fmt.Sprintf("\t#%-2d %s", n, place)
		if at.psl&isa.PSLCM != 0 {
			fmt.Fprintln(w, line, "in compatibility mode")
			return
		}
		e := d.findExit(at.pc)
		before, ok := d.unwind(at, e)
		if ok && e.by == isa.RET {
			line += " " + d.arguments(at.ap)
		}
		if fmt.Fprintln(w, line); !ok {
			return
		}
		place = d.Symbols.Place(before.pc)
		if name, offset := d.Symbols.Name(before.pc - 1); name != "" && e.by != isa.REI {
			place = fmt.Sprintf("%08X %s+%X", before.pc, name, offset+1) // the call may have been its routine's last word
		}
		if e.by == isa.REI {
			fmt.Fprintf(w, "\t    -- exception or interrupt from %s mode, PSL %08X --\n", before.psl.Current(), uint32(before.psl))
		}
		at = before
	}
	fmt.Fprintf(w, "\t(only the first %d frames are shown)\n", maxFrames)
}

// unwind returns the context to which at will return.
func (d *Debugger) unwind(at context, e exit) (context, bool) {
	if e.by == isa.RET {
		return d.unwindCall(at)
	}
	top := at.sp + e.depth
	pc, ok := d.Long(top)
	before := at
	before.pc, before.sp = pc, top+4
	if e.by == isa.RSB {
		return before, ok
	}
	word, _ := d.Long(top + 4)
	psl := isa.PSL(word)
	before.psl, before.sp = psl, top+8
	if psl&isa.PSLIS == 0 && (at.psl&isa.PSLIS != 0 || psl.Current() != at.psl.Current()) {
		before.sp, _ = d.cpu.PeekIPR(sbi.KSP + sbi.IPR(psl.Current()))
	}
	return before, ok && psl&isa.PSLMBZ == 0 && psl.Current() >= at.psl.Current()
}

// unwindCall does what RET would.
func (d *Debugger) unwindCall(at context) (context, bool) {
	const (
		savedAP, savedFP, savedPC, savedRegisters = 8, 12, 16, 20
		byCALLS                                   = 1 << 29
		mustBeZero                                = 1<<28 | 0xFF00
	)
	var frame [savedRegisters / 4]uint32
	for i := range frame {
		var ok bool
		if frame[i], ok = d.Long(at.fp + 4*uint32(i)); !ok || at.fp == 0 {
			return at, false
		}
	}
	status := frame[1]
	before := context{pc: frame[savedPC/4], fp: frame[savedFP/4], ap: frame[savedAP/4], psl: at.psl}
	before.sp = at.fp + savedRegisters + 4*uint32(bits.OnesCount32(status>>16&0xFFF)) + status>>30
	if status&byCALLS != 0 {
		count, _ := d.Long(before.sp)
		before.sp += 4 + 4*(count&0xFF)
	}
	// A frame lies on the stack of its own mode, above what that has pushed since.
	return before, status&mustBeZero == 0 && at.fp >= at.sp && before.pc != 0
}

func (d *Debugger) arguments(ap uint32) string {
	count, _ := d.Long(ap)
	var list []string
	for i := range count & 0xFF {
		v, ok := d.Long(ap + 4 + 4*i)
		if !ok || i == maxArguments {
			list = append(list, "...")
			break
		}
		if name, offset := d.Symbols.Name(v); name != "" && offset == 0 && v != 0 {
			list = append(list, name)
		} else {
			list = append(list, fmt.Sprintf("%X", v))
		}
	}
	return "(" + strings.Join(list, ", ") + ")"
}
