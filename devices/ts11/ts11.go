// Package ts11 is the TS11 tape subsystem: one 1600 bpi transport, which takes
// its commands from packets in memory and answers with messages there.
//
// Modelled: every command, with reverse reads, retries, byte swapping, volume
// check, attention and the end of the reel, at the transport's real speed. Not
// modelled: the maintenance registers, and the time that the rewind of a reset takes.
package ts11

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// Where the first TS11 is.
const (
	Address uba.Addr   = 0o772520
	Vector  uba.Vector = 0o224
)

// The registers, by offset.
const (
	regBuffer = 0 // TSDB takes a command's address; TSBA gives the last one used
	regStatus = 2 // TSSR, a write to which resets
)

const (
	ssrOffline    = 1 << 6
	ssrReady      = 1 << 7
	ssrNeedBuffer = 1 << 10
	ssrNoMemory   = 1 << 11
	ssrRefused    = 1 << 12
	ssrSpecial    = 1 << 15
)

// Class is how a command ended. A higher class is more serious.
type Class uint8

// The termination classes.
const (
	normal Class = iota
	attention
	alert
	rejected
	recoverableMoved
	recoverableUnmoved
	positionLost
	fatal
)

// Bits of the extended status words.
const (
	xs0EndOfTape     = 1 << 0
	xs0LoadPoint     = 1 << 1
	xs0WriteLocked   = 1 << 2
	xs0PhaseEncoded  = 1 << 3
	xs0VolumeCheck   = 1 << 4
	xs0Interrupts    = 1 << 5
	xs0Online        = 1 << 6
	xs0Moved         = 1 << 7
	xs0BadAddress    = 1 << 8
	xs0BadCommand    = 1 << 9
	xs0NotExecutable = 1 << 10
	xs0LockError     = 1 << 11
	xs0Long          = 1 << 12
	xs0LogicalEnd    = 1 << 13
	xs0Short         = 1 << 14
	xs0TapeMark      = 1 << 15

	xs1Uncorrectable = 1 << 1

	xs3IntoLoadPoint = 1 << 0
	xs3Reverse       = 1 << 5
	xs3Incomplete    = 1 << 6
)

// The first word of a message.
const (
	messageAck           = 1 << 15
	messageIllegal       = 1 << 8
	messageNotExecutable = 2 << 8
	messageEnd           = 0o20
	messageFail          = 0o21
	messageError         = 0o22
	messageAttention     = 0o23

	messageSize = 14
)

// The options that the driver sets with the command setCharacteristics.
const (
	releaseInterrupts   = 1 << 4
	attentionInterrupts = 1 << 5
	loadPointIsMark     = 1 << 6
	stopAtDoubleMark    = 1 << 7
)

// Result is the outcome of a command, as it builds up.
type Result struct {
	Class         Class
	NoMemory      bool
	Residue       uint16
	XS0, XS1, XS3 uint16
}

func (r *Result) raise(class Class, xs0 uint16) {
	r.Class = max(r.Class, class)
	r.XS0 |= xs0
}

// State is the subsystem in a snapshot.
type State struct {
	Busy, Refused bool
	Command       Command
	Result        Result
	// Record is what has been read and is on its way to memory.
	Record []byte
	// LastAddress is where the controller's DMA has got to.
	LastAddress uba.Addr

	HasBuffer       bool
	MessageAddress  uba.Addr
	Characteristics uint16
	// OwnsBuffer means that the driver has lent us the message buffer, to report a change of status in.
	// AttentionOwed means that there is such a change to report.
	OwnsBuffer, AttentionOwed bool

	VolumeCheck, Unloaded bool
	Position              int64
	Wound                 drive.Length
	Usage                 drive.Usage
}

// Drive is one TS11.
type Drive struct {
	devices.Reporter
	s         State
	adaptor   *uba.Adaptor
	interrupt *uba.Request
	done      *sbi.Event
	tape      devices.Tape
	// travel is how long the command that is starting keeps the tape moving.
	travel sbi.Cycle
}

// New puts an empty TS11 on a UNIBUS.
func New(a *uba.Adaptor) *Drive {
	d := &Drive{adaptor: a, interrupt: a.NewRequest(uba.BR5, Vector)}
	d.done = a.NewEvent("ts11", d.complete)
	a.Attach(Address, 4, d)
	d.Reset()
	return d
}

// Usage returns what the drive has done.
func (d *Drive) Usage() drive.Usage { return d.s.Usage }

// Mount threads a tape, in place of any other, and takes it to its load point.
func (d *Drive) Mount(tape devices.Tape) {
	d.Unmount()
	d.tape, d.s.Unloaded = tape, false
	d.toLoadPoint()
	d.statusChanged()
}

// Unmount takes the tape off. A command that was using it fails.
func (d *Drive) Unmount() {
	if d.tape == nil {
		return
	}
	d.tape = nil
	if d.s.Busy && d.s.Command.moves() {
		d.s.Record = nil
		d.s.Result.raise(positionLost, 0)
		d.done.After(commandTime)
	}
	d.statusChanged()
}

func (d *Drive) toLoadPoint() {
	d.s.Wound = 0
	if d.tape != nil {
		d.hostFailed(d.tape.SetPosition(0))
	}
}

func (d *Drive) online() bool { return d.tape != nil && !d.s.Unloaded }

// statusChanged is called when the drive goes on line or off line.
func (d *Drive) statusChanged() {
	d.s.VolumeCheck = true
	d.s.AttentionOwed = d.s.Characteristics&attentionInterrupts != 0
	d.offerAttention()
}

func (d *Drive) offerAttention() {
	if s := &d.s; s.AttentionOwed && s.OwnsBuffer && !s.Busy {
		s.AttentionOwed, s.Result = false, Result{Class: attention}
		d.sendMessage()
		d.interrupt.Set(true)
	}
}

// Reset implements uba.Device.
func (d *Drive) Reset() {
	d.done.Cancel()
	d.interrupt.Set(false)
	d.s = State{VolumeCheck: true, Unloaded: d.s.Unloaded, Usage: d.s.Usage}
	d.toLoadPoint()
}

// Read implements uba.Device.
func (d *Drive) Read(off uba.Addr) uint16 { return d.Peek(off) }

// Steady implements uba.SteadyDevice.
func (d *Drive) Steady(uba.Addr) bool { return true }

// Peek implements uba.Device.
func (d *Drive) Peek(off uba.Addr) uint16 {
	s := &d.s
	if off == regBuffer {
		return uint16(s.LastAddress)
	}
	v := uint16(s.LastAddress>>16&3)<<8 | flag(!d.online(), ssrOffline) |
		flag(!s.HasBuffer, ssrNeedBuffer) | flag(s.Refused, ssrRefused|ssrSpecial)
	if s.Busy {
		return v
	}
	return v | ssrReady | uint16(s.Result.Class)<<1 | flag(s.Result.Class != normal, ssrSpecial) | flag(s.Result.NoMemory, ssrNoMemory)
}

func flag(set bool, bits uint16) uint16 {
	if set {
		return bits
	}
	return 0
}

// Write implements uba.Device.
func (d *Drive) Write(off uba.Addr, v uint16, lanes uba.Lanes) {
	switch {
	case lanes != uba.WholeWord: // maintenance
	case off == regStatus:
		d.Reset()
	case d.s.Busy:
		d.s.Refused = true
	default:
		// A packet is aligned to four bytes, so the low bits carry bits 17 and 16.
		d.begin(uba.Addr(v&3)<<16 | uba.Addr(v&^3))
	}
}

// dma moves bytes by adaptor.Fetch or Store. If that fails, the command ends with the given class.
func (d *Drive) dma(move func(uba.Addr, []byte) int, ua uba.Addr, p []byte, class Class) bool {
	n := move(ua, p)
	d.s.LastAddress = (ua + uba.Addr(n)) & uba.AddrMask
	if n < len(p) {
		d.s.Result.NoMemory = true
		d.s.Result.raise(class, 0)
	}
	return n == len(p)
}

// sendMessage writes Result to the message buffer, which gives the buffer back to the driver.
func (d *Drive) sendMessage() {
	s, r := &d.s, &d.s.Result
	s.OwnsBuffer = false
	if !s.HasBuffer {
		return
	}
	xs0 := r.XS0 | xs0PhaseEncoded | flag(s.VolumeCheck, xs0VolumeCheck) | flag(s.Command.Header&headerInterrupt != 0, xs0Interrupts)
	if d.online() {
		xs0 |= xs0Online | flag(d.tape.ReadOnly(), xs0WriteLocked) | flag(d.tape.Position() == 0, xs0LoadPoint) |
			flag(d.end() != drive.BeforeMarker, xs0EndOfTape)
	}
	var p [messageSize]byte
	for i, word := range [...]uint16{r.header(), messageSize - 4, r.Residue, xs0, r.XS1, 0, r.XS3} {
		le.PutUint16(p[2*i:], word)
	}
	d.dma(d.adaptor.Store, s.MessageAddress, p[:], recoverableMoved)
}

func (r *Result) header() uint16 {
	switch {
	case r.Class == attention:
		return messageAttention
	case r.Class == rejected && r.XS0&xs0NotExecutable != 0:
		return messageAck | messageNotExecutable | messageFail
	case r.Class == rejected:
		return messageAck | messageIllegal | messageFail
	case r.Class > rejected:
		return messageAck | messageError
	}
	return messageAck | messageEnd
}

var le = binary.LittleEndian

// Snapshot returns the drive's state.
func (d *Drive) Snapshot() State {
	s := d.s
	s.Record = slices.Clone(s.Record)
	if d.tape != nil {
		s.Position = d.tape.Position()
	}
	return s
}

// Restore takes the state of a drive that had the same tape.
func (d *Drive) Restore(s State) error {
	if !s.Wound.Valid() || s.Position < 0 || s.Result.Class > fatal || len(s.Record) > s.Command.size() {
		return errors.New("the TS11 is in an impossible state")
	}
	if d.tape != nil {
		if err := d.tape.SetPosition(s.Position); err != nil {
			return err
		}
	}
	d.s = s
	d.s.Record, d.s.Position = slices.Clone(s.Record), 0
	return nil
}
