package mscp

import (
	"fmt"
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/uba"
)

// DiskState is a disk drive's part of State.
type DiskState struct {
	Online bool
	Flags  uint16 // the unit flags that the host may set
	// Queue is the drive's commands. The first is in progress, and has moved Done bytes.
	Queue []Packet
	Done  uint32
	Arm   int

	Flaws drive.Flaws
	Usage drive.Usage
}

func (s DiskState) clone() DiskState {
	s.Queue, s.Flaws = slices.Clone(s.Queue), s.Flaws.Clone()
	return s
}

// UDA50Address is where the first disk controller's registers are.
const UDA50Address uba.Addr = 0o772150

var (
	diskClass = &class{name: "UDA50", connection: connectionDisk, flags: controllerReplaces, endLengths: map[byte]uint8{
		opUnitStatus: 48, opReplace: headerSize,
		opAccess: 32, opCompareCache: 32, opErase: 32, opFlush: 32, opCompare: 32, opRead: 32, opWrite: 32,
	}}
	// This is the later UDA50A, which can do without the host when it replaces a bad block.
	uda50A = model{port: 6, controller: 6, microcode: 3}
)

// UDA50 is the disk controller.
type UDA50 struct{ saved[DiskState] }

// NewUDA50 puts a disk controller with no drives on a UNIBUS.
func NewUDA50(a *uba.Adaptor) *UDA50 {
	return &UDA50{saved[DiskState]{newController(a, UDA50Address, "uda50", diskClass, uda50A)}}
}

// Disk is one disk drive.
type Disk struct {
	unit
	s    DiskState
	kind *drive.Disk
	pack devices.Disk
}

// AddDrive connects an empty drive with a unit number that no other has.
func (c *UDA50) AddDrive(number int, kind *drive.Disk) *Disk {
	d := &Disk{kind: kind}
	d.unit = unit{mechanism: d, number: uint16(number), queue: &d.s.Queue}
	d.moving = c.adaptor.NewEvent(fmt.Sprint("ra", number), d.finishStep)
	c.add(&d.unit)
	return d
}

// Usage returns what the drive has done.
func (d *Disk) Usage() drive.Usage { return d.s.Usage }

// Mount spins up a pack in place of any other. The host has yet to bring it on line.
func (d *Disk) Mount(pack devices.Disk) {
	d.Unmount()
	d.pack = pack
	d.announce()
}

// Unmount takes the pack out.
func (d *Disk) Unmount() {
	d.abandon()
	d.pack, d.s.Flaws = nil, drive.Flaws{}
}

// blocks returns the capacity. A CD is as long as its image, in whole sectors of its own.
func (d *Disk) blocks() int64 {
	const cdSector = 2048
	if size := devices.SizeOf(d.pack); d.kind.CD && size > 0 {
		return min((size+cdSector-1)/cdSector*cdSector/drive.SectorSize, disk.MaxBlocks)
	}
	return d.kind.Blocks
}

// cylinder returns the cylinder that holds a block. The excess of a long CD counts as on the last.
func (d *Disk) cylinder(block int64) int { return min(d.kind.Cylinder(block), d.kind.Cylinders-1) }

func (d *Disk) locked() bool { return d.kind.CD || d.pack != nil && d.pack.ReadOnly() }

func (d *Disk) reset() {
	d.moving.Cancel()
	d.s.Online, d.s.Flags, d.s.Queue, d.s.Done = false, 0, nil, 0
}

// InjectError gives a block a correctable error until it is written. A negative block means
// whichever is read next. The controller corrects the error itself, and logs it.
func (d *Disk) InjectError(block int64) error {
	return d.s.Flaws.Inject(d.kind, d.pack != nil, block)
}

func (d *Disk) snapshot() DiskState { return d.s.clone() }

func (d *Disk) restore(s DiskState) error {
	d.s = s.clone()
	return nil
}

func (d *Disk) valid(s DiskState) bool {
	return len(s.Queue) <= maxCommands && s.Arm >= 0 && s.Arm < d.kind.Cylinders &&
		s.Done%maxStep == 0 && (s.Done == 0 || len(s.Queue) > 0 && s.Done < s.Queue[0].long(offCount))
}

func (d *Disk) status() status { return readiness(d.pack != nil, d.s.Online) }

func (d *Disk) identifier() [8]byte { return identifier(classDisk, byte(d.kind.Code), d.number+1) }
func (d *Disk) serial() uint32      { return uint32(d.number) + 1 }

func (d *Disk) describe(p *Packet) {
	flags := d.s.Flags | unitSelfRepaired
	if d.kind.Removable {
		flags |= unitRemovable
	}
	if d.locked() {
		flags |= unitLocked
	}
	d.identify(p, flags, d.identifier(), d.kind.Media)
	p.setWord(offShadow, d.number)
}

func (d *Disk) unitStatus(p *Packet) Message {
	m := d.controller.end(p, d.status())
	d.describe(&m.Packet)
	m.Packet.setWord(offTrack, uint16(d.kind.Sectors))
	m.Packet.setWord(offGroup, uint16(d.kind.Tracks))
	m.Packet.setWord(offCylinder, 1)
	return m
}

func (d *Disk) progress() uint32 { return d.s.Done / maxStep }

func (d *Disk) runQueue() {
	for len(d.s.Queue) > 0 {
		p := &d.s.Queue[0]
		if p[offOpcode] == opOnline {
			d.moving.After(driveTime)
			return
		} else if !p.isTransfer() {
			d.finish(d.control(p))
		} else if st := d.check(p); st != success || d.s.Done == d.length(p) {
			d.finishTransfer(st)
		} else {
			d.startStep(p)
			return
		}
	}
}

func (d *Disk) finish(m Message) {
	d.reply(0, m)
	d.s.Done = 0
}

// control does a command that moves no data.
func (d *Disk) control(p *Packet) Message {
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
		d.s.Flags = p.unitFlags(d.s.Flags)
	}
	m := d.controller.end(p, st)
	d.describe(&m.Packet) // sent only where the message is long enough to hold it
	m.Packet.setLong(offSize, uint32(d.blocks()))
	m.Packet.setLong(offSerial, d.serial())
	return m
}
