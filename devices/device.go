package devices

import "github.com/vax11/vax11/formats/snapshot"

// Device is the machine's view of anything that has been added to it. The device itself attaches
// its registers to a bus, and creates its events and interrupts there.
type Device interface {
	// Name is unique in a machine, and names the device's section of a snapshot.
	Name() string
	// Describe returns its type and settings for SHOW DEVICES, with a tab
	// between them, or "" if it needs no line of its own.
	Describe() string
	// State is what a snapshot keeps. The buses keep pending events and interrupts.
	// A snapshot that lacks the device cancels those, and gives it the state that it
	// was added with, so a timer that must always run is to be set again then.
	State() snapshot.State
	// Input takes in what the host has for the device, and reports whether that
	// has given the guest something to do.
	Input(Occasion) bool
}

// Occasion says why a device is being offered the host's input.
type Occasion uint8

// The occasions.
const (
	// Poll comes between slices of a run, and whenever the host may have something.
	Poll Occasion = iota
	// Tick means that the guest has taken a clock interrupt.
	Tick
	// Pulse stands in for Tick, 50 times a second, while the guest takes none.
	Pulse
	// Idle means that only a tick or input can wake the guest.
	Idle
)

// Basic is a Device that takes no input. Embed it, and add an Input method, for one that does.
type Basic struct {
	Called, Description string
	Saved               snapshot.State
}

func (b Basic) Name() string          { return b.Called }
func (b Basic) Describe() string      { return b.Description }
func (b Basic) State() snapshot.State { return b.Saved }
func (Basic) Input(Occasion) bool     { return false }
