package rl11

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

// These are from 4.3BSD's rlreg.h.
const (
	cs, ba, da, mp = 0o774400, 0o774402, 0o774404, 0o774406

	wcheck, gstat, seekCmd, rhdr, write, read, rdnck = 0o2, 0o4, 0o6, 0o10, 0o12, 0o14, 0o16

	drdy, ie, crdy                   = 0o1, 0o100, 0o200
	opi, dcrc, dlt, nxm, de, errFlag = 0o2000, 0o4000, 0o10000, 0o20000, 0o40000, 0o100000
	allErrors                        = 0o176000
)

type rig struct {
	*ubatest.Rig
	controller *Controller
	drive      *Drive
	pack       *devicetest.Disk
}

// newRig has an RL02 as unit 0, which has been reset, and an empty RL01 as unit 1.
func newRig(t *testing.T, pack *devicetest.Disk) *rig {
	r := &rig{Rig: ubatest.New(t), pack: pack}
	r.controller = New(r.Adaptor)
	r.drive = r.controller.AddDrive(0, drive.RL02)
	r.controller.AddDrive(1, drive.RL01)
	r.drive.Mount(pack)
	r.status(0, 0o13)
	return r
}

func (r *rig) status(unit, message uint16) uint16 {
	r.SetWord(da, message)
	r.SetWord(cs, unit<<8|gstat)
	return r.Word(mp)
}

func (r *rig) start(command, address uint16, at uint32, n int) {
	r.SetWord(da, address)
	r.SetWord(ba, uint16(at))
	r.SetWord(mp, uint16(-n/2))
	r.SetWord(cs, command|uint16(at>>12)&0o60)
}

// do returns a command's errors.
func (r *rig) do(command, address uint16, at uint32, n int) uint16 {
	r.start(command, address, at, n)
	r.Settle()
	return r.Word(cs) & allErrors
}

func TestStatus(t *testing.T) {
	r := newRig(t, &devicetest.Disk{})
	ubatest.Want(t, "an RL02 that is ready", r.status(0, 3), 0o235)
	ubatest.Want(t, "an empty RL01", r.status(1, 3), 0o50)
	r.status(2, 3)
	ubatest.Want(t, "no drive", r.Word(cs)&allErrors, errFlag|opi)
	r.drive.Mount(&devicetest.Disk{Locked: true})
	ubatest.Want(t, "a new pack", r.status(0, 3), 0o21235)
	ubatest.Want(t, "reading it", r.do(read, 0, 0, 2), errFlag|de)
	r.status(0, 0o13)
	ubatest.Want(t, "reading it after a reset", r.do(read, 0, 0, 2), 0)
	ubatest.Want(t, "writing it", r.do(write, 0, 0, 2), errFlag|de)
	ubatest.Want(t, "the write gate error", r.status(0, 3), 0o22235)
}

func TestSeeksAreRelativeAndTakeTime(t *testing.T) {
	r := newRig(t, &devicetest.Disk{})
	for _, c := range []struct {
		message, track uint16
		takes          sbi.Cycle
	}{
		{1<<7 | 5, 1 << 7, 15 * sbi.Millisecond},
		{0o21, 1<<7 | 0o100, 15 * sbi.Millisecond},
		{5<<7 | 1, 0, 15 * sbi.Millisecond}, // it stops at the edge
		{511<<7 | 5, 511 << 7, 100 * sbi.Millisecond},
	} {
		r.SetWord(da, c.message)
		r.SetWord(cs, seekCmd|ie)
		ubatest.Want(t, "the interrupt comes at once", r.Interrupt(), 0o160)
		ubatest.Want(t, "ready, but not the drive", r.Word(cs)&(crdy|drdy), crdy)
		ubatest.Want(t, "the time", r.Settle(), c.takes)
		ubatest.Want(t, "ready", r.Word(cs)&(crdy|drdy), crdy|drdy)
		ubatest.Want(t, "reading a header", r.do(rhdr, 0, 0, 0), 0)
		ubatest.Want(t, "its track", r.Word(mp)&^0o77, c.track)
		ubatest.Want(t, "its second word", r.Word(mp), 0)
	}
}

func TestTransfers(t *testing.T) {
	r, data := newRig(t, &devicetest.Disk{}), devicetest.Noise(1, 1024)
	r.pack.Put(140, data)
	r.SetWord(da, 3<<7|0o25)
	r.SetWord(cs, seekCmd)
	const track, at = 3<<7 | 0o100, 0xFF00 // whose first block is 140
	copy(r.Memory(at, 300), data[500:])
	ubatest.Want(t, "a write while it seeks", r.do(write, track|1, at, 300), 0)
	want := bytes.Join([][]byte{data[:256], data[500:800], make([]byte, 212), data[768:]}, nil)
	ubatest.Want(t, "the half blocks are right", bytes.Equal(r.pack.Get(140, 1024), want), true)
	ubatest.Want(t, "the registers", [4]uint16{r.Word(cs) & 0o60, r.Word(ba), r.Word(da), r.Word(mp)}, [4]uint16{0o20, 44, track | 3, 0})
	ubatest.Want(t, "a write check", r.do(wcheck, track|1, at, 300), 0)
	ubatest.Want(t, "one that fails", r.do(wcheck, track, at, 300), errFlag|dcrc)
	ubatest.Want(t, "another track", r.do(read, 0, 0, 2), errFlag|dlt|opi)
	ubatest.Want(t, "past the track's end", r.do(read, track|39, 0, 512), errFlag|dlt|opi)
	ubatest.Want(t, "the words left", r.Word(mp), 0o177600)
	ubatest.Want(t, "no memory", r.do(read, track, 0o760000, 2), errFlag|nxm)

	r.do(read, track|39, 0, 256)
	ubatest.Want(t, "the next sector, unchecked", r.do(rdnck, 0, 0, 256), 0)
	ubatest.Want(t, "is the first", bytes.Equal(r.Memory(0, 256), data[:256]), true)
	r.do(read, track|39, 0, 256)
	r.start(read, track, 0, 10240)
	ubatest.Want(t, "a track's time at 2400 rpm", r.Settle(), 25*sbi.Millisecond)

	ubatest.Want(t, "injecting", r.drive.InjectError(-1), nil)
	ubatest.Want(t, "a flaw", r.do(read, track, 0, 512), errFlag|dcrc)
	ubatest.Want(t, "its retry", r.do(read, track, 0, 512), 0)
	var reported error
	r.pack.Err, r.drive.OnError = errors.New("full"), func(err error) { reported = err }
	ubatest.Want(t, "the host's failure", r.do(write, track, 0, 2), errFlag|de)
	ubatest.Want(t, "what is reported", reported, r.pack.Err)
}

func TestSnapshotInMidTransfer(t *testing.T) {
	old, data := newRig(t, &devicetest.Disk{}), devicetest.Noise(2, 4096)
	old.SetWord(da, 9<<7|0o25)
	old.SetWord(cs, seekCmd)
	copy(old.Memory(0, 4096), data)
	old.start(write|ie, 9<<7|0o100|4, 0, 4096)
	old.Wait(5 * sbi.Millisecond)
	r := newRig(t, old.pack.Clone())
	r.Resume(old.Rig)
	ubatest.Transfer(t, old.controller.Snapshot(), r.controller.Restore)
	ubatest.Want(t, "the time left", r.Settle(), old.Settle())
	ubatest.Want(t, "the interrupt", r.Interrupt(), 0o160)
	ubatest.Want(t, "the data is there", bytes.Equal(r.pack.Get(382, 4096), data), true)
}

func FuzzRegisters(f *testing.F) {
	for command := byte(0); command < 16; command += 2 {
		f.Add([]byte{2, 0x85, 0, 0, seekCmd, 0, 2, 0x81, 0, 3, 0, 0xFF, 0, command, 0, 4, 0, 0})
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		r := newRig(t, &devicetest.Disk{})
		for script = script[:min(len(script), 600)]; len(script) >= 3; script = script[3:] {
			switch op, v := uint32(script[0]%10), binary.LittleEndian.Uint16(script[1:]); op {
			case 4:
				r.Wait(sbi.Cycle(v) * 8)
			case 5:
				r.drive.Unmount()
			case 6:
				r.pack.Locked = v&1 != 0
				r.drive.Mount(r.pack)
			case 7:
				r.SetByte(cs+uint32(script[1]%8), script[2])
			case 8:
				r.Word(mp)
			case 9:
				_ = r.drive.InjectError(int64(int16(v)))
			default:
				r.SetWord(cs+2*op, v)
			}
			ubatest.Want(t, "restoring", r.controller.Restore(r.controller.Snapshot()), nil)
		}
		r.Settle()
		ubatest.Want(t, "ready in the end", r.Word(cs)&crdy, crdy)
		ubatest.Want(t, "written past the end", bytes.Equal(r.pack.Get(20480, 512), make([]byte, 512)), true)
	})
}
