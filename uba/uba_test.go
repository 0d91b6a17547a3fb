package uba_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	. "github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

const (
	base       = 0o764000
	byteOffset = 1 << 25
	notEmpty   = 1 << 31
)

func path(n uint32) uint32 { return n << 21 }

// latch is a device of two plain registers.
type latch struct {
	words         [2]uint16
	reads, resets int
}

func (l *latch) Peek(off uba.Addr) uint16 { return l.words[off/2] }
func (l *latch) Read(off uba.Addr) uint16 { l.reads++; return l.Peek(off) }
func (l *latch) Reset()                   { l.resets++ }
func (l *latch) Write(off uba.Addr, v uint16, lanes uba.Lanes) {
	l.words[off/2] = lanes.Merge(l.words[off/2], v)
}

func withLatch(t testing.TB) (*Rig, *latch) {
	r, l := New(t), new(latch)
	r.Adaptor.Attach(base, 4, l)
	return r, l
}

func TestAdaptorIdentifiesItself(t *testing.T) {
	r := New(t)
	Want(t, "configuration", r.Reg(Config), 0x1_0028)
	uba.New(r.Bus, r.RAM, 4)
	second, _ := r.Bus.Read(0x2000_8000, sbi.Long)
	Want(t, "the second adaptor's type", second&0xFF, 0x29)
	Want(t, "its space", uba.Space(4), 0x2014_0000)
}

func TestAbsentAddressTimesOutWithoutMachineCheck(t *testing.T) {
	r := New(t)
	if _, ok := r.Bus.Peek(0x2010_0000+base, sbi.Word); !ok || r.Reg(Status) != 0 {
		t.Fatal("the console's look must succeed and leave no trace")
	}
	Want(t, "an absent word", r.Word(base), 0)
	Want(t, "status", r.Reg(Status), 1)
	r.SetWord(0o1000, 1)
	Want(t, "status after a second time-out", r.Reg(Status), 5)
	Want(t, "the failed address", r.Reg(0x14)*4, base)
	Want(t, "interrupt while probing", r.Interrupt(), 0)
	r.SetReg(Status, r.Reg(Status))
	Want(t, "status written back", r.Reg(Status), 0)
}

func TestSizesOfReferences(t *testing.T) {
	r, l := withLatch(t)
	r.SetWord(base+2, 0x1234)
	r.SetByte(base+3, 0xAB)
	r.SetByte(base, 0xCD)
	Want(t, "the registers", l.words, [2]uint16{0xCD, 0xAB34})
	Want(t, "hidden reads", l.reads, 0)
	Want(t, "a high byte", r.Byte(base+3), 0xAB)
	Want(t, "a low byte", r.Byte(base+2), 0x34)
	for _, bad := range []struct {
		pa   sbi.Addr
		size sbi.Size
	}{
		{0x2010_0000 + base, sbi.Long}, {0x2010_0001 + base, sbi.Word},
		{0x2000_6000, sbi.Word}, {0x2000_6000, sbi.Byte}, {0x2000_6002, sbi.Long},
		{0x2000_6080, sbi.Long}, {0x2000_6800 + 4*496, sbi.Long},
	} {
		if _, ok := r.Bus.Read(bad.pa, bad.size); ok {
			t.Errorf("a read of %d bytes at %X succeeded", bad.size, bad.pa)
		}
	}
}

func TestReadingTheVectorAcknowledges(t *testing.T) {
	r := New(t)
	near, far := r.Adaptor.NewRequest(uba.BR5, 0o310), r.Adaptor.NewRequest(uba.BR5, 0o300)
	Want(t, "the vector with nobody asking", r.Reg(BRRVR5), 0)
	far.Set(true)
	near.Set(true)
	r.Bus.Acknowledge(0x15)
	peeked, _ := r.Bus.Peek(0x2000_6034, sbi.Long)
	Want(t, "a look at the vector", peeked, 0o310)
	Want(t, "first", r.Interrupt(), 0o310)
	Want(t, "second", r.Interrupt(), 0o300)
	Want(t, "third", r.Interrupt(), 0)

	near.Set(true)
	near.Set(false)
	Want(t, "a withdrawn request", r.Interrupt(), 0)

	r.SetReg(Control, 0x20)
	near.Set(true)
	Want(t, "with the field switch off", r.Interrupt(), 0)
	r.SetReg(Control, 0x60)
	Want(t, "and on again", r.Interrupt(), 0o310)
}

func TestEachLevelHasItsOwnVectors(t *testing.T) {
	r := New(t)
	for i, scb := range []sbi.Vector{0x10C, 0x14C, 0x18C, 0x1CC} {
		r.Adaptor.NewRequest(uba.BR4+uba.Level(i), uba.Vector(0o200+4*i)).Set(true)
		Want(t, "requests", r.Bus.Requests(), 1<<(0x14+i))
		Want(t, "SCB vector", r.Bus.Acknowledge(sbi.IPL(0x14+i)), scb)
		Want(t, "BRRVR", r.Reg(uint32(0x30+4*i)), uint32(0o200+4*i))
	}
}

func TestAdaptorAsksForServiceItself(t *testing.T) {
	r := New(t)
	r.SetReg(Control, 0x78)
	r.Word(base)
	r.Adaptor.NewRequest(uba.BR5, 0o300).Set(true)
	Want(t, "the vector", r.Interrupt(), 1<<31|0o300)
	r.SetReg(Status, r.Reg(Status))
	Want(t, "once status is cleared", r.Interrupt(), 0)
}

func TestEnablesSurviveInitialisation(t *testing.T) {
	r, l := withLatch(t)
	request := r.Adaptor.NewRequest(uba.BR5, 0o300)
	request.Set(true)
	r.SetReg(Control, 1)
	r.SetReg(Control, 0x78)
	Want(t, "UNIBUS ready at once", r.Reg(Config)&0x1_0000, 0)
	r.Settle()
	Want(t, "configuration", r.Reg(Config), 0x1_0028)
	Want(t, "control", r.Reg(Control), 0x78)
	Want(t, "a map register", r.Reg(Map+4), 0)
	Want(t, "device resets", l.resets, 1)
	Want(t, "an old request", r.Interrupt(), 0)
	request.Set(true)
	Want(t, "a new one", r.Interrupt(), 0o300)
}

func TestUnibusPowerFailKeepsTheMap(t *testing.T) {
	r, l := withLatch(t)
	r.SetReg(Control, 2)
	r.Settle()
	Want(t, "while down", r.Reg(Config), 0x2_0028)
	r.SetReg(Control, 4)
	r.SetReg(Config, r.Reg(Config))
	Want(t, "before it is up", r.Interrupt(), 0)
	r.Settle()
	Want(t, "its coming up", r.Interrupt(), 1<<31)
	Want(t, "a map register", r.Reg(Map+4), Valid|1)
	r.Bus.Unjam()
	Want(t, "device resets", l.resets, 2)
	Want(t, "after UNJAM", r.Interrupt(), 0)
}

func TestDMAFollowsTheMap(t *testing.T) {
	r, data := New(t), devicetest.Noise(1, 600)
	r.SetReg(Map+4*1, Valid|byteOffset|40) // the direct path ignores the offset
	r.SetReg(Map+4*2, Valid|20)
	Want(t, "bytes stored", r.Adaptor.Store(512+100, data), 600)
	if !bytes.Equal(r.Memory(40*512+100, 412), data[:412]) || !bytes.Equal(r.Memory(20*512, 188), data[412:]) {
		t.Fatal("the data is not where the map says")
	}
	back := make([]byte, 600)
	Want(t, "bytes fetched, with the address wrapped at 18 bits", r.Adaptor.Fetch(1<<18+512+100, back), 600)
	Want(t, "the data", string(back), string(data))
}

func TestDMAErrors(t *testing.T) {
	r, p := New(t), make([]byte, 1024)
	r.SetReg(Control, 0x70)
	Want(t, "bytes before the I/O page", r.Adaptor.Store(0o760000-10, p), 10)
	r.SetReg(Control, 0x70|1<<26)
	Want(t, "bytes through a disabled register", r.Adaptor.Store(15*512, p), 0)
	Want(t, "status, since the adaptor took no part", r.Reg(Status), 0)

	r.SetReg(Map+4*21, 21)
	Want(t, "bytes before an invalid page", r.Adaptor.Fetch(20*512+2, p), 510)
	Want(t, "status", r.Reg(Status), 0x10)
	Want(t, "the failed register", r.Reg(0x10), 21)
	Want(t, "the interrupt", r.Interrupt(), 1<<31)
	r.SetReg(Status, 0x10)

	r.SetReg(Map+4*22, Valid|path(3)|5000)
	Want(t, "bytes to absent memory", r.Adaptor.Store(22*512, p), 0)
	Want(t, "status", r.Reg(Status), 0x40)
	Want(t, "the path's error", r.Reg(Paths+4*3)>>30, 1)
	r.SetReg(Paths+4*3, 1<<30)
	Want(t, "cleared", r.Reg(Paths+4*3)>>30, 0)
}

func TestBufferedPathHoldsTheTailUntilPurged(t *testing.T) {
	r := New(t)
	r.SetReg(Map+4, Valid|path(5)|1)
	r.Adaptor.Store(512, []byte("abcdefgh12"))
	r.Adaptor.Store(522, []byte("34"))
	Want(t, "memory", string(r.Memory(512, 13)), "abcdefgh\x00\x00\x00\x00\x00")
	Want(t, "the path's register", r.Reg(Paths+4*5), notEmpty|1<<29|0x0F<<16|523>>2)

	resumed := New(t)
	resumed.Resume(r)
	resumed.SetReg(Paths+4*5, resumed.Reg(Paths+4*5)|notEmpty)
	Want(t, "memory after a purge", string(resumed.Memory(512, 13)), "abcdefgh1234\x00")
	Want(t, "not empty", resumed.Reg(Paths+4*5)&notEmpty, 0)
}

// A driver maps an odd buffer with the byte offset, and gives its device the
// even address below. Nothing beside the buffer may change.
func TestEveryAlignmentThroughABufferedPath(t *testing.T) {
	frames := []uint32{9, 3, 7, 12}
	for _, start := range []uint32{0, 1, 2, 3, 7, 8, 9, 505, 510, 511} {
		for _, n := range []int{1, 2, 7, 8, 9, 511, 512, 513, 1024} {
			r, data := New(t), devicetest.Noise(byte(n), n)
			want := make([]byte, r.RAM.Size())
			for i, frame := range frames {
				r.SetReg(Map+4*uint32(i), Valid|path(1)|start%2*byteOffset|frame)
			}
			for i, b := range data {
				at := start + uint32(i)
				want[frames[at/512]*512+at%512] = b
			}
			back := make([]byte, n)
			r.Adaptor.Store(uba.Addr(start&^1), data[:n/2])
			r.Adaptor.Store(uba.Addr(start&^1)+uba.Addr(n/2), data[n/2:])
			r.SetReg(Paths+4, notEmpty)
			r.Adaptor.Fetch(uba.Addr(start&^1), back)
			if !bytes.Equal(r.RAM.Bytes(), want) || !bytes.Equal(back, data) {
				t.Fatalf("%d bytes from offset %d went astray", n, start)
			}
		}
	}
}

func TestTransfersShareOneAndAHalfMegabytesASecond(t *testing.T) {
	r := New(t)
	var reported int
	r.Bus.WatchDMA(func(d sbi.DMA) { reported += d.Bytes })
	Want(t, "the end of a fast device's transfer", r.Adaptor.Reserve(15000, true, 0, 1), 10*sbi.Millisecond)
	Want(t, "of another beside it", r.Adaptor.Reserve(15000, false, 0, 1), 20*sbi.Millisecond)
	Want(t, "of a slow device's", r.Adaptor.Reserve(15000, true, 0, sbi.Second), sbi.Second)
	Want(t, "of one that overtakes it", r.Adaptor.Reserve(15000, true, 0, 1), 40*sbi.Millisecond)
	Want(t, "bytes reported to the SBI", reported, 60000)
}

func FuzzRegisters(f *testing.F) {
	f.Add([]byte("\x01\x00\x02\x01\x00\x20\x82\x03\x00\x00\x01\x02\x00\x00\x01\x11\x00\x00\x00\x00\x80"))
	f.Fuzz(func(t *testing.T, script []byte) {
		r, _ := withLatch(t)
		for ; len(script) >= 7; script = script[7:] {
			off, v := uint32(binary.LittleEndian.Uint16(script[1:])), binary.LittleEndian.Uint32(script[3:])
			size, p := sbi.Size(1)<<(script[0]>>4%3), make([]byte, off%2000)
			switch script[0] % 8 {
			case 0:
				r.Bus.Read(0x2000_6000+sbi.Addr(off%0x2000), size)
			case 1:
				r.SetReg(off*4%0x1000, v)
			case 2:
				r.Bus.Read(0x2013_E000+sbi.Addr(off%0x2000), size)
			case 3:
				r.Adaptor.Store(uba.Addr(v), p)
			case 4:
				r.Adaptor.Fetch(uba.Addr(v), p)
			case 5:
				r.Bus.Write(0x2013_E000+sbi.Addr(off%0x2000), size, v)
			default:
				r.Settle()
			}
		}
		r.Settle()
		r.Interrupt() // which fails on a request that has no vector
	})
}
