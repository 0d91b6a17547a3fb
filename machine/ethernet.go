package machine

import (
	"errors"

	"github.com/vax11/vax11/devices/deuna"
)

// Ethernet describes a DEUNA. With the zero value the machine has none.
type Ethernet struct {
	// MAC is the address in its ROM. A snapshot that is restored brings its own.
	MAC deuna.MAC
	// Port is what it is plugged in to, and may be nil.
	Port deuna.Port
}

func (e Ethernet) fitted() bool { return e.MAC != deuna.MAC{} }

func (e Ethernet) check() error {
	if e.MAC.IsMulticast() || !e.fitted() && e.Port != nil {
		return errors.New("a DEUNA needs the address of one station")
	}
	return nil
}

func installEthernet(m *Machine) {
	if e := m.config.Ethernet; e.fitted() {
		m.controllers.deuna = deuna.New(m.Unibus, e.MAC, e.Port)
		m.Add(m.controllers.deuna)
	}
}

// MAC returns the DEUNA's address, which is zero if there is none.
func (m *Machine) MAC() deuna.MAC {
	if m.controllers.deuna == nil {
		return deuna.MAC{}
	}
	return m.controllers.deuna.MAC()
}
