package host

import (
	"fmt"

	"github.com/vax11/vax11/internal/host/gdb"
)

// gdbAddress is the value of --gdb.
type gdbAddress string

func (*gdbAddress) Type() string     { return "address" }
func (a *gdbAddress) String() string { return string(*a) }

func (a *gdbAddress) Set(text string) (err error) {
	if text == "off" {
		text = ""
	} else {
		text, err = gdb.ParseAddress(text)
	}
	*a = gdbAddress(text)
	return err
}

// listenForGDB opens the port, if one was asked for.
func (s *session) listenForGDB() (err error) {
	if s.config.GDB == "" {
		return nil
	}
	if s.gdb, err = gdb.Listen(s.config.GDB, s.vax, s.wake); err != nil {
		return fmt.Errorf("--gdb: %w", err)
	}
	return nil
}

func (s *session) introduceGDB() {
	if s.gdb != nil {
		s.terminal.Notef("GDB connects with: target remote %s", s.gdb.Address())
	}
}

// heldByGDB reports whether GDB has a system halted, or in the past, that it may let go on.
func (s *session) heldByGDB() bool {
	d := s.vax.Console.Debugger()
	return s.gdb.Attached() && (d.InPast() || !d.Running() && !d.Ended())
}

func (s *session) closeGDB() {
	if s.gdb != nil {
		s.gdb.Close()
		s.gdb = nil
	}
}
