package gdb

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
)

// The signals by which GDB knows why the processor has stopped.
const (
	sigInterrupt = 2
	sigTrap      = 5
	sigStop      = 17 // the processor has halted, or the operator has halted it
)

func stoppedBy(signal int) string { return fmt.Sprintf("T%02x", signal) }

// motion is the command for which the debugger is waiting.
type motion struct {
	advance func() (reply string, done bool) // nil if there is none
	cancel  func()                           // may be nil
	search  *debug.Search                    // of the past, which advance has to work at
	hits    []debug.Hit                      // that the console has passed on
}

// Poll goes on with the command in progress. It reports whether it has more to do at once.
func (s *Stub) Poll() (busy bool) {
	if s.advance == nil {
		return false
	}
	if reply, done := s.advance(); done {
		s.motion = motion{}
		s.halt()
		s.send(reply)
	}
	return s.search != nil
}

// halt ends any command, and stops the processor.
func (s *Stub) halt() {
	if s.search != nil {
		s.search.Cancel()
	}
	if s.cancel != nil {
		s.cancel()
	}
	s.motion = motion{}
	s.debug.Halt()
	s.dropOwnPoint()
}

func (s *Stub) interrupt() {
	if s.advance != nil {
		s.halt()
		s.send(stoppedBy(sigInterrupt))
	}
}

// setOwnPoint sets the one point that a step may need, until the next halt.
func (s *Stub) setOwnPoint(p debug.Point) bool {
	s.dropOwnPoint()
	p.Owner = debug.RemoteStep
	return s.debug.AddPoint(p) == nil
}

func (s *Stub) dropOwnPoint() {
	s.debug.RemovePoints(func(p debug.Point) bool { return p.Owner == debug.RemoteStep })
}

// describe returns the reply for some hits, or false if the debugger does not want to hear of them.
func (s *Stub) describe(hits []debug.Hit) (reply string, wanted bool) {
	for _, h := range hits {
		kind, only := "watch", h.Point.Reads && s.readsOnly[h.Point.Address]
		switch {
		case h.Point.Owner == debug.RemoteStep, h.Point.Owner == debug.Remote && only && h.Access != debug.Read:
			continue
		case h.Point.Owner != debug.Remote || !h.Point.IsWatch():
			wanted = true
			continue
		case only:
			kind = "rwatch"
		case h.Point.Reads:
			kind = "awatch"
		}
		return fmt.Sprintf("%s%s:%x;", stoppedBy(sigTrap), kind, h.Address), true
	}
	return stoppedBy(sigTrap), wanted
}

func (s *Stub) resume(step bool, address string) string {
	if address != "" {
		n, good := numbers(address, 1)
		if !good {
			return badPacket
		}
		if reply := s.writeRegisters(uint32(isa.PC), hex.EncodeToString(binary.LittleEndian.AppendUint32(nil, n[0]))); reply != ok {
			return reply
		}
	}
	if s.resumes, s.atMask = true, false; step {
		return s.step()
	}
	return s.run(nil)
}

// run lets the processor go. If it comes to the stub's own point, arrived says what to do.
func (s *Stub) run(arrived func() string) string {
	s.hits = nil
	s.console.RunOn()
	s.advance = func() (string, bool) {
		if s.debug.Running() {
			return "", false
		}
		reply, wanted := s.describe(s.hits)
		switch {
		case s.hits == nil:
			reply = stoppedBy(sigStop)
		case wanted:
		case slices.ContainsFunc(s.hits, func(h debug.Hit) bool { return h.Point.Owner == debug.RemoteStep }):
			s.dropOwnPoint()
			reply = arrived()
		default:
			reply = s.run(arrived)
		}
		return reply, reply != later
	}
	return later
}

// step executes an instruction. Time has passed while the processor was halted, so
// an interrupt is nearly always due, and the debugger would never get past its handler.
func (s *Stub) step() string {
	s.debug.BeginSteps()
	if stop := s.debug.Step(); stop != nil && stop.Halt != nil {
		s.console.Report(stop)
		return stoppedBy(sigStop)
	} else if stop != nil {
		if reply, wanted := s.describe(stop.Hits); wanted {
			return reply
		}
	}
	return s.finishStep()
}

// finishStep runs to the end of any handler that has just been entered, but for one that the instruction asked for.
func (s *Stub) finishStep() string {
	frame, then := s.cpu.Reg(isa.SP), s.finishStep
	switch s.debug.Entered() {
	case debug.Interrupt:
	case debug.PageFault:
		frame, then = frame+8, s.step
	case debug.SystemCall:
		if frame += 4; s.process == "" {
			return stoppedBy(sigTrap)
		}
	default:
		return stoppedBy(sigTrap)
	}
	pc, _ := s.debug.Long(frame)
	saved, _ := s.debug.Long(frame + 4)
	psl, process := isa.PSL(saved), s.context()
	back := when(func() bool {
		now := s.cpu.PSL()
		return now.IPL() == psl.IPL() && now.Current() == psl.Current() && s.context() == process
	})
	if !s.setOwnPoint(debug.Point{Address: pc, Condition: back}) {
		return stoppedBy(sigTrap)
	}
	return s.run(then)
}

// context identifies the present process. Its control block moves if it is swapped.
func (s *Stub) context() uint32 {
	if p, known := s.debug.Current(); known {
		return p.Entry
	}
	pcb, _ := s.cpu.PeekIPR(ipr.PCBB)
	return pcb
}

func (s *Stub) reverse(how string) string {
	wasAtMask := s.atMask
	s.atMask = false
	switch how {
	case "c":
		return s.reverseContinue(wasAtMask)
	case "s":
		psl, process := s.cpu.PSL(), s.context()
		return s.travel(s.debug.ReverseStep(1), func() string { return s.finishReverseStep(psl, process, false) })
	}
	return unsupported
}

// finishReverseStep goes back over a handler, if the step has landed on the REI that ends it. The
// way to its start is to find what pushed the PC that the REI will pop, once seeking has begun.
func (s *Stub) finishReverseStep(from isa.PSL, process uint32, seeking bool) string {
	var code [1]byte
	s.debug.Read(s.cpu.Reg(isa.PC), code[:])
	opcode, now, same := isa.Opcode(code[0]), s.cpu.PSL(), s.context() == process
	// An MTPR that lowers the priority lets an interrupt in, and is no part of its handler.
	inHandler := now.IPL() > from.IPL() && opcode != isa.MTPR || s.process != "" && now.Current() != from.Current()
	switch {
	case inHandler && same && opcode == isa.REI:
		if !s.setOwnPoint(debug.Point{Address: s.cpu.Reg(isa.SP), Length: 4}) {
			return stoppedBy(sigTrap)
		}
	case !seeking || same && !inHandler:
		return stoppedBy(sigTrap)
	}
	return s.travel(s.debug.ReverseContinue(), func() string { return s.finishReverseStep(from, process, true) })
}

// travel waits for a search of the past. If that ends at nothing to tell of, then says what to do.
func (s *Stub) travel(search *debug.Search, then func() string) string {
	s.search = search
	s.advance = func() (string, bool) {
		if !search.Advance() {
			return "", false
		}
		s.search = nil
		reply, wanted := s.describe(search.Hits)
		switch {
		case search.Err != nil:
			s.print(search.Err.Error() + "\n")
			reply = stoppedBy(sigStop)
		case search.AtStart:
			reply = stoppedBy(sigTrap) + "replaylog:begin;"
		case !wanted:
			reply = then()
		}
		return reply, reply != later
	}
	return later
}
