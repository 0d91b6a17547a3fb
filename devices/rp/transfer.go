package rp

import (
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/mba"
)

// plan is the sectors that a transfer will pass over, and why it stops early.
type plan struct {
	block           int64
	sectors         int
	header          int // bytes of header that go with each sector's data
	errors, errors3 uint16
}

func (p plan) stride() int { return p.header + drive.SectorSize }

// sectorsFor returns how many sectors n bytes need.
func (p plan) sectorsFor(n int) int { return (n + p.stride() - 1) / p.stride() }

func (d *Drive) plan() plan {
	var p plan
	block, valid := d.block()
	if !valid {
		return plan{errors: invalidAddress}
	}
	p.block = block
	if f := d.s.Function; f == readHeaders || f == writeHeaders || f == checkHeaders {
		p.header = d.headerSize()
	}
	p.sectors = p.sectorsFor(d.port.Remaining())
	if left := d.kind.Blocks - block; int64(p.sectors) > left {
		p.sectors, p.errors = int(left), overflow
	}
	if len(d.s.Headers)+len(d.s.Flaws.Blocks) > 0 {
		d.stopAtDefect(&p)
	}
	return p
}

func (d *Drive) startTransfer() {
	d.port.Accept()
	d.port.ClearAttention()
	d.s.Refusal, d.s.Refused = d.refusal()
	ready := d.port.Now() + mba.CommandTime
	if d.s.Refused {
		d.busyUntil(ready)
		return
	}
	if block, _ := d.block(); d.s.Function == mba.ReadData {
		d.s.Flaws.Reading(block)
	}
	p := d.plan()
	start, end := d.kind.Access(ready, d.s.Arm, p.block, int64(p.sectors))
	d.moveArm(int(d.s.Cylinder))
	d.port.ReportDMA(min(p.sectors*p.stride(), d.port.Remaining()), start, end)
	d.busyUntil(end)
}

// refusal reports whether a transfer cannot start, and which error bits that sets.
func (d *Drive) refusal() (errors uint16, refused bool) {
	f := d.s.Function
	_, valid := d.block()
	switch {
	case d.failed() || !d.online():
		return 0, true
	case f&7 > 2:
		return mba.IllegalFunction, true
	case !valid:
		return invalidAddress, true
	case f.Writes() && d.pack.ReadOnly():
		return writeLockError, true
	}
	return 0, false
}

// transfer moves the data, with one read or write of the pack.
func (d *Drive) transfer() {
	p := d.plan()
	move, failure := d.read, uint16(dataCheck|hardECC)
	if d.s.Function.Writes() {
		move, failure = d.write, mba.Unsafe
	}
	n, err := move(p)
	if err != nil {
		d.Report(err)
		d.s.Errors |= failure
		return
	}
	d.s.Usage.Count(d.s.Function.Writes(), n)
	passed := p.sectorsFor(n)
	if passed == p.sectors {
		d.s.Errors |= p.errors
		d.s.Errors3 |= p.errors3
	}
	if passed == 0 {
		return
	}
	next := p.block + int64(passed)
	d.s.Arm = d.kind.Cylinder(next - 1)
	d.s.Cylinder, d.s.Address = d.locate(next)
	if next == d.kind.Blocks {
		d.s.Flags |= lastSector
	}
}

func (d *Drive) read(p plan) (int, error) {
	buf := d.port.Buffer(p.sectors * p.stride())
	data := buf[:p.sectors*drive.SectorSize]
	if n, err := d.pack.ReadAt(data, p.block*drive.SectorSize); n < len(data) {
		return 0, err
	}
	if len(d.s.Flaws.Blocks) > 0 {
		d.applyFlaws(p, data)
	}
	if p.header > 0 {
		d.insertHeaders(p, buf)
	}
	return d.port.Move(buf), nil
}

// write pads the last sector with zeros.
func (d *Drive) write(p plan) (int, error) {
	buf := d.port.Buffer(p.sectors * p.stride())
	n := d.port.Move(buf)
	if n == 0 {
		return 0, nil
	}
	p.sectors = p.sectorsFor(n)
	clear(buf[n : p.sectors*p.stride()])
	if p.header > 0 {
		d.extractHeaders(p, buf)
	}
	d.s.Flaws.Written(p.block, int64(p.sectors))
	_, err := d.pack.WriteAt(buf[:p.sectors*drive.SectorSize], p.block*drive.SectorSize)
	return n, err
}
