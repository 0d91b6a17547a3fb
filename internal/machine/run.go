package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/internal/image"
	"github.com/vax11/vax11/internal/operator"
)

// Streams are the program's standard files. In may be nil.
type Streams = operator.Streams

// SetTarget makes a file the thing to start: a disk or a tape, which takes the
// first drive, a snapshot, or a machine's file.
func (c *Config) SetTarget(target string) error {
	medium, err := parseMedium(target, tapeOptions)
	if err != nil {
		return fmt.Errorf("%s: %w", target, err)
	}
	kind, err := image.Identify(medium.File)
	if err != nil {
		return err
	}
	switch kind {
	case image.KindSnapshot:
		c.Snapshot = target
	case image.KindMachine:
		return c.load(target)
	case image.KindTape:
		c.Tapes, c.bootTape = append([]Medium{medium}, c.Tapes...), true
	default:
		c.Disks = append([]Medium{medium}, c.Disks...)
	}
	return nil
}

// Run builds a machine and runs it until the operator quits, a script fails,
// the terminal closes or ctx is done.
func Run(ctx context.Context, config *Config, streams Streams) (err error) {
	m := &machine{
		config: *config, streams: streams, pace: newPacer(),
		wakeup: make(chan struct{}, 1), calls: make(chan func(), 64),
	}
	defer context.AfterFunc(ctx, m.wake)()
	defer func() { err = cmp.Or(err, m.close()) }()

	script, err := m.readScript()
	if err != nil {
		return err
	}
	if err := m.build(); err != nil {
		return err
	}
	if err := m.loadSymbols(); err != nil {
		return err
	}
	finishReports, err := m.openReports()
	if err != nil {
		return err
	}
	if err := m.openTerminal(ctx); err != nil {
		return err
	}
	if err := m.start(); err != nil {
		return err
	}
	m.introduce()
	if script != nil {
		m.console.Script(cmp.Or(m.config.Script, "the script"), script)
	}

	m.run(ctx)
	err = cmp.Or(m.exit.Err, finishReports())
	return cmp.Or(err, m.leave())
}

func (m *machine) scripted() bool { return m.config.Script != "" || m.config.Commands != nil }

func (m *machine) readScript() ([]byte, error) {
	if m.config.Script == "" {
		return m.config.Commands, nil
	}
	script, err := readText(m.config.Script)
	if err != nil {
		return nil, fmt.Errorf("script: %w", err)
	}
	return script, nil
}

// build makes the hardware, as it is at power-up or as a snapshot has it.
func (m *machine) build() error {
	if m.config.Snapshot != "" {
		return m.buildFromSnapshot()
	}
	m.config.Mode = cmp.Or(m.config.Mode, m.config.defaultMode())
	if err := m.config.check(); err != nil {
		return err
	}
	if err := m.openMedia(); err != nil {
		return err
	}
	if m.config.Boot == "" && m.config.bootTape {
		m.config.Boot = m.units[len(m.config.Disks)].name.String()
	}
	m.guest = m.identify()
	m.config.Memory = cmp.Or(m.config.Memory, Size(m.guest.Memory))
	if err := m.wire(); err != nil {
		return err
	}
	m.seedDate()
	return nil
}

func (m *machine) identify() boot.Guest { return boot.Identify(m.Drives(), m.bootOptions()) }

func (m *machine) bootOptions() boot.Options {
	return boot.Options{Unit: m.config.Boot, Single: m.config.Single}
}

func (m *machine) openTerminal(ctx context.Context) (err error) {
	if err := m.checkOutput(m.config.Log, isText); err != nil {
		return fmt.Errorf("--log: %w", err)
	}
	m.terminal, err = operator.Open(operator.Options{
		Streams: m.streams, Log: m.config.Log, Remote: m.config.Remote, Escape: byte(m.config.Escape),
		Wake: m.wake, Complete: m.complete, Abandon: ctx.Done(),
	})
	m.running.Store(err == nil)
	return err
}

func (m *machine) start() error {
	switch {
	case m.config.Snapshot != "" && m.config.Halted:
	case m.config.Snapshot != "":
		m.console.Resume()
	case m.config.Halted:
		m.console.PowerUp()
	default:
		return m.console.Boot(m.bootOptions())
	}
	return nil
}

// close lets go of everything that the machine has got as far as taking. The
// images come first, since a terminal can keep it waiting.
func (m *machine) close() error {
	err := m.closeMedia()
	if m.console != nil {
		err = errors.Join(err, m.console.Close())
	}
	if m.lines != nil {
		m.lines.Close()
	}
	if m.cpu != nil {
		m.cpu.Close()
	}
	if m.terminal != nil {
		m.answerCalls()
		m.running.Store(false)
		err = errors.Join(err, m.terminal.Close())
	}
	return err
}
