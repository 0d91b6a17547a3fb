package uda50

import (
	"fmt"
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
)

// DriveState is a drive's part of State.
type DriveState struct {
	Online bool
	Flags  uint16 // the unit flags that the host may set
	// Queue is the drive's commands. The first is in progress, and has moved Done bytes.
	Queue []Packet
	Done  uint32
	Arm   int

	Flaws drive.Flaws
	Usage drive.Usage
}

func (s DriveState) clone() DriveState {
	s.Queue, s.Flaws = slices.Clone(s.Queue), s.Flaws.Clone()
	return s
}

// Drive is one RA disk.
type Drive struct {
	devices.Reporter
	s          DriveState
	controller *Controller
	unit       uint16
	kind       *drive.Disk
	pack       devices.Disk
	moving     *sbi.Event
}

// AddDrive connects an empty drive with a unit number that no other has.
func (c *Controller) AddDrive(unit int, kind *drive.Disk) *Drive {
	d := &Drive{controller: c, unit: uint16(unit), kind: kind}
	d.moving = c.adaptor.NewEvent(fmt.Sprint("ra", unit), d.finishStep)
	c.drives = append(c.drives, d)
	slices.SortFunc(c.drives, func(a, b *Drive) int { return int(a.unit) - int(b.unit) })
	return d
}

// Usage returns what the drive has done.
func (d *Drive) Usage() drive.Usage { return d.s.Usage }

// Mount spins up a pack in place of any other. The host has yet to bring it on line.
func (d *Drive) Mount(pack devices.Disk) {
	d.Unmount()
	d.pack = pack
	if c := d.controller; c.s.Flags&controllerAttention != 0 {
		m := Message{Length: offShadow}
		m.Packet.setWord(offUnit, d.unit)
		m.Packet[offOpcode] = opNowAvailable
		d.describe(&m.Packet)
		c.send(m)
		c.scheduleWork()
	}
}

// Unmount takes the pack out. Commands that were meant for it fail with a drive
// error: told only that the unit is off line, BSD would repeat them on the next pack.
func (d *Drive) Unmount() {
	for i := range d.s.Queue {
		d.controller.send(d.s.Queue[i].endMessage(driveError))
		d.controller.scheduleWork()
	}
	d.reset()
	d.pack, d.s.Flaws = nil, drive.Flaws{}
}

func (d *Drive) reset() {
	d.moving.Cancel()
	d.s.Online, d.s.Flags, d.s.Queue, d.s.Done = false, 0, nil, 0
}

// InjectError gives a block a correctable error until it is written. A negative block means
// whichever is read next. The controller corrects the error itself, and logs it.
func (d *Drive) InjectError(block int64) error {
	return d.s.Flaws.Inject(d.kind, d.pack != nil, block)
}

func (d *Drive) valid(s DriveState) bool {
	return len(s.Queue) <= maxCommands && s.Arm >= 0 && s.Arm < d.kind.Cylinders &&
		s.Done%maxStep == 0 && (s.Done == 0 || len(s.Queue) > 0 && s.Done < s.Queue[0].long(offCount))
}

func (d *Drive) status() status {
	switch {
	case d.pack == nil:
		return noVolume
	case !d.s.Online:
		return notOnline
	}
	return success
}

func (d *Drive) identifier() [8]byte { return identifier(classDisk, byte(d.kind.Code), d.unit+1) }
func (d *Drive) serial() uint32      { return uint32(d.unit) + 1 }

// describe fills in the characteristics that several messages share.
func (d *Drive) describe(p *Packet) {
	flags := d.s.Flags | unitSelfRepaired
	if d.kind.Removable {
		flags |= unitRemovable
	}
	if d.pack != nil && d.pack.ReadOnly() {
		flags |= unitLocked
	}
	p.setWord(offMultiUnit, d.unit)
	p.setWord(offUnitFlags, flags)
	p.identify(offIdentifier, d.identifier())
	p.setLong(offMedia, d.kind.Media)
	p.setWord(offShadow, d.unit)
}

func (d *Drive) enqueue(p *Packet) {
	d.s.Queue = append(d.s.Queue, *p)
	if len(d.s.Queue) == 1 {
		d.runQueue()
	}
}

// runQueue completes commands until one has to wait for the disk, or none is left.
func (d *Drive) runQueue() {
	for len(d.s.Queue) > 0 {
		p := &d.s.Queue[0]
		if !p.isTransfer() {
			d.finish(d.control(p))
		} else if st := d.check(p); st != success || d.s.Done == d.length(p) {
			d.finishTransfer(st)
		} else {
			d.startStep(p)
			return
		}
	}
}

func (d *Drive) finish(m Message) {
	d.controller.send(m)
	d.s.Queue, d.s.Done = slices.Delete(d.s.Queue, 0, 1), 0
}

// control does a command that moves no data.
func (d *Drive) control(p *Packet) Message {
	st := d.status()
	switch op := p[offOpcode]; {
	case op == opReplace && st == success:
		return p.invalid(offOpcode)
	case op == opAvailable && st != noVolume:
		d.s.Online, d.s.Flags, st = false, 0, success
	case op == opOnline && st == success:
		st = alreadyOnline
	case op == opOnline && st == notOnline, op == opSetUnit && st == success:
		d.s.Online, st = true, success
		d.s.Flags = d.s.Flags&unitProtected | p.word(offUnitFlags)&unitCompare
		if p.hasModifier(modWriteProtect) {
			d.s.Flags = p.word(offUnitFlags) & (unitCompare | unitProtected)
		}
	}
	m := p.endMessage(st)
	d.describe(&m.Packet) // sent only where the message is long enough to hold it
	m.Packet.setLong(offSize, uint32(d.kind.Blocks))
	m.Packet.setLong(offSerial, d.serial())
	return m
}
