package mscp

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
	offMaxCount        = 28

	offMultiUnit  = 12 // a unit's characteristics
	offUnitFlags  = 14
	offIdentifier = 20
	offMedia      = 28
	attentionSize = 32

	offShadow   = 32 // a disk's
	offSize     = 36 // from ONLINE
	offSerial   = 40
	offTrack    = 36 // from GET UNIT STATUS
	offGroup    = 38
	offCylinder = 40

	offFormat    = 32 // a tape's
	offMaxRecord = 36 // from ONLINE
	offMenu      = 36 // from GET UNIT STATUS

	offMarks      = 16 // REPOSITION, whose offCount is of records
	offPosition   = 28 // the number of records and marks behind the head
	offRecordSize = 32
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
	opEraseGap      = 0o26
	opCompare       = 0o40
	opRead          = 0o41
	opWrite         = 0o42
	opWriteMark     = 0o44
	opReposition    = 0o45
	opNowAvailable  = 0o100 // an attention message
	opEnd           = 0o200
)

const (
	modNextUnit     = 1 << 0
	modWriteProtect = 1 << 2

	controllerLog       = 1 << 4
	controllerAttention = 1 << 7
	controllerHostFlags = 0xF0
	controllerReplaces  = 1 << 15 // bad blocks, so the host need not read the table of them

	unitCompare      = 3
	unitRemovable    = 1 << 7
	unitProtected    = 1 << 12 // by the host
	unitLocked       = 1 << 13
	unitSelfRepaired = 1 << 15

	classController = 1
	classDisk       = 2
	classTape       = 3

	// commandTimeout is how many seconds the host should allow a command.
	commandTimeout = 120
)

// status is a code in five bits, with a subcode above it.
type status uint16

const (
	success        status = 0
	alreadyOnline  status = 8 << 5
	pastEndOfTape  status = 32 << 5 // a success
	invalidCommand status = 1       // with the offset of the field in the high byte
	aborted        status = 2
	noSuchUnit     status = 3
	noVolume       status = 3 | 1<<5
	notOnline      status = 4
	hostProtected  status = 6 | 128<<5
	writeLocked    status = 6 | 256<<5
	compareError   status = 7
	blankTape      status = 8
	unreadable     status = 8 | 7<<5
	corrected      status = 8 | 8<<5 // an event: one symbol was put right by ECC
	oddAddress     status = 9 | 1<<5
	oddCount       status = 9 | 2<<5
	noMemory       status = 9 | 3<<5
	driveError     status = 11 | 7<<5
	atLoadPoint    status = 13
	tapeMark       status = 14
	truncated      status = 16
	exception      status = 18 // an earlier command failed, and the host has yet to acknowledge that
	logicalEnd     status = 19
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

// endMessage returns the start of the reply to a command, which MSCP calls an end message.
func (p *Packet) endMessage(st status, length uint8) Message {
	m := Message{Length: length}
	copy(m.Packet[:offOpcode], p[:])
	m.Packet[offOpcode] = p[offOpcode] | opEnd
	m.Packet.setWord(offModifiers, uint16(st))
	return m
}

// invalid answers a command that breaks the protocol.
func (p *Packet) invalid(offset int) Message {
	m := p.endMessage(badField(offset), headerSize)
	m.Packet[offOpcode] = opEnd
	return m
}
