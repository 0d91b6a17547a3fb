package mscp_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/mscp"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	. "github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

// As 4.3BSD's tmscp.h has them.
const (
	tapeIP = 0o774500

	ergap, writm, repos = 0o26, 0o44, 0o45

	rewnd, objct, revrs, unlod, immed, dleot, clsex = 2, 4, 0o10, 0o20, 0o100, 0o200, 0o20000

	eot, serex = 0o10, 0o20

	dataError, driveError, bot, tapem, rdtrn, sex, led = 0o10, 7<<5 | 0o13, 0o15, 0o16, 0o20, 0o22, 0o23
)

func (m message) flags() byte      { return m[4+9] }
func (m message) position() uint32 { return m.long(28) }

type tapeRig struct {
	driver
	controller *mscp.TMSCP
	drive      *mscp.Tape
	tape       *devicetest.Tape
}

func newTapeRig(t testing.TB, kind *drive.Tape, tape *devicetest.Tape) *tapeRig {
	r := &tapeRig{driver: driver{Rig: New(t), t: t, ip: tapeIP, step4: 0x55, connection: 1}, tape: tape}
	if kind == drive.TK50 {
		r.step4 = 0x35
	}
	r.controller = mscp.NewTMSCP(r.Adaptor)
	r.drive = r.controller.AddDrive(0, kind)
	r.drive.Mount(tape)
	return r
}

func (r *tapeRig) online() *tapeRig {
	r.initialise()
	r.must(command{op: stcon, count: 0o320 << 16}, 0)
	r.must(command{op: onlin}, 0)
	return r
}

// threaded returns a TU81 that is on line. An empty record is a tape mark.
func threaded(t testing.TB, records ...string) *tapeRig {
	tape := new(devicetest.Tape)
	for _, record := range records {
		tape.Records = append(tape.Records, append([]byte(nil), record...))
	}
	return newTapeRig(t, drive.TU81, tape).online()
}

func TestTapesDescribeThemselves(t *testing.T) {
	for kind, want := range map[*drive.Tape][3]uint32{drive.TU81: {81, 0x104, 0x106}, drive.TK50: {50, 0x201, 0x201}} {
		r := newTapeRig(t, kind, &devicetest.Tape{Locked: true})
		r.initialise()
		m := r.must(command{op: gtunt}, 4)
		Want(t, "the connection", m[3], 1)
		Want(t, "the model, format and menu", [3]uint32{m.long(28) & 0x7F, uint32(m.word(32)), uint32(m.word(36))}, want)
		Want(t, "an absent drive's media", r.must(command{op: gtunt, unit: 1}, 3).long(28), 0)
		r.must(command{op: read, count: 2}, 4)
		Want(t, "write-locked", r.must(command{op: onlin}, 0).word(14), 0o20000)
		Want(t, "the flags of a refused write", r.must(command{op: writm}, 256<<5|6).flags(), serex)
		r.connection = 0
		r.issue(command{op: gtunt})
		r.Settle()
		Want(t, "SA after a packet for a disk", r.Word(tapeIP+2), 0o100016)
	}
}

func TestTapeRecordsGoBothWays(t *testing.T) {
	r, data := threaded(t), devicetest.Noise(1, 65536)
	copy(r.Memory(buffer, len(data)), data)
	r.must(command{op: write, count: 65536, buffer: buffer}, 0)
	r.must(command{op: write, count: 7, buffer: buffer + 1}, 0)
	Want(t, "the position", r.must(command{op: writm}, 0).position(), 3)
	if !reflect.DeepEqual(r.tape.Records, [][]byte{data, data[1:8], nil}) {
		t.Fatal("the tape is wrong")
	}
	r.must(command{op: write, count: 65537}, 12<<8|1)
	r.must(command{op: repos, modifiers: rewnd | clsex}, 0)
	r.must(command{op: comp, count: 65536, buffer: buffer}, 0)
	m := r.must(command{op: read, count: 100, buffer: 0x101}, 0)
	Want(t, "count, size and data", [3]any{m.long(12), m.long(32), string(r.Memory(0x101, 8))}, [3]any{uint32(7), uint32(7), string(data[1:8]) + "\x00"})
	m = r.must(command{op: read, count: 4, buffer: 0x200, modifiers: revrs}, rdtrn)
	Want(t, "the size of a long record", m.long(32), 7)
	Want(t, "its end", string(r.Memory(0x200, 4)), string(data[4:8]))
	r.must(command{op: comp, count: 7, buffer: buffer, modifiers: clsex}, 7)
	Want(t, "a mark's count", r.must(command{op: read, count: 100, modifiers: clsex}, tapem).long(12), 0)
	r.must(command{op: read, count: 100, modifiers: clsex}, dataError)
	r.must(command{op: repos, modifiers: rewnd | clsex, count: 1}, 0)
	Want(t, "the length of ERASE's reply", r.must(command{op: erase}, 0)[0], 12)
	Want(t, "the records left, and the position", [2]int64{int64(len(r.tape.Records)), r.tape.Position()}, [2]int64{1, 0})
}

func TestAnExceptionStopsTheCommandsBehindIt(t *testing.T) {
	r := threaded(t, "", "next")
	r.issue(command{op: read, count: 10, buffer: buffer})
	r.issue(command{op: read, count: 10, buffer: buffer})
	Want(t, "the first", r.await().status(), tapem)
	Want(t, "the second", r.take().status(), sex)
	Want(t, "the drive's flags", r.must(command{op: gtunt}, 0).flags(), serex)
	Want(t, "once it is cleared", r.must(command{op: read, count: 10, buffer: buffer, modifiers: clsex}, 0).long(12), 4)
}

func TestReposition(t *testing.T) {
	r := threaded(t, "a", "b", "", "c", "", "", "d")
	r.tape.Bad = map[int]bool{1: true}
	for _, c := range []struct {
		modifiers, status uint16
		records, marks    uint32
		want              [3]uint32 // records and marks passed, and the position
	}{
		{0, 0, 0, 0, [3]uint32{0, 0, 0}},
		{0, 0, 1, 1, [3]uint32{1, 1, 4}},
		{rewnd, tapem, 5, 0, [3]uint32{2, 0, 3}},
		{objct | revrs, 0, 2, 0, [3]uint32{2, 0, 1}},
		{revrs, bot, 0, 1, [3]uint32{0, 0, 0}},
		{dleot, led, 0, 9, [3]uint32{0, 2, 5}},
		{dleot, led, 0, 1, [3]uint32{0, 0, 5}},
		{revrs, 0, 0, 2, [3]uint32{0, 2, 2}},
		{0, dataError, 0, 9, [3]uint32{0, 3, 7}},
	} {
		m := r.must(command{op: repos, modifiers: c.modifiers | clsex, count: c.records, buffer: c.marks}, c.status)
		Want(t, "the result", [3]uint32{m.long(12), m.long(16), m.position()}, c.want)
		Want(t, "the tape's position", r.tape.Position(), int64(c.want[2]))
	}
	r.must(command{op: repos, modifiers: rewnd | clsex, count: 1}, 0)
	Want(t, "a bad record's bytes", r.must(command{op: read, count: 10}, 7<<5|dataError).long(12), 1)
}

func TestTapeTakesItsRealTime(t *testing.T) {
	// 32,000 bytes and a gap are 20.6 inches at 1600 bpi and 5.42 at 6250, at 75 inches a second.
	for format, want := range map[uint16]sbi.Cycle{2: 274, 0: 72} {
		r := threaded(t)
		r.must(command{op: stunt, format: format}, 0)
		r.issue(command{op: write, count: 32000, buffer: buffer})
		Want(t, "milliseconds", r.Settle()/sbi.Millisecond, want)
		r.await()
		r.issue(command{op: repos, modifiers: rewnd | immed})
		Want(t, "the time of an immediate rewind", r.Settle()/sbi.Millisecond, 5)
		r.await()
		r.issue(command{op: access})
		if got := r.Settle() / sbi.Millisecond; got < want*(192+75)/192-6 {
			t.Errorf("the next command took %d ms, so it did not wait for the rewind", got)
		}
	}
}

func TestEndOfTheReel(t *testing.T) {
	r := newTapeRig(t, drive.TU81, &devicetest.Tape{Length: 1}).online()
	record := command{op: write, count: 50000, buffer: buffer, modifiers: clsex} // 8.3 inches
	Want(t, "flags before the marker", r.must(record, 0).flags(), 0)
	Want(t, "flags after it", r.must(record, 32<<5).flags(), eot|serex)
	r.must(command{op: writm}, sex)
	for range 36 { // 25 feet
		r.must(record, 32<<5)
	}
	r.must(record, driveError)
	Want(t, "records written", len(r.tape.Records), 38)
	Want(t, "flags after a rewind", r.must(command{op: repos, modifiers: rewnd | clsex}, 0).flags(), 0)
}

func TestChangingTapes(t *testing.T) {
	r, other := threaded(t), new(devicetest.Tape)
	r.issue(command{op: write, count: 512})
	r.Wait(sbi.Millisecond)
	r.drive.Mount(other)
	Want(t, "the write", r.await().status(), driveError)
	Want(t, "the attention message", r.take().op(), avatn)
	Want(t, "records on either", len(other.Records)+len(r.tape.Records), 0)
	r.must(command{op: onlin}, 0)
	told := 0
	r.drive.OnError, other.Err = func(error) { told++ }, errors.New("no space left on device")
	r.must(command{op: ergap}, driveError)
	Want(t, "messages to the user", told, 1)
	r.must(command{op: avail, modifiers: unlod | clsex}, 0)
	r.must(command{op: onlin}, 1<<5|3)
}

func TestSnapshotAtEveryEventOfATape(t *testing.T) {
	for events, more := 0, true; more; events++ {
		old := threaded(t, "first", "second")
		old.issue(command{op: read, count: 100, buffer: buffer})
		old.issue(command{op: write, count: 4, buffer: buffer})
		old.issue(command{op: repos, modifiers: rewnd})
		for range events {
			more = old.Step()
		}
		r := newTapeRig(t, drive.TU81, old.tape.Clone())
		r.answers = old.answers
		Transfer(t, old.controller.Snapshot(), r.controller.Restore)
		r.Resume(old.Rig)
		Want(t, "the time left", r.Settle(), old.Settle())
		Want(t, "the statuses", r.await().status()|r.take().status()|r.take().status(), 0)
		Want(t, "what was copied", string(r.tape.Records[1]), "firs")
		Want(t, "the position", r.tape.Position(), 0)
	}
	r := threaded(t)
	for i, spoil := range []func(*mscp.TapeState){
		func(s *mscp.TapeState) { s.Wound = -1 },
		func(s *mscp.TapeState) { s.Position = 9 },
		func(s *mscp.TapeState) { s.Record = make([]byte, 1<<17) },
	} {
		s := r.controller.Snapshot()
		if spoil(&s.Drives[0]); r.controller.Restore(s) == nil {
			t.Errorf("state %d was accepted", i)
		}
	}
}

func FuzzTapeCommands(f *testing.F) {
	for op := range byte(0o46) {
		f.Add([]byte{0, op, 0, 0, 9, 0, 2, 1, 1, 0, 0, 0, 0, 99, 0, 0})
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		r := threaded(t, "a", "bc", "", "", "def")
		r.tape.Length, r.tape.Bad = 1, map[int]bool{1: true}
		for script = script[:min(len(script), 8*200)]; len(script) >= 8; script = script[8:] {
			s, v := script, le.Uint16(script[4:])
			switch s[0] % 10 {
			case 0, 8, 9:
				r.issue(command{ref: uint32(s[0] >> 4), op: s[1], unit: uint16(s[2] >> 7), modifiers: uint16(s[3]) | uint16(s[2]&0x20)<<8,
					count: uint32(v) << (s[2] & 0x11), buffer: uint32(s[6])*1025 | uint32(s[7])<<24, format: uint16(s[7])})
			case 1:
				r.Wait(sbi.Cycle(v) * 100)
			case 2:
				r.take()
			case 3:
				r.SetWord(tapeIP+2*uint32(min(s[1], 1)), v)
			case 4:
				r.Word(tapeIP + 2*uint32(s[1]%2))
			case 5:
				copy(r.Memory(rings+uint32(v%0x500), 2), s[6:])
			case 6:
				r.drive.Unmount()
			case 7:
				r.drive.Unmount()
				r.tape.Locked = s[1]%2 == 1
				r.drive.Mount(r.tape)
			}
			if err := r.controller.Restore(r.controller.Snapshot()); err != nil {
				t.Fatal(err)
			}
		}
		for n := 0; n < 1000 && r.Step(); n++ {
			r.Interrupt()
		}
	})
}
