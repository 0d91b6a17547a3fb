package dz11

import (
	"fmt"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/uba"
)

// Boards is all of a machine's DZ11s. It implements devices.Device.
type Boards []*Board

// Fit adds to a UNIBUS as many boards as the ports need, and at least one. A line with no port, or
// a nil one, has nothing plugged in.
func Fit(a *uba.Adaptor, ports []Port) (boards Boards) {
	for len(boards) == 0 || len(boards)*NumLines < len(ports) {
		var own [NumLines]Port
		copy(own[:], ports[len(boards)*NumLines:])
		for i := range own {
			if own[i] == nil {
				own[i] = unplugged{}
			}
		}
		boards = append(boards, New(a, len(boards), own))
	}
	return boards
}

type unplugged struct{}

func (unplugged) Carrier() bool                { return false }
func (unplugged) Receive() (serial.Char, bool) { return 0, false }
func (unplugged) Ready() bool                  { return true }
func (unplugged) Transmit(serial.Char)         {}
func (unplugged) SetControl(_, _ bool)         {}

// SetAuthenticSpeed calls Board.SetAuthenticSpeed on every board.
func (bs Boards) SetAuthenticSpeed(on bool) {
	for _, b := range bs {
		b.SetAuthenticSpeed(on)
	}
}

func (Boards) Name() string     { return "DZ11" }
func (Boards) Describe() string { return "" }

// Input polls every board, and reports whether any has received a character.
func (bs Boards) Input(devices.Occasion) bool {
	before, after := 0, 0
	for _, b := range bs {
		before += len(b.s.Silo)
		b.Poll()
		after += len(b.s.Silo)
	}
	return after > before
}

func (bs Boards) State() snapshot.State {
	type saved struct{ Boards []State }
	return snapshot.Of(func() (s saved) {
		for _, b := range bs {
			s.Boards = append(s.Boards, b.Snapshot())
		}
		return s
	}, func(s saved) error {
		if len(s.Boards) != len(bs) {
			return fmt.Errorf("it has %d terminal lines, where this machine has %d", len(s.Boards)*NumLines, len(bs)*NumLines)
		}
		for i, b := range bs {
			if err := b.Restore(s.Boards[i]); err != nil {
				return err
			}
		}
		return nil
	})
}
