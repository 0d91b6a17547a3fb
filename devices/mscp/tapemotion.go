package mscp

import (
	"cmp"
	"errors"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

func (p *Packet) usesTape() bool { return p[offOpcode] >= opAccess }

func (p *Packet) readsTape() bool {
	op := p[offOpcode]
	return op == opRead || op == opCompare || op == opAccess
}

func (p *Packet) writesTape() bool {
	op := p[offOpcode]
	return op == opWrite || op == opWriteMark || op == opErase || op == opEraseGap
}

// tapeBuffer returns the address of a transfer. A record may start at an odd one. On a buffered
// data path the map supplies the byte offset, although BSD leaves the address odd.
func (p *Packet) tapeBuffer() uba.Addr {
	ua := uba.Addr(p.long(offBuffer)) & uba.AddrMask
	if p[offPath] != 0 {
		ua &^= 1
	}
	return ua
}

// check returns success, or the reason why a command cannot start.
func (t *Tape) check(p *Packet) status {
	switch n := p.long(offCount); {
	case t.s.Exception:
		return exception
	case t.status() != success:
		return t.status()
	case p[offOpcode] == opWrite && (n == 0 || n > maxRecord):
		return badField(offCount)
	case p.writesTape() && t.end() == drive.OffReel:
		return driveError
	case p.writesTape():
		return protection(t.tape.ReadOnly(), t.s.Flags)
	}
	return success
}

// start begins a command, and returns when it will end. A read moves the tape at once, to learn
// how long that takes, but the host sees no result until complete runs.
func (t *Tape) start(p *Packet) sbi.Cycle {
	s, a := &t.s, t.controller.adaptor
	from := max(s.ReadyAt, a.Now())
	s.ReadyAt, s.Record = from, s.Record[:0]
	switch op := p[offOpcode]; {
	case op == opReposition:
		s.Outcome.Status = t.reposition(p)
	case p.readsTape():
		s.Outcome.Status = t.read(p)
		if op != opAccess && len(s.Record) > 0 {
			s.ReadyAt = a.Reserve(len(s.Record), op == opRead, from, s.ReadyAt)
		}
	case op == opWrite:
		end := from + t.kind.MoveTime(t.density().Record(int(p.long(offCount))))
		s.ReadyAt = a.Reserve(int(p.long(offCount)), false, from, end)
	case p.writesTape():
		s.ReadyAt += t.kind.MoveTime(drive.MarkLength)
	}
	s.Usage.Busy += s.ReadyAt - from
	if p[offOpcode] == opReposition && p.hasModifier(modImmediate) && p.hasModifier(modRewind) && s.Objects == 0 {
		return from // the tape runs back while the host does other things
	}
	return s.ReadyAt
}

// move accounts for a length of tape that has been read or passed over, negative in reverse.
func (t *Tape) move(l drive.Length) {
	t.s.Wound = t.s.Wound.Plus(l)
	t.s.ReadyAt += t.kind.MoveTime(max(l, -l))
}

// failed reports an error of the host's, and returns the status for it.
func (t *Tape) failed(err error) status {
	if err == nil {
		return success
	}
	t.Report(err)
	return driveError
}

func (t *Tape) toLoadPoint() status {
	t.s.Wound, t.s.Objects = 0, 0
	return t.failed(t.tape.SetPosition(0))
}

func (t *Tape) rewind() status {
	t.s.ReadyAt += t.kind.RewindTime(t.s.Wound)
	return t.toLoadPoint()
}

// pass moves over one record or tape mark.
func (t *Tape) pass(reverse bool) (record []byte, st status) {
	next, sign := t.tape.Next, 1
	if reverse {
		next, sign = t.tape.Previous, -1
	}
	record, err := next()
	length := t.density().Record(len(record))
	switch {
	case errors.Is(err, devices.ErrLoadPoint):
		return nil, atLoadPoint
	case errors.Is(err, devices.ErrBlankTape):
		return nil, blankTape
	case errors.Is(err, devices.ErrTapeMark):
		st, length = tapeMark, drive.MarkLength
	case errors.Is(err, devices.ErrBadRecord):
		st = unreadable
	case err != nil:
		return nil, t.failed(err)
	}
	t.s.Objects += uint32(sign)
	t.move(drive.Length(sign) * length)
	return record, st
}

// read keeps as much of the next record as the host has room for.
func (t *Tape) read(p *Packet) status {
	record, st := t.pass(p.hasModifier(modReverse))
	t.s.Outcome.RecordSize = uint32(len(record))
	if p[offOpcode] == opAccess {
		return st
	}
	n := min(len(record), int(min(p.long(offCount), maxRecord)))
	if n < len(record) && st == success {
		st = truncated
	}
	if p.hasModifier(modReverse) {
		record = record[len(record)-n:]
	}
	t.s.Record = append(t.s.Record, record[:n]...)
	return st
}

// reposition rewinds if it is asked to, and then passes tape marks, and then records.
func (t *Tape) reposition(p *Packet) status {
	o, reverse, objects := &t.s.Outcome, p.hasModifier(modReverse), p.hasModifier(modObjects)
	t.s.Usage.Seeks++
	st := success
	if p.hasModifier(modRewind) {
		st = t.rewind()
	}
	if st == success && !objects {
		st = t.passMarks(p.long(offMarks), reverse, p.hasModifier(modLogicalEnd) && !reverse)
	}
	for st == success && o.Count < p.long(offCount) {
		if st = t.space(reverse); st == success || st == tapeMark && objects {
			o.Count, st = o.Count+1, success
		}
	}
	return st
}

// space is pass for a command that does not want the data, and so does not mind a bad record.
func (t *Tape) space(reverse bool) status {
	if _, st := t.pass(reverse); st != unreadable {
		return st
	}
	return success
}

// passMarks passes n tape marks. With stopAtEnd it stops between two in a row, which is where
// the next file would be written.
func (t *Tape) passMarks(n uint32, reverse, stopAtEnd bool) status {
	afterMark := false
	if stopAtEnd && n > 0 && t.s.Objects > 0 {
		afterMark = t.space(true) == tapeMark
		t.space(false)
	}
	for o := &t.s.Outcome; o.Marks < n; {
		switch st := t.space(reverse); {
		case st == success:
			afterMark = false
		case st != tapeMark:
			return st
		case afterMark && stopAtEnd:
			t.space(true)
			return logicalEnd
		default:
			afterMark = true
			o.Marks++
		}
	}
	return success
}

// complete ends the first command.
func (t *Tape) complete() {
	s := &t.s
	if len(s.Queue) == 0 { // only a damaged snapshot has such an event
		return
	}
	switch p := &s.Queue[0]; {
	case !p.usesTape():
		t.reply(0, t.control(p))
	case t.check(p) != success:
		t.finish(p, t.check(p))
	case p.writesTape():
		t.finish(p, t.write(p))
	case len(s.Record) > 0:
		t.finish(p, cmp.Or(t.deliver(p), s.Outcome.Status))
	default:
		t.finish(p, s.Outcome.Status)
	}
	t.runQueue()
	t.controller.deliver()
}

// deliver gives the host the record that was read. Read in reverse, it fills the buffer from the top.
func (t *Tape) deliver(p *Packet) status {
	s, ua := &t.s, p.tapeBuffer()
	if p.hasModifier(modReverse) {
		ua += uba.Addr(p.long(offCount)) - uba.Addr(len(s.Record))
	}
	n, st := t.controller.toHost(p, ua, s.Record)
	s.Usage.Count(false, n)
	s.Outcome.Count = uint32(n)
	return st
}

func (t *Tape) write(p *Packet) (st status) {
	s, length := &t.s, drive.MarkLength
	switch p[offOpcode] {
	case opErase: // to the end of the tape, after which it rewinds
		if st = t.failed(t.tape.Erase()); st == success {
			st = t.rewind()
		}
		return st
	case opEraseGap:
		st = t.failed(t.tape.Erase())
	case opWriteMark:
		st = t.failed(t.tape.WriteMark())
	case opWrite:
		record := t.controller.buffer[:p.long(offCount)]
		if t.controller.adaptor.Fetch(p.tapeBuffer(), record) < len(record) {
			return noMemory
		}
		if st, length = t.failed(t.tape.WriteRecord(record)), t.density().Record(len(record)); st == success {
			s.Outcome.Count, s.Outcome.RecordSize = uint32(len(record)), uint32(len(record))
			s.Usage.Count(true, len(record))
		}
	}
	if st != success {
		return st
	}
	if s.Wound = s.Wound.Plus(length); p[offOpcode] != opEraseGap {
		s.Objects++
	}
	if t.end() != drive.BeforeMarker {
		return pastEndOfTape
	}
	return success
}

// finish replies to a command that uses the tape.
func (t *Tape) finish(p *Packet, st status) {
	s, o := &t.s, t.s.Outcome
	switch st {
	case success, logicalEnd, noVolume, notOnline:
	default:
		s.Exception = true
	}
	if op := p[offOpcode]; op == opRead || op == opCompare || op == opWrite {
		t.controller.purge(p)
	}
	m := t.endMessage(p, st)
	m.Packet.setLong(offCount, o.Count)
	m.Packet.setLong(offMarks, o.Marks)
	m.Packet.setLong(offPosition, s.Objects)
	m.Packet.setLong(offRecordSize, o.RecordSize)
	s.Record = s.Record[:0]
	t.reply(0, m)
}
