package host

import (
	"errors"
	"fmt"
	"strings"

	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/internal/host/printer"
	"github.com/vax11/vax11/internal/host/terminal"
)

// This file has two ways by which a guest's output leaves the machine: the printer's file, and lines that dial out.

// dials is a repeatable setting.
type dials []terminal.Endpoint

func (*dials) String() string { return "" }
func (*dials) Type() string   { return "stringArray" }

func (d *dials) Set(text string) error {
	endpoint, err := terminal.ParseDial(text)
	if err == nil {
		*d = append(*d, endpoint)
	}
	return err
}

// loadPaper opens the printer's file. It returns nil if the machine is to have no printer.
func (s *session) loadPaper() (lp11.Paper, error) {
	name := s.config.Printer
	if name == "" {
		return s.savedPaper, nil
	}
	err := s.checkOutput(name, isText)
	if err == nil {
		s.printer, err = printer.Open(name, s.wake)
	}
	if err != nil {
		return nil, fmt.Errorf("--printer: %w", err)
	}
	s.printer.OnError = s.warn
	return s.printer, nil
}

// savedOutlets is a section of a snapshot.
type savedOutlets struct {
	Printer string   // an absolute name
	Dials   []string // as --dial takes them
}

const outletsSection = "outlets"

func (s *session) saveOutlets(f *snapshot.File) error {
	var saved savedOutlets
	if s.config.Printer != "" {
		saved.Printer = absolute(s.config.Printer)
	}
	for _, e := range s.config.Dials {
		if !e.Off {
			saved.Dials = append(saved.Dials, e.DialFlag())
		}
	}
	if saved.Printer == "" && saved.Dials == nil {
		return nil
	}
	return f.Save(outletsSection, snapshot.Variable(&saved))
}

// resumeOutlets takes a snapshot's printer and calls, unless flags name others.
func (s *session) resumeOutlets(f *openSnapshot, paper lp11.Paper) error {
	c := &s.config
	if s.savedPaper = paper; paper == nil && c.Printer != "" {
		s.notify("the snapshot has no printer, so its kernel will find this one when it next boots")
	}
	var saved savedOutlets
	if err := f.Restore(outletsSection, snapshot.Variable(&saved)); errors.Is(err, snapshot.ErrNoSection) {
		return nil
	} else if err != nil {
		return err
	}
	switch {
	case c.Printer != "" || saved.Printer == "":
	case f.isOwn():
		c.Printer = saved.Printer
	default:
		s.notify("the snapshot was saved elsewhere, so its printer is off line; --printer FILE gives it paper")
	}
	switch {
	case len(c.Dials) > 0 || len(saved.Dials) == 0 || s.job != nil:
	case f.isOwn():
		for _, text := range saved.Dials {
			if err := (*dials)(&c.Dials).Set(text); err != nil {
				return err
			}
		}
	default:
		s.notify("the snapshot was saved elsewhere, so no line dials out; it had --dial " + strings.Join(saved.Dials, " --dial "))
	}
	return nil
}
