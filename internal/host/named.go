package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/internal/host/control"
	"github.com/vax11/vax11/internal/host/operator"
	"github.com/vax11/vax11/internal/printable"
)

// This file runs a machine under a name, by which other programs reach it.

// origin is what was asked for: a system, or else the first file.
func (c *Config) origin() string {
	origin := cmp.Or(c.System, c.target)
	for _, medium := range slices.Concat(c.Disks, c.Tapes, []Medium{c.Floppy}) {
		if medium.File != noMedium {
			origin = cmp.Or(origin, medium.File)
		}
	}
	return origin
}

// MachineName returns the name that the machine asks for.
func (c *Config) MachineName() string {
	if name := cmp.Or(c.Name, c.System); name != "" {
		return name
	}
	file := formats.PlainName(c.origin())
	return control.MakeName(strings.TrimSuffix(file, filepath.Ext(file)))
}

// Boot is Run for a machine that has a name and a socket. If the name is only the
// default and is taken, a number is added to it.
func Boot(ctx context.Context, config *Config, streams Streams) error {
	name := config.MachineName()
	server, err := control.Claim(name)
	for n := 2; config.Name == "" && errors.Is(err, control.ErrTaken); n++ {
		server, err = control.Claim(control.Numbered(name, n))
	}
	s := newSession(config, streams)
	switch {
	case err != nil && config.Name != "":
		return err
	case err != nil: // a user with no home to write in can still run a machine
		s.notify(fmt.Sprintf("other vax11 commands cannot reach this machine: %v", err))
		return s.withStatus(s.runToEnd(ctx))
	case server.Name != name:
		s.notify(fmt.Sprintf("the name %s is taken, so this machine is %s", name, server.Name))
	}
	return s.withStatus(s.runNamed(ctx, server, ""))
}

// Background is Boot for a machine with no terminal, whose output goes to a log. Messages are
// copied to early too, until up is called. A machine that does not come up is stopped.
func Background(ctx context.Context, config *Config, early io.Writer, up func()) error {
	server, err := control.Claim(config.MachineName())
	if errors.Is(err, control.ErrTaken) {
		return fmt.Errorf("%w; stop it, or choose another name with --name", err)
	} else if err != nil {
		return err
	}
	log, err := os.OpenFile(server.LogFile(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // as for its writes
	_ = debug.SetCrashOutput(log, debug.CrashOptions{})
	var isUp atomic.Bool
	// A log that cannot be written is no reason to stop a machine.
	toLog := operator.WriterFunc(func(p []byte) (int, error) {
		_, _ = log.Write(p)
		return len(p), nil
	})
	messages := operator.WriterFunc(func(p []byte) (int, error) {
		if !isUp.Load() {
			_, _ = early.Write(p)
		}
		return toLog(p)
	})
	var shown guest.Screen // unlike the session's, it has the console's own replies and outlasts a reboot
	output := operator.WriterFunc(func(p []byte) (int, error) {
		for _, b := range p {
			shown.Print(b)
		}
		return toLog(p)
	})
	s := newSession(config, Streams{Out: &output, Err: &messages}) // a spool compares its writers, which functions do not allow
	s.config.Greeting, s.tended = "", true
	fmt.Fprintf(toLog, "\nvax11: %s is starting at %s\n", server.Name, time.Now().Format(time.RFC3339))

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	awaited := make(chan error, 1)
	go func() {
		err := s.awaitStart(ctx)
		if awaited <- err; err != nil {
			stop()
			return
		}
		isUp.Store(true)
		up()
	}()
	err = s.runNamed(ctx, server, log.Name())
	stop()
	switch failure := <-awaited; {
	case !errors.Is(failure, errStopped) && !errors.Is(failure, context.Canceled):
		err = cmp.Or(failure, err)
	case s.started:
		err = cmp.Or(err, errors.New("the machine stopped before its system had come up"))
	}
	if err != nil && !isUp.Load() && !strings.Contains(err.Error(), "console ends") {
		s.screen = shown
		err = s.withConsole(err)
	}
	if err != nil {
		fmt.Fprintln(toLog, "vax11:", printable.Text(err.Error()))
	}
	return err
}

// awaitStart waits for the guest to come up, unless nothing is going to boot it.
func (s *session) awaitStart(ctx context.Context) error {
	var unbooted bool
	err := Guest{s}.onMachine(ctx, func() error {
		unbooted = s.config.Halted && !s.scripted()
		return nil
	})
	if err != nil || unbooted {
		return err
	}
	return Guest{s}.AwaitUp(ctx)
}

func (s *session) runNamed(ctx context.Context, server *control.Server, log string) error {
	v := &service{Guest: Guest{s}, identity: Status{Name: server.Name, PID: os.Getpid(), Origin: s.config.origin(), Started: time.Now(), Log: log}}
	s.name = server.Name
	ctx, v.stop = context.WithCancel(ctx)
	defer v.stop()
	s.onNote = func(note string) {
		if ctx.Err() != nil {
			v.farewell.Notes = append(v.farewell.Notes, note)
		}
	}
	defer server.Serve(v.serve)()
	err := s.runToEnd(ctx)
	v.farewell.Error = errorText(err)
	return err
}
