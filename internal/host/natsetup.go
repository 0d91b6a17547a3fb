package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/nat"
	"github.com/vax11/vax11/internal/host/network"
)

// setUpLimit is how long the first prompt can be kept waiting. A real 780 takes 15 s.
const setUpLimit = time.Minute

// natSetUp is the configuring of a guest's network, in one boot.
type natSetUp struct {
	args        []string
	stopWaiting context.CancelFunc // for getty, or nil
	begun, done atomic.Bool
}

// inProgress is false for a nil natSetUp.
func (n *natSetUp) inProgress() bool { return n != nil && n.begun.Load() && !n.done.Load() }

// setUpNAT is called as a boot begins. It has a system from the catalog configure its network before
// it prompts. Any other disk is the user's to configure.
func (s *session) setUpNAT(booted guest.Family) {
	s.ethernet.setUp = nil
	args := booted.NATCommand(s.config.Net.PrivateLogins())
	if s.config.Net.Kind != network.NAT || !s.ethernet.fromCatalog || args == nil {
		return
	}
	s.ethernet.setUp = &natSetUp{args: args}
}

// followBootForNAT is called with each byte that the console prints.
func (s *session) followBootForNAT(b byte) {
	switch n := s.ethernet.setUp; {
	case n == nil || n.begun.Load():
	case b == '\n' && n.stopWaiting == nil && s.screen.AtEndOfRC():
		s.setUpBeforeLogin(n)
	case b == ' ' && strings.HasSuffix(s.screen.Tail(), "login: "):
		s.setUpAtLogin(n)
	}
}

func (s *session) setUpBeforeLogin(n *natSetUp) {
	var ctx context.Context
	ctx, n.stopWaiting = context.WithCancel(context.Background())
	go s.agent.BeforeLogin(ctx)(func(p *agent.Process) error { //nolint:errcheck // it says only that getty was not seen
		n.begun.Store(true)
		s.finishSetUp(n, n.run(p))
		return nil
	})
}

// setUpAtLogin is for a guest whose /etc/rc is the user's own, or has left it too busy for getty to be found.
func (s *session) setUpAtLogin(n *natSetUp) {
	if n.stopWaiting != nil {
		n.stopWaiting()
	}
	n.begun.Store(true)
	go func() {
		terminal, _, err := Guest{s}.console(false)(context.Background())
		if err == nil {
			err = s.agent.Spawn(context.Background(), terminal, n.run)
		}
		s.finishSetUp(n, err)
	}()
}

func (n *natSetUp) run(p *agent.Process) error {
	ctx, cancel := context.WithTimeout(context.Background(), setUpLimit)
	defer cancel()
	var complaints strings.Builder
	status, err := p.Run(ctx, agent.Command{
		Args: n.args, User: agent.User{Name: "root", Home: "/"}, Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: &complaints,
	})
	if err == nil && (status != 0 || complaints.Len() > 0) {
		err = fmt.Errorf("/etc/rc.nat ended with status %d and %q", status, strings.TrimSpace(complaints.String()))
	}
	return err
}

func (s *session) finishSetUp(n *natSetUp, err error) {
	if err != nil && !errors.Is(err, errStopped) {
		s.warn(fmt.Errorf("the guest's network has not been fully set up: %w", err))
	}
	n.done.Store(true)
	s.wake()
}

// introduceForwards says which of the host's ports lead to the guest.
func (s *session) introduceForwards() {
	for _, f := range s.ethernet.port.Forwards() {
		kind := ""
		if f.Kind == nat.UDP {
			kind = "UDP "
		}
		s.terminal.Notef("%v leads to the guest's %sport %d", f.Listen, kind, f.GuestPort)
	}
}
