package mscp_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/mscp"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	. "github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

type rig struct {
	driver
	controller *mscp.UDA50
	drives     [2]*mscp.Disk
	packs      [2]*devicetest.Disk
}

func newRig(t testing.TB) *rig {
	r := &rig{driver: driver{Rig: New(t), t: t, ip: ip, step4: 0x63}}
	r.controller = mscp.NewUDA50(r.Adaptor)
	for i, kind := range []*drive.Disk{drive.RA81, drive.RA60} {
		r.drives[i], r.packs[i] = r.controller.AddDrive(2*i, kind), new(devicetest.Disk)
		r.drives[i].Mount(r.packs[i])
	}
	return r
}

// ready returns a rig whose drives are on line.
func ready(t testing.TB) *rig {
	r := newRig(t)
	r.initialise()
	r.must(command{op: stcon, count: 0o320 << 16}, 0)
	r.must(command{op: onlin}, 0)
	r.must(command{op: onlin, unit: 2}, 0)
	return r
}

func TestInitialisationClearsTheRingsAndGivesCredits(t *testing.T) {
	r := newRig(t)
	copy(r.Memory(rings-10, 44), bytes.Repeat([]byte{0xFF}, 44))
	r.initialise()
	Want(t, "the header", string(r.Memory(rings-10, 10)), "\xFF\xFF"+string(make([]byte, 8)))
	Want(t, "the command ring", string(r.Memory(rings+16, 18)), string(make([]byte, 16))+"\xFF\xFF")
	Want(t, "credits at first", r.must(command{op: stcon}, 0)[2], ringSize)
	Want(t, "credits after that", r.must(command{op: stcon}, 0)[2], 1)
	Want(t, "events when idle", r.Bus.Clock.Next(), sbi.Never)
}

func TestWrapAndPollTests(t *testing.T) {
	r := newRig(t)
	write := func(v uint16) uint16 {
		r.SetWord(sa, v)
		r.Settle()
		return r.Word(sa)
	}
	Want(t, "wrapped", write(0xC123), 0xC123)
	Want(t, "wrapped again", write(0x5555), 0x5555)
	r.SetWord(ip, 0)
	write(0x8000)
	write(0x100)
	Want(t, "SA in the poll test", write(0x8000), 0)
	write(0)
	r.Word(ip)
	Want(t, "SA after it", r.Word(sa)&0o174000, 0o40000)
	Want(t, "interrupts with no vector", r.Interrupt(), 0)
}

func TestUnitStatus(t *testing.T) {
	r := newRig(t)
	r.initialise()
	Want(t, "an absent drive's media", r.must(command{op: gtunt, unit: 1}, 3).long(28), 0)
	m := r.must(command{op: gtunt}, 4)
	Want(t, "the model", m.long(28)&0x7F, 81)
	Want(t, "blocks in a cylinder", m.word(36)*m.word(38)*m.word(40), 714)
	r.must(command{op: read, count: 512}, 4)
	Want(t, "an RA81's size", r.must(command{op: onlin}, 0).long(36), 891072)
	r.must(command{op: onlin}, 0x100)
	r.must(command{op: gtunt}, 0)

	m = r.must(command{op: gtunt, unit: 1, modifiers: 1}, 4)
	Want(t, "the next unit", m.word(4), 2)
	Want(t, "removable", m.word(14)&0o200, 0o200)
	Want(t, "the unit after the last", r.must(command{op: gtunt, unit: 3, modifiers: 1}, 0).word(4), 0)

	r.must(command{op: avail}, 0)
	r.must(command{op: gtunt}, 4)
	r.issue(command{op: 0o77})
	m = r.await()
	Want(t, "the answer to an unknown command", [2]uint16{uint16(m.op()), m.status()}, [2]uint16{end, 8<<8 | 1})
}

// The numbers are those that VMS's DUDRIVER and NetBSD's mscp_disk.c look for.
func TestControllerAndCDDescribeThemselves(t *testing.T) {
	r := newRig(t)
	cd := disk.InMemory(devicetest.Noise(4, 5000))
	d := r.controller.AddDrive(3, drive.RRD40)
	d.Mount(cd)
	r.initialise()
	m := r.must(command{op: stcon, count: 0o320 << 16}, 0)
	Want(t, "the flags, and the class and model", [2]uint16{m.word(14), m.word(26)}, [2]uint16{0x80D0, 0x106})
	m = r.must(command{op: onlin, unit: 3}, 0)
	Want(t, "removable and locked", m.word(14)&0o20200, 0o20200)
	Want(t, "the size, in whole sectors of 2048 bytes", m.long(36), 12)
	r.must(command{op: read, unit: 3, count: 2048, buffer: buffer, block: 8}, 0)
	r.must(command{op: read, unit: 3, count: 512, buffer: buffer, block: 12}, 28<<8|1)
	r.must(command{op: write, unit: 3, count: 512, buffer: buffer}, 256<<5|6)
}

func TestEveryDriveSpellsItsNameAndReachesItsLastBlock(t *testing.T) {
	for _, kind := range append(drive.Disks(), drive.DiskNamed("ra:1"), drive.DiskNamed("ra:2147483647")) {
		if kind.Controller != drive.UDA50 {
			continue
		}
		r, pack, data := newRig(t), new(devicetest.Disk), devicetest.Noise(5, 512)
		r.controller.AddDrive(1, kind).Mount(pack)
		r.initialise()
		m := r.must(command{op: onlin, unit: 1}, 0)
		id, name := m.long(28), ""
		for shift := 17; shift >= 7 && id>>shift&31 != 0; shift -= 5 {
			name += string(rune('@' + id>>shift&31))
		}
		if name += fmt.Sprint(id & 0x7F); name != kind.Name && (!kind.IsSized() || name != "RA82") {
			t.Errorf("an %v calls itself %s", kind, name)
		}
		pack.Put(kind.Blocks-1, data)
		r.must(command{op: read, unit: 1, count: 512, buffer: buffer, block: m.long(36) - 1}, 0)
		Want(t, "the last block", string(r.Memory(buffer, 512)), string(data))
	}
}

func TestTransfers(t *testing.T) {
	r, data := ready(t), devicetest.Noise(1, 100_000)
	r.packs[0].Put(890000, bytes.Repeat([]byte{0xFF}, 101*1024))
	copy(r.Memory(buffer, len(data)), data)
	whole := command{op: write, count: 100_000, buffer: buffer, block: 890000}
	Want(t, "bytes written", r.must(whole, 0).long(12), 100_000)
	Want(t, "the disk", string(r.packs[0].Get(890000, 100_353)), string(data)+string(make([]byte, 352))+"\xFF")

	whole.op = comp
	r.must(whole, 0)
	r.Memory(buffer+99_999, 1)[0]++
	r.must(whole, 7)

	clear(r.Memory(buffer, len(data)))
	r.Memory(buffer+100_000, 1)[0] = 'x'
	whole.op = access
	r.must(whole, 0)
	Want(t, "memory after ACCESS", r.Memory(buffer, 1)[0], 0)
	whole.op = read
	Want(t, "bytes read", r.must(whole, 0).long(12), 100_000)
	Want(t, "memory", string(r.Memory(buffer, 100_001)), string(data)+"x")

	whole.op = erase
	r.must(whole, 0)
	Want(t, "the erased disk", string(r.packs[0].Get(890000, 100_000)), string(make([]byte, 100_000)))
	Want(t, "bytes counted", r.drives[0].Usage().BytesWritten, 200_000)
}

func TestOddBufferThroughABufferedPath(t *testing.T) {
	r, data := ready(t), devicetest.Noise(2, 512)
	r.packs[0].Put(0, data)
	for page := uint32(buffer / 512); page <= buffer/512+1; page++ {
		r.SetReg(Map+4*page, Valid|1<<25|2<<21|page)
	}
	r.must(command{op: read, count: 512, buffer: 2<<24 | buffer + 3}, 0)
	r.SetReg(Paths+4*2, 1<<31)
	Want(t, "memory", string(r.Memory(buffer+2, 514)), "\x00"+string(data)+"\x00")
}

func TestADriverThatAsksForPurgesNeedMakeNone(t *testing.T) {
	data := devicetest.Noise(2, 514)
	disk, tape := ready(t), threaded(t, string(data))
	disk.packs[0].Put(0, data)
	for _, r := range []*driver{&disk.driver, &tape.driver} {
		for page := uint32(buffer / 512); page <= buffer/512+1; page++ {
			r.SetReg(Map+4*page, Valid|3<<21|page)
		}
		r.must(command{op: read, count: 514, buffer: 3<<24 | buffer}, 0)
		Want(t, "memory", string(r.Memory(buffer, 514)), string(data))
	}
}

func TestRefusals(t *testing.T) {
	r := ready(t)
	r.packs[1].Locked = true
	r.must(command{op: read, unit: 1, count: 512}, 3)
	r.must(command{op: read, count: 512, block: 891072}, 28<<8|1)
	r.must(command{op: write, count: 514, block: 891071}, 12<<8|1)
	r.must(command{op: read, count: 511}, 2<<5|9)
	r.must(command{op: read, count: 512, buffer: 1}, 1<<5|9)
	r.must(command{op: write, unit: 2, count: 512}, 256<<5|6)
	r.must(command{op: stunt, modifiers: 4, count: 0o10000 << 16}, 0)
	r.must(command{op: erase, count: 512}, 128<<5|6)
	Want(t, "calls to the pack", r.packs[0].Calls, 0)
	r.SetReg(Map+4*(buffer/512+1), 0)
	Want(t, "bytes before an invalid page", r.must(command{op: read, count: 2048, buffer: buffer}, 3<<5|9).long(12), 512)
}

func TestHostErrorsAreDriveErrors(t *testing.T) {
	r, told := ready(t), 0
	r.drives[0].OnError = func(error) { told++ }
	r.packs[0].Err = errors.New("no space left on device")
	Want(t, "bytes written", r.must(command{op: write, count: 512}, 7<<5|0o13).long(12), 0)
	r.must(command{op: read, count: 512}, 7<<5|0o10)
	Want(t, "messages to the user", told, 1)
}

func TestInjectedErrorIsCorrectedAndLogged(t *testing.T) {
	r := ready(t)
	if r.drives[0].InjectError(891072) == nil || r.drives[0].InjectError(5) != nil {
		t.Fatal("want blocks 0 to 891071 accepted")
	}
	r.issue(command{op: read, count: 4096, buffer: buffer})
	log := r.await()
	Want(t, "kind, format, flags and block", [4]byte{log[2], log.op(), log[4+9], log[4+40]}, [4]byte{0x10, 2, 0o200, 5})
	Want(t, "the read", r.take().status(), 0)
	r.must(command{op: write, count: 512, block: 5}, 0)
	r.must(command{op: read, count: 4096, buffer: buffer}, 0)
}

func TestDrivesSeekTogetherAtTheirRealSpeed(t *testing.T) {
	r := ready(t)
	r.issue(command{ref: 1, op: read, unit: 2, count: 512, buffer: buffer, block: 400000})
	r.issue(command{ref: 2, op: read, count: 512, buffer: buffer, block: 891000})
	if d := r.Settle(); d < 74*sbi.Millisecond || d > 93*sbi.Millisecond {
		t.Errorf("the longest seeks took %d ms, want an RA60's 75 and part of a turn", d/sbi.Millisecond)
	}
	Want(t, "the first to finish", r.take().long(0), 2)
	Want(t, "the second", r.take().long(0), 1)

	r.issue(command{op: read, count: 120 * 512, buffer: buffer, block: 890400})
	if d := r.Settle(); d < 120*512*sbi.Second/1_500_000 {
		t.Errorf("60 KB crossed the UNIBUS in %d ms", d/sbi.Millisecond)
	}
}

func TestAbort(t *testing.T) {
	r := ready(t)
	r.issue(command{ref: 1, op: read, count: 512, buffer: buffer, block: 800000})
	r.issue(command{ref: 2, op: write, count: 512})
	r.issue(command{ref: 3, op: gtcmd, count: 2})
	r.issue(command{ref: 4, op: abort, count: 2})
	r.Settle()
	if r.take().long(16) == 0 {
		t.Error("a waiting command has no work left")
	}
	for _, want := range [][2]uint32{{2, 2}, {4, 0}, {1, 0}} {
		m := r.take()
		Want(t, "reference and status", [2]uint32{m.long(0), uint32(m.status())}, want)
	}
	Want(t, "writes", r.drives[0].Usage().Writes, 0)
}

func TestAnswersWaitForRoomInTheRing(t *testing.T) {
	r := ready(t)
	for ref := range uint32(10) {
		r.issue(command{ref: ref, op: gtunt})
		r.Settle()
	}
	for ref := range uint32(10) {
		if ref%ringSize == 0 {
			r.Word(sa)
			r.Wait(sbi.Millisecond)
		}
		Want(t, "the reference", r.take().long(0), ref)
	}
}

func TestChangingThePackInMidTransfer(t *testing.T) {
	r, other := ready(t), new(devicetest.Disk)
	r.issue(command{op: write, unit: 2, count: 512, block: 300000})
	r.Wait(sbi.Millisecond)
	r.drives[1].Mount(other)
	Want(t, "the write", r.await().status(), 7<<5|0o13)
	Want(t, "the attention message", r.take().op(), avatn)
	Want(t, "calls to either pack", other.Calls+r.packs[1].Calls, 0)
	r.must(command{op: write, unit: 2, count: 512}, 4)
	r.drives[1].Unmount()
	r.must(command{op: onlin, unit: 2}, 1<<5|3)
}

func TestResetForgetsCommands(t *testing.T) {
	r := ready(t)
	r.issue(command{op: write, count: 512, block: 300000})
	r.Wait(sbi.Millisecond)
	r.initialise()
	r.must(command{op: gtunt}, 4)
	Want(t, "calls to the pack", r.packs[0].Calls, 0)
}

func TestUnmappedRingIsFatal(t *testing.T) {
	r := ready(t)
	r.SetReg(Map+4*(rings/512), 0)
	r.Word(ip)
	r.Settle()
	Want(t, "SA", r.Word(sa), 0o100006)
	Want(t, "interrupt", r.Interrupt(), vector)
}

func TestSnapshotAtEveryEventOfTwoTransfers(t *testing.T) {
	data := devicetest.Noise(3, 70_000)
	for events, more := 0, true; more; events++ {
		old := ready(t)
		copy(old.Memory(buffer, len(data)), data)
		old.packs[1].Put(7, data[:8192])
		old.issue(command{op: write, count: 70_000, buffer: buffer, block: 5000})
		old.issue(command{op: read, unit: 2, count: 8192, buffer: 0x4000, block: 7})
		for range events {
			more = old.Step()
		}
		r := newRig(t)
		*r.packs[0], *r.packs[1], r.answers = *old.packs[0].Clone(), *old.packs[1].Clone(), old.answers
		Transfer(t, old.controller.Snapshot(), r.controller.Restore)
		r.Resume(old.Rig)
		Want(t, "the time left", r.Settle(), old.Settle())
		Want(t, "the statuses", r.await().status()|r.take().status(), 0)
		if !bytes.Equal(r.packs[0].Get(5000, len(data)), data) || !bytes.Equal(r.Memory(0x4000, 8192), data[:8192]) {
			t.Fatalf("data lost by a snapshot after %d events", events)
		}
	}
}

func TestImpossibleSnapshotsAreRefused(t *testing.T) {
	r := ready(t)
	for i, spoil := range []func(*mscp.State[mscp.DiskState]){
		func(s *mscp.State[mscp.DiskState]) { s.Port.Commands.Size = 0 },
		func(s *mscp.State[mscp.DiskState]) { s.Port.Outbox = []mscp.Message{{Length: 200}} },
		func(s *mscp.State[mscp.DiskState]) { s.Drives = nil },
		func(s *mscp.State[mscp.DiskState]) { s.Drives[0].Done = 1 << 16 },
		func(s *mscp.State[mscp.DiskState]) { s.Drives[0].Arm = -1 },
	} {
		s := r.controller.Snapshot()
		if spoil(&s); r.controller.Restore(s) == nil {
			t.Errorf("state %d was accepted", i)
		}
	}
}

func FuzzRings(f *testing.F) {
	for op := range byte(0o43) {
		f.Add([]byte{0, op, 0, 0, 0, 4, 2, 1, 1, 0, 0, 0, 0, 0, 0, 0})
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		r := ready(t)
		r.packs[1].Locked = true
		for script = script[:min(len(script), 8*200)]; len(script) >= 8; script = script[8:] {
			s, v := script, le.Uint16(script[4:])
			switch d := s[1] % 2; s[0] % 10 {
			case 0, 9:
				// At most 128 KB, so that an ERASE does not fill the test's memory.
				r.issue(command{ref: uint32(s[0] >> 4), op: s[1], unit: uint16(s[2] % 4), modifiers: uint16(s[3]),
					count: uint32(v) << (s[2] >> 7), buffer: uint32(s[6]) * 1025, block: uint32(s[7]) * 3495})
			case 1:
				r.Wait(sbi.Cycle(v) * 10)
			case 2:
				r.take()
			case 3:
				r.SetWord(ip+2*uint32(min(s[1], 1)), v)
			case 4:
				r.Word(ip + 2*uint32(d))
			case 5:
				copy(r.Memory(rings+uint32(v%0x500), 2), s[6:])
			case 6:
				r.drives[d].Unmount()
			case 7:
				r.drives[d].Mount(r.packs[d])
			case 8:
				_ = r.drives[d].InjectError(int64(int16(v)))
			}
			if err := r.controller.Restore(r.controller.Snapshot()); err != nil {
				t.Fatal(err)
			}
		}
		// Rings that overlap their packets can feed themselves, so the wait is bounded.
		for n := 0; n < 1000 && r.Step(); n++ {
			r.Interrupt()
		}
	})
}
