package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/vax11/vax11/devices/deuna"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/internal/host/network"
	"github.com/vax11/vax11/machine"
)

// ethernet is the host's side of the DEUNA.
type ethernet struct {
	mac  deuna.MAC     // zero if the machine has no DEUNA
	port *network.Port // likewise nil
	// fromCatalog says that the system is one that we installed, and so may configure.
	fromCatalog bool
	setUp       *natSetUp // nil unless it is to be configured in this boot
	// rootLogins says that the system has been set up to let root log in over the network.
	rootLogins  bool
	stopLocking context.CancelFunc // ends lockRootOut, or is nil
}

// plugIn opens the network, if the machine is to have a DEUNA.
func (s *session) plugIn() (_ machine.Ethernet, err error) {
	options, e := s.config.Net, &s.ethernet
	e.fromCatalog = e.fromCatalog || s.config.System != ""
	if e.mac == (deuna.MAC{}) {
		if !options.Enabled() {
			return machine.Ethernet{}, nil
		}
		// Names are unique among running machines, and one without a name does not last.
		e.mac = cmp.Or(options.MAC, network.OwnIdentity().MAC(cmp.Or(s.name, rand.Text())))
	}
	if err := s.checkOutput(options.Capture, network.IsCapture); err != nil {
		return machine.Ethernet{}, fmt.Errorf("--net: %w", err)
	}
	e.port, err = network.Open(options, network.Host{Wake: s.wake, Warn: s.warn})
	return machine.Ethernet{MAC: e.mac, Port: e.port}, err
}

// savedNetwork is the section of a snapshot that says what its DEUNA was plugged in to.
type savedNetwork struct {
	Link                    string
	FromCatalog, RootLogins bool
}

const networkSection = "network"

func (s *session) saveNetwork(f *snapshot.File) error {
	e := &s.ethernet
	if e.port == nil {
		return nil
	}
	return f.Save(networkSection, snapshot.Variable(&savedNetwork{cmp.Or(s.config.Net.String(), string(network.Off)), e.fromCatalog, e.rootLogins}))
}

// resumedOnNetwork is called when the machine has taken a snapshot's state.
func (s *session) resumedOnNetwork(f *snapshot.File) {
	if s.ethernet.port == nil {
		return
	}
	var saved savedNetwork
	_ = f.Restore(networkSection, snapshot.Variable(&saved)) // without one, nothing has been set up
	s.ethernet.forgetGuest(s.guest.Family())
	if s.ethernet.rootLogins = saved.RootLogins; saved.RootLogins && s.config.Net.PublicLogins() {
		s.lockRootOut()
	}
}

// resumeNetwork takes a snapshot's DEUNA and, unless a flag names another, its network.
func (s *session) resumeNetwork(f *openSnapshot, built machine.Ethernet) error {
	options := &s.config.Net
	switch s.ethernet.mac = built.MAC; {
	case built.MAC == deuna.MAC{}:
		if options.Enabled() {
			s.notify("the snapshot has no DEUNA, so its kernel will find this one when it next boots")
		}
		return nil
	case options.MAC != deuna.MAC{} && options.MAC != built.MAC:
		return fmt.Errorf("its system knows its Ethernet address as %v, so mac= cannot change that", built.MAC)
	}
	var saved savedNetwork
	if err := f.Restore(networkSection, snapshot.Variable(&saved)); errors.Is(err, snapshot.ErrNoSection) {
		return nil
	} else if err != nil {
		return fmt.Errorf("its network: %w", err)
	}
	if s.ethernet.fromCatalog = saved.FromCatalog; options.Kind != "" {
		return nil
	}
	if err := options.Set(saved.Link); err != nil {
		return fmt.Errorf("its network: %w", err)
	}
	options.Capture = ""
	if s.job != nil {
		*options = options.WithoutForwards()
	}
	if confined := options.Confined(); confined.String() != options.String() && !f.isOwn() {
		s.notify(fmt.Sprintf("the snapshot was saved elsewhere, so its network is %v; --net %v gives it all that it had", confined, options))
		*options = confined
	}
	return nil
}

// checkFolderIsSafe refuses a stranger's snapshot that has both a network and a folder in a drive.
// The folder is read afresh, so its guest could send out any of the user's files.
func (s *session) checkFolderIsSafe(medium string, f *openSnapshot) error {
	if info, err := os.Stat(medium); err != nil || !info.IsDir() || !s.config.Net.Enabled() {
		return nil
	}
	built, err := machine.ConfigOf(f.File)
	if err != nil || built.Ethernet.MAC == (deuna.MAC{}) {
		return err
	}
	if f.isOwn() {
		return nil
	}
	return fmt.Errorf("its network was not set up here, and its guest would read the folder %s; "+
		"--net off resumes it without a network, and --force or RESTORE/FORCE allows both", medium)
}
