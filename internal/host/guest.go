package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/agent"
)

// Guest is the system in a running machine, as other goroutines reach it.
type Guest struct{ s *session }

var errStopped = errors.New("the machine has stopped")

// onMachine runs f in the goroutine that owns the machine.
func (g Guest) onMachine(ctx context.Context, f func() error) error {
	result := make(chan error, 1)
	select {
	case g.s.calls <- func() { result <- f() }:
		g.s.wake()
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-g.s.ended:
		return errStopped
	}
	select {
	case err := <-result:
		return err
	case <-g.s.ended:
		return errStopped
	}
}

// AwaitUp waits until a boot has reached its first prompt.
func (g Guest) AwaitUp(ctx context.Context) error {
	up := make(chan error, 1)
	err := g.onMachine(ctx, func() error {
		g.s.awaitingUp = append(g.s.awaitingUp, up)
		return nil
	})
	if err != nil {
		return err
	}
	select {
	case err := <-up:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-g.s.ended:
		return errStopped
	}
}

// bootLimit is how long a guest may rest at something other than a prompt that we know.
const bootLimit = 20 * time.Second

// answerAwaiting tells those who wait for the guest that it is up, or never will be.
func (s *session) answerAwaiting(resting bool) {
	var err error
	switch {
	case s.heldByGDB():
		s.printedAt = s.pace.Now() // the guest is not to blame for this silence
		return
	case !s.vax.Console.Running() && !s.vax.Console.Busy(), s.vax.HasShutDown():
		err = cmp.Or(s.crash, s.withConsole(errors.New("the VAX is not running")))
		if s.vax.HasShutDown() || s.vax.Console.Debugger().Ended() {
			s.agent.Abandon(err)
		}
	case s.crash != nil:
		err = s.crash
	case s.up:
	case s.ethernet.setUp.inProgress():
		return
	case s.screen.AtPrompt() && (resting || s.pace.Now()-s.printedAt > time.Second):
		s.up = true
		s.cacheReady()
	case resting && !s.guest.Family().IsUNIX() && !s.screen.Blank() && (!s.guest.Booting() || s.pace.Now()-s.printedAt > bootLimit):
		s.up = true // another system's prompt can be anything, or nothing
	case s.pace.Now()-s.printedAt > bootLimit && resting:
		err = s.withConsole(errors.New("the system has not come up"))
	default:
		return
	}
	for _, up := range s.awaitingUp {
		up <- err
	}
	s.awaitingUp = nil
}

// withConsole adds the console's last words to an error.
func (s *session) withConsole(err error) error {
	if lines := strings.Split(strings.TrimSpace(s.screen.Tail()), "\n"); !s.screen.Blank() {
		return fmt.Errorf("%w; its console ends %q", err, strings.Join(lines[max(0, len(lines)-3):], "\n"))
	}
	return err
}

// Spawn calls f with a new process of root's in the guest, once that is up.
func (g Guest) Spawn(ctx context.Context, f func(*agent.Process) error) error {
	// A machine from the cache has printed nothing, but is known to be at a prompt.
	return g.spawn(ctx, f, g.console(g.s.config.cached), g.line, g.console(!g.s.config.cached))
}

// spawn is Spawn at the first of some terminals that will do.
func (g Guest) spawn(ctx context.Context, f func(*agent.Process) error, offers ...func(context.Context) (agent.Terminal, func(), error)) error {
	err := g.onMachine(ctx, func() error {
		if !g.s.heldByGDB() { // it would not know that it had been moved
			g.s.vax.Console.ToPresent()
		}
		switch family := g.s.guest.Family(); {
		case family.NoCommands || family.NotUNIX:
			return fmt.Errorf("commands cannot be run in %s, whose system calls vax11 does not know; pipe them to \"vax11 boot\" instead", family.Name)
		case !family.IsUNIX():
			return errors.New("commands can be run only in a system that is recognised as a UNIX")
		}
		return nil
	})
	if err == nil {
		err = g.AwaitUp(ctx)
	}
	if err != nil {
		return err
	}
	failure := errors.New("no terminal is at a prompt")
	for _, offer := range offers {
		terminal, release, err := offer(ctx)
		spawned := false
		if err == nil {
			err = g.s.agent.Spawn(ctx, terminal, func(p *agent.Process) error {
				spawned = true
				release()
				return f(p)
			})
			if !spawned {
				release()
			}
		}
		switch {
		case errors.Is(err, errUnavailable):
		case !spawned && (errors.Is(err, agent.ErrNoReader) || errors.Is(err, agent.ErrNotRoot)):
			failure = err
		default:
			return err
		}
	}
	return fmt.Errorf("a command needs the console or a terminal line to be at \"login:\" or at root's prompt, and %w", failure)
}

var errUnavailable = errors.New("the terminal cannot be used")

// console offers the console terminal, if it is at a prompt or, with unseen,
// if a snapshot has been resumed and has printed nothing.
func (g Guest) console(unseen bool) func(context.Context) (agent.Terminal, func(), error) {
	return func(ctx context.Context) (terminal agent.Terminal, release func(), err error) {
		s := g.s
		err = g.onMachine(ctx, func() error {
			// Half of a command can end as a prompt does, and the agent's Return would run it.
			if s.vax.Console.Input() != console.ProgramKeys || s.keys.midLine || !unseen && !s.screen.AtPrompt() || unseen && !s.screen.Blank() {
				return errUnavailable
			}
			terminal = agent.Console(s.vax)
			terminal.Mute = func(on bool) { s.hidingEcho = on }
			return nil
		})
		return terminal, func() {}, err
	}
}

// watchConsole takes a byte of the guest's output, and reports whether to show it.
func (s *session) watchConsole(b byte) bool {
	// Once anything else has been printed, such as a panic, the ends of lines are its own.
	if s.hidingEcho = s.hidingEcho && agent.IsEcho(b); s.hidingEcho {
		return false
	}
	if s.screen.Print(b); b == '\n' {
		if text, ok := s.guest.Panic(&s.screen); ok {
			s.crash = fmt.Errorf("the guest's kernel has crashed: %s", text)
			s.agent.Abandon(s.crash)
		}
	}
	s.followBootForNAT(b)
	return true
}

func (s *session) noticeBoot(booted guest.Family) {
	s.agent.Abandon(errors.New("the guest has been booted again"))
	s.setUpNAT(booted)
	s.up, s.screen, s.keys.midLine = false, guest.Screen{}, false
	if s.job == nil { // a job's machine is of no more use
		s.crash = nil
	}
}
