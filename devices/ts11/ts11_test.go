package ts11_test

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/vax11/vax11/devices/ts11"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	. "github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

// As the 4.3BSD driver has them.
const (
	tsdb = 0o772520
	tssr = tsdb + 2

	sc, rmr, nxm, nba, ssr, ofl       = 0o100000, 0o10000, 0o4000, 0o2000, 0o200, 0o100
	attn, alert, reject, recov, unrec = 2, 4, 6, 0o10, 0o14

	tmk, rls, let, rll, wle, nef, ilc, ila = 1 << 15, 1 << 14, 1 << 13, 1 << 12, 1 << 11, 1 << 10, 1 << 9, 1 << 8
	onl, vck, wlk, bot                     = 0o100, 0o20, 4, 2

	ack, cvc, opp, swap, ie                      = 0o100000, 0o40000, 0o20000, 0o10000, 0o200
	rcom, rrev, setchr, wcom, retry              = 1, 0o401, 4, 5, 0o1000
	sforw, srev, sforwf, srevf, rew, weof, sense = 0o10, 0o410, 0o1010, 0o1410, 0o2010, 0o11, 0o17
	release, offl                                = 0o12, 0o412

	ess, eai = 0o200, 0o40
)

// Where the test's driver keeps things: above 64 KB, to need the high bits.
const (
	packet          = 0x2_0000
	characteristics = 0x2_0010
	message         = 0x2_0020
	buffer          = 0x1_0000
)

var le = binary.LittleEndian

type rig struct {
	*Rig
	t     testing.TB
	drive *ts11.Drive
	tape  *devicetest.Tape
}

// newRig mounts a tape of records, of which an empty one is a tape mark.
func newRig(t testing.TB, records ...string) *rig {
	r := &rig{Rig: New(t), t: t, tape: new(devicetest.Tape)}
	for _, text := range records {
		r.tape.Records = append(r.tape.Records, append([]byte(nil), text...))
	}
	r.drive = ts11.New(r.Adaptor)
	r.drive.Mount(r.tape)
	return r
}

func ready(t testing.TB, records ...string) *rig {
	r := newRig(t, records...)
	r.characterise(ess)
	return r
}

func (r *rig) put(at uint32, words ...uint16) {
	for i, w := range words {
		le.PutUint16(r.Memory(at+2*uint32(i), 2), w)
	}
}

func (r *rig) characterise(mode uint16) {
	r.put(characteristics, message&0xFFFF, message>>16, 14, mode)
	r.start(ack|setchr, characteristics, 8)
	r.Settle()
}

func (r *rig) start(header uint16, address uint32, count uint16) {
	r.put(packet, header, uint16(address), uint16(address>>16), count)
	r.SetWord(tsdb, packet&0xFFFF|packet>>16)
}

func (r *rig) status(word uint32) uint16 { return le.Uint16(r.Memory(message+2*word, 2)) }

// finish checks the class, the errors in the first status word, and the residue.
func (r *rig) finish(class, errors, residue uint16) {
	r.t.Helper()
	r.Settle()
	Want(r.t, "interrupt", r.Interrupt(), 0o224)
	if class != 0 {
		class |= sc
	}
	Want(r.t, "TSSR", r.Word(tssr)&(sc|ssr|0o16), class|ssr)
	Want(r.t, "XS0", r.status(3)&0xFF00, errors)
	Want(r.t, "the residue", r.status(2), residue)
}

func (r *rig) do(op uint16, address uint32, count, class, errors, residue uint16) {
	r.t.Helper()
	r.start(ack|cvc|ie|op, address, count)
	Want(r.t, "ready at once", r.Word(tssr)&ssr, 0)
	r.finish(class, errors, residue)
}

func (r *rig) wantBuffer(want string) {
	r.t.Helper()
	Want(r.t, "the buffer", string(r.Memory(buffer, len(want))), want)
	clear(r.Memory(buffer, len(want)))
}

func (r *rig) wantTape(want string) {
	r.t.Helper()
	got := ""
	for _, record := range r.tape.Records {
		got += string(record) + "|"
	}
	Want(r.t, "the tape", got, want)
}

func TestEndOfTheReel(t *testing.T) {
	const eot = 1
	r := ready(t)
	r.tape.Length = 1
	do := func(command, count, class, atEnd uint16) {
		t.Helper()
		r.start(ack|cvc|command, buffer|uint32(count), 16000) // 10.6 inches
		r.Settle()
		Want(t, "the class and EOT", [2]uint16{r.Word(tssr) & 0o16, r.status(3) & eot}, [2]uint16{class, atEnd})
	}
	do(wcom, 0, 0, 0)
	for range 29 { // past the marker, and through the 25 feet after it
		do(wcom, 0, alert, eot)
	}
	do(wcom, 0, unrec, eot)
	Want(t, "records written", len(r.tape.Records), 30)
	do(srev, 1, 0, eot)
	do(srev, 28, 0, 0)
}

func TestProbeAndCharacteristics(t *testing.T) {
	r := newRig(t, "a")
	r.SetWord(tssr, 0)
	Want(t, "TSSR", r.Word(tssr), nba|ssr)
	r.start(ack|cvc|rcom, buffer, 1)
	r.Settle()
	Want(t, "TSSR with no message buffer", r.Word(tssr)&^0o1400, sc|nba|ssr|reject)
	r.SetWord(tssr, 0)
	r.characterise(ess)
	Want(t, "TSSR", r.Word(tssr)&^0o1400, ssr)
	Want(t, "an interrupt not asked for", r.Interrupt(), 0)
	Want(t, "the message's header", [2]uint16{r.status(0), r.status(1)}, [2]uint16{0o100020, 10})
	Want(t, "XS0", r.status(3)&(onl|vck|wlk|bot), onl|vck|bot)
	r.start(ack|ie|rcom, buffer, 1)
	r.finish(reject, nef, 0)
	r.do(rcom, buffer, 1, 0, 0, 0)
}

func TestReads(t *testing.T) {
	r := ready(t, "exact", "short", "too long", "")
	r.do(rcom, buffer, 5, 0, 0, 0)
	r.wantBuffer("exact\x00")
	r.do(rcom, buffer, 0, alert, rls, 65536-5)
	r.wantBuffer("short\x00")
	r.do(rcom, buffer, 3, alert, rll, 0)
	r.wantBuffer("too\x00")
	r.do(rcom, buffer, 9, alert, tmk|rls, 9)
	r.do(rcom, buffer, 9, unrec, rls, 9)
	Want(t, "operation incomplete", r.status(6), 0o100)

	r.do(rrev, buffer, 9, alert, tmk|rls, 9)
	r.do(rrev, buffer, 4, alert, rll, 0)
	r.wantBuffer("long")
	r.do(rrev, buffer, 7, alert, rls, 2)
	r.wantBuffer("\x00\x00short")
	for op, want := range map[uint16]string{rcom | retry: "exact", rcom | retry | opp: "exact", rrev | retry: "short", rrev | retry | opp: "short"} {
		r.do(op, buffer, 5, 0, 0, 0)
		r.wantBuffer(want)
		Want(t, "the position after a reread", r.tape.Position(), 1)
	}
	r.do(rcom|swap, buffer, 5, 0, 0, 0)
	r.wantBuffer("hsro\x00t")
}

func TestWrites(t *testing.T) {
	r := ready(t, "old", "older")
	copy(r.Memory(buffer, 6), "abcdef")
	r.do(wcom, buffer+1, 3, 0, 0, 0)
	r.do(wcom, buffer, 6, 0, 0, 0)
	r.do(wcom|retry|swap, buffer, 4, 0, 0, 0)
	r.do(weof, 0, 0, 0, tmk, 0)
	r.do(weof|retry, 0, 0, 0, tmk, 0)
	r.wantTape("bcd|badc||")
	r.tape.Locked = true
	r.do(wcom, buffer, 6, reject, wle|nef, 0)
	r.do(weof, 0, 0, reject, wle|nef, 0)
	Want(t, "write-locked", r.status(3)&wlk, wlk)
}

func TestPositioning(t *testing.T) {
	r := ready(t, "a", "b", "", "c", "", "", "d")
	for _, step := range []struct {
		op                     uint16
		n                      uint32
		class, errors, residue uint16
		at                     int64
	}{
		{srev, 1, reject, nef, 0, 0},
		{sforw, 1, 0, 0, 0, 1},
		{srev, 3, alert, rls, 2, 0},
		{sforw, 5, alert, tmk | rls, 2, 3},
		{srev, 1, alert, tmk, 0, 2},
		{sforwf, 2, 0, 0, 0, 5},
		{srevf, 2, 0, 0, 0, 2},
		{sforwf, 9, alert, tmk | let | rls, 6, 6},
		{sforw, 0, unrec, rls, 0xFFFF, 7},
		{rew, 0, 0, 0, 0, 0},
	} {
		r.do(step.op, step.n, 0, step.class, step.errors, step.residue)
		Want(t, "the position", r.tape.Position(), step.at)
	}
}

func TestRefusals(t *testing.T) {
	r := ready(t, "a")
	r.do(0o7, 0, 0, reject, ilc, 0)
	r.do(rcom, 1<<18, 1, reject, ila, 0)
	r.start(ack|cvc|ie|sense, 0, 0)
	r.SetWord(tsdb, 0)
	r.Settle()
	Want(t, "a second command", r.Word(tssr)&rmr, rmr)
	r.SetReg(Map+4*(buffer/512), 0)
	r.do(wcom, buffer, 9, 0o12, 0, 9)
	r.do(rcom, buffer, 1, recov, 0, 0)
	Want(t, "non-existent memory", r.Word(tssr)&nxm, nxm)
	r.wantTape("a|")
	r.do(offl, 0, 0, 0, 0, 0)
	Want(t, "off line", r.Word(tssr)&ofl, ofl)
	r.do(rcom, buffer, 1, reject, nef, 0)
}

func TestBadRecordsAndHostErrors(t *testing.T) {
	r, told := ready(t, "bad"), 0
	r.drive.OnError = func(error) { told++ }
	r.tape.Bad = map[int]bool{0: true}
	r.do(rcom, buffer, 3, recov, 0, 0)
	r.wantBuffer("bad")
	r.tape.Err = errors.New("no space left on device")
	r.do(wcom, buffer, 3, unrec, 0, 0)
	r.do(rcom, buffer, 3, unrec, 0, 3)
	Want(t, "uncorrectable", r.status(4), 2)
	Want(t, "messages to the user", told, 1)
}

func TestFortyFiveInchesASecond(t *testing.T) {
	r := ready(t)
	r.start(ack|cvc|wcom, buffer, 1600*9-960) // nine inches with its gap
	Want(t, "milliseconds to write", r.Settle()/sbi.Millisecond, 200)
	r.start(ack|rew, 0, 0)
	Want(t, "milliseconds to rewind", r.Settle()/sbi.Millisecond, 60)
}

func TestChangingTheReelInMidWrite(t *testing.T) {
	r, other := ready(t, "a"), &devicetest.Tape{Records: [][]byte{{'b'}}}
	r.start(ack|cvc|ie|wcom, buffer, 9000)
	r.Wait(sbi.Millisecond)
	r.drive.Mount(other)
	r.finish(unrec, 0, 0)
	Want(t, "volume check", r.status(3)&vck, vck)
	r.wantTape("a|")
	r.do(rcom, buffer, 1, 0, 0, 0)
	r.wantBuffer("b")
}

func TestAttention(t *testing.T) {
	r := newRig(t)
	r.characterise(eai)
	r.start(ack|release, 0, 0)
	r.Settle()
	r.drive.Unmount()
	r.finish(attn, 0, 0)
	Want(t, "the message", [2]uint16{r.status(0), r.status(3) & onl}, [2]uint16{0o23, 0})
	r.drive.Mount(r.tape)
	Want(t, "an interrupt while the host has the buffer", r.Interrupt(), 0)
	r.do(weof, 0, 0, attn, 0, 0)
	r.wantTape("")
	r.do(weof, 0, 0, 0, tmk, 0)
}

func TestSnapshotInMidTransfer(t *testing.T) {
	for op, want := range map[uint16][2]string{rcom: {"two", "one|two|"}, wcom: {"new", "one|new|"}} {
		old := ready(t, "one", "two")
		old.do(sforw, 1, 0, 0, 0, 0)
		copy(old.Memory(buffer, 3), "new")
		old.start(ack|ie|op, buffer, 3)
		old.Wait(sbi.Millisecond)

		r := newRig(t, "one", "two")
		Transfer(t, old.drive.Snapshot(), r.drive.Restore)
		r.Resume(old.Rig)
		r.finish(0, 0, 0)
		r.wantBuffer(want[0])
		r.wantTape(want[1])
		Want(t, "the position", r.tape.Position(), 2)
		if r.drive.Restore(ts11.State{Wound: -1}) == nil {
			t.Error("a negative length of tape was accepted")
		}
	}
}

func FuzzCommands(f *testing.F) {
	for _, op := range []uint16{rcom, rrev, rcom | retry, wcom, wcom | retry, setchr, sforw, srevf, rew, weof, offl, release} {
		f.Add([]byte{0, byte(op), byte(op>>8) | 0xC0, 1, 0, 0, 9, 0, 1, 0, 0, 0, 0, 0, 0, 0})
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		r := ready(t, "one", "two", "", "three", "", "")
		r.tape.Bad = map[int]bool{1: true}
		for script = script[:min(len(script), 8*100)]; len(script) >= 8; script = script[8:] {
			s, v := script, le.Uint16(script[1:])
			switch s[0] % 8 {
			case 0:
				r.start(v, le.Uint32(s[3:])&0x7_FFFF, le.Uint16(s[6:]))
			case 1:
				r.Settle()
			case 2:
				r.SetWord(tsdb+2*uint32(s[3]%2), v)
			case 3:
				r.drive.Unmount()
			case 4:
				r.drive.Mount(r.tape)
			case 5:
				r.tape.Locked = !r.tape.Locked
			case 6:
				r.characterise(v)
			case 7:
				r.SetByte(tsdb+uint32(s[3]%4), s[1])
			}
			if err := r.drive.Restore(r.drive.Snapshot()); err != nil {
				t.Fatal(err)
			}
		}
		r.Settle()
		Want(t, "ready in the end", r.Word(tssr)&ssr, ssr)
	})
}
