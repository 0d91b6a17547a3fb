package tm03_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/tm03"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/mbatest"
	"github.com/vax11/vax11/sbi"
)

// Drive 0's registers, commands and bits, as 4.3BSD's htreg.h has them.
const (
	cs1, ds, er, fc, dt, tc       = 0x400, 0x404, 0x408, 0x414, 0x418, 0x424
	offline, rewind, dclr, erase  = 0o03, 0o07, 0o11, 0o25
	mark, forward, backward       = 0o27, 0o31, 0o33
	check, checkBack, write       = 0o51, 0o57, 0o61
	read, readBack                = 0o71, 0o77
	ata, errBit, pip, mol, wrl    = 0o100000, 0o40000, 0o20000, 0o10000, 0o4000
	dry, ssc, tm, bot             = 0o200, 0o100, 0o4, 0o2
	uns, opi, nef, fce, vpe, fmtE = 0o40000, 0o20000, 0o4000, 0o1000, 0o100, 0o20
	bpi800, bpi1600, all          = 0o1700, 0o2300, 0xFFFF
)

type rig struct {
	*mbatest.Rig
	formatter *tm03.Formatter
	transport *tm03.Transport
	tape      *devicetest.Tape
	t         *testing.T
}

// newRig mounts records of these lengths, with 0 for a tape mark.
func newRig(t *testing.T, kind *drive.Tape, lengths ...int) rig {
	r := rig{Rig: mbatest.New(t), tape: &devicetest.Tape{}, t: t}
	for i, n := range lengths {
		r.tape.Records = append(r.tape.Records, nil)
		if n > 0 {
			r.tape.Records[i] = devicetest.Noise(byte(i), n)
		}
	}
	r.formatter = tm03.New(r.Adaptor, 0)
	r.transport = r.formatter.AddTransport(0, kind)
	r.transport.Mount(r.tape)
	r.Reset()
	r.Set(tc, bpi1600)
	return r
}

// do gives a command with a count of bytes or records, after a drive clear.
func (r rig) do(command uint32, n int) sbi.Cycle {
	r.Set(cs1, dclr)
	r.Set(fc, uint32(-n))
	return r.Transfer(0, command, n)
}

func (r rig) want(errors, status, frames uint32, position int64) {
	r.t.Helper()
	r.Want(er, all, errors)
	r.Want(ds, ata|pip|dry|tm|bot, status|dry)
	r.Want(fc, all, frames&all)
	if got := r.tape.Position(); got != position {
		r.t.Fatalf("at record %d, want %d", got, position)
	}
}

func TestEndOfTheReel(t *testing.T) {
	const eot = 0o2000
	r := newRig(t, drive.TE16)
	r.tape.Length = 1
	r.do(write, 16000) // 10.6 inches
	r.Want(ds, eot, 0)
	for range 29 { // past the marker, and through the 25 feet after it
		r.do(write, 16000)
		r.Want(ds, eot|errBit, eot)
	}
	r.do(write, 16000)
	r.Want(er, all, uns)
	r.do(backward, 29)
	r.Want(ds, eot|errBit, 0)
}

func TestTypeFollowsTheSelectedSlave(t *testing.T) {
	r := newRig(t, drive.TE16)
	r.formatter.AddTransport(1, drive.TU45)
	r.formatter.AddTransport(7, drive.TU77)
	for slave, want := range map[uint32]uint32{0: 0o142051, 1: 0o142052, 2: 0o140050, 7: 0o142054} {
		r.Set(tc, slave)
		r.Want(dt, all, want)
	}
}

func TestReadNeedsNoFrameCountAtEitherDensity(t *testing.T) {
	for _, density := range []uint32{0o10000 | bpi800, bpi1600} {
		r := newRig(t, drive.TE16, 512)
		r.Set(tc, density)
		r.Transfer(0, read, 512)
		r.WantStatus(mbatest.Done)
		r.want(0, 0, 512, 1)
		r.WantMemory(r.tape.Records[0])
	}
}

func TestRecordsOfOtherLengths(t *testing.T) {
	r := newRig(t, drive.TE16, 81, 70000, 0)
	r.do(read, 65536)
	r.WantStatus(mbatest.Exception)
	r.want(fce, ata, 81, 1)
	r.WantMemory(append(r.tape.Records[0], 0))

	r.do(read, 101)
	r.WantStatus(mbatest.Done)
	r.want(0, 0, 70000, 2)
	r.WantMemory(append(r.tape.Records[1][:101:101], 0))

	r.do(read, 512)
	r.WantStatus(mbatest.Exception)
	r.want(fce, ata|tm, 0, 3)

	r.do(read, 512)
	r.want(opi, ata, 0, 3)
}

func TestReadBackward(t *testing.T) {
	r := newRig(t, drive.TE16, 1301)
	for _, c := range []struct {
		command uint32
		n       int
	}{{readBack, 1301}, {checkBack, 1301}, {readBack, 600}} {
		r.do(forward, 1)
		r.Prepare(c.n)
		r.Set(mbatest.Address, uint32(c.n-1))
		r.Command(0, c.command)
		r.Want(mbatest.Status, all, mbatest.Done)
		r.Want(mbatest.Address, all, all)
		r.want(0, bot, 1301, 0)
		r.WantMemory(r.tape.Records[0][1301-c.n:])
	}
	r.do(check, 1301)
	r.Want(mbatest.Status, 0x1000, 0x1000)
}

func TestSpacing(t *testing.T) {
	r := newRig(t, drive.TE16, 20, 20, 20, 0, 20, 0)
	for _, c := range []struct {
		command                uint32
		count                  int
		errors, status, frames uint32
		position               int64
	}{
		{backward, 1, nef, bot, 0xFFFF, 0},
		{forward, 2, 0, 0, 0, 2},
		{backward, 5, fce, bot, 0x10000 - 3, 0},
		{forward, 0, fce, tm, 4, 4}, // 65,536
		{forward, 2, 0, tm, 0, 6},   // the mark is the last of them
		{forward, 1, opi | fce, 0, 0xFFFF, 6},
		{backward, 0, fce, tm, 1, 5},
		{backward, 1, 0, 0, 0, 4},
	} {
		r.do(c.command, c.count)
		r.want(c.errors, ata|c.status, c.frames, c.position)
		if !r.Interrupted() {
			t.Errorf("%+v did not interrupt", c)
		}
	}
}

func TestWriting(t *testing.T) {
	r, data := newRig(t, drive.TE16, 20, 20, 20), devicetest.Noise(9, 65536)
	first := r.tape.Records[0]
	copy(r.Memory(65536), data)
	r.do(forward, 1)
	r.do(write, 513)
	r.WantStatus(mbatest.Done)
	r.want(0, 0, 0, 2)
	r.do(write, 65536)
	r.do(mark, 0)
	r.want(0, ata|tm, 0, 4)
	r.do(write, 20)
	r.do(backward, 1)
	r.do(erase, 0)
	r.want(0, ata, 0, 4)
	if !reflect.DeepEqual(r.tape.Records, [][]byte{first, data[:513], data, nil}) {
		t.Error("the tape is not as it was written")
	}
	if u := r.transport.Usage(); u.Writes != 3 || u.BytesWritten != 513+65536+20 {
		t.Errorf("usage %+v", u)
	}
}

func TestRefusals(t *testing.T) {
	r := newRig(t, drive.TE16, 20)
	r.Transfer(0, write, 20) // with no frame count
	r.want(nef, ata|bot, 0, 0)
	r.tape.Locked = true
	r.Want(ds, wrl, wrl)
	for command, want := range map[uint32]uint32{write: nef, mark: nef, erase: nef, readBack: nef, 0o05: 1, 0o73: 1} {
		r.do(command, 0)
		r.want(want, ata|bot, 0, 0)
	}
	r.Set(tc, 0o2000) // the PDP-10's format
	r.do(read, 0)
	r.want(fmtE, ata|bot, 0, 0)
	r.Set(tc, bpi1600|3)
	r.do(read, 0)
	r.want(uns, ata, 0, 0)
}

func TestRewindInterruptsOnceAtItsEnd(t *testing.T) {
	r := newRig(t, drive.TE16, 10240)
	r.do(forward, 1)
	for range 2 { // the second time from the load point
		r.Set(cs1, dclr)
		r.Set(cs1, rewind)
		r.Want(ds, ata|pip|dry|bot, pip|dry)
		if r.Interrupted() {
			t.Fatal("interrupt at the start")
		}
		r.Settle()
		r.Want(ds, ata|errBit|pip|ssc|bot, ata|ssc|bot)
		if !r.Interrupted() {
			t.Fatal("no interrupt at the end")
		}
	}
}

// 32V's tape bootstrap initialises the adaptor and reads while the tape rewinds.
func TestACommandWaitsForARewind(t *testing.T) {
	r := newRig(t, drive.TE16, 512, 60000)
	r.do(forward, 2)
	r.Set(cs1, rewind)
	r.Reset()
	r.WantTime("the rewind and the read", r.do(read, 512), (37.5+0.32+1.2)/0.150+0.92/0.045)
	r.WantStatus(mbatest.Done)
	r.WantMemory(r.tape.Records[0])
}

func TestSpeeds(t *testing.T) {
	for _, c := range []struct {
		kind       *drive.Tape
		density    uint32
		read, back float64
	}{
		{drive.TE16, bpi800, 297.8, 89.3}, {drive.TE16, bpi1600, 155.6, 46.7},
		{drive.TU45, bpi1600, 93.3, 28}, {drive.TU77, bpi1600, 56, 15.9},
	} {
		r := newRig(t, c.kind, 10240)
		r.Set(tc, c.density)
		r.WantTime(c.kind.Name+" read", r.do(read, 10240), c.read)
		r.WantTime(c.kind.Name+" rewind", r.do(rewind, 0), c.back)
		r.WantTime(c.kind.Name+" write", r.do(write, 10240), c.read)
	}
}

func TestChangingReels(t *testing.T) {
	r := newRig(t, drive.TE16, 20, 20)
	r.do(offline, 0)
	r.Want(ds, ata|mol, ata)
	r.transport.Mount(r.tape)
	r.Want(ds, ata|mol|ssc|bot, ata|mol|ssc|bot)

	next := &devicetest.Tape{}
	r.Set(fc, 0)
	r.Prepare(20)
	r.Set(cs1, write)
	r.transport.Mount(next)
	r.Settle()
	r.WantStatus(mbatest.Exception)
	r.Want(er, all, uns)
	if len(next.Records) != 0 || len(r.tape.Records) != 2 {
		t.Error("a tape was written")
	}
}

// VMS selects each slave in turn, to learn which has a new reel.
func TestEachSlaveHasItsOwnAttention(t *testing.T) {
	const sla = 1
	r := newRig(t, drive.TE16)
	r.formatter.AddTransport(1, drive.TE16).Mount(&devicetest.Tape{})
	r.Want(ds, sla, 0)
	r.Set(cs1, dclr)
	r.Set(tc, 1)
	r.Want(ds, sla, sla)
	r.Set(cs1, dclr)
	r.Want(ds, sla, 0)
}

func TestBadRecordsAndHostErrors(t *testing.T) {
	r := newRig(t, drive.TE16, 20, 20)
	r.tape.Bad = map[int]bool{0: true}
	r.do(read, 20)
	r.want(vpe, ata, 20, 1)
	r.WantMemory(r.tape.Records[0])

	var told []error
	r.transport.OnError = func(err error) { told = append(told, err) }
	r.tape.Err = errors.New("input/output error")
	for _, command := range []uint32{read, write, mark, erase, forward, backward} {
		r.do(command, 20)
		r.Want(er, uns, uns)
	}
	if len(told) != 1 {
		t.Errorf("the user was told %v", told)
	}
}
