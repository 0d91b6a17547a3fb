package portable

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/sbi"
)

// keepTime runs timing operations from op, up to the next instruction's, and returns the operation
// after them. The model's fast paths are inlined here. Slow cases are tail calls, so that no
// register has to be saved.
func keepTime(s *micro.State, m *timing.Model, op *micro.Op) *micro.Op {
	if micro.Code(op.Form) == timedIssue {
		if m.Follows(op.PC) {
			if !m.Fetched(op.PC, timing.Issue(op.Issue())) {
				return keepTimeSlowly(s, m, op)
			}
			s.Budget -= int32(m.Begin(op.PC, op.Len, timing.Issue(op.Issue()), timing.FallenInto))
		} else {
			if !m.Jump(op.PC) || !m.Fetched(op.PC, timing.Issue(op.Issue())) {
				return keepTimeSlowly(s, m, op)
			}
			s.Budget -= int32(m.Begin(op.PC, op.Len, timing.Issue(op.Issue()), timing.JumpedTo))
		}
		op = op.Next()
	}
	for ; micro.Code(op.Form) > timedIssue; op = op.Next() {
		switch micro.Code(op.Form) {
		case timedRead:
			if !m.Read(s.Address(op), op.ImmA) {
				return keepTimeSlowly(s, m, op)
			}
			s.Budget--
		case timedWrite:
			if !m.Writable(s.Now(), s.Address(op), op.ImmA) {
				return keepTimeSlowly(s, m, op)
			}
			s.SetNow(m.Write(s.Now()) + 1)
		default:
			return keepTimeSlowly(s, m, op)
		}
	}
	return op
}

// keepTimeSlowly is keepTime from the first operation that has no fast path.
func keepTimeSlowly(s *micro.State, m *timing.Model, op *micro.Op) *micro.Op {
	now := s.Now()
	if op.Code == micro.Issue {
		now = m.Instruction(now, op.PC, op.Len, timing.Issue(op.Issue()))
		op = op.Next()
	}
	for ; micro.Code(op.Form) > timedIssue; op = op.Next() {
		switch {
		case op.Code == micro.Charge:
			now += sbi.Cycle(s.A(op))
		case micro.Code(op.Form) == timedRead && m.Read(s.Address(op), op.ImmA):
			now++
		default:
			now = m.Reference(now, s.Address(op), op.ImmA, op.Attr&micro.Writes != 0, op.Cycles())
		}
	}
	s.SetNow(now)
	return op
}
