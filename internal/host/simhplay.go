package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/internal/host/simh"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// This file carries out a SIMH file's loads, deposits and runs.

// simhMachine is the session as a SIMH file sees it. It implements simh.Machine.
type simhMachine struct {
	*session
	player *simh.Player
	// begun says that the file has started the processor. Flags such as --boot change only the first start.
	begun bool
	// wasRunning tells a program's own halt from one that the operator has asked for.
	wasRunning bool
}

// startSIMH does the file's steps, as far as the first that runs the processor.
func (s *session) startSIMH() error {
	m := &simhMachine{session: s}
	m.player, s.simh = simh.NewPlayer(s.config.simh, m), m
	m.Reset()
	err := m.player.Play()
	switch c := &s.config; {
	case err != nil || m.begun && !c.Halted || s.exit != nil:
		return err
	case !c.Halted && (c.Boot != "" || c.Single || s.job != nil || s.tended):
		return s.guest.Boot(s.bootOptions()) // nobody will type BOOT
	case !c.Halted:
		c.Halted = true
		s.notify(c.file + " starts nothing; BOOT does")
	}
	m.player.Abandon()
	return s.vax.Console.Do("HALT")
}

// followSIMH goes on with the file if the program has stopped, or printed what is expected. It reports whether it did.
func (s *session) followSIMH() bool {
	m := s.simh
	if m == nil {
		return false
	}
	debugger := s.vax.Console.Debugger()
	stopped := m.wasRunning && (debugger.Ended() || s.vax.HasShutDown() && debugger.Finished())
	m.wasRunning = debugger.Running()
	if !m.player.Match() && (!stopped || !m.player.Unfinished()) {
		return false
	}
	m.Halt()
	if err := m.player.Play(); err != nil {
		s.Quit(console.Exit{Err: err})
	}
	return true
}

// showSIMH shows the guest's output to the file's EXPECTs.
func (s *session) showSIMH(output []byte) {
	if s.simh != nil && s.simh.player.Printed(output) {
		s.vax.CPU.Yield()
	}
}

func (m *simhMachine) Reset()            { m.vax.Console.Reset() }
func (m *simhMachine) Halt()             { m.vax.Console.Pause() }
func (m *simhMachine) Print(text string) { m.vax.Console.Say(text) }
func (m *simhMachine) Quit(status int)   { m.session.Quit(console.Exit{Status: status}) }

func (m *simhMachine) Type(keys string, after time.Duration) {
	const tick = 10 * time.Millisecond
	m.vax.Console.Send(keys, int(after/tick))
}

func (m *simhMachine) Store(address uint32, data []byte) error {
	return m.vax.Console.Store(sbi.Addr(address), data)
}

func (m *simhMachine) SetRegister(name string, value uint32) error {
	return m.vax.Console.Do(fmt.Sprintf("DEPOSIT/L %s %#x", name, value))
}

func (m *simhMachine) Continue() error {
	m.wasRunning = true
	return m.vax.Console.Do("CONTINUE")
}

// begin returns the options for a start. It reports false if --halted takes its place.
func (m *simhMachine) begin() (console.BootOptions, bool) {
	first := !m.begun
	if m.begun, m.wasRunning = true, true; first {
		return m.bootOptions(), !m.config.Halted
	}
	return console.BootOptions{}, true
}

func (m *simhMachine) Start() error {
	switch options, wanted := m.begin(); {
	case !wanted:
	case options.Unit != "":
		return m.guest.Boot(options)
	default:
		flags := m.vax.Console.Launch(options)
		m.vax.CPU.SetReg(isa.R11, m.vax.CPU.Reg(isa.R11)|flags)
	}
	return nil
}

func (m *simhMachine) Boot(unit machine.Unit, flags uint32) error {
	options, wanted := m.begin()
	if !wanted {
		return nil
	}
	// VMB passes R5 on, and a UNIX's boot program takes its low bits as Berkeley's does.
	options.Ask, options.Single = flags&1 != 0, options.Single || flags&2 != 0
	if unit != simh.Floppy {
		options.Unit = cmp.Or(options.Unit, unit.String())
	}
	err := m.vax.Console.Boot(console.BootChoice{Options: options, Direct: options.Unit != ""})
	if err == nil && flags != 0 && !m.guest.Family().IsUNIX() {
		m.vax.CPU.SetReg(isa.R5, flags)
	}
	return err
}

// Load opens the very file that was checked, whatever commas its name has.
func (m *simhMachine) Load(d simh.Drive) error {
	if d.File != "" {
		medium := mediumOf(d)
		medium.Type, medium.Unit = "", anyUnit // the drive has both already
		return m.attach(d.Unit, medium)
	}
	if v := m.volumeIn(d.Unit); v != nil {
		m.unload(v)
	}
	return nil
}

func (m *simhMachine) ReadFloppy(name string) ([]byte, error) {
	floppy, _ := m.vax.Console.Floppy()
	if floppy == nil {
		return nil, errors.New("the floppy drive is empty")
	}
	return fs.ReadFile(floppy, name)
}
