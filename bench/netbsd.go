package main

// NetBSD from the start of the emulator to login:.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

const netBSDRow = "netbsd"

// simhNetBSD starts the disk's own /boot as the 11/780's console would, with the drive in R0 to R3.
const simhNetBSD = `set cpu 64m
set rq0 ra81
attach rq0 netbsd.dsk
load -o boot 0
deposit r0 11
deposit r1 20006000
deposit r2 2013F468
deposit r3 0
deposit r5 0
run 2
`

// netBSD boots a copy of the RA81 netbsd.dsk in VAX11_GUESTS, if that is set.
func (b *bench) netBSD(dir string, e emulator) error {
	guests := os.Getenv("VAX11_GUESTS")
	if guests == "" {
		return nil
	}
	disk, err := os.Open(filepath.Join(guests, "netbsd.dsk"))
	if err != nil {
		return err
	}
	defer disk.Close() //nolint:errcheck // only read
	contents, err := guesttest.ReadSparse(disk)
	if err != nil {
		return err
	}
	cmd := exec.Command(e.program, append([]string{"boot", "netbsd.dsk", "--dz", "off"}, e.flags...)...)
	if e.simh {
		cmd = exec.Command(e.program, "boot.ini")
		err = errors.Join(extractLoader(disk, filepath.Join(dir, "boot")), os.WriteFile(filepath.Join(dir, "boot.ini"), []byte(simhNetBSD), 0o644))
	}
	if err := errors.Join(err, contents.WriteFile(filepath.Join(dir, "netbsd.dsk"))); err != nil {
		return err
	}
	p, err := start(b.ctx, cmd, dir)
	if err != nil {
		return err
	}
	defer p.stop()
	if _, err := p.Expect("login: "); err != nil {
		return fmt.Errorf("NetBSD: %w", err)
	}
	b.note(netBSDRow, e, time.Since(p.started))
	return nil
}

func extractLoader(disk *os.File, path string) error {
	root, err := unixfs.Open(disk)
	if err != nil {
		return err
	}
	loader, err := fs.ReadFile(root, "boot")
	if err == nil {
		loader, err = aout.Image(loader)
	}
	return errors.Join(err, os.WriteFile(path, loader, 0o644))
}
