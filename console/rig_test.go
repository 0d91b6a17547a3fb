package console

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/rt11"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// A rig is a console on a real processor and memory. What it asks of the rest of
// the machine is written in the transcript, in brackets.
type rig struct {
	*Console
	paper      bytes.Buffer
	files      fstest.MapFS
	drives     []string
	firstBlock []byte // of RP0
	noGuests
	now time.Time
}

func newRig(t testing.TB) *rig {
	bus, ram := sbi.New(), mem.NewRAM(256<<10)
	mem.Attach(bus, ram)
	processor := cpu.New(cpu.Config{Engine: cpu.Portable}, bus, ram)
	t.Cleanup(processor.Close)
	r := &rig{files: fstest.MapFS{}, now: time.Unix(1e9, 0)}
	r.Console = New(Config{CPU: processor, Bus: bus, RAM: ram, Machine: r, Host: r, Terminal: &r.paper, Messages: &r.paper})
	r.SetGuests(r)
	r.initialize()
	return r
}

// settle runs the machine until it wants the operator, or for some slices.
func (r *rig) settle(slices int) {
	for ; slices > 0 && !r.quit; slices-- {
		if r.Poll(); r.Input() == CommandLine {
			return
		}
		r.now = r.now.Add(100 * time.Millisecond)
		if !r.Running() {
			continue
		}
		clock := &r.bus.Clock
		stop := r.cpu.Run(clock.Now() + sbi.Millisecond)
		if r.Stopped(stop); stop != cpu.Idle && stop != cpu.Finished {
			continue
		}
		if r.Idle(); clock.Next() != sbi.Never {
			r.cpu.Skip(clock.Next())
		}
	}
}

// Plan starts the first block of RP0 as a boot ROM would.
func (r *rig) Plan(o BootOptions) (*Plan, error) {
	if r.firstBlock == nil {
		return nil, ErrNoDrive
	}
	return &Plan{Unit: "RP0", Source: "block 0", Program: r.firstBlock, Start: 2, Registers: map[isa.Reg]uint32{isa.R5: r.Booting(o)}, Started: func() {}}, nil
}

func (r *rig) Booting(o BootOptions) uint32 {
	return map[bool]uint32{true: 1}[o.Ask] | map[bool]uint32{true: 2}[o.Single]
}

func (r *rig) Standard(name string) (BootOptions, bool) {
	return BootOptions{Ask: true, Single: true}, name == "ANY"
}

func (r *rig) note(format string, args ...any) error {
	fmt.Fprintf(&r.paper, "["+format+"]\n", args...)
	return nil
}

func (r *rig) LoadedDrives() []string                 { return r.drives }
func (r *rig) Attach(unit, file string) error         { return r.note("attach %s %s", unit, file) }
func (r *rig) Detach(unit string) error               { return r.note("detach %s", unit) }
func (r *rig) ShowDevices(io.Writer)                  { _ = r.note("report") }
func (r *rig) ShowStats(io.Writer)                    { _ = r.note("report") }
func (r *rig) ShowLines(io.Writer)                    { _ = r.note("report") }
func (r *rig) SetMode(mode string)                    { _ = r.note("mode %s", mode) }
func (r *rig) ClearStats()                            { _ = r.note("clear stats") }
func (r *rig) ClearLine(n int) error                  { return r.note("clear line %d", n) }
func (r *rig) MemoryError(pa sbi.Addr) error          { return r.note("memory error %X", pa) }
func (r *rig) DiskError(unit string) error            { return r.note("disk error %s", unit) }
func (r *rig) RestoreFile(f string, force bool) error { return r.note("restore %s %v", f, force) }
func (r *rig) Save(f string, force bool) error        { return r.note("save %s %v", f, force) }
func (r *rig) Quit(e Exit)                            { _ = r.note("quit %v %v", e.Now, e.Err) }
func (r *rig) Now() time.Time                         { return r.now }
func hostName(name string) string                     { return strings.TrimPrefix(path.Clean(name), "/") }

func (r *rig) Open(name string) (io.ReadCloser, error)    { return r.files.Open(hostName(name)) }
func (r *rig) ReadDir(name string) ([]fs.DirEntry, error) { return r.files.ReadDir(hostName(name)) }

func (r *rig) Create(name string, replace bool) (io.WriteCloser, error) {
	if r.files[name] != nil && !replace {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrExist)
	}
	r.files[name] = &fstest.MapFile{}
	return hostFile{r.files[name]}, nil
}

type hostFile struct{ *fstest.MapFile }

func (f hostFile) Write(p []byte) (int, error) {
	f.Data = append(f.Data, p...)
	return len(p), nil
}

func (hostFile) Close() error { return nil }

type diskette struct {
	devices.Disk
	*rt11.Volume
}

func blankDiskette() diskette {
	disk := rt11.Blank()
	return diskette{disk, rt11.Open(disk)}
}
