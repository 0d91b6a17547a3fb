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
	action      guest.NATAction
	stopWaiting context.CancelFunc // for getty, or nil
	begun, done atomic.Bool
}

// inProgress is false for a nil natSetUp.
func (n *natSetUp) inProgress() bool { return n != nil && n.begun.Load() && !n.done.Load() }

// setUpNAT is called as a boot begins. It has a system from the catalog configure its network before
// it prompts. Any other disk is the user's to configure.
func (s *session) setUpNAT(booted guest.Family) {
	e, options := &s.ethernet, s.config.Net
	e.forgetGuest(booted)
	if !e.fromCatalog || !booted.KnowsNAT() {
		return
	}
	switch {
	case options.PrivateLogins():
		e.setUp, e.rootLogins = &natSetUp{action: guest.NATStartRoot}, true
	case options.Kind == network.NAT:
		e.setUp = &natSetUp{action: guest.NATStart}
	case options.PublicLogins(): // /etc/rc does this too, unless the user has replaced it since the last boot
		e.setUp = &natSetUp{action: guest.NATUndo}
	}
}

// forgetGuest is called when the system that was running gives way to one of a family.
func (e *ethernet) forgetGuest(next guest.Family) {
	if e.stopLocking != nil {
		e.stopLocking()
		e.port.Hold(false)
	}
	e.setUp, e.stopLocking, e.rootLogins = nil, nil, false
	e.port.Reset()
	e.port.RefuseUnknownNames(next.NeedsNamesRefused())
}

// lockRootOut is for a system that was saved while root could log in over a private network, and is now
// on another. It hears nothing from that one until root no longer can.
func (s *session) lockRootOut() {
	e := &s.ethernet
	ctx, cancel := context.WithCancel(context.Background())
	e.stopLocking = cancel
	e.port.Hold(true)
	go func() {
		g, lock := Guest{s}, natSetUp{action: guest.NATLock}
		// A console that has printed nothing may have half a command on it, so it is left alone.
		for tries := 0; g.spawn(ctx, lock.run, g.console(false), g.line) != nil; tries++ {
			if g.onMachine(ctx, func() error {
				if tries == 0 && ctx.Err() == nil {
					s.notify("the snapshot lets root log in with no password, so its network waits until a terminal is at a prompt and that can be stopped")
				}
				return ctx.Err()
			}) != nil {
				return
			}
			time.Sleep(time.Second)
		}
		_ = g.onMachine(ctx, func() error { // it fails only if this guest has gone
			if ctx.Err() == nil {
				e.rootLogins = false
				e.port.Hold(false)
			}
			return nil
		})
	}()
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
		Args: n.action.Command(), User: agent.User{Name: "root", Home: "/"}, Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: &complaints,
	})
	if err == nil && (status != 0 || complaints.Len() > 0) {
		err = fmt.Errorf("its script, /etc/rc.nat, ended with status %d and %q", status, strings.TrimSpace(complaints.String()))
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
