package console

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/formats/aout"
)

// MaxSymbolFile is the size of the largest file on the host that SYMBOLS reads. DWARF is bulky.
const MaxSymbolFile = 256 << 20

// findSymbols has the debugger look for the kernel's file on a drive, and then on the others.
func (c *Console) findSymbols(unit string) { c.debug.Symbols.SetKernels(c.guests.Kernels(unit)) }

func (c *Console) symbols(r *request) {
	c.debug.Symbols.FilesChanged()
	if len(r.args) > 0 {
		name, data := c.readSymbols(r)
		check(c.addSymbols(debug.Program{Name: name, Forced: r.has(qForce)}, data))
	}
	c.showSymbols(r)
	c.debug.FollowKernel()
}

// readSymbols looks on the floppy, the host and the guest's disks. The host has
// a /bin/sh too, so a file there that is no VAX program is passed over.
func (c *Console) readSymbols(r *request) (name string, data []byte) {
	name = r.args[0].text
	data, err := c.readFile(r, MaxSymbolFile)
	if err == nil && aout.Is(data) {
		return name, data
	}
	if fullName, data := c.guests.ReadFile(c.restart.lastBoot.Options.Unit, name); data != nil {
		return fullName, data
	}
	if errors.Is(err, errNotFound) && c.debug.Live() {
		err = fmt.Errorf("%w; a file that the guest has just written reaches its disk at the next sync", err)
	}
	return name, must(data, err)
}

// AddSymbols gives the debugger the symbols of an a.out or ELF file.
func (c *Console) AddSymbols(name string, data []byte) error {
	return c.addSymbols(debug.Program{Name: name}, data)
}

func (c *Console) addSymbols(p debug.Program, data []byte) (err error) {
	if p.File, err = aout.Parse(data); err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	if len(p.Symbols.All()) == 0 {
		return fmt.Errorf("%s has been stripped of its symbols", p.Name)
	}
	c.debug.Symbols.Add(p)
	return nil
}

func (c *Console) showSymbols(*request) {
	symbols := &c.debug.Symbols
	programs, unused, why := symbols.Programs(), symbols.Unused(), symbols.WhyNoKernel()
	for _, p := range programs {
		c.sayf("\t%d SYMBOLS FROM %s, TEXT AT %08X", len(p.Symbols.All()), p.Name, p.TextAddr)
		if info, err := p.Source(); err != nil {
			c.sayf("\t  NO SOURCE LINES: %v", err)
		} else if info != nil {
			c.sayf("\t  WITH SOURCE LINES FOR %d FUNCTIONS", len(info.Functions))
		}
	}
	for _, p := range unused {
		c.sayf("\t%s IS NOT IN MEMORY, AND IS NOT USED UNTIL IT IS; SYMBOLS/FORCE USES IT ANYWAY", p.Name)
	}
	switch {
	case why != "" && !slices.ContainsFunc(programs, func(p debug.Program) bool { return p.Forced }):
		c.sayf("\tNO KERNEL SYMBOLS: %s; SYMBOLS FILE READS AN A.OUT'S", why)
	case len(programs)+len(unused) == 0:
		c.sayf("\tNO SYMBOLS; SYMBOLS FILE READS AN A.OUT'S")
	}
}
