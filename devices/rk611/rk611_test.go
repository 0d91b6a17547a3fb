package rk611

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

// These are from 4.3BSD's rkreg.h and, for the last three commands, VMS's driver.
const (
	cs1, wc, ba, da, cs2, ds, er, att = 0o777440, 0o777442, 0o777444, 0o777446, 0o777450, 0o777452, 0o777454, 0o777456
	cyl, db, ec1, ec2                 = 0o777460, 0o777464, 0o777470, 0o777472

	pack, dclr, unloadCmd, start, recal, seekCmd = 0o3, 0o5, 0o7, 0o11, 0o13, 0o17
	read, write, rhdr, whdr, wcheck              = 0o21, 0o23, 0o25, 0o27, 0o31

	ie, crdy, cdt, di, cclr = 0o100, 0o200, 0o2000, 0o40000, 0o100000
	bai, pge, nem, ned, wce = 0o20, 0o2000, 0o4000, 0o10000, 0o40000

	ilf, nxf, dtye, ech, bse, coe, idae, wle, opi, uns, dck = 1, 4, 0o40, 0o100, 0o200, 0o1000, 0o2000, 0o4000, 0o20000, 0o40000, 0o100000
)

type rig struct {
	*ubatest.Rig
	controller *Controller
	drive      *Drive
	pack       *devicetest.Disk
}

// newRig has an RK07 as unit 0, whose pack has been acknowledged, and an RK06 as unit 1.
func newRig(t *testing.T, disk *devicetest.Disk) *rig {
	r := &rig{Rig: ubatest.New(t), pack: disk}
	r.controller = New(r.Adaptor)
	r.drive = r.controller.AddDrive(0, drive.RK07)
	r.controller.AddDrive(1, drive.RK06).Mount(&devicetest.Disk{})
	r.drive.Mount(disk)
	r.SetWord(cs2, 0o40)
	r.SetWord(cs1, cdt|pack)
	return r
}

func (r *rig) start(command uint16, block int, at uint32, n int) {
	r.SetWord(cs1, cclr)
	r.SetWord(cyl, uint16(block/66))
	r.SetWord(da, uint16(block/22%3<<8|block%22))
	r.SetWord(ba, uint16(at))
	r.SetWord(wc, uint16(-n/2))
	r.SetWord(cs1, cdt|command|uint16(at>>8)&0x300)
}

// do returns the error register after a command.
func (r *rig) do(command uint16, block int, at uint32, n int) uint16 {
	r.start(command, block, at, n)
	r.Settle()
	return r.Word(er)
}

func TestFindingDrives(t *testing.T) {
	r := newRig(t, &devicetest.Disk{})
	r.SetWord(cs1, cdt|ie|crdy)
	ubatest.Want(t, "the forced interrupt", r.Interrupt(), 0o210)
	for unit, want := range [][3]uint16{{0o100701, 0, 0}, {0o100201, dtye, 0}, {0, 0, ned}} {
		r.SetWord(cs1, cclr)
		r.SetWord(cs2, uint16(unit))
		r.SetWord(cs1, cdt|dclr)
		ubatest.Want(t, "status and errors", [3]uint16{r.Word(ds), r.Word(er), r.Word(cs2) & 0xFF00}, want)
		ubatest.Want(t, "the combined error", r.Word(cs1)&cclr != 0, unit > 0)
	}
}

func TestSeeksOverlapAndAskForAttention(t *testing.T) {
	r := newRig(t, &devicetest.Disk{})
	r.start(seekCmd|ie, 814*66, 0, 0)
	ubatest.Want(t, "the first interrupt", r.Interrupt(), 0o210)
	ubatest.Want(t, "positioning", r.Word(ds), 0o120501)
	ubatest.Want(t, "the longest seek", r.Settle(), 71*sbi.Millisecond)
	ubatest.Want(t, "the second interrupt", r.Interrupt(), 0o210)
	ubatest.Want(t, "attention", [2]uint16{r.Word(att), r.Word(cs1) & di}, [2]uint16{0o400, di})
	// VMS clears the controller and then enables interrupts, and must not miss a drive.
	r.SetWord(cs1, cclr)
	r.SetWord(cs1, ie)
	ubatest.Want(t, "an interrupt for old attention", r.Interrupt(), 0o210)
	r.do(dclr, 0, 0, 0)
	ubatest.Want(t, "attention after a clear", r.Word(att), 0)

	r.start(seekCmd, 813*66, 0, 0)
	r.SetWord(cs2, 1)
	r.SetWord(cyl, 400)
	r.SetWord(wc, 0xFF00)
	r.SetWord(cs1, read|ie)
	r.Wait(10 * sbi.Millisecond)
	ubatest.Want(t, "an interrupt during another drive's transfer", r.Interrupt(), 0)
	r.SetWord(da, 1)
	r.Settle()
	ubatest.Want(t, "at its end", [3]uint16{uint16(r.Interrupt()), r.Word(att), r.Word(cs2) & 0xFF00}, [3]uint16{0o210, 0o400, pge})
}

func TestTransfers(t *testing.T) {
	r, data := newRig(t, &devicetest.Disk{}), devicetest.Noise(1, 1024)
	const block, at = 65, 0xFF00 // both cross a boundary
	r.pack.Put(block, data)
	copy(r.Memory(at, 600), data[100:])
	ubatest.Want(t, "a write", r.do(write, block, at, 600), 0)
	ubatest.Want(t, "it is padded", bytes.Equal(r.pack.Get(block, 1024), append(bytes.Clone(data[100:700]), make([]byte, 424)...)), true)
	ubatest.Want(t, "the registers", [5]uint16{r.Word(cs1) & 0x300, r.Word(ba), r.Word(cyl), r.Word(da), r.Word(wc)}, [5]uint16{0x100, 344, 1, 1, 0})
	r.do(wcheck, block, at, 600)
	ubatest.Want(t, "a write check", r.Word(cs1)&cclr, 0)
	r.do(wcheck, block, at+2, 600)
	ubatest.Want(t, "one that fails", r.Word(cs2)&0xFF00, wce)
	r.do(read, 0, 0o760000, 2)
	ubatest.Want(t, "no memory", r.Word(cs2)&0xFF00, nem)
	r.do(read, 21, 0, 512)
	r.start(read, 22, 0, 22*512)
	ubatest.Want(t, "a track's time at 2400 rpm", r.Settle()/sbi.Millisecond, 25)

	r.start(0, 9, at, 512)
	r.SetWord(cs2, bai)
	r.SetWord(cs1, cdt|write)
	r.Settle()
	ubatest.Want(t, "one word fills the sector", bytes.Equal(r.pack.Get(9, 512), bytes.Repeat(data[100:102], 256)), true)

	ubatest.Want(t, "injecting", r.drive.InjectError(block), nil)
	ubatest.Want(t, "a flaw", r.do(read, block, 0, 1024), dck)
	ubatest.Want(t, "it stops after that sector", r.Word(wc), 0xFF00)
	position, sector := r.Word(ec1)-1, r.Memory(0, 512)
	burst := sector[position/8:]
	binary.LittleEndian.PutUint32(burst, binary.LittleEndian.Uint32(burst)^uint32(r.Word(ec2))<<(position%8))
	ubatest.Want(t, "it is corrected", bytes.Equal(sector, data[100:612]), true)
}

func TestErrors(t *testing.T) {
	r := newRig(t, &devicetest.Disk{})
	ubatest.Want(t, "an unknown command", r.do(0o33, 0, 0, 2), ilf)
	ubatest.Want(t, "no such cylinder", r.do(read, 53790, 0, 2), idae)
	ubatest.Want(t, "the last block", r.do(read, 53789, 0, 512), 0)
	ubatest.Want(t, "past it", r.do(read, 53789, 0, 514), coe)
	r.do(unloadCmd, 0, 0, 0)
	ubatest.Want(t, "unloaded", r.do(recal, 0, 0, 0), nxf)
	r.do(start, 0, 0, 0)
	ubatest.Want(t, "started", r.do(read, 0, 0, 2), 0)
	r.start(write, 0, 0, 2)
	r.drive.Mount(&devicetest.Disk{Locked: true})
	ubatest.Want(t, "a change of pack in mid-transfer", r.Word(er), uns)
	ubatest.Want(t, "before it is acknowledged", r.do(write, 0, 0, 2), nxf)
	r.do(pack, 0, 0, 0)
	ubatest.Want(t, "write-locked", r.do(write, 0, 0, 2), wle)
	var reported error
	r.pack.Err, r.drive.OnError = errors.New("unreadable"), func(err error) { reported = err }
	r.drive.Mount(r.pack)
	ubatest.Want(t, "the host's failure", r.do(read, 0, 0, 2), dck|ech)
	ubatest.Want(t, "what is reported", reported, r.pack.Err)
}

func TestFormattingMarksBadSectors(t *testing.T) {
	r := newRig(t, &devicetest.Disk{})
	const track = 5*66 + 2*22
	var headers [22][3]uint16
	for range headers {
		ubatest.Want(t, "reading a header", r.do(rhdr, track, 0, 0), 0)
		h := [3]uint16{r.Word(db), r.Word(db), r.Word(db)}
		sector := h[1] & 0o37
		ubatest.Want(t, "the header", h, [3]uint16{5, 0o140100 | sector, 5 ^ (0o140100 | sector)})
		headers[sector] = h
	}
	headers[3][1] ^= 0o40000
	headers[3][2] ^= 0o40000
	headers[9][0]++
	_, err := binary.Encode(r.Memory(0, 132), binary.LittleEndian, headers)
	ubatest.Want(t, "encoding", err, nil)
	ubatest.Want(t, "writing them", r.do(whdr, track, 0, 132), 0)
	ubatest.Want(t, "a bad sector", r.do(read, track+1, 512, 2048), bse)
	ubatest.Want(t, "where it stopped", [2]uint16{r.Word(da), r.Word(wc)}, [2]uint16{0x203, 0xFE00})
	ubatest.Want(t, "a wrong header", r.do(read, track+4, 512, 4096), opi)
}

func TestSnapshotInMidTransfer(t *testing.T) {
	old, data := newRig(t, &devicetest.Disk{}), devicetest.Noise(2, 4096)
	copy(old.Memory(0, 4096), data)
	old.start(write|ie, 30000, 0, 4096)
	old.Wait(5 * sbi.Millisecond)
	r := newRig(t, old.pack.Clone())
	r.Resume(old.Rig)
	ubatest.Transfer(t, old.controller.Snapshot(), r.controller.Restore)
	ubatest.Want(t, "the time left", r.Settle(), old.Settle())
	ubatest.Want(t, "the interrupt", r.Interrupt(), 0o210)
	ubatest.Want(t, "the data is there", bytes.Equal(r.pack.Get(30000, 4096), data), true)
}

func FuzzRegisters(f *testing.F) {
	for command := byte(1); command < 32; command += 2 {
		f.Add([]byte{8, 0x2E, 3, 3, 20, 2, 1, 0, 0xF0, 0, command, 4, 16, 0, 9})
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		r := newRig(t, &devicetest.Disk{})
		for script = script[:min(len(script), 600)]; len(script) >= 3; script = script[3:] {
			switch op, v := uint32(script[0]%22), binary.LittleEndian.Uint16(script[1:]); op {
			case 16:
				r.Wait(sbi.Cycle(v) * 64)
			case 17:
				r.drive.Unmount()
			case 18:
				r.pack.Locked = v&1 != 0
				r.drive.Mount(r.pack)
			case 19:
				r.SetByte(cs1+uint32(script[1]%32), script[2])
			case 20:
				r.Word(cs1 + uint32(v)&30)
			case 21:
				_ = r.drive.InjectError(int64(v) - 1)
			default:
				r.SetWord(cs1+2*op, v)
			}
			ubatest.Want(t, "restoring", r.controller.Restore(r.controller.Snapshot()), nil)
		}
		r.Settle()
		ubatest.Want(t, "ready in the end", r.Word(cs1)&crdy, crdy)
		ubatest.Want(t, "written past the end", bytes.Equal(r.pack.Get(53790, 512), make([]byte, 512)), true)
	})
}
