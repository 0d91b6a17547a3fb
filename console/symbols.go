package console

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/console/debug"
	"github.com/vax11/vax11/internal/aout"
)

// KernelSymbol returns the address of a symbol, such as "time" or "_time", of
// the kernel that is in memory. The first call after a kernel starts reads its
// file and compares the two; later calls only look the name up.
func (c *Console) KernelSymbol(name string) (address uint32, ok bool) {
	kernel, ok := c.debug.Symbols.Kernel()
	if !ok {
		return 0, false
	}
	symbol, ok := kernel.Symbols.Lookup(name)
	return symbol.Value, ok
}

// findSymbols has the debugger look for the kernel's file on a drive, and then on the others.
func (c *Console) findSymbols(unit string) { c.debug.Symbols.SetKernels(kernelFiles{c.machine, unit}) }

// kernelFiles is the kernels on a machine's drives.
type kernelFiles struct {
	machine  Machine
	bootUnit string
}

// drives returns the drives, the one that was booted first.
func (k kernelFiles) drives() []boot.Drive {
	drives := k.machine.Drives()
	if i := slices.IndexFunc(drives, func(d boot.Drive) bool { return strings.EqualFold(d.Name, k.bootUnit) }); i > 0 {
		drives = slices.Concat(drives[i:i+1], drives[:i], drives[i+1:])
	}
	return drives
}

func (k kernelFiles) Default() (debug.Program, bool) {
	for _, d := range k.drives() {
		if name, file, err := boot.Kernel(d); err == nil {
			return debug.Program{Name: name, File: file}, true
		}
	}
	return debug.Program{}, false
}

func (k kernelFiles) Others() iter.Seq[debug.Program] {
	return func(yield func(debug.Program) bool) {
		for _, d := range k.drives() {
			for name, file := range boot.Kernels(d) {
				if !yield(debug.Program{Name: name, File: file}) {
					return
				}
			}
		}
	}
}

func (c *Console) symbols(r *request) error {
	c.debug.Symbols.FilesChanged()
	if len(r.args) > 0 {
		name, data, err := c.readSymbols(r)
		if err != nil {
			return err
		}
		if err := c.addSymbols(debug.Program{Name: name, Forced: r.has("FORCE")}, data); err != nil {
			return err
		}
	}
	c.showSymbols()
	c.followKernel()
	return nil
}

// readSymbols looks on the floppy, the host and the guest's disks. The host has
// a /bin/sh too, so a file there that is no VAX program is passed over.
func (c *Console) readSymbols(r *request) (name string, data []byte, err error) {
	name = r.args[0].text
	if data, err = c.readFile(r, boot.MaxProgram); err == nil && aout.Is(data) {
		return name, data, nil
	}
	if fullName, data := boot.ReadFile(kernelFiles{c.machine, c.restart.lastBoot.Unit}.drives(), name); data != nil {
		return fullName, data, nil
	}
	if errors.Is(err, errNotFound) && c.live() {
		err = fmt.Errorf("%w; a file that the guest has just written reaches its disk at the next sync", err)
	}
	return name, data, err
}

// AddSymbols gives the debugger those of an a.out file.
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

func (c *Console) showSymbols() {
	symbols := &c.debug.Symbols
	programs, unused, why := symbols.Programs(), symbols.Unused(), symbols.WhyNoKernel()
	for _, p := range programs {
		c.sayf("\t%d SYMBOLS FROM %s, TEXT AT %08X", len(p.Symbols.All()), p.Name, p.TextAddr)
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
