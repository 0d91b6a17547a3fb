package host

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// runScript runs a machine that has no terminal, and returns what it printed.
func runScript(ctx context.Context, c *Config, script string) (string, error) {
	var out strings.Builder
	c.Commands = []byte(script)
	err := Run(ctx, c, Streams{Out: &out, Err: io.Discard})
	return out.String(), err
}

// smallSnapshot saves, in dir, a small machine that is counting in R0 while its disk seeks.
func smallSnapshot(t testing.TB, dir string) []byte {
	t.Helper()
	disk := write(t, filepath.Join(dir, "a.dsk"), strings.Repeat("\x00", 512))
	c := parsed(t, "--halted", "--scratch", "--mem", "256K", "--dz", "off", "--clock", "cycles", "--disk", disk+",type=rp06", "--disk", "-,type=ra81")
	file := filepath.Join(dir, "small.snap")
	_, err := runScript(t.Context(), c, `
		DEPOSIT 200 FC1150D6  ! incl r0; brb .-2
		START 200
		WAIT 0.001
		HALT
		DEPOSIT 20010400 13   ! pack acknowledge
		DEPOSIT 20010428 300  ! a distant cylinder
		DEPOSIT 20010400 5    ! seek
		SAVE "`+filepath.ToSlash(file)+`"
		QUIT`)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func withChecksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func resume(ctx context.Context, t testing.TB, dir string, data []byte, script string) (string, error) {
	c := parsed(t, "--dz", "off", "--scratch")
	c.Snapshot = write(t, filepath.Join(dir, "resumed.snap"), string(data))
	return runScript(ctx, c, script)
}

// The stored snapshot is of the same machine, timed and with every controller.
// Users have ones like it: a change that breaks it needs a migration, not a new file.
func TestResumedMachineFinishesItsSeek(t *testing.T) {
	dir := t.TempDir()
	stored, err := os.ReadFile("../../testdata/snapshots/seek-version1.snap")
	if err != nil {
		t.Fatal(err)
	}
	for _, snapshot := range [][]byte{smallSnapshot(t, dir), stored} {
		// The register is the cylinder that the arm is on.
		out, err := resume(t.Context(), t, dir, snapshot, "WAIT 0.1\nHALT\nEXAMINE 2001042C\nEXAMINE 20010410\nQUIT")
		if err != nil || !strings.Contains(out, "2001042C 00010300") || !strings.Contains(out, "20010410 00010001") {
			t.Errorf("%v:\n%s", err, out)
		}
	}
}

func TestDamagedSnapshotsAreRefused(t *testing.T) {
	dir := t.TempDir()
	good := smallSnapshot(t, dir)
	newer := bytes.Replace(good, []byte("snapshot\n\x03"), []byte("snapshot\n\x63"), 1)
	for want, data := range map[string][]byte{
		"version 99":     newer,
		"checksum":       good[:len(good)-1],
		"cut short":      good[:18],
		"unexpected EOF": withChecksum(append(bytes.Clone(good[:len(good)-40]), 0, 0, 0, 1)),
	} {
		if _, err := resume(t.Context(), t, dir, data, "QUIT"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzSnapshot resumes damaged snapshots whose checksums have been put right,
// and runs them a little. It changes a few bytes of a good one, as a fuzzer
// left to itself would seldom get past the first gob.
func FuzzSnapshot(f *testing.F) {
	dir := f.TempDir()
	good := smallSnapshot(f, dir)
	good = good[:len(good)-crc32.Size]
	f.Add(uint16(0), []byte{}, uint16(0), []byte{})
	f.Add(uint16(len(good)-50), []byte{0xFF}, uint16(len(good)/2), []byte{1, 2})
	f.Fuzz(func(t *testing.T, at1 uint16, patch1 []byte, at2 uint16, patch2 []byte) {
		data := bytes.Clone(good)
		copy(data[int(at1)%len(data):], patch1)
		copy(data[int(at2)%len(data):], patch2)
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := resume(ctx, t, dir, withChecksum(data), "WAIT 0.06\nSHOW DEVICES\nQUIT/NOW")
		if err != nil && bytes.Equal(data, good) && ctx.Err() == nil {
			t.Fatal(err)
		}
	})
}
