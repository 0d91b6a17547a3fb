package ts11

import (
	"errors"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
)

// move accounts for a length of tape, negative in reverse.
func (d *Drive) move(l drive.Length) {
	d.s.Wound = d.s.Wound.Plus(l)
	d.travel += drive.TS04.MoveTime(max(l, -l))
	d.s.Result.XS0 |= xs0Moved
}

func (d *Drive) end() drive.End { return drive.TS04.End(d.tape, d.s.Wound) }

func (d *Drive) hostFailed(err error) bool {
	if err != nil {
		d.Report(err)
		d.s.Result.raise(positionLost, 0)
		d.s.Result.XS1 |= xs1Uncorrectable
	}
	return err != nil
}

// found is what passed the head.
type found uint8

const (
	record found = iota
	badRecord
	mark
	nothing // the tape did not move, and Result says why
)

// pass moves over one record or tape mark.
func (d *Drive) pass(forward bool) (found, []byte) {
	r, next, sign := &d.s.Result, d.tape.Next, drive.Length(1)
	if !forward {
		next, sign = d.tape.Previous, -1
	}
	data, err := next()
	switch {
	case err == nil:
		d.move(sign * drive.PE.Record(len(data)))
		return record, data
	case errors.Is(err, devices.ErrBadRecord):
		d.move(sign * drive.PE.Record(len(data)))
		return badRecord, data
	case errors.Is(err, devices.ErrTapeMark):
		d.move(sign * drive.MarkLength)
		return mark, nil
	case errors.Is(err, devices.ErrLoadPoint):
		r.raise(alert, xs0Short)
		r.XS3 |= xs3IntoLoadPoint
	case errors.Is(err, devices.ErrBlankTape):
		r.raise(positionLost, xs0Short)
		r.XS3 |= xs3Incomplete
	default:
		d.hostFailed(err)
	}
	return nothing, nil
}

// backspace moves back over the record or mark that a retry will replace, and reports whether it
// could.
func (d *Drive) backspace() bool {
	what, _ := d.pass(false)
	return what != nothing
}

// read does any of the four reads. A reread is a read and a space in the other
// direction; the space comes first unless the command says "opposite".
func (d *Drive) read(c Command) {
	op := c.operation()
	d.s.Result.Residue = c.Count
	switch forward := op == readNext || op == rereadNext; {
	case op == readNext || op == readPrevious:
		d.readRecord(forward, c.size())
	case c.Header&headerOpposite != 0:
		if d.readRecord(forward, c.size()) {
			d.pass(!forward)
		}
	default:
		if what, _ := d.pass(forward); what != nothing {
			d.readRecord(!forward, c.size())
		}
	}
}

// readRecord reports whether the tape moved.
func (d *Drive) readRecord(forward bool, size int) bool {
	r := &d.s.Result
	what, data := d.pass(forward)
	r.XS3 |= flag(!forward, xs3Reverse)
	switch what {
	case nothing:
		return false
	case mark:
		r.raise(alert, xs0TapeMark)
	case badRecord:
		r.raise(recoverableMoved, 0)
		r.XS1 |= xs1Uncorrectable
	}
	switch {
	case len(data) < size:
		r.raise(alert, xs0Short)
	case len(data) > size:
		r.raise(alert, xs0Long)
		if !forward {
			data = data[len(data)-size:]
		}
	}
	d.s.Record = append(d.s.Record[:0], data[:min(len(data), size)]...)
	r.Residue = uint16(size - len(d.s.Record))
	return true
}

// space passes n records, or stops after a tape mark, which counts as one.
func (d *Drive) space(forward bool, n uint16) {
	r := d.startPositioning(forward, n)
	for range count(n) {
		what, _ := d.pass(forward)
		if what == nothing {
			return
		}
		r.Residue--
		if what == mark {
			r.raise(alert, xs0TapeMark|flag(r.Residue != 0, xs0Short))
			return
		}
	}
}

// skip passes n tape marks. The driver may have asked it to stop at two in a row.
func (d *Drive) skip(forward bool, n uint16) {
	r, options := d.startPositioning(forward, n), d.s.Characteristics
	afterMark := options&loadPointIsMark != 0 && d.tape.Position() == 0
	for {
		what, _ := d.pass(forward)
		if what == nothing {
			return
		}
		if what == mark {
			r.Residue--
			if afterMark && options&stopAtDoubleMark != 0 {
				r.raise(alert, xs0TapeMark|xs0LogicalEnd|flag(r.Residue != 0, xs0Short))
				return
			}
			if r.Residue == 0 {
				return
			}
		}
		afterMark = what == mark
	}
}

func (d *Drive) startPositioning(forward bool, n uint16) *Result {
	d.s.Usage.Seeks++
	d.s.Result.Residue, d.s.Result.XS3 = n, flag(!forward, xs3Reverse)
	return &d.s.Result
}

// rewind ends when the tape reaches its load point, but an unload ends at once.
func (d *Drive) rewind(unload bool) {
	if d.s.Wound > 0 {
		d.s.Usage.Seeks++
		d.s.Result.XS0 |= xs0Moved
	}
	if unload {
		d.s.Unloaded, d.s.VolumeCheck = true, true
	} else {
		d.travel += drive.TS04.RewindTime(d.s.Wound)
	}
	d.toLoadPoint()
}
