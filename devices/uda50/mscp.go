package uda50

import "slices"

const (
	commandSize = 36
	packetSize  = 48
)

// Packet is an MSCP command or message.
type Packet [packetSize]byte

// Fields, by offset. After the first twelve bytes they depend on the opcode.
const (
	offReference = 0
	offUnit      = 4
	offOpcode    = 8
	offFlags     = 9
	offModifiers = 10 // the status, in an end message
	headerSize   = 12

	offCount  = 12 // transfers
	offBuffer = 16
	offPath   = 19 // the buffer's UNIBUS data path
	offBlock  = 28

	offOther = 12 // the command that ABORT or GET COMMAND STATUS means

	offVersion         = 12 // SET CONTROLLER CHARACTERISTICS
	offControllerFlags = 14
	offTimeout         = 16
	offRevision        = 18

	offMultiUnit  = 12 // a unit's characteristics
	offUnitFlags  = 14
	offIdentifier = 20
	offMedia      = 28
	offShadow     = 32
	offSize       = 36 // from ONLINE
	offSerial     = 40
	offTrack      = 36 // from GET UNIT STATUS
	offGroup      = 38
	offCylinder   = 40
)

const (
	opAbort         = 0o01
	opCommandStatus = 0o02
	opUnitStatus    = 0o03
	opSetController = 0o04
	opAvailable     = 0o10
	opOnline        = 0o11
	opSetUnit       = 0o12
	opAccessPaths   = 0o13
	opAccess        = 0o20
	opCompareCache  = 0o21
	opErase         = 0o22
	opFlush         = 0o23
	opReplace       = 0o24
	opCompare       = 0o40
	opRead          = 0o41
	opWrite         = 0o42
	opNowAvailable  = 0o100 // an attention message
	opEnd           = 0o200
)

const (
	modNextUnit     = 1 << 0
	modWriteProtect = 1 << 2

	controllerLog       = 1 << 4
	controllerAttention = 1 << 7
	controllerHostFlags = 0xF0

	unitCompare      = 3
	unitRemovable    = 1 << 7
	unitProtected    = 1 << 12 // by the host
	unitLocked       = 1 << 13
	unitSelfRepaired = 1 << 15

	classController = 1
	classDisk       = 2

	// commandTimeout is how many seconds the host should allow a command.
	commandTimeout = 120
)

// status is a code in five bits, with a subcode above it.
type status uint16

const (
	success        status = 0
	alreadyOnline  status = 8 << 5
	invalidCommand status = 1 // with the offset of the field in the high byte
	aborted        status = 2
	noSuchUnit     status = 3
	noVolume       status = 3 | 1<<5
	notOnline      status = 4
	hostProtected  status = 6 | 128<<5
	writeLocked    status = 6 | 256<<5
	compareError   status = 7
	unreadable     status = 8 | 7<<5
	corrected      status = 8 | 8<<5 // an event: one symbol was put right by ECC
	oddAddress     status = 9 | 1<<5
	oddCount       status = 9 | 2<<5
	noMemory       status = 9 | 3<<5
	driveError     status = 11 | 7<<5
)

func badField(offset int) status { return invalidCommand | status(offset)<<8 }

func (p *Packet) word(off int) uint16          { return le.Uint16(p[off:]) }
func (p *Packet) long(off int) uint32          { return le.Uint32(p[off:]) }
func (p *Packet) setWord(off int, v uint16)    { le.PutUint16(p[off:], v) }
func (p *Packet) setLong(off int, v uint32)    { le.PutUint32(p[off:], v) }
func (p *Packet) hasModifier(m uint16) bool    { return p.word(offModifiers)&m != 0 }
func (p *Packet) identify(off int, id [8]byte) { copy(p[off:], id[:]) }

func identifier(class, model byte, serial uint16) [8]byte {
	return [8]byte{0: byte(serial), 1: byte(serial >> 8), 6: model, 7: class}
}

func (p *Packet) isTransfer() bool {
	switch p[offOpcode] {
	case opAccess, opCompareCache, opErase, opFlush, opCompare, opRead, opWrite:
		return true
	}
	return false
}

// endMessage returns the start of the reply to a command, which MSCP calls an end message.
func (p *Packet) endMessage(st status) Message {
	m := Message{Length: headerSize}
	switch op := p[offOpcode]; {
	case p.isTransfer(), op == opSetController:
		m.Length = 32
	case op == opAbort:
		m.Length = 16
	case op == opCommandStatus:
		m.Length = 20
	case op == opOnline, op == opSetUnit:
		m.Length = 44
	case op == opUnitStatus:
		m.Length = 48
	}
	copy(m.Packet[:offOpcode], p[:])
	m.Packet[offOpcode] = p[offOpcode] | opEnd
	m.Packet.setWord(offModifiers, uint16(st))
	return m
}

// invalid answers a command that breaks the protocol.
func (p *Packet) invalid(offset int) Message {
	m := p.endMessage(badField(offset))
	m.Packet[offOpcode], m.Length = opEnd, headerSize
	return m
}

// command answers an immediate command, and gives any other to its drive.
func (c *Controller) command(p *Packet) {
	d := c.drive(p.word(offUnit))
	switch op := p[offOpcode]; {
	case op == opSetController:
		c.send(c.setController(p))
	case op == opUnitStatus:
		c.send(c.unitStatus(p))
	case op == opAbort, op == opCommandStatus:
		c.send(inquire(d, p))
	case !p.isTransfer() && !slices.Contains([]byte{opAvailable, opOnline, opSetUnit, opAccessPaths, opReplace}, op):
		c.send(p.invalid(offOpcode))
	case d == nil:
		c.send(p.endMessage(noSuchUnit))
	default:
		d.enqueue(p)
	}
}

func (c *Controller) drive(unit uint16) *Drive {
	if i := slices.IndexFunc(c.drives, func(d *Drive) bool { return d.unit == unit }); i >= 0 {
		return c.drives[i]
	}
	return nil
}

func (c *Controller) setController(p *Packet) Message {
	if p.word(offVersion) != 0 {
		return p.invalid(offVersion)
	}
	c.s.Flags = p.word(offControllerFlags) & controllerHostFlags
	m := p.endMessage(success)
	m.Packet.setWord(offControllerFlags, c.s.Flags)
	m.Packet.setWord(offTimeout, commandTimeout)
	m.Packet.setWord(offRevision, 1<<8|microcode)
	m.Packet.identify(offIdentifier, identifier(classController, model, 1))
	return m
}

func (c *Controller) unitStatus(p *Packet) Message {
	unit := p.word(offUnit)
	if p.hasModifier(modNextUnit) {
		// After the last drive the answer is about unit 0, which ends the host's search.
		from := unit
		unit = 0
		if i := slices.IndexFunc(c.drives, func(d *Drive) bool { return d.unit >= from }); i >= 0 {
			unit = c.drives[i].unit
		}
		p.setWord(offUnit, unit)
	}
	d := c.drive(unit)
	if d == nil {
		return p.endMessage(noSuchUnit)
	}
	m := p.endMessage(d.status())
	d.describe(&m.Packet)
	m.Packet.setWord(offTrack, uint16(d.kind.Sectors))
	m.Packet.setWord(offGroup, uint16(d.kind.Tracks))
	m.Packet.setWord(offCylinder, 1)
	return m
}

// inquire answers ABORT and GET COMMAND STATUS. A command that has begun is left
// to finish, as the protocol allows.
func inquire(d *Drive, p *Packet) Message {
	m := p.endMessage(success)
	m.Packet.setLong(offOther, p.long(offOther))
	if d == nil {
		return m
	}
	i := slices.IndexFunc(d.s.Queue, func(q Packet) bool { return q.long(offReference) == p.long(offOther) })
	switch {
	case i < 0:
	case p[offOpcode] == opCommandStatus:
		// The host only checks that this number falls from one inquiry to the next.
		m.Packet.setLong(offOther+4, uint32(i+1)<<24-d.s.Done/maxStep)
	case i > 0:
		d.controller.send(d.s.Queue[i].endMessage(aborted))
		d.s.Queue = slices.Delete(d.s.Queue, i, i+1)
	}
	return m
}
