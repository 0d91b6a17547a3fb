// Package rx01 is the console's RX01 floppy drive, as a VAX program reaches it
// through TXDB and RXDB.
//
// A program sends a command on channel 9 and then, on channel 1, the sector,
// the track and for a write 128 bytes. The console answers with a status on
// channel 2, followed for a good read by 128 bytes on channel 1.
//
// Stepping, settling and rotation take their real times. An image has no room
// for deleted-data marks, so they last only until the diskette is changed.
// CRC and parity errors never happen; a failure of the host's file reads as a
// CRC error.
package rx01

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/cty"
	"github.com/vax11/vax11/sbi"
)

// The diskette. Tracks count from 0 and sectors from 1.
const (
	Tracks     = 77
	Sectors    = 26
	SectorSize = 128
)

const (
	stepTime   = 10 * sbi.Millisecond
	settleTime = 20 * sbi.Millisecond
	sectorTime = sbi.Second / 6 / Sectors // at 360 turns a minute
)

// Function is a command on channel 9.
type Function uint8

// The commands.
const (
	Read Function = iota
	Write
	ReadStatus
	WriteDeleted
	Cancel
)

// Bits of the status that ends a command.
const (
	statusCRC         = 0x01
	statusInitialised = 0x04
	statusDeleted     = 0x40
	statusError       = 0x80

	protocolError = 0x05 // on channel 9
)

// Phase is what the drive expects next.
type Phase uint8

// The phases of a command.
const (
	Idle Phase = iota
	WantSector
	WantTrack
	WantData
	Working
)

// State is the drive in a snapshot.
type State struct {
	Phase         Phase
	Function      Function
	Sector, Track uint8
	Head          uint8  // the track under the head
	Buffer        []byte // what is to be written
	Status        uint8  // of the last transfer
	Deleted       [Tracks * Sectors]bool
}

// Drive is the RX01.
type Drive struct {
	devices.Reporter
	s     State
	port  *cty.Port
	clock *sbi.Clock
	done  *sbi.Event
	disk  devices.Disk
}

// New connects an empty drive to the console's registers.
func New(clock *sbi.Clock, port *cty.Port) *Drive {
	d := &Drive{port: port, clock: clock, s: State{Status: statusInitialised}}
	d.done = clock.NewEvent("rx01", d.finish)
	port.Connect(d)
	return d
}

// Mount inserts a diskette, whose sectors are in physical order. A nil one
// empties the drive.
func (d *Drive) Mount(disk devices.Disk) {
	d.disk = disk
	clear(d.s.Deleted[:])
}

// Command implements cty.Floppy.
func (d *Drive) Command(b byte) {
	f := Function(b)
	switch {
	case f == Cancel:
		d.Reset()
	case d.s.Phase != Idle || f > Cancel:
		d.refuse()
	case f == ReadStatus:
		d.port.Reply(cty.FloppyStatus, d.s.Status)
	default:
		d.s.Function, d.s.Phase = f, WantSector
	}
}

// Data implements cty.Floppy.
func (d *Drive) Data(b byte) {
	switch d.s.Phase {
	case WantSector:
		d.s.Sector, d.s.Phase = b, WantTrack
	case WantTrack:
		d.s.Track, d.s.Phase, d.s.Buffer = b, WantData, d.s.Buffer[:0]
		if d.s.Function == Read {
			d.start()
		}
	case WantData:
		if d.s.Buffer = append(d.s.Buffer, b); len(d.s.Buffer) == SectorSize {
			d.start()
		}
	default:
		d.refuse()
	}
}

// Reset abandons the command in progress, and any part of its reply that has not been read.
func (d *Drive) Reset() {
	d.s.Phase = Idle
	d.done.Cancel()
	d.port.Withdraw()
}

func (d *Drive) refuse() {
	d.Reset()
	d.port.Reply(cty.FloppyCommand, protocolError)
}

func (d *Drive) addressValid() bool {
	return d.s.Track < Tracks && d.s.Sector >= 1 && d.s.Sector <= Sectors
}

// start moves the head, and waits until the sector has passed under it.
func (d *Drive) start() {
	d.s.Phase = Working
	t := d.clock.Now()
	if d.addressValid() {
		if steps := max(d.s.Track, d.s.Head) - min(d.s.Track, d.s.Head); steps > 0 {
			t += sbi.Cycle(steps)*stepTime + settleTime
		}
		const turn = Sectors * sectorTime
		t += (sbi.Cycle(d.s.Sector-1)*sectorTime - t%turn + turn) % turn
		d.s.Head = d.s.Track
	}
	d.done.At(t + sectorTime)
}

func (d *Drive) finish() {
	data := make([]byte, SectorSize)
	d.s.Phase, d.s.Status = Idle, d.transfer(data)
	d.port.Reply(cty.FloppyStatus, d.s.Status)
	if d.s.Function == Read && d.s.Status&statusError == 0 {
		d.port.Reply(cty.FloppyData, data...)
	}
}

// transfer reads into data or writes the buffer, and returns the status.
func (d *Drive) transfer(data []byte) uint8 {
	if d.disk == nil || !d.addressValid() || d.s.Function != Read && d.disk.ReadOnly() {
		return statusError
	}
	n := int64(d.s.Track)*Sectors + int64(d.s.Sector-1)
	var err error
	if d.s.Function == Read {
		_, err = d.disk.ReadAt(data, n*SectorSize)
	} else {
		_, err = d.disk.WriteAt(d.s.Buffer, n*SectorSize)
		d.s.Deleted[n] = d.s.Function == WriteDeleted
	}
	switch {
	case err != nil:
		d.Report(err)
		return statusError | statusCRC
	case d.s.Deleted[n]:
		return statusDeleted
	}
	return 0
}

// Snapshot returns the drive's state.
func (d *Drive) Snapshot() State {
	s := d.s
	s.Buffer = slices.Clone(s.Buffer)
	return s
}

// Restore takes a saved state. Mount the diskette first.
func (d *Drive) Restore(s State) error {
	full := len(s.Buffer) == SectorSize && s.Phase == WantData
	if s.Phase > Working || s.Function >= Cancel || s.Head >= Tracks || len(s.Buffer) > SectorSize || full {
		return errors.New("impossible state of the floppy drive")
	}
	d.s = s
	d.s.Buffer = slices.Clone(s.Buffer)
	return nil
}
