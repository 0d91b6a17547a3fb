package mscp

import (
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/uba"
)

// maxStep is the most of a transfer that is done at one time. An ERASE may
// cover the whole disk.
const maxStep = 128 * drive.SectorSize

func (p *Packet) isTransfer() bool {
	switch p[offOpcode] {
	case opAccess, opCompareCache, opErase, opFlush, opCompare, opRead, opWrite:
		return true
	}
	return false
}

func (p *Packet) writesDisk() bool { return p[offOpcode] == opWrite || p[offOpcode] == opErase }
func (p *Packet) usesMemory() bool { return p[offOpcode] >= opCompare }

func sectors(n uint32) int64 { return (int64(n) + drive.SectorSize - 1) / drive.SectorSize }

// length returns how many bytes a transfer covers. With no cache, the commands
// that work on one have nothing to do.
func (d *Disk) length(p *Packet) uint32 {
	if op := p[offOpcode]; op == opFlush || op == opCompareCache {
		return 0
	}
	return p.long(offCount)
}

// check returns success, or the reason why a transfer cannot go on.
func (d *Disk) check(p *Packet) status {
	block, n := int64(p.long(offBlock)), d.length(p)
	switch {
	case d.status() != success:
		return d.status()
	// BSD leaves an odd address odd even when the map supplies the byte offset,
	// which it can only on a buffered path.
	case p.usesMemory() && p[offBuffer]&1 != 0 && p[offPath] == 0:
		return oddAddress
	case n&1 != 0:
		return oddCount
	case block >= d.blocks():
		return badField(offBlock)
	case block+sectors(n) > d.blocks():
		return badField(offCount)
	case p.writesDisk():
		return protection(d.locked(), d.s.Flags)
	}
	return success
}

// step returns the next part of a transfer: its first block and its bytes.
func (d *Disk) step(p *Packet) (int64, uint32) {
	return int64(p.long(offBlock)) + sectors(d.s.Done), min(d.length(p)-d.s.Done, maxStep)
}

// startStep schedules finishStep for when the last byte of the next step will have moved.
func (d *Disk) startStep(p *Packet) {
	a := d.controller.adaptor
	block, n := d.step(p)
	start, end := d.kind.Access(a.Now(), d.s.Arm, block, sectors(n))
	if p.usesMemory() {
		end = a.Reserve(int(n), p[offOpcode] == opRead, start, end)
	}
	if d.cylinder(block) != d.s.Arm {
		d.s.Usage.Seeks++
	}
	d.s.Arm = d.cylinder(block + sectors(n) - 1)
	d.s.Usage.Busy += end - a.Now()
	d.moving.At(end)
}

func (d *Disk) finishStep() {
	switch q := d.s.Queue; {
	case len(q) == 0:
	case q[0][offOpcode] == opOnline:
		d.finish(d.control(&q[0]))
	case q[0].isTransfer() && d.check(&q[0]) == success: // checked again, since it may have come from a snapshot
		if st := d.move(&q[0]); st != success {
			d.finishTransfer(st)
		}
	}
	d.runQueue()
	d.controller.deliver()
}

func (d *Disk) finishTransfer(st status) {
	p := &d.s.Queue[0]
	if d.s.Done > 0 {
		d.s.Usage.Count(p.writesDisk(), int(d.s.Done))
	}
	if p.usesMemory() {
		d.controller.purge(p)
	}
	m := d.controller.end(p, st)
	m.Packet.setLong(offCount, d.s.Done)
	d.finish(m)
}

// move does one step of a transfer.
func (d *Disk) move(p *Packet) status {
	block, n := d.step(p)
	ua := uba.Addr(p.long(offBuffer)+d.s.Done) &^ 1
	move := d.read
	if p.writesDisk() {
		move = d.write
	}
	moved, st := move(p, block, ua, d.controller.buffer[:n])
	d.s.Done += uint32(moved)
	return st
}

// write pads a short last sector with zeros. If DMA fails, the whole sectors before that point are
// written.
func (d *Disk) write(p *Packet, block int64, ua uba.Addr, data []byte) (int, status) {
	st, n := success, len(data)
	if !p.usesMemory() {
		clear(data)
	} else if got := d.controller.adaptor.Fetch(ua, data); got < n {
		st, n = noMemory, got-got%drive.SectorSize
	}
	count := sectors(uint32(n))
	data = data[:count*drive.SectorSize]
	clear(data[n:])
	if _, err := d.pack.WriteAt(data, block*drive.SectorSize); err != nil {
		d.Report(err)
		return 0, driveError
	}
	d.s.Flaws.Written(block, count)
	return n, st
}

func (d *Disk) read(p *Packet, block int64, ua uba.Addr, data []byte) (int, status) {
	if _, err := d.pack.ReadAt(data, block*drive.SectorSize); err != nil {
		d.Report(err)
		return 0, unreadable
	}
	d.logFlaws(p, block, sectors(uint32(len(data))))
	return d.controller.toHost(p, ua, data)
}

// The fields of an error log message about a disk transfer.
const (
	offLogSequence   = 6
	offLogFormat     = 8
	offLogController = 12
	offLogUnit       = 24
	offLogSerial     = 36
	offLogBlock      = 40
	logSize          = 44

	formatTransfer = 2
	logSucceeded   = 1 << 7
)

// logFlaws logs the correction of an injected error, if the host has enabled error logging.
func (d *Disk) logFlaws(p *Packet, block, count int64) {
	c := d.controller
	d.s.Flaws.Reading(block)
	flaw, met := d.s.Flaws.First(block, count)
	if !met || c.s.Flags&controllerLog == 0 {
		return
	}
	c.s.LogSequence++
	m := Message{Length: logSize, Kind: kindDatagram}
	copy(m.Packet[:offLogSequence], p[:])
	m.Packet.setWord(offLogSequence, c.s.LogSequence)
	m.Packet[offLogFormat], m.Packet[offFlags] = formatTransfer, logSucceeded
	m.Packet.setWord(offModifiers, uint16(corrected))
	m.Packet.identify(offLogController, c.identifier())
	m.Packet.identify(offLogUnit, d.identifier())
	m.Packet.setLong(offLogSerial, d.serial())
	m.Packet.setLong(offLogBlock, uint32(flaw))
	c.send(m)
}
