package uda50_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/uda50"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	. "github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

// As the 4.3BSD driver has them.
const (
	ip = 0o772150
	sa = ip + 2

	own, flag = 1 << 31, 1 << 30

	abort, gtcmd, gtunt, stcon, avail, onlin, stunt = 1, 2, 3, 4, 0o10, 0o11, 0o12
	access, erase, comp, read, write, avatn, end    = 0o20, 0o22, 0o40, 0o41, 0o42, 0o100, 0o200

	vector = 0o774
)

// Where the test's driver keeps things. The rings are above 64 KB, so that their
// address needs both steps.
const (
	ringSize  = 4
	rings     = 0x1_0008
	responses = 0x1_0100
	commands  = 0x1_0400
	buffer    = 0x2_0000
)

var le = binary.LittleEndian

type command struct {
	ref, count, buffer, block uint32
	unit, modifiers           uint16
	op                        byte
}

// message is a response with its envelope.
type message []byte

func (m message) op() byte            { return m[4+8] }
func (m message) status() uint16      { return m.word(10) }
func (m message) word(off int) uint16 { return le.Uint16(m[4+off:]) }
func (m message) long(off int) uint32 { return le.Uint32(m[4+off:]) }

type rig struct {
	*Rig
	t                 testing.TB
	controller        *uda50.Controller
	drives            [2]*uda50.Drive
	packs             [2]*devicetest.Disk
	commands, answers uint32
}

func newRig(t testing.TB) *rig {
	r := &rig{Rig: New(t), t: t}
	r.controller = uda50.New(r.Adaptor)
	for i, kind := range []*drive.Disk{drive.RA81, drive.RA60} {
		r.drives[i], r.packs[i] = r.controller.AddDrive(2*i, kind), new(devicetest.Disk)
		r.drives[i].Mount(r.packs[i])
	}
	return r
}

func (r *rig) step(v, want uint16) {
	r.t.Helper()
	r.SetWord(sa, v)
	Want(r.t, "an interrupt with no delay", r.Interrupt(), 0)
	r.Settle()
	Want(r.t, "interrupt", r.Interrupt(), vector)
	Want(r.t, "SA", r.Word(sa)&0o174377, want)
}

func (r *rig) initialise() {
	r.SetWord(ip, 0)
	Want(r.t, "SA", r.Word(sa)&0o174000, 0o4000)
	r.step(0o100000|2<<11|2<<8|0o200|vector/4, 0o10000|0o200|2<<3|2)
	r.step(rings&0xFFFF|1, 0o20000|0o200|vector/4)
	r.step(rings>>16, 0o40000|0x23)
	r.SetWord(sa, 1)
	r.commands, r.answers = 0, 0
	for i := range uint32(ringSize) {
		le.PutUint32(r.Memory(rings+4*i, 4), own|flag|(responses+64*i+4))
	}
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

func (r *rig) issue(c command) {
	at := commands + 64*(r.commands%ringSize) + 4
	p := r.Memory(at, 36)
	le.PutUint32(p, c.ref)
	le.PutUint16(p[4:], c.unit)
	p[8] = c.op
	le.PutUint16(p[10:], c.modifiers)
	le.PutUint32(p[12:], c.count)
	le.PutUint32(p[16:], c.buffer)
	le.PutUint32(p[28:], c.block)
	le.PutUint32(r.Memory(rings+4*(ringSize+r.commands%ringSize), 4), own|flag|at)
	r.commands++
	r.Word(ip)
}

// take returns the next response, or nil.
func (r *rig) take() message {
	entry := r.Memory(rings+4*(r.answers%ringSize), 4)
	if entry[3]&0x80 != 0 {
		return nil
	}
	m := bytes.Clone(r.Memory(responses+64*(r.answers%ringSize), 64))
	entry[3] |= 0x80
	r.answers++
	return m
}

func (r *rig) await() message {
	r.t.Helper()
	r.Settle()
	Want(r.t, "interrupt", r.Interrupt(), vector)
	Want(r.t, "the response flag", r.Memory(rings-2, 1)[0], 1)
	r.Memory(rings-2, 1)[0] = 0
	return r.take()
}

func (r *rig) must(c command, status uint16) message {
	r.t.Helper()
	c.ref = 0x8001_0000 + r.commands
	r.issue(c)
	m := r.await()
	Want(r.t, "the reference", m.long(0), c.ref)
	Want(r.t, "the end code", m.op(), c.op|end)
	Want(r.t, "the status", m.status(), status)
	return m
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
	for i, spoil := range []func(*uda50.State){
		func(s *uda50.State) { s.Port.Commands.Size = 0 },
		func(s *uda50.State) { s.Port.Outbox = []uda50.Message{{Length: 200}} },
		func(s *uda50.State) { s.Drives = nil },
		func(s *uda50.State) { s.Drives[0].Done = 1 << 16 },
		func(s *uda50.State) { s.Drives[0].Arm = -1 },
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
