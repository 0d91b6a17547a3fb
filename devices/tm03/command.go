package tm03

import (
	"errors"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/mba"
)

// blankLength is how far a transport looks for a record before it gives up.
const blankLength = 25 * drive.Foot

func backward(fn mba.Function) bool { return fn == spaceReverse || fn.Reverse() }
func spacing(fn mba.Function) bool  { return fn == spaceForward || fn == spaceReverse }
func writing(fn mba.Function) bool  { return fn == mba.WriteData || fn == writeMark || fn == erase }

func reading(fn mba.Function) bool {
	return fn == mba.ReadData || fn == mba.WriteCheck || fn.Reverse()
}

func rewinding(fn mba.Function) bool {
	return fn == rewind || fn == mba.Unload || fn == mba.ReadInPreset
}

// start accepts the command in s.Function. If the tape is rewinding, the command waits for it.
func (f *Formatter) start() {
	fn := f.s.Function
	switch fn {
	case mba.NoOperation:
		return
	case mba.DriveClear:
		f.clear(f.selected())
		return
	case mba.ReadInPreset:
		f.s.Control = presetControl
	}
	if fn.Transfers() {
		f.port.Accept()
	}
	f.port.ClearAttention()
	f.s.Busy = true
	if t := f.selected(); t.online() && t.rewinding.Pending() {
		f.s.Waiting = true
		return
	}
	f.execute()
}

// execute sets the tape moving, or schedules the command's failure.
func (f *Formatter) execute() {
	fn, t := f.s.Function, f.selected()
	f.s.Outcome = f.refusal()
	f.s.Refused = f.s.Outcome != 0 || f.s.Errors != 0
	if f.s.Refused {
		f.step.After(mba.CommandTime)
		return
	}
	f.s.Flags &^= tapeMark
	if !fn.Transfers() && !rewinding(fn) {
		t.s.Usage.Seeks++
	}
	switch {
	case rewinding(fn):
		f.s.Busy = false
		t.startRewind(fn == mba.Unload)
	case fn == mba.WriteData:
		f.passRecord(f.writeLength())
	case writing(fn):
		f.step.After(t.move(drive.MarkLength))
	default:
		f.readAhead()
	}
}

// refusal returns the errors that keep the command from starting.
func (f *Formatter) refusal() uint16 {
	fn, t := f.s.Function, f.selected()
	switch {
	case !rewinding(fn) && !spacing(fn) && !writing(fn) && !reading(fn):
		return mba.IllegalFunction
	case !t.online(), writing(fn) && t.end() == drive.OffReel:
		return mba.Unsafe
	case writing(fn) && t.tape.ReadOnly(),
		backward(fn) && t.atLoadPoint(),
		(spacing(fn) || fn == mba.WriteData) && f.s.Control&framesSet == 0:
		return notExecutable
	case fn.Transfers() && f.s.Control&formatBits != formatPDP11:
		return formatError
	}
	return 0
}

func (f *Formatter) density() drive.Density {
	if f.s.Control&selectPE != 0 {
		return drive.PE
	}
	return drive.NRZI
}

func (f *Formatter) writeLength() int {
	return min(mba.MaxTransfer-int(f.s.Frames), f.port.Remaining())
}

// travel schedules the next step for when a length l of tape has passed the head.
func (f *Formatter) travel(l drive.Length) {
	if backward(f.s.Function) {
		l = -l
	}
	f.step.After(f.selected().move(l))
}

// passRecord moves over a gap and a record of n bytes.
func (f *Formatter) passRecord(n int) {
	f.travel(f.density().Record(n))
	if f.s.Function.Transfers() {
		start := f.port.Now() + f.selected().kind.MoveTime(drive.RecordGap)
		f.port.ReportDMA(min(n, f.port.Remaining()), start, f.step.Due())
	}
}

// readAhead reads what comes next on the tape, because its length decides when the step ends.
func (f *Formatter) readAhead() {
	t, next := f.selected(), devices.Tape.Next
	if backward(f.s.Function) {
		next = devices.Tape.Previous
	}
	record, err := next(t.tape)
	f.s.Record, f.s.Length, f.s.Mark, f.s.Outcome = f.s.Record[:0], len(record), false, 0
	switch {
	case errors.Is(err, devices.ErrTapeMark):
		f.s.Mark = true
		f.travel(drive.MarkLength)
	case errors.Is(err, devices.ErrLoadPoint):
		f.s.Outcome = mba.Incomplete
		if spacing(f.s.Function) {
			f.s.Outcome = frameError
		}
		f.travel(drive.RecordGap)
	case errors.Is(err, devices.ErrBlankTape):
		f.s.Outcome = mba.Incomplete
		f.step.After(t.kind.MoveTime(blankLength))
	case err != nil && !errors.Is(err, devices.ErrBadRecord):
		f.s.Outcome = t.hostError(err)
		f.step.After(mba.CommandTime)
	default:
		f.bufferRecord(record, err != nil)
		f.passRecord(len(record))
	}
}

// bufferRecord keeps as much of a record as the read will deliver.
func (f *Formatter) bufferRecord(record []byte, bad bool) {
	if spacing(f.s.Function) {
		return
	}
	if bad {
		f.s.Outcome = dataError
	}
	n := min(len(record), f.port.Remaining())
	if backward(f.s.Function) {
		record = record[len(record)-n:]
	}
	f.s.Record = append(f.s.Record, record[:n]...)
}

// complete ends the command, or one record of a spacing command.
func (f *Formatter) complete() {
	fn, t := f.s.Function, f.selected()
	switch {
	case !t.online():
		f.s.Errors |= mba.Unsafe
	case f.s.Refused:
		f.s.Errors |= f.s.Outcome
	case spacing(fn):
		if f.countSpaced() {
			f.readAhead()
			return
		}
	case fn == mba.WriteData:
		f.write(t)
	case fn == writeMark:
		f.s.Errors |= t.hostError(t.tape.WriteMark())
		f.s.Flags |= tapeMark
	case fn == erase:
		f.s.Errors |= t.hostError(t.tape.Erase())
	case reading(fn):
		f.read(t)
	}
	f.Stop()
	if !fn.Transfers() || f.s.Errors != 0 {
		f.port.RaiseAttention()
	}
	if fn.Transfers() {
		f.port.Finish(f.s.Errors != 0)
	}
}

// countSpaced counts the record or mark that has been spaced over, and reports whether to go on.
func (f *Formatter) countSpaced() bool {
	if f.s.Outcome != 0 {
		f.s.Errors |= f.s.Outcome | frameError
		return false
	}
	if f.s.Mark {
		f.s.Flags |= tapeMark
	}
	f.countFrames(1, f.s.Mark)
	return !f.s.Mark && f.s.Frames != 0
}

// countFrames adds n to the frame count, which is negative. It is an error if the last step does
// not bring it to zero.
func (f *Formatter) countFrames(n int, last bool) {
	f.s.Frames += uint16(n)
	if n > 0 && f.s.Frames == 0 {
		f.s.Control &^= framesSet
	} else if last {
		f.s.Errors |= frameError
	}
}

// read leaves the record's whole length in the frame count.
func (f *Formatter) read(t *Transport) {
	f.s.Errors |= f.s.Outcome
	if f.s.Mark {
		f.s.Flags |= tapeMark
	}
	if f.s.Length < f.port.Remaining() && f.s.Outcome&(mba.Incomplete|mba.Unsafe) == 0 {
		f.s.Errors |= frameError
	}
	f.s.Frames = uint16(f.s.Length)
	t.s.Usage.Count(false, f.port.Move(f.s.Record))
	f.s.Record = f.s.Record[:0]
}

func (f *Formatter) write(t *Transport) {
	buf := f.port.Buffer(f.writeLength())
	n := f.port.Move(buf)
	if n > 0 {
		f.s.Errors |= t.hostError(t.tape.WriteRecord(buf[:n]))
	}
	t.s.Usage.Count(true, n)
	f.countFrames(n, true)
}
