package debug

import (
	"fmt"
	"io"
	"iter"
	"math/bits"
	"strings"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
)

const (
	maxFrames    = 200
	maxArguments = 8

	// These are the offsets from FP of what CALLS saves.
	savedStatus, savedAP, savedFP, savedPC, savedRegisters = 4, 8, 12, 16, 20
)

// A context holds the registers that locate a routine and its stack frame.
type context struct {
	pc, sp, fp, ap uint32
	psl            isa.PSL
}

// A level is one routine in the chain of calls and exceptions.
type level struct {
	context
	resumedBy   isa.Opcode // the exit of the level inside it; 0 for the innermost
	isProcedure bool       // it was called by CALLS or CALLG, so it has arguments
}

// levels yields the chain from the present PC outward. A damaged stack may never end.
func (d *Debugger) levels(findExit func(pc uint32) exit) iter.Seq2[int, level] {
	return func(yield func(int, level) bool) {
		l := level{context: context{d.cpu.Reg(isa.PC), d.cpu.Reg(isa.SP), d.cpu.Reg(isa.FP), d.cpu.Reg(isa.AP), d.cpu.PSL()}}
		for n := 0; ; n++ {
			e := findExit(l.pc)
			outer, ok := d.unwind(l.context, e)
			ok = ok && l.psl&isa.PSLCM == 0
			if l.isProcedure = ok && e.by == isa.RET; !yield(n, l) || !ok {
				return
			}
			l = level{context: outer, resumedBy: e.by}
		}
	}
}

// Frame is a place in the chain of calls and exceptions.
type Frame struct {
	PC   uint32 // inside the call instruction, if the routine is waiting for a call to return
	Mode isa.AccessMode
}

// Stack appends the frames that Backtrace shows, the innermost first. It is
// quick enough to be called for every sample of a profile.
func (d *Debugger) Stack(frames []Frame) []Frame {
	for _, l := range d.levels(d.cachedExit) {
		if frames = append(frames, Frame{l.site(), l.psl.Current()}); len(frames) >= maxFrames {
			break
		}
	}
	return frames
}

// Backtrace writes the chain of calls and exceptions that led to the present PC.
func (d *Debugger) Backtrace(w io.Writer) {
	for f := range d.frames() {
		if f.resumedBy == isa.REI {
			fmt.Fprintf(w, "\t    -- exception or interrupt from %s mode, PSL %08X --\n", f.psl.Current(), uint32(f.psl))
		}
		if f.number == maxFrames {
			fmt.Fprintf(w, "\t(only the first %d frames are shown)\n", maxFrames)
		} else {
			fmt.Fprintf(w, "\t%s\n", d.describe(f))
		}
	}
}

// describe returns a frame's line of a backtrace.
func (d *Debugger) describe(f frame) string {
	place := d.Symbols.Place(f.pc)
	if name, offset := d.Symbols.Name(f.site()); name != "" && f.site() != f.pc {
		place = fmt.Sprintf("%08X %s+%X", f.pc, name, offset+1)
	}
	s := d.scopeOf(f)
	switch {
	case f.psl&isa.PSLCM != 0:
		return fmt.Sprintf("#%-2d %s in compatibility mode", f.number, place)
	case s.Function != nil:
		place += " " + s.arguments()
	case f.isProcedure:
		place += " " + d.arguments(f.ap)
	}
	if line, ok := d.Symbols.LineAt(f.site()); ok {
		place += " at " + line.String()
	}
	return fmt.Sprintf("#%-2d %s", f.number, place)
}

// unwind returns the context that the exit e will restore.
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
		before.sp, _ = d.cpu.PeekIPR(ipr.KSP + ipr.Number(psl.Current()))
	}
	return before, ok && psl&isa.PSLMBZ == 0 && psl.Current() >= at.psl.Current()
}

// unwindCall does what RET would.
func (d *Debugger) unwindCall(at context) (context, bool) {
	const (
		byCALLS    = 1 << 29
		mustBeZero = 1<<28 | 0xFF00
	)
	var frame [savedRegisters / 4]uint32
	for i := range frame {
		var ok bool
		if frame[i], ok = d.Long(at.fp + 4*uint32(i)); !ok || at.fp == 0 {
			return at, false
		}
	}
	status := frame[savedStatus/4]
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
