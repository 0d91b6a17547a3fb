package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/network"
	"github.com/vax11/vax11/internal/host/terminal"
	"github.com/vax11/vax11/machine"
)

// RunOnce runs one job in a machine that is then thrown away, as Guest.Run does.
// No disk is changed.
//
// A boot takes a quarter of a second, so the machine is saved in the cache at its
// first prompt, and resumed next time. That is refused if a disk has changed, and
// the system is booted again.
func RunOnce(ctx context.Context, config *Config, job Job, streams Streams) (status int, err error) {
	c := *config
	if c.Scratch = true; c.Halted {
		return StatusFailed, errors.New("--halted leaves no system to run a command in")
	}
	c.closePorts()
	c.cache = c.cacheFile()
	if exists(c.cache) {
		resumed := c
		resumed.Snapshot, resumed.cached, resumed.cache = c.cache, true, ""
		if status, started, err := runOnce(ctx, &resumed, job, streams); started {
			return status, err
		}
	}
	status, started, err := runOnce(ctx, &c, job, streams)
	if started || !errors.Is(err, image.ErrInUse) {
		return status, err
	}
	c.cache = ""
	c.copies, err = copyBusyDisks(ctx, c.Disks)
	defer c.copies.close()
	if ctx.Err() != nil {
		return statusInterrupted, nil
	} else if err != nil {
		return StatusFailed, err
	}
	status, _, err = runOnce(ctx, &c, job, streams)
	return status, err
}

// closePorts leaves open only those that flags ask for. A machine file's ports are
// for the machine that lasts, and no two can listen on one.
func (c *Config) closePorts() {
	if !c.flags.Changed("dz") {
		c.Lines = slices.Concat(c.Lines, []terminal.Endpoint{{}})
		for i := range c.Lines {
			c.Lines[i].Off = true
		}
	}
	if !c.flags.Changed("dial") {
		c.Dials = slices.Clone(c.Dials)
		for i := range c.Dials {
			c.Dials[i].Off = true
		}
	}
	if !c.flags.Changed("gdb") {
		c.GDB = ""
	}
	if !c.flags.Changed("net") {
		c.Net = c.Net.WithoutForwards()
	}
	if !c.flags.Changed("remote") && !c.flags.Changed("key-switch") {
		c.Remote, c.KeySwitch = "", ""
	}
}

func runOnce(ctx context.Context, config *Config, job Job, streams Streams) (status int, started bool, err error) {
	// Signals are for the job, and the machine runs until that has ended.
	running, stop := context.WithCancel(context.Background())
	defer stop()
	s, done := newSession(config, Streams{Out: io.Discard, Err: streams.Err}), make(chan struct{})
	s.job = func() {
		defer close(done)
		defer stop()
		status, err = Guest{s}.Run(ctx, job, streams)
	}
	machineErr := s.runToEnd(running)
	if !s.started {
		return StatusFailed, false, machineErr
	}
	if <-done; machineErr != nil && (err == nil || errors.Is(err, errStopped)) {
		return StatusFailed, true, machineErr
	}
	return status, true, err
}

// cacheFile names the snapshot of this machine at its first prompt, or returns
// "" for one that is not worth keeping or could not be resumed alike.
func (c *Config) cacheFile() string {
	plain := c.Snapshot == "" && c.simh == nil && len(c.Tapes) == 0 && c.Floppy.File == "" && c.Script == "" && c.Date.IsZero() &&
		c.Clock == "" && (c.Mode == machine.Fast || c.Mode == "" && c.defaultMode() == machine.Fast) && c.Stats == "" && c.Log == ""
	plain = plain && (!c.Net.Enabled() || c.Net.Kind == network.NAT && c.Net.Capture == "") // others may share its network, and need another address
	plain = plain && c.GDB == ""                                                            // a debugger may patch the kernel
	dir, dirErr := image.CacheDir()
	program, err := os.Executable()
	info, statErr := os.Stat(program)
	if !plain || errors.Join(dirErr, err, statErr) != nil {
		return ""
	}
	key := sha256.New()
	fmt.Fprintln(key, info.Size(), info.ModTime().UnixNano(), c.Memory, c.Accelerator, c.Boot, c.Single, c.Lines, c.Dials, c.Printer != "", c.Baud, c.Net.Enabled(), c.Net.MAC)
	fmt.Fprintln(key, c.System != "" && c.Net.Enabled(), c.Net.PrivateLogins()) // what setUpNAT has done
	for _, disk := range c.Disks {
		if disk.File != noMedium {
			disk.File = absolute(disk.File)
		}
		fmt.Fprintf(key, "%#v", disk)
	}
	return filepath.Join(dir, "ready", fmt.Sprintf("%.8x.snap", key.Sum(nil)))
}

// cacheReady saves the machine for the next job. The cache is only for speed, so a failure is passed over.
func (s *session) cacheReady() {
	const lifetime = 7 * 24 * time.Hour
	file := s.config.cache
	if s.config.cache = ""; file == "" || os.MkdirAll(filepath.Dir(file), 0o700) != nil {
		return
	}
	entries, _ := os.ReadDir(filepath.Dir(file))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > lifetime {
			_ = os.Remove(filepath.Join(filepath.Dir(file), entry.Name()))
		}
	}
	_ = s.save(file, true, digestsOnly)
}
