package rp_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/rp"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/mbatest"
	"github.com/vax11/vax11/sbi"
)

// Drive 0's registers, commands and bits, as 4.3BSD's hpreg.h has them.
const (
	cs1, ds, er1, da, dt, la, sn      = 0x400, 0x404, 0x408, 0x414, 0x418, 0x41C, 0x420
	of, dc, cc, er2, er3, ec1, ec2    = 0x424, 0x428, 0x42C, 0x430, 0x434, 0x438, 0x43C
	unload, seek, recalibrate, dclr   = 0o03, 0o05, 0o07, 0o11
	offset, centre, preset, packAck   = 0o15, 0o17, 0o21, 0o23
	search, checkHeaders              = 0o31, 0o53
	write, writeHeaders               = 0o61, 0o63
	read, readHeaders                 = 0o71, 0o73
	ata, errBit, pip, mol, wrl        = 0o100000, 0o40000, 0o20000, 0o10000, 0o4000
	lst, dpr, dry, vv                 = 0o2000, 0o400, 0o200, 0o100
	dck, uns, wle, iae, aoe, hce, ech = 0o100000, 0o40000, 0o4000, 0o2000, 0o1000, 0o200, 0o100
	fer, rmr, ilf, bse                = 0o20, 0o4, 0o1, 0o100000
	ready, all                        = mol | dpr | dry | vv, 0xFFFF
)

type rig struct {
	*mbatest.Rig
	drive *rp.Drive
	pack  *devicetest.Disk
}

func newRig(t *testing.T, kind *drive.Disk) rig {
	r := rig{Rig: mbatest.New(t), pack: &devicetest.Disk{}}
	r.drive = rp.New(r.Adaptor, 0, kind)
	r.drive.Mount(r.pack)
	r.Reset()
	r.Set(cs1, preset)
	r.Set(of, 0o10000)
	return r
}

func (r rig) at(cylinder, track, sector uint32) {
	r.Set(cs1, dclr)
	r.Set(dc, cylinder)
	r.Set(da, track<<8|sector)
}

func (r rig) transfer(command uint32, n int) sbi.Cycle { return r.Transfer(0, command, n) }

// The geometry and type codes are those of 4.3BSD's driver.
func TestEveryTypeToItsLastSector(t *testing.T) {
	for name, c := range map[string]struct{ code, cylinders, tracks, sectors uint32 }{
		"rp05": {0o21, 411, 19, 22}, "rp06": {0o22, 815, 19, 22}, "rp07": {0o42, 630, 32, 50},
		"rm03": {0o24, 823, 5, 32}, "rm05": {0o27, 823, 19, 32}, "rm80": {0o26, 559, 14, 31},
	} {
		t.Run(name, func(t *testing.T) {
			r, data := newRig(t, drive.DiskNamed(name)), devicetest.Noise(1, 1024)
			r.Want(dt, all, 0o20000|c.code)

			r.at(c.cylinders-1, c.tracks-1, 0) // the table of bad sectors
			r.transfer(read, 512)
			r.WantStatus(mbatest.Done)

			copy(r.Memory(1024), data)
			r.at(c.cylinders-1, c.tracks-1, c.sectors-1)
			r.transfer(write, 1024)
			r.WantStatus(mbatest.Exception)
			r.Want(er1, all, aoe)
			r.Want(ds, lst, lst)
			r.Want(mbatest.Count, all, 0x10000-512)
			if last := int64(c.cylinders*c.tracks*c.sectors) - 1; !bytes.Equal(r.pack.Get(last, 1024), append(data[:512:512], make([]byte, 512)...)) {
				t.Error("want one sector written, and the pack no longer")
			}

			for _, bad := range [][3]uint32{{c.cylinders, 0, 0}, {0, c.tracks, 0}, {0, 0, c.sectors}} {
				for _, command := range []uint32{seek, search, read, write} {
					r.at(bad[0], bad[1], bad[2])
					r.transfer(command, 512)
					r.Want(er1, all, iae)
					r.Want(ds, all, ata|errBit|ready)
				}
			}
		})
	}
}

func TestVolumeValid(t *testing.T) {
	for _, command := range []uint32{preset, packAck} {
		r := newRig(t, drive.RP06)
		r.drive.Unmount()
		r.Set(cs1, command)
		r.Want(ds, all, dpr|dry)
		r.drive.Mount(&devicetest.Disk{Locked: true})
		r.Want(ds, all, ata|mol|wrl|dpr|dry)
		if !r.Interrupted() {
			t.Error("the new pack did not interrupt")
		}
		r.Set(cs1, command)
		r.Want(ds, all, wrl|ready) // at once: 32V does not wait
		r.Reset()
		r.Want(ds, vv, vv)
	}
}

func TestDriveClearLeavesTheAddress(t *testing.T) {
	r := newRig(t, drive.RP06)
	r.at(100, 5, 7)
	r.Set(cs1, 0o25)
	r.Want(er1, all, ilf)
	r.transfer(read, 512) // refused until the error is cleared
	r.WantStatus(mbatest.Exception)
	r.Set(cs1, dclr)
	r.Want(ds, all, ready)
	r.Want(dc, all, 100)
	r.Want(da, all, 5<<8|7)
	r.Set(cs1, preset)
	r.Want(dc, all, 0)
	r.Want(da, all, 0)
}

func TestSerialNumberIsRegister8(t *testing.T) {
	r := newRig(t, drive.RP06)
	r.Want(sn, all, 1)
	r.Want(er2, all, 0)
}

func TestLookAheadTurns(t *testing.T) {
	r := newRig(t, drive.RP06)
	for i := range uint32(50) {
		r.Want(la, 0o7700, i%22<<6)
		r.Wait(3790) // 758 microseconds
	}
	r.at(40, 0, 13)
	r.Command(0, search)
	r.Want(la, 0o7700, 13<<6)
	r.Want(cc, all, 40)
}

func TestPositioningEndsWithAttention(t *testing.T) {
	for command, cylinder := range map[uint32]uint32{seek: 9, search: 9, recalibrate: 0, offset: 300, centre: 300} {
		r := newRig(t, drive.RP06)
		r.at(300, 0, 0)
		r.Command(0, seek)
		r.at(9, 0, 0)
		r.Set(cs1, command)
		r.Want(ds, ata|pip|dry, pip)
		r.Settle()
		r.Want(ds, ata|errBit|pip|dry, ata|dry)
		r.Want(cc, all, cylinder)
	}
}

// VMS's DRDRIVER retries a bad read in this way, without waiting.
func TestAnRMTakesACommandStraightAfterOffset(t *testing.T) {
	const om = 1
	r := newRig(t, drive.RM05)
	r.at(9, 0, 0)
	r.Set(cs1, offset)
	r.Want(ds, ata|pip|dry|om, ata|dry|om)
	r.Set(cs1, seek)
	r.Settle()
	r.Want(er1, all, 0)
}

func TestABusyDriveRefusesChanges(t *testing.T) {
	r := newRig(t, drive.RP06)
	r.at(9, 0, 0)
	r.Set(cs1, seek)
	r.Set(dc, 10)
	r.Settle()
	r.Want(er1, all, rmr)
	r.Want(dc, all, 9)
}

func TestUnload(t *testing.T) {
	r := newRig(t, drive.RP06)
	r.Command(0, unload)
	r.Want(ds, all, dpr|dry)
	r.transfer(write, 512)
	r.Want(er1, all, uns)
	r.drive.Mount(r.pack)
	r.Want(ds, mol, mol)
}

func TestRP06Times(t *testing.T) {
	r := newRig(t, drive.RP06)
	for _, c := range []struct {
		cylinder uint32
		ms       float64
	}{{1, 10}, {0, 10}, {814, 55}} {
		r.at(c.cylinder, 0, 0)
		r.WantTime("a seek", r.Command(0, seek), c.ms)
	}
	r.transfer(read, 512)
	r.WantTime("the next sector, which is just missed", r.transfer(read, 512), 16.67+0.758)
	r.at(814, 1, 13)
	r.WantTime("half a turn and two tracks", r.transfer(read, 44*512), 8.33+2*16.67)
	if u := r.drive.Usage(); u.Reads != 3 || u.BytesRead != 46*512 || u.Seeks != 3 || u.Busy != r.Bus.Clock.Now() {
		t.Errorf("usage %+v at %d", u, r.Bus.Clock.Now())
	}
}

func TestShortWriteAcrossACylinder(t *testing.T) {
	r, data := newRig(t, drive.RP06), devicetest.Noise(1, 2048)
	r.pack.Put(417, bytes.Repeat([]byte{0xFF}, 2048))
	copy(r.Memory(2048), data)
	r.at(0, 18, 21)
	r.transfer(write, 1025)
	r.WantStatus(mbatest.Done)
	r.Want(ds, all, ready)
	r.Want(dc, all, 1)
	r.Want(cc, all, 1)
	r.Want(da, all, 2)
	clear(data[1025:])
	copy(data[1536:], bytes.Repeat([]byte{0xFF}, 512))
	if !bytes.Equal(r.pack.Get(417, 2048), data) {
		t.Error("want 1025 bytes, zeros to the end of the sector, and no more")
	}
}

func TestWriteLock(t *testing.T) {
	r := newRig(t, drive.RP06)
	r.pack.Locked = true
	r.transfer(write, 512)
	r.WantStatus(mbatest.Exception)
	r.Want(er1, all, wle)
}

func TestFormatting(t *testing.T) {
	for _, c := range []struct {
		kind             *drive.Disk
		size             int
		flags, bad       uint16
		register, errors uint32
	}{
		{drive.RP06, 8, 0o10000, 0o10000, er1, fer},
		{drive.RP06, 8, 0o10000, 1, er1, hce},
		{drive.RM03, 4, 0o150000, 0o100000, er3, bse},
	} {
		r, data := newRig(t, c.kind), devicetest.Noise(2, 3*512)
		var track []byte
		for sector := range 3 {
			header := make([]byte, c.size)
			binary.LittleEndian.PutUint32(header, uint32(2<<8|sector)<<16|uint32(c.flags|7))
			track = append(append(track, header...), data[sector*512:][:512]...)
		}
		run := func(command uint32, n int, status uint32) {
			t.Helper()
			r.at(7, 2, 0)
			r.transfer(command, n)
			r.WantStatus(status)
		}
		copy(r.Memory(len(track)), track)
		run(writeHeaders, len(track), mbatest.Done)
		run(checkHeaders, len(track), mbatest.Done)
		run(read, len(data), mbatest.Done)
		r.WantMemory(data)
		if n := len(r.drive.Snapshot().Headers); n != 0 {
			t.Errorf("%d standard headers were stored", n)
		}

		binary.LittleEndian.PutUint16(track[c.size+512:], (c.flags|7)^c.bad)
		copy(r.Memory(len(track)), track)
		run(writeHeaders, len(track), mbatest.Done)
		run(read, len(data), mbatest.Exception)
		r.Want(c.register, all, c.errors)
		r.Want(mbatest.Count, all, 0x10000-1024)
		run(readHeaders, len(track), mbatest.Done)
		r.WantMemory(track)

		r.Set(of, 0o12000) // inhibit header compare
		run(read, len(data), mbatest.Done)
	}
}

func TestInjectedErrorCanBeCorrected(t *testing.T) {
	r, data := newRig(t, drive.RP06), devicetest.Noise(3, 2048)
	r.pack.Put(0, data)
	if r.drive.InjectError(340670) == nil || r.drive.InjectError(1) != nil {
		t.Fatal("want blocks 0 to 340669 accepted")
	}
	for range 4 {
		r.at(0, 0, 0)
		r.transfer(read, 2048)
		r.WantStatus(mbatest.Exception)
		r.Want(er1, all, dck)
		r.Want(mbatest.Count, all, 0x10000-1024)
		r.Want(da, all, 2)
	}
	if bytes.Equal(r.Memory(1024), data[:1024]) {
		t.Fatal("the data is not damaged")
	}
	bit, pattern := r.Get(ec1)&all-1, r.Get(ec2)&all
	for i := range uint32(11) {
		r.Memory(1024)[512+(bit+i)/8] ^= byte(pattern >> i & 1 << ((bit + i) % 8))
	}
	r.WantMemory(data[:1024])

	r.at(0, 0, 0)
	r.transfer(write, 1024)
	r.at(0, 0, 0)
	r.transfer(read, 2048)
	r.WantStatus(mbatest.Done)
	r.WantMemory(data)

	_ = r.drive.InjectError(-1)
	r.transfer(read, 2048)
	r.Want(er1, all, dck)
	r.Want(da, all, 5)
}

func TestHostErrors(t *testing.T) {
	for command, want := range map[uint32]uint32{read: dck | ech, write: uns} {
		r := newRig(t, drive.RP06)
		var told []error
		r.drive.OnError = func(err error) { told = append(told, err) }
		r.pack.Err = errors.New("no space left on device")
		for range 28 {
			r.at(0, 0, 0)
			r.transfer(command, 512)
			r.WantStatus(mbatest.Exception)
			r.Want(er1, all, want)
		}
		if len(told) != 1 || !errors.Is(told[0], r.pack.Err) {
			t.Errorf("the user was told %v", told)
		}
	}
}

func TestAWriteNeverLandsOnTheNextPack(t *testing.T) {
	r, next := newRig(t, drive.RP06), &devicetest.Disk{}
	r.Prepare(512)
	r.Set(cs1, write)
	r.drive.Mount(next)
	r.Settle()
	r.WantStatus(mbatest.Exception)
	r.Want(er1, all, uns)
	if next.Calls+r.pack.Calls != 0 {
		t.Error("a pack was written")
	}
}
