package host

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/nat"
	"github.com/vax11/vax11/internal/host/network"
)

// setUpLimit is how long the first prompt can be kept waiting. It allows for --mode real.
const setUpLimit = 15 * time.Second

// setUpNAT is called as a boot begins. It has a system from the catalog configure its network before
// it prompts. Any other disk is the user's to configure.
func (s *session) setUpNAT(booted guest.Family) {
	args := booted.NATCommand(s.config.Net.PrivateLogins())
	if s.config.Net.Kind != network.NAT || !s.ethernet.fromCatalog || args == nil {
		return
	}
	spawn := s.agent.BeforeLogin()
	go func() {
		var complaints strings.Builder
		// Its own error says only that the boot did not get so far.
		_ = spawn(func(p *agent.Process) error {
			ctx, cancel := context.WithTimeout(context.Background(), setUpLimit)
			defer cancel()
			command := agent.Command{Args: args, User: agent.User{Name: "root", Home: "/"}, Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: &complaints}
			if status, err := p.Run(ctx, command); err == nil && (status != 0 || complaints.Len() > 0) {
				s.warn(fmt.Errorf("the guest's network has not been fully set up: %q", strings.TrimSpace(complaints.String())))
			}
			return nil
		})
	}()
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
