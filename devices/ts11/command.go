package ts11

import (
	"slices"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// commandTime is what the controller's microprocessor spends on any command.
const commandTime = 300 * sbi.Microsecond

// Command is a command packet.
type Command struct {
	Header    uint16
	Low, High uint16 // an address; for positioning, Low is a count
	Count     uint16
}

const (
	headerInterrupt   = 1 << 7
	headerSwap        = 1 << 12
	headerOpposite    = 1 << 13
	headerClearVolume = 1 << 14
	headerAck         = 1 << 15
	headerOperation   = 0x0F7F
)

// The operations: a function in the low bits, and its mode from bit 8.
const (
	readNext           = 0o0001
	readPrevious       = 0o0401
	rereadPrevious     = 0o1001
	rereadNext         = 0o1401
	setCharacteristics = 0o0004
	write              = 0o0005
	rewrite            = 0o1005
	writeMemory        = 0o0006 // the controller's own, for diagnostics
	spaceForward       = 0o0010
	spaceReverse       = 0o0410
	skipForward        = 0o1010
	skipReverse        = 0o1410
	rewind             = 0o2010
	writeMark          = 0o0011
	erase              = 0o0411
	rewriteMark        = 0o1011
	releaseBuffer      = 0o0012
	unload             = 0o0412
	clean              = 0o1012
	initialiseDrive    = 0o0013
	getStatus          = 0o0017
)

// needs is what an operation requires before it can start.
type needs uint8

const (
	needsNothing needs = 1 << iota
	needsTape
	needsWriteRing // the reel's write-enable ring
	needsAddress   // a valid address of data
	needsRoom      // tape behind the head, so not at the load point
)

func (c Command) operation() uint16 { return c.Header & headerOperation }
func (c Command) address() uba.Addr { return uba.Addr(c.High)<<16 | uba.Addr(c.Low) }
func (c Command) moves() bool       { return c.needs()&needsTape != 0 }
func (c Command) writes() bool      { return c.operation() == write || c.operation() == rewrite }
func (c Command) size() int         { return count(c.Count) }

// count decodes a 16-bit count, in which zero means 65,536.
func count(n uint16) int { return int(n-1) + 1 }

// needs returns zero for an operation that does not exist.
func (c Command) needs() needs {
	switch c.operation() {
	case readNext, rereadNext:
		return needsTape | needsAddress
	case readPrevious, rereadPrevious:
		return needsTape | needsAddress | needsRoom
	case write:
		return needsTape | needsAddress | needsWriteRing
	case rewrite:
		return needsTape | needsAddress | needsWriteRing | needsRoom
	case writeMark, erase:
		return needsTape | needsWriteRing
	case rewriteMark:
		return needsTape | needsWriteRing | needsRoom
	case spaceReverse, skipReverse:
		return needsTape | needsRoom
	case spaceForward, skipForward, rewind, unload, clean:
		return needsTape
	case setCharacteristics, writeMemory:
		return needsAddress
	case releaseBuffer, initialiseDrive, getStatus:
		return needsNothing
	}
	return 0
}

// begin starts the command whose packet is at ua. The tape is moved at once, to learn how long that
// takes, but the guest sees no result until complete runs.
func (d *Drive) begin(ua uba.Addr) {
	s := &d.s
	s.Busy, s.Refused, s.Result, d.travel = true, false, Result{}, 0
	d.interrupt.Set(false)
	var p [8]byte
	fetched := d.dma(d.adaptor.Fetch, ua, p[:], recoverableUnmoved)
	s.Command = Command{le.Uint16(p[0:]), le.Uint16(p[2:]), le.Uint16(p[4:]), le.Uint16(p[6:])}
	if fetched && s.Command.Header&headerAck != 0 && d.accept(s.Command) {
		d.start(s.Command)
	}
	from := d.adaptor.Now() + commandTime
	end := from + d.travel
	if n := len(s.Record); n > 0 {
		end = d.adaptor.Reserve(n, true, from, end)
	} else if d.writing() {
		end = d.adaptor.Reserve(s.Command.size(), false, from, end)
	}
	s.Usage.Busy += d.travel
	d.done.At(end)
}

// accept reports whether a command can start, and if not records why.
func (d *Drive) accept(c Command) bool {
	s, r, needs := &d.s, &d.s.Result, c.needs()
	if c.Header&headerClearVolume != 0 && !s.AttentionOwed {
		s.VolumeCheck = false
	}
	switch {
	case !s.HasBuffer && c.operation() != setCharacteristics:
		r.raise(rejected, 0)
	case s.AttentionOwed:
		s.AttentionOwed = false
		r.raise(attention, 0)
	case needs == 0:
		r.raise(rejected, xs0BadCommand)
	case needs&needsTape != 0 && (!d.online() || s.VolumeCheck):
		r.raise(rejected, xs0NotExecutable)
	case needs&needsWriteRing != 0 && d.tape.ReadOnly():
		r.raise(rejected, xs0NotExecutable|xs0LockError)
	case needs&needsWriteRing != 0 && d.end() == drive.OffReel:
		r.raise(positionLost, 0)
	case needs&needsRoom != 0 && d.tape.Position() == 0:
		r.raise(rejected, xs0NotExecutable)
	case needs&needsAddress != 0 && c.address() > uba.AddrMask:
		r.raise(rejected, xs0BadAddress)
	}
	return r.Class == normal
}

func (d *Drive) start(c Command) {
	switch op := c.operation(); op {
	case readNext, readPrevious, rereadPrevious, rereadNext:
		d.read(c)
	case write, rewrite:
		if op == write || d.backspace() {
			d.move(drive.PE.Record(c.size()))
		}
	case writeMark, rewriteMark:
		if op == writeMark || d.backspace() {
			d.move(drive.MarkLength)
			d.s.Result.XS0 |= xs0TapeMark
			d.hostFailed(d.tape.WriteMark())
		}
	case erase:
		d.move(drive.MarkLength)
		d.hostFailed(d.tape.Erase())
	case spaceForward, spaceReverse:
		d.space(op == spaceForward, c.Low)
	case skipForward, skipReverse:
		d.skip(op == skipForward, c.Low)
	case rewind, unload, initialiseDrive:
		d.rewind(op == unload)
	case setCharacteristics:
		d.setCharacteristics(c)
	}
}

func (d *Drive) setCharacteristics(c Command) {
	s := &d.s
	s.HasBuffer = false
	var p [8]byte
	if c.Low&1 != 0 || c.Count < 6 {
		s.Result.raise(rejected, xs0BadAddress)
		return
	}
	if !d.dma(d.adaptor.Fetch, c.address(), p[:min(int(c.Count), len(p))], recoverableUnmoved) {
		return
	}
	s.MessageAddress, s.Characteristics = uba.Addr(le.Uint32(p[:])), le.Uint16(p[6:])
	s.HasBuffer = s.MessageAddress&^(uba.AddrMask&^1) == 0 && le.Uint16(p[4:]) >= messageSize
	if !s.HasBuffer {
		s.Result.raise(rejected, xs0BadAddress)
	}
}

// writing reports whether the command in progress is to write a record.
func (d *Drive) writing() bool {
	c := d.s.Command
	return c.Header&headerAck != 0 && c.writes() && d.s.Result.Class == normal && d.online() && !d.tape.ReadOnly()
}

func (d *Drive) complete() {
	s := &d.s
	if len(s.Record) > 0 {
		d.deliver()
	} else if d.writing() {
		d.write()
	}
	if s.Command.needs()&needsWriteRing != 0 && s.Result.XS0&xs0Moved != 0 && d.end() != drive.BeforeMarker {
		s.Result.raise(alert, 0) // what has been written is good
	}
	s.Busy, s.Record = false, s.Record[:0]
	wanted := s.Command.Header&headerInterrupt != 0
	switch {
	case s.Command.Header&headerAck == 0:
	case s.Command.operation() == releaseBuffer && s.Result.Class == normal:
		s.OwnsBuffer, wanted = true, wanted && s.Characteristics&releaseInterrupts != 0
	default:
		d.sendMessage()
	}
	d.interrupt.Set(wanted || s.Result.Class == attention)
	d.offerAttention()
}

// deliver stores the record that was read. Read in reverse, it fills the buffer from the top.
func (d *Drive) deliver() {
	s := &d.s
	ua := s.Command.address()
	if s.Result.XS3&xs3Reverse != 0 {
		ua += uba.Addr(s.Command.size() - len(s.Record))
	}
	d.dmaRecord(d.adaptor.Store, ua, s.Record, recoverableMoved)
	s.Usage.Count(false, len(s.Record))
}

func (d *Drive) write() {
	s := &d.s
	s.Record = slices.Grow(s.Record, s.Command.size())[:s.Command.size()]
	if !d.dmaRecord(d.adaptor.Fetch, s.Command.address(), s.Record, recoverableUnmoved) {
		s.Result.Residue = s.Command.Count
	} else if !d.hostFailed(d.tape.WriteRecord(s.Record)) {
		s.Usage.Count(true, len(s.Record))
	}
}

// dmaRecord is like dma, but swaps the bytes of each word if the command asks for that.
func (d *Drive) dmaRecord(move func(uba.Addr, []byte) int, ua uba.Addr, p []byte, class Class) bool {
	if d.s.Command.Header&headerSwap == 0 {
		return d.dma(move, ua, p, class)
	}
	for i := range p {
		if !d.dma(move, (ua+uba.Addr(i))^1, p[i:i+1], class) {
			return false
		}
	}
	return true
}
