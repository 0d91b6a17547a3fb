package mscp

import (
	"fmt"
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// TMSCPAddress is where the first tape controller's registers are.
const TMSCPAddress uba.Addr = 0o774500

// maxRecord is the longest record that the host can write, or read the whole of.
const maxRecord = maxStep

var (
	tapeClass = &class{name: "TMSCP controller", connection: connectionTape, maxCount: maxRecord, endLengths: map[byte]uint8{
		opUnitStatus: 44, opErase: headerSize, opEraseGap: headerSize, opFlush: 32, opWriteMark: 32, opReposition: 32,
		opAccess: 36, opCompare: 36, opRead: 36, opWrite: 36,
	}}
	// Each type of drive came with a controller of its own.
	tapeModels = map[*drive.Tape]model{
		drive.TU81: {port: 5, controller: 5, microcode: 5},
		drive.TK50: {port: 3, controller: 9, microcode: 5},
	}
	// A format is a kind of tape in its high byte, and one bit for the density.
	tapeFormats = map[drive.Density]uint16{drive.PE: 0x102, drive.GCR: 0x104, drive.Cartridge: 0x201}
)

// Modifiers of tape commands, and flags of their end messages.
const (
	modRewind         = 1 << 1
	modObjects        = 1 << 2 // count tape marks as records
	modReverse        = 1 << 3
	modUnload         = 1 << 4
	modImmediate      = 1 << 6
	modLogicalEnd     = 1 << 7 // stop between two tape marks
	modClearException = 1 << 13

	endOfTape    = 1 << 3
	endException = 1 << 4
)

// TMSCP is the tape controller.
type TMSCP struct{ saved[TapeState] }

// NewTMSCP puts a tape controller with no drives on a UNIBUS.
func NewTMSCP(a *uba.Adaptor) *TMSCP {
	return &TMSCP{saved[TapeState]{newController(a, TMSCPAddress, "tmscp", tapeClass, tapeModels[drive.TU81])}}
}

// TapeState is a tape drive's part of State.
type TapeState struct {
	Online, Unloaded bool
	// Exception is set by a command that fails. The commands that the host has queued behind
	// it would find the tape in the wrong place, so they fail too until one clears this.
	Exception  bool
	Flags      uint16 // the unit flags that the host may set
	LowDensity bool

	// Queue is the drive's commands. The tape has been moved for the first, with this
	// Outcome, and Record is on its way to the host.
	Queue   []Packet
	Outcome Outcome
	Record  []byte

	Position int64        // in the image
	Objects  uint32       // the records and marks behind the head
	Wound    drive.Length // on the take-up reel
	ReadyAt  sbi.Cycle    // when the tape stops, which may be after the reply to a rewind
	Usage    drive.Usage
}

// Outcome is what a tape command has to report.
type Outcome struct {
	Status     status
	Count      uint32 // of bytes moved, or of records passed
	Marks      uint32 // passed
	RecordSize uint32
}

// Tape is one tape drive.
type Tape struct {
	unit
	s    TapeState
	kind *drive.Tape
	tape devices.Tape
}

// AddDrive connects an empty drive with a unit number that no other has. The controller
// is the one that came with the drive of the lowest number.
func (c *TMSCP) AddDrive(number int, kind *drive.Tape) *Tape {
	t := &Tape{kind: kind}
	t.unit = unit{mechanism: t, number: uint16(number), queue: &t.s.Queue}
	t.moving = c.adaptor.NewEvent(fmt.Sprint("tq", number), t.complete)
	if c.add(&t.unit); c.units[0] == &t.unit {
		c.model = tapeModels[kind]
	}
	return t
}

// Usage returns what the drive has done.
func (t *Tape) Usage() drive.Usage { return t.s.Usage }

// Mount threads a tape in place of any other. The host has yet to bring it on line.
func (t *Tape) Mount(tape devices.Tape) {
	t.Unmount()
	t.tape, t.s.Unloaded = tape, false
	t.toLoadPoint()
	t.announce()
}

// Unmount takes the tape off.
func (t *Tape) Unmount() {
	t.abandon()
	t.tape = nil
}

func (t *Tape) reset() {
	t.moving.Cancel()
	s := &t.s
	s.Online, s.Exception, s.Flags, s.Queue, s.Record, s.ReadyAt = false, false, 0, nil, nil, 0
}

func (t *Tape) loaded() bool   { return t.tape != nil && !t.s.Unloaded }
func (t *Tape) status() status { return readiness(t.loaded(), t.s.Online) }
func (t *Tape) end() drive.End { return t.kind.End(t.tape, t.s.Wound) }

func (t *Tape) density() drive.Density {
	if t.s.LowDensity {
		return t.kind.Densities[0]
	}
	return slices.Max(t.kind.Densities)
}

func (t *Tape) describe(p *Packet) {
	flags := t.s.Flags
	if t.loaded() && t.tape.ReadOnly() {
		flags |= unitLocked
	}
	t.identify(p, flags, identifier(classTape, byte(t.kind.Code), t.number+1), t.kind.Media)
	p.setWord(offFormat, tapeFormats[t.density()])
}

// endMessage returns the start of a reply, with the flags that tell of the drive's condition.
func (t *Tape) endMessage(p *Packet, st status) Message {
	m := t.controller.end(p, st)
	if t.s.Exception {
		m.Packet[offFlags] |= endException
	}
	if t.end() != drive.BeforeMarker {
		m.Packet[offFlags] |= endOfTape
	}
	return m
}

func (t *Tape) unitStatus(p *Packet) Message {
	m := t.endMessage(p, t.status())
	t.describe(&m.Packet)
	var menu uint16
	for _, d := range t.kind.Densities {
		menu |= tapeFormats[d]
	}
	m.Packet.setWord(offMenu, menu)
	return m
}

func (t *Tape) progress() uint32 {
	left := (t.s.ReadyAt - t.controller.adaptor.Now()) / sbi.Second
	return maxProgress - 1 - uint32(min(max(left, 0), maxProgress-1))
}

func (t *Tape) runQueue() {
	if len(t.s.Queue) == 0 {
		return
	}
	p, end := &t.s.Queue[0], t.controller.adaptor.Now()+driveTime
	t.s.Exception = t.s.Exception && !p.hasModifier(modClearException)
	t.s.Outcome = Outcome{}
	if p.usesTape() && t.check(p) == success {
		end = max(end, t.start(p))
	}
	t.moving.At(end)
}

// control does a command that is about the drive, and not about what is on its tape.
func (t *Tape) control(p *Packet) Message {
	s, st := &t.s, t.status()
	switch op := p[offOpcode]; {
	case op == opAvailable && s.Exception:
		st = exception
	case op == opAvailable && st != noVolume:
		t.toLoadPoint()
		s.Online, s.Flags, s.Unloaded, st = false, 0, p.hasModifier(modUnload), success
	case op == opOnline && st == success:
		st = alreadyOnline
	case op == opOnline && st == notOnline:
		t.toLoadPoint()
		s.Online, st = true, success
		fallthrough
	case op == opSetUnit && st == success:
		s.Flags = p.unitFlags(s.Flags)
		if s.Objects == 0 { // a tape has one density throughout; 4.3BSD gives only the format's low byte
			s.LowDensity = p[offFormat] == byte(tapeFormats[t.kind.Densities[0]])
		}
	}
	m := t.endMessage(p, st)
	t.describe(&m.Packet) // sent only where the message is long enough to hold it
	m.Packet.setLong(offMaxRecord, maxRecord)
	return m
}

func (t *Tape) snapshot() TapeState {
	s := t.s
	s.Queue, s.Record = slices.Clone(s.Queue), slices.Clone(s.Record)
	if t.tape != nil {
		s.Position = t.tape.Position()
	}
	return s
}

func (t *Tape) valid(s TapeState) bool {
	const latest = 1 << 60 // so that no sum of times overflows
	return len(s.Queue) <= maxCommands && len(s.Record) <= maxRecord && s.Position >= 0 && s.Wound.Valid() && s.ReadyAt >= 0 && s.ReadyAt < latest
}

func (t *Tape) restore(s TapeState) error {
	if t.tape != nil {
		if err := t.tape.SetPosition(s.Position); err != nil {
			return err
		}
	}
	t.s = s
	t.s.Queue, t.s.Record, t.s.Position = slices.Clone(s.Queue), slices.Clone(s.Record), 0
	return nil
}
