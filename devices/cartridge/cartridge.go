// Package cartridge is what the RK611's and the RL11's drives have in common: a
// pack, an arm, and the movement of data between the pack and memory.
package cartridge

import (
	"fmt"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
)

// State is the part of a drive that a snapshot keeps.
type State struct {
	Arm   int // the cylinder that it is on, or is moving to
	Flaws drive.Flaws
	Usage drive.Usage
}

// Drive is a drive's mechanism.
type Drive struct {
	devices.Reporter
	Kind *drive.Disk
	Pack devices.Disk // nil if the drive is empty
	// Motion is pending while the arm moves.
	Motion *sbi.Event

	s      State
	buffer []byte
}

// Usage returns what the drive has done.
func (d *Drive) Usage() drive.Usage { return d.s.Usage }

// Arm returns the cylinder that the arm is on, or is moving to.
func (d *Drive) Arm() int { return d.s.Arm }

// Eject takes the pack out.
func (d *Drive) Eject() {
	d.Pack, d.s.Arm, d.s.Flaws = nil, 0, drive.Flaws{}
	d.Motion.Cancel()
}

// WriteLocked reports whether the drive holds a pack that cannot be written.
func (d *Drive) WriteLocked() bool { return d.Pack != nil && d.Pack.ReadOnly() }

// InjectError makes the next read of a block fail its check. A negative block means whichever is read
// next. The error does not last, because an RL11 cannot correct one, and 4.3BSD cannot correct an
// RK611's in the last sector of a transfer.
func (d *Drive) InjectError(block int64) error { return d.s.Flaws.Inject(d.Kind, d.Pack != nil, block) }

// Snapshot returns the mechanism's state.
func (d *Drive) Snapshot() State { return d.s.clone() }

// Restore takes the state of a drive of the same type.
func (d *Drive) Restore(s State) error {
	if s.Arm < 0 || s.Arm >= d.Kind.Cylinders {
		return fmt.Errorf("an %s has no cylinder %d", d.Kind, s.Arm)
	}
	d.s = s.clone()
	return nil
}

func (s State) clone() State {
	s.Flaws = s.Flaws.Clone()
	return s
}

// Settled returns the first time from now on at which the arm is at rest.
func (d *Drive) Settled(now sbi.Cycle) sbi.Cycle {
	if d.Motion.Pending() {
		return max(now, d.Motion.Due())
	}
	return now
}

// Seek sends the arm to a cylinder, once it has finished any earlier movement.
// That takes no less than least.
func (d *Drive) Seek(now sbi.Cycle, cylinder int, least sbi.Cycle) {
	t := max(d.Kind.SeekTime(d.s.Arm, cylinder), least)
	d.Motion.At(d.Settled(now) + t)
	d.Occupy(t, cylinder)
}

// Occupy counts time that the drive spends on a command, which takes the arm to a cylinder.
func (d *Drive) Occupy(t sbi.Cycle, cylinder int) {
	if cylinder != d.s.Arm {
		d.s.Usage.Seeks++
	}
	d.s.Arm = cylinder
	d.s.Usage.Busy += t
}
