package mba_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/rp"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	. "github.com/vax11/vax11/internal/testkit/mbatest"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/sbi"
)

const (
	cs1, ds, er1, as, dt, dc = 0, 1, 2, 4, 6, 10

	seek, check, write, read = 0o05, 0o51, 0o61, 0o71

	busy, programmingError, noDrive, attention = 1 << 31, 1 << 19, 1 << 18, 1 << 16
)

// twoDisks returns a rig with RP06s as drives 1 and 2, and their packs.
func twoDisks(t testing.TB) (*Rig, []*devicetest.Disk) {
	r, packs := New(t), []*devicetest.Disk{nil, {}, {}}
	for unit := 1; unit <= 2; unit++ {
		rp.New(r.Adaptor, unit, drive.RP06).Mount(packs[unit])
		packs[unit].Put(0, devicetest.Noise(byte(unit), 1<<16))
	}
	r.Reset()
	return r, packs
}

func TestFourAdaptorsAnswerInTheirSlots(t *testing.T) {
	r := New(t)
	for tr := sbi.TR(9); tr <= 11; tr++ {
		mba.New(r.Bus, r.RAM, tr)
	}
	for i := range uint32(4) {
		r.Want(i*0x2000, 0xFF, 0x20)
		r.Set(i*0x2000+Control, 1)
		r.Set(i*0x2000+Control, 4) // straight after, as 32V does
		r.Get(i*0x2000 + Reg(0, ds))
		if got, want := r.Bus.Acknowledge(0x15), sbi.Vector(0x160+4*i); got != want {
			t.Errorf("adaptor %d has vector %X, want %X", i, got, want)
		}
	}
}

func TestOnlyAlignedLongwordsAreWritten(t *testing.T) {
	r, _ := twoDisks(t)
	r.Set(Reg(1, cs1), read)
	if v, ok := r.Bus.Read(0x2001000B, sbi.Byte); v != 0x80 || !ok {
		t.Errorf("the status's last byte read as %X, %v", v, ok)
	}
	if _, ok := r.Bus.Read(0x20010020, sbi.Long); ok {
		t.Error("a register that does not exist was read")
	}
	for pa, size := range map[sbi.Addr]sbi.Size{0x20010008: sbi.Word, 0x20010404: sbi.Byte, 0x2001000A: sbi.Long, 0x20010020: sbi.Long, 0x20010C00: sbi.Long} {
		if r.Adaptor.Write(uint32(pa-0x20010000), size, 0) {
			t.Errorf("write of %d bytes at %X was accepted", size, pa)
		}
	}
}

func TestAttentionIsHeldBackDuringATransfer(t *testing.T) {
	r, _ := twoDisks(t)
	r.Set(Reg(2, dc), 1)
	r.Set(Reg(2, cs1), seek)
	r.Prepare(1 << 16)
	r.Set(Reg(1, cs1), read)
	r.Step()
	r.Want(Reg(0, as), 0xFF, 1<<2)
	r.WantStatus(busy | attention)
	if r.Interrupted() {
		t.Fatal("the seek interrupted the transfer")
	}
	r.Settle()
	r.WantStatus(Done | attention)
	if !r.Interrupted() || r.Interrupted() {
		t.Fatal("want exactly one interrupt at the end")
	}
}

func TestAPendingInterruptIsWithdrawn(t *testing.T) {
	for name, withdraw := range map[string]func(*Rig){
		"transfer starts":   func(r *Rig) { r.Prepare(512); r.Set(Reg(1, cs1), read) },
		"attention cleared": func(r *Rig) { r.Set(Reg(0, as), 1<<2) },
		"drive cleared":     func(r *Rig) { r.Set(Reg(2, cs1), 0o11) },
		"disabled":          func(r *Rig) { r.Set(Control, 0) },
		"initialised":       func(r *Rig) { r.Reset() },
		"unjammed":          func(r *Rig) { r.Bus.Unjam() },
	} {
		r, _ := twoDisks(t)
		r.Command(2, seek)
		if r.Bus.Requests() == 0 {
			t.Fatal("the seek did not interrupt")
		}
		if withdraw(r); r.Interrupted() {
			t.Errorf("%s: still interrupting", name)
		}
	}
}

// 32V never clears the attention of a third drive.
func TestAttentionThatIsIgnoredInterruptsOnce(t *testing.T) {
	r, _ := twoDisks(t)
	r.Command(2, seek)
	r.Interrupted()
	r.Set(Status, ^uint32(0))
	r.Set(Control, 4)
	if r.Interrupted() {
		t.Error("interrupted again")
	}
	if r.Command(1, seek); !r.Interrupted() {
		t.Error("another drive's attention was lost")
	}
	r.Set(Control, 0)
	if r.Set(Control, 4); !r.Interrupted() {
		t.Error("enabling did not interrupt")
	}
}

func TestNothingCompletesAtOnce(t *testing.T) {
	for _, command := range []uint32{seek, 0o07, 0o15, 0o17, 0o31, check, write, read, 0o77} {
		r, _ := twoDisks(t)
		r.Prepare(1)
		r.Set(Reg(1, cs1), command)
		r.Wait(26 * 11) // instructions, of average cycles
		r.Want(Reg(1, ds), 0o200, 0)
		if r.Interrupted() {
			t.Errorf("command %o interrupted at once", command)
		}
		if r.Settle(); !r.Interrupted() {
			t.Errorf("command %o never interrupted", command)
		}
	}
}

func TestDisturbingATransferIsAProgrammingError(t *testing.T) {
	for name, disturb := range map[string]func(*Rig){
		"second transfer": func(r *Rig) { r.Set(Reg(2, cs1), read) },
		"address":         func(r *Rig) { r.Set(Address, 100) },
		"count":           func(r *Rig) { r.Set(Count, 0xFFFF) },
		"write map":       func(r *Rig) { r.Set(Map, 0) },
		"read map":        func(r *Rig) { r.Want(Map, ^uint32(0), 0) },
		"maintenance":     func(r *Rig) { r.Set(Control, 0xC) },
	} {
		t.Run(name, func(t *testing.T) {
			r, packs := twoDisks(t)
			r.Prepare(1024)
			r.Set(Reg(1, cs1), read)
			disturb(r)
			r.Settle()
			r.WantStatus(Done | programmingError)
			r.WantMemory(packs[1].Get(0, 1024))
		})
	}
}

func TestDriveRegistersCarryTheAdaptorsStatus(t *testing.T) {
	r, _ := twoDisks(t)
	r.Command(2, seek)
	r.Prepare(512)
	r.Set(Reg(1, cs1), read)
	r.Want(Reg(2, dt), ^uint32(0), busy|attention|0o20022)
}

func TestAttentionSummaryIsShared(t *testing.T) {
	r, _ := twoDisks(t)
	r.Command(1, seek)
	r.Command(2, seek)
	r.Want(Reg(0, as), 0xFFFF, 0b110) // there is no drive 0
	r.Set(Reg(7, as), 0b010)
	r.Want(Reg(1, as), 0xFFFF, 0b100)
	r.Want(Reg(1, ds), 0o100000, 0)
	r.Want(Reg(2, ds), 0o100000, 0o100000)
	r.WantStatus(attention)
}

func TestAbsentDrive(t *testing.T) {
	r, _ := twoDisks(t)
	if v, ok := r.Bus.Peek(0x20010404, sbi.Long); v != 0 || !ok {
		t.Errorf("Peek = %X, %v", v, ok)
	}
	r.Want(Reg(1, cs1), 0o4000, 0o4000)
	r.Want(Reg(1, ds), 0o400, 0o400)
	r.WantStatus(0)
	r.Want(Reg(3, ds), 0xFFFF, 0)
	r.WantStatus(noDrive)
	r.Set(Status, noDrive)
	r.WantStatus(0)
	r.Transfer(3, read, 512)
	r.WantStatus(noDrive | 0x3100) // a missed transfer
}

func TestAbsentRegister(t *testing.T) {
	r, _ := twoDisks(t)
	r.Get(Reg(1, 16))
	r.Want(Reg(1, er1), 0xFFFF, 2)
}

func TestTransfersFollowTheMapFromAnyByte(t *testing.T) {
	r, packs := twoDisks(t)
	frames := []uint32{7, 3, 4, 200}
	scatter := func(command uint32) {
		r.Prepare(1500)
		for i, frame := range frames {
			r.Set(Map+4*uint32((254+i)%256), 1<<31|frame)
		}
		r.Set(Address, 254*512+301)
		r.Command(1, command)
		r.WantStatus(Done)
		r.Want(Address, ^uint32(0), 301+1500-1024)
		r.Want(Count, ^uint32(0), 0)
	}
	scatter(read)
	var got []byte
	for _, frame := range frames {
		got = append(got, r.RAM.Bytes()[frame*512:][:512]...)
	}
	if want := slices.Concat(make([]byte, 301), packs[1].Get(0, 1500), make([]byte, 247)); !bytes.Equal(got, want) {
		t.Error("the read went astray")
	}
	scatter(write) // to the next sector, which is 3
	if !bytes.Equal(packs[1].Get(3, 1500), packs[1].Get(0, 1500)) {
		t.Error("the write went astray")
	}
}

func TestBadMapEntriesAbort(t *testing.T) {
	for _, c := range []struct{ entry, command, status uint32 }{
		{5, read, 0x10}, {5, write, 0x10}, {1<<31 | 512, read, 0x2}, {1<<31 | 512, write, 0x1}, {1<<31 | 512, check, 0x1},
	} {
		r, packs := twoDisks(t)
		r.Prepare(2048)
		r.Set(Map, 1<<31|511) // the last page there is
		r.Set(Map+4, c.entry)
		copy(r.RAM.Bytes()[511*512:], packs[1].Get(0, 512))
		r.Command(1, c.command)
		r.WantStatus(0x3000 | c.status)
		r.Want(Count, 0xFFFF, 0x10000-1536)
		if !bytes.Equal(packs[1].Get(0, 2048), devicetest.Noise(1, 2048)) {
			t.Errorf("%+v changed the pack", c)
		}
	}
}

func TestWriteCheck(t *testing.T) {
	for wrong, status := range map[int]uint32{1024: Done, 600: 0x3200, 601: 0x3400} {
		r, packs := twoDisks(t)
		copy(r.Memory(1024), packs[1].Get(0, 1024))
		r.Memory(1025)[wrong]++
		r.Transfer(1, check, 1024)
		r.WantStatus(status)
		r.Want(Count, 0xFFFF, uint32(uint16(min(wrong+1, 1024)-1024)))
	}
}

func TestAbortAndInitialiseStopAWrite(t *testing.T) {
	for control, status := range map[uint32]uint32{1: 0, 2: 0x3000} {
		r, packs := twoDisks(t)
		before := packs[1].Clone()
		r.Prepare(512)
		r.Set(Reg(1, cs1), write)
		r.Set(Control, control)
		r.Settle()
		r.WantStatus(status)
		r.Want(Reg(1, ds), 0o200, 0o200)
		if !packs[1].Equal(before) {
			t.Errorf("control %d: the write went ahead", control)
		}
	}
}

func TestDMAIsReportedAheadOfTime(t *testing.T) {
	r, _ := twoDisks(t)
	var got []sbi.DMA
	r.Bus.WatchDMA(func(d sbi.DMA) { got = append(got, d) })
	r.Transfer(1, read, 22*512)
	if len(got) != 1 || got[0].TR != 8 || got[0].Bytes != 22*512 || !got[0].ToMemory || got[0].Start+got[0].Duration != r.Bus.Clock.Now() {
		t.Fatalf("got %+v", got)
	}
	r.WantTime("a track", got[0].Duration, 16.67)
}

func TestATransferIsCheap(t *testing.T) {
	r, packs := twoDisks(t)
	stores := 0
	r.RAM.Watch(func(sbi.Addr, int) { stores++ })
	packs[1].Calls = 0
	r.Transfer(1, read, 1<<16)
	if packs[1].Calls != 1 || stores != 1 {
		t.Errorf("%d reads of the host and %d stores", packs[1].Calls, stores)
	}
	if n := testing.AllocsPerRun(10, func() { r.Transfer(1, read, 1<<16) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
