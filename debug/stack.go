package debug

import "github.com/vax11/vax11/cpu/isa"

// Frame is a place in the chain of calls and exceptions.
type Frame struct {
	PC   uint32 // in the call, for a routine that is waiting for one to return
	Mode isa.AccessMode
}

// A site is some code, known by its address and its first bytes, since another
// process may have other code there.
type site struct {
	pc   uint32
	code [16]byte
}

const maxSites = 1 << 16

// Stack appends the frames that Backtrace shows, the innermost first. It is
// quick enough to be called for every sample of a profile.
func (d *Debugger) Stack(frames []Frame) []Frame {
	at := context{d.cpu.Reg(isa.PC), d.cpu.Reg(isa.SP), d.cpu.Reg(isa.FP), d.cpu.Reg(isa.AP), d.cpu.PSL()}
	frames = append(frames, Frame{at.pc, at.psl.Current()})
	for len(frames) < maxFrames && at.psl&isa.PSLCM == 0 {
		e := d.knownExit(at.pc)
		before, ok := d.unwind(at, e)
		if !ok {
			break
		}
		frame := Frame{before.pc, before.psl.Current()}
		if e.by == isa.RET || e.by == isa.RSB {
			frame.PC--
		}
		frames, at = append(frames, frame), before
	}
	return frames
}

func (d *Debugger) knownExit(pc uint32) exit {
	s := site{pc: pc}
	d.Read(pc, s.code[:])
	e, ok := d.exits[s]
	if !ok {
		if d.exits == nil || len(d.exits) == maxSites {
			d.exits = map[site]exit{}
		}
		e = d.findExit(pc)
		d.exits[s] = e
	}
	return e
}
