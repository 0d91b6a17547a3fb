package tm03

import (
	"fmt"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/sbi"
)

// TransportState is a transport's part of State.
type TransportState struct {
	Position   int64        // in the image
	Wound      drive.Length // on the take-up reel
	Unloaded   bool
	CameOnline bool // and the driver has yet to clear that
	Usage      drive.Usage
}

// Transport is one tape drive.
type Transport struct {
	devices.Reporter
	s         TransportState
	formatter *Formatter
	kind      *drive.Tape
	tape      devices.Tape
	rewinding *sbi.Event
}

// AddTransport connects an empty transport as a slave from 0 to 7.
func (f *Formatter) AddTransport(slave int, kind *drive.Tape) *Transport {
	t := &Transport{formatter: f, kind: kind}
	t.rewinding = f.port.NewEvent(fmt.Sprint("rewind ", slave), t.rewound)
	f.transports[slave] = t
	return t
}

// Usage returns what the transport has done.
func (t *Transport) Usage() drive.Usage { return t.s.Usage }

// Mount threads a tape, in place of any other, and takes it to its load point.
func (t *Transport) Mount(tape devices.Tape) {
	t.Unmount()
	t.tape = tape
	t.toLoadPoint()
	t.s.CameOnline = true
	t.statusChanged()
}

// Unmount takes the tape off. A command in progress fails.
func (t *Transport) Unmount() {
	if t.tape == nil {
		return
	}
	t.tape = nil
	t.rewinding.Cancel()
	if f := t.formatter; f.s.Busy && f.selected() == t {
		f.complete()
	}
	t.statusChanged()
}

// toLoadPoint puts the tape on line at its load point, in no time.
func (t *Transport) toLoadPoint() {
	t.s.Wound, t.s.Unloaded = 0, false
	if t.tape != nil {
		t.hostError(t.tape.SetPosition(0))
	}
	if t.rewinding.Pending() {
		t.rewinding.After(0)
	}
}

func (t *Transport) online() bool      { return t != nil && t.tape != nil && !t.s.Unloaded }
func (t *Transport) atLoadPoint() bool { return t.tape.Position() == 0 }
func (t *Transport) end() drive.End    { return t.kind.End(t.tape, t.s.Wound) }

// hostError reports err if it is not nil, and returns the error bits that the guest sees for it.
func (t *Transport) hostError(err error) uint16 {
	if err == nil {
		return 0
	}
	t.Report(err)
	return mba.Unsafe
}

func (t *Transport) statusChanged() {
	t.formatter.s.Flags |= slaveChanged
	t.formatter.attentionIfIdle()
}

// move winds a length of tape, negative in reverse, and returns how long that takes.
func (t *Transport) move(l drive.Length) sbi.Cycle {
	t.s.Wound = t.s.Wound.Plus(l)
	d := t.kind.MoveTime(max(l, -l))
	t.s.Usage.Busy += d
	return d
}

// startRewind begins a rewind. The UNIX drivers wait for exactly one interrupt, so attention is
// raised once, at the end, even if the tape was at its load point.
func (t *Transport) startRewind(unload bool) {
	d := mba.CommandTime + t.kind.RewindTime(t.s.Wound)
	t.toLoadPoint()
	t.s.Unloaded = unload
	t.s.Usage.Seeks++
	t.s.Usage.Busy += d
	if unload {
		d = mba.CommandTime
	}
	t.rewinding.After(d)
}

func (t *Transport) rewound() {
	t.statusChanged()
	if f := t.formatter; f.s.Waiting && f.selected() == t {
		f.s.Waiting = false
		f.execute()
	}
}

func (t *Transport) snapshot() TransportState {
	s := t.s
	if t.tape != nil {
		s.Position = t.tape.Position()
	}
	return s
}

func (t *Transport) restore(s TransportState) error {
	if !s.Wound.Valid() || s.Position < 0 {
		return fmt.Errorf("impossible position %d", s.Position)
	}
	if t.tape != nil {
		if err := t.tape.SetPosition(s.Position); err != nil {
			return err
		}
	}
	t.s = s
	t.s.Position = 0
	return nil
}
