package machine_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// vax is a machine and what its terminal shows.
type vax struct {
	*machine.Machine
	screen bytes.Buffer
}

func build(t *testing.T, config machine.Config) *vax {
	v := new(vax)
	config.Terminal, config.Messages = &v.screen, &v.screen
	v.Machine = try.Get(machine.New(config))
	t.Cleanup(func() { _ = v.Close() })
	return v
}

func bootDemo(t *testing.T, mode machine.Mode) *vax {
	v := build(t, machine.Config{
		Memory: demo.Memory, Mode: mode, Drives: []machine.Drive{{Type: "rp06", Disk: disk.InMemory(try.Get(demo.Disk()))}},
	})
	if err := guest.Attach(v.Machine).Boot(guest.Options{}); err != nil {
		t.Fatal(err)
	}
	v.RunFor(sbi.Second)
	return v
}

// shell types a line to the guest, and returns all that follows.
func (v *vax) shell(line string) string {
	v.screen.Reset()
	v.Console.Type(line + "\r")
	v.RunFor(2 * sbi.Second)
	return v.screen.String()
}

func (v *vax) command(line string) string {
	v.screen.Reset()
	v.Console.Line(line)
	return v.screen.String()
}

func (v *vax) save(t *testing.T) []byte {
	var saved bytes.Buffer
	if err := v.Save(&saved); err != nil {
		t.Fatal(err)
	}
	return saved.Bytes()
}

func (v *vax) restore(t *testing.T, saved []byte) {
	t.Helper()
	if err := v.Restore(bytes.NewReader(saved)); err != nil {
		t.Fatal(err)
	}
}

// summary differs if two runs have.
func (v *vax) summary() string {
	return fmt.Sprint(v.Now(), v.CPU.Instructions(), v.CPU.Snapshot().R, crc32.ChecksumIEEE(v.RAM.Bytes()))
}

func TestMachinesRunSideBySide(t *testing.T) {
	machines := []*vax{bootDemo(t, machine.Fast), bootDemo(t, machine.Fast), bootDemo(t, machine.Timed)}
	var running sync.WaitGroup
	for i, v := range machines {
		running.Go(func() {
			limit, want := []string{"100", "1000", "500"}[i], []string{"25", "168", "95"}[i]
			for range 20 {
				if got := v.shell("primes " + limit); !strings.Contains(got, "\n"+want+" primes") {
					t.Errorf("machine %d gave %q, want %s", i, got, want)
				}
			}
		})
	}
	running.Wait()
}

func TestRestoringInPlaceRepeatsTheRun(t *testing.T) {
	for _, mode := range []machine.Mode{machine.Fast, machine.Timed} {
		v := bootDemo(t, mode)
		saved := v.save(t)
		first, state := v.shell("who"), v.summary()

		v.RAM.Write(demo.Memory-4, []byte("junk"))
		v.shell("primes 500")
		v.restore(t, saved)
		v.Console.Resume()
		if again := v.shell("who"); again != first || v.summary() != state {
			t.Errorf("%s: the run differs: first %q, then %q", mode, first, again)
		}
	}
}

func TestAFailedRestoreChangesNothing(t *testing.T) {
	// The terminal lines are restored late, when much has been replaced already.
	other := build(t, machine.Config{Memory: demo.Memory, Drives: []machine.Drive{{Type: "rp06"}}, Lines: make([]dz11.Port, 16)})
	v := bootDemo(t, machine.Fast)
	before := v.summary()
	try.Fails(t, v.Restore(bytes.NewReader(other.save(t))), "UNIBUS")
	try.Fails(t, v.Restore(bytes.NewReader(build(t, machine.Config{}).save(t))), "bytes of memory")
	if v.summary() != before || !strings.Contains(v.shell("primes 10"), "\n4 primes") {
		t.Error("the machine has changed")
	}
}

func TestCheckpointUndoesWritesToDisks(t *testing.T) {
	pack := disk.InMemory([]byte("old"))
	v := build(t, machine.Config{Drives: []machine.Drive{{Type: "rp06", Disk: pack}}})
	stale, checkpoint := v.Checkpoint(), v.Checkpoint()
	// Acknowledge the pack, map page 0, and write 512 bytes of it.
	for _, line := range []string{"D 0 77656E", "D 20010400 13", "D 20010800 80000000", "D 2001000C 0", "D 20010010 FFFFFE00", "D 20010400 31"} {
		v.command(line)
	}
	v.RunFor(sbi.Second)
	first := func() string {
		b := make([]byte, 3)
		try.Get(pack.ReadAt(b, 0))
		return string(b)
	}
	if first() != "new" {
		t.Fatalf("the disk holds %q", first())
	}
	try.Fails(t, stale.RollBack(), "has ended")
	if err := checkpoint.RollBack(); err != nil || first() != "old" || v.Now() != 0 {
		t.Errorf("the disk holds %q at cycle %d: %v", first(), v.Now(), err)
	}
}

func TestImpossibleMachinesAreRefused(t *testing.T) {
	rp1 := machine.Unit{Family: machine.MassbusDisks, Number: 1}
	for want, config := range map[string]machine.Config{
		"no type of drive":    {Drives: []machine.Drive{{Type: "rp99"}}},
		"one of the RA units": {Drives: []machine.Drive{{Type: "ra81", Unit: rp1}}},
		"both for RP1":        {Drives: []machine.Drive{{Type: "rp06", Unit: rp1}, {Type: "rm03", Unit: rp1}}},
		"the last is TS0":     {Drives: []machine.Drive{{Type: "ts11"}, {Type: "ts11"}}},
		"does not fit":        {Drives: []machine.Drive{{Type: "te16", Disk: new(disk.Memory)}}},
		"no mode":             {Mode: "slow"},
	} {
		_, err := machine.New(config)
		try.Fails(t, err, want)
	}
	if err := guest.Attach(build(t, machine.Config{}).Machine).Boot(guest.Options{}); !errors.Is(err, console.ErrNoDrive) {
		t.Errorf("booting nothing: %v", err)
	}
}

func TestRestoringForgetsWhatTheConsoleWasAboutToDo(t *testing.T) {
	v := bootDemo(t, machine.Fast)
	saved := v.save(t)
	v.command("HALT")
	v.command("QUIT")
	v.CPU.SetIPR(ipr.TXDB, 0xF02) // a guest's request for a reboot
	v.SkipTo(v.Now() + sbi.Second)
	v.restore(t, saved)
	v.Console.Resume()
	if got := v.shell("primes 10"); got != "primes 10\r\n4 primes below 10\r\ndemo> " {
		t.Errorf("got %q", got)
	}
}

func TestAGuestsDateSurvivesRestoring(t *testing.T) {
	v := build(t, machine.Config{})
	system, date := guest.Attach(v.Machine), time.Date(2020, time.May, 5, 0, 0, 0, 0, time.UTC)
	system.SetDate(date)
	try.Fails(t, v.Restore(bytes.NewReader(build(t, machine.Config{Memory: 1 << 20}).save(t))), "bytes of memory")
	if v.restore(t, v.save(t)); !system.Date().Equal(date) {
		t.Errorf("it is %v", system.Date())
	}
}
