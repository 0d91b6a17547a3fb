package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// stepTimeout is how long any one step may take.
const stepTimeout = 10 * time.Minute

// emulator is one column of the report.
type emulator struct {
	name     string
	program  string
	flags    []string // of vax11 boot
	simh     bool     // it is Open SIMH
	site     string   // the web page's folder, if it is that
	settings string   // more of its commands
}

// command returns how to boot bsd.dsk in dir, with its lines at an address.
func (e emulator) command(dir string, s suite, address string) (*exec.Cmd, error) {
	if e.simh {
		return e.simhCommand(dir, s, address)
	}
	if e.inBrowser() {
		return e.browserCommand(dir, s, address)
	}
	args := []string{"boot", "bsd.dsk", "--tape", "workloads.tar", "--mem", fmt.Sprint(s.megabytes, "M"), "--dz", address + ",nobaud"}
	if s.devices {
		args = append(args, "--disk", "rp06.dsk,type=rp06", "--disk", "ra81.dsk,type=ra81",
			"--tape", "te16.tap,rw", "--tape", "ts11.tap,rw,type=ts11",
			"--disk", "rd53.vhd", "--tape", "tu81.tap,rw,type=tu81")
	}
	if s.cartridges {
		args = append(args, "--disk", "rk07.dsk,type=rk07", "--disk", "rl02.dsk,type=rl02", "--printer", "listing")
	}
	return exec.Command(e.program, append(args, e.flags...)...), nil
}

// simhScript gives Open SIMH the same machine, with its lines at their fastest,
// and boots it by the disk's first block.
const simhScript = `set cpu %dm
set noasync
set tto 7b
set rl disable
set hk disable
set ry disable
set tq disable
set lpt disable
set dz lines=8
set dz 7b
attach dz %s,speed=*32
set rp0 rp06
attach rp0 bsd.dsk
attach -r -f tu0 tar workloads.tar
%s
load -o block0 0
deposit r1 20010000
deposit r3 0
deposit r5 0
deposit sp 200
go c
`

const (
	simhDevices = "set rp1 rp06\nattach rp1 rp06.dsk\nset rq0 ra81\nattach rq0 ra81.dsk\nattach tu1 te16.tap\nattach ts ts11.tap\n" +
		"set rq1 rd53\nattach rq1 rd53.vhd\nset tq enable\nset tq tu81\nattach tq0 tu81.tap"
	// The kernel crashes there if it meets an RL11, so the address is taken out of its list for the 11/730's disks, _idcstd.
	simhCartridges = `
set hk enable
set hk0 rk07
attach hk0 rk07.dsk
set rl enable
set rl0 rl02
attach rl0 rl02.dsk
set lpt enable
attach lpt listing
expect "start 0x12f8" deposit -w 551e8 0; continue`
	simhNoDevices = "set rq disable\nset ts disable"
)

func (e emulator) simhCommand(dir string, s suite, address string) (*exec.Cmd, error) {
	devices := simhNoDevices
	if s.devices {
		devices = simhDevices
	}
	if s.cartridges {
		devices += simhCartridges
	}
	disk, err := os.Open(filepath.Join(dir, "bsd.dsk"))
	if err != nil {
		return nil, err
	}
	block := make([]byte, drive.SectorSize)
	_, err = disk.ReadAt(block, 0)
	return exec.Command(e.program, "boot.ini"), errors.Join(err, disk.Close(),
		os.WriteFile(filepath.Join(dir, "block0"), block, 0o644),
		os.WriteFile(filepath.Join(dir, "boot.ini"), fmt.Appendf(nil, simhScript, s.megabytes, address, devices+"\n"+e.settings), 0o644))
}

// prepare fills dir with a suite's disks and tapes.
func prepare(dir string, s suite, disk *guesttest.Sparse) error {
	tape, err := archive(s)
	err = errors.Join(err, disk.WriteFile(filepath.Join(dir, "bsd.dsk")), os.WriteFile(filepath.Join(dir, "workloads.tar"), tape, 0o644))
	var blank []*drive.Disk
	if s.devices {
		blank = []*drive.Disk{drive.RP06, drive.RA81}
		err = errors.Join(err, image.CreateDiskAs(filepath.Join(dir, "rd53.vhd"), drive.RD53.Type, image.DynamicVHD, false))
	} else if s.cartridges {
		blank = []*drive.Disk{drive.RK07, drive.RL02}
	}
	for _, kind := range blank {
		path := filepath.Join(dir, strings.ToLower(kind.Name)+".dsk")
		err = errors.Join(err, os.WriteFile(path, nil, 0o644), os.Truncate(path, kind.Size()))
	}
	return err
}

// freeAddress returns a port on loopback that nothing is using.
func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// process is a running emulator and its console.
type process struct {
	*expect.Session
	cmd      *exec.Cmd
	terminal *os.File
	started  time.Time
}

// start runs cmd until stop is called or ctx ends. Open SIMH would otherwise outlive an interrupted
// benchmark.
func start(ctx context.Context, cmd *exec.Cmd, dir string) (*process, error) {
	cmd.Dir, cmd.Env = cmp.Or(cmd.Dir, dir), guesttest.Environment(dir)
	p := &process{cmd: cmd, started: time.Now()}
	var err error
	if p.terminal, err = pty.Start(cmd); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
	p.Session = expect.New(p.terminal, p.terminal, stepTimeout)
	return p, nil
}

// stop returns once the emulator has gone, so that it slows no other.
func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
	_ = p.terminal.Close()
}
