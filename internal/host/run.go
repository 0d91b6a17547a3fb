package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/operator"
	"github.com/vax11/vax11/internal/host/pace"
	"github.com/vax11/vax11/internal/host/simh"
)

// Streams are the program's standard files. In may be nil.
type Streams = operator.Streams

// SetTarget makes a file the thing to start: a disk or a tape, which takes the
// first drive, a snapshot, a machine's file or a SIMH command file.
func (c *Config) SetTarget(target string) error {
	medium, err := parseMedium(target, tapeOptions)
	if err != nil {
		return fmt.Errorf("%s: %w", target, err)
	}
	kind, err := image.Identify(medium.File)
	if err != nil {
		return err
	}
	c.target = cmp.Or(c.target, medium.File)
	if kind == formats.KindDisk && simh.HasExtension(target) { // it may be in UTF-16 or Latin-1
		kind = formats.KindMachine
	}
	switch kind {
	case formats.KindSnapshot:
		c.Snapshot = target
	case formats.KindMachine:
		return c.load(target)
	case formats.KindTape:
		c.Tapes, c.bootTape = append([]Medium{medium}, c.Tapes...), true
	default:
		c.Disks = append([]Medium{medium}, c.Disks...)
	}
	return nil
}

// Run builds a machine and runs it until the operator quits, a script fails,
// the terminal closes or ctx is done.
func Run(ctx context.Context, config *Config, streams Streams) error {
	s := newSession(config, streams)
	return s.withStatus(s.runToEnd(ctx))
}

// withStatus returns the error of a run that has ended or, without one, QUIT's status.
func (s *session) withStatus(err error) error {
	if err != nil || s.exit.Status == 0 {
		return err
	}
	return ExitStatus(s.exit.Status)
}

// ExitStatus is the error of a run that went well, and was ended by QUIT with a status other than 0.
type ExitStatus int

func (e ExitStatus) Error() string { return fmt.Sprintf("QUIT gave status %d", int(e)) }

func newSession(config *Config, streams Streams) *session {
	return &session{
		config: *config, streams: streams, pace: pace.New(),
		wakeup: make(chan struct{}, 1), calls: make(chan func(), 64), ended: make(chan struct{}),
	}
}

func (s *session) runToEnd(ctx context.Context) (err error) {
	defer context.AfterFunc(ctx, s.wake)()
	defer func() { err = cmp.Or(err, s.close()) }()
	defer func() {
		if !s.started {
			close(s.ended)
		}
	}()

	script, err := s.readScript()
	if err != nil {
		return err
	}
	if err := s.build(); err != nil {
		return err
	}
	if err := s.loadSymbols(); err != nil {
		return err
	}
	if err := s.listenForGDB(); err != nil {
		return err
	}
	finishReports, err := s.openReports()
	if err != nil {
		return err
	}
	if err := s.openTerminal(ctx); err != nil {
		return err
	}
	s.startRecording()
	if err := s.start(); err != nil {
		return err
	}
	for _, guess := range s.guesses {
		s.notify(guess)
	}
	if s.started = true; s.job != nil {
		s.introduceGDB()
		go s.job()
	} else {
		s.introduce()
	}
	if script != nil {
		s.vax.Console.Script(cmp.Or(s.config.Script, "the script"), script)
	}

	s.run(ctx)
	s.closeGDB()
	s.vax.Console.StopRecording()
	s.removeCopies()
	s.agent.Close(cmp.Or(s.crash, errStopped))
	close(s.ended)
	err = cmp.Or(s.exit.Err, finishReports())
	unplugged := s.ethernet.port.Close() // so that no frame disturbs the guest's last writes
	return errors.Join(err, unplugged, s.leave())
}

func (s *session) scripted() bool { return s.config.Script != "" || s.config.Commands != nil }

func (s *session) readScript() ([]byte, error) {
	if s.config.Script == "" {
		return s.config.Commands, nil
	}
	script, err := readText(s.config.Script)
	if err != nil {
		return nil, fmt.Errorf("script: %w", err)
	}
	return script, nil
}

// build makes the hardware, as it is at power-up or as a snapshot has it.
func (s *session) build() error {
	if s.config.Snapshot != "" {
		if err := s.config.checkForResuming(); err != nil && !s.config.cached {
			return err
		}
		if err := s.resume(); err != nil {
			return fmt.Errorf("cannot resume %s: %w", s.config.Snapshot, err)
		}
		return nil
	}
	s.config.Mode = cmp.Or(s.config.Mode, s.config.defaultMode())
	if err := s.config.check(); err != nil {
		return err
	}
	if err := s.openSIMHMedia(); err != nil {
		return err
	}
	if s.config.Boot == "" && s.config.bootTape {
		s.config.Boot = s.volumes[len(s.config.Disks)].unit.String()
	}
	family := s.identify()
	s.config.Memory = cmp.Or(s.config.Memory, Size(family.Memory))
	if err := s.wire(); err != nil {
		return err
	}
	s.guest.Expect(family, s.config.Boot)
	s.seedDate()
	return nil
}

func (s *session) identify() guest.Family { return guest.Identify(s.drives(), s.bootOptions()) }

func (s *session) bootOptions() guest.Options {
	return guest.Options{Unit: s.config.Boot, Single: s.config.Single}
}

func (s *session) openTerminal(ctx context.Context) (err error) {
	if err := s.checkOutput(s.config.Log, isText); err != nil {
		return fmt.Errorf("--log: %w", err)
	}
	s.terminal, err = operator.Open(operator.Options{
		Streams: s.streams, Log: s.config.Log, Remote: s.config.Remote, Escape: byte(s.config.Escape),
		Wake: s.wake, Complete: s.complete, Abandon: ctx.Done(), OnNote: s.onNote,
	})
	s.running.Store(err == nil)
	return err
}

func (s *session) start() error {
	switch {
	case s.config.Snapshot != "" && s.config.Halted:
	case s.config.Snapshot != "":
		s.vax.Console.Resume()
	case s.config.simh != nil:
		return s.startSIMH()
	case s.config.Halted:
		s.vax.Console.PowerUp()
	default:
		return s.guest.Boot(s.bootOptions())
	}
	return nil
}

// close lets go of everything that the machine has got as far as taking. The
// images come first, since a terminal can keep it waiting.
func (s *session) close() error {
	s.closeGDB()
	err := errors.Join(errors.Join(s.closeMedia(), s.dropBlanks()), s.ethernet.port.Close())
	s.source.close()
	if s.vax != nil {
		err = errors.Join(err, s.vax.Close())
	}
	if s.lines != nil {
		s.lines.Close()
	}
	if s.printer != nil {
		err = errors.Join(err, s.printer.Close())
	}
	if s.terminal != nil {
		s.answerCalls()
		s.running.Store(false)
		err = errors.Join(err, s.terminal.Close())
	}
	return err
}
