package rx01

import (
	"bytes"
	"slices"
	"testing"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/devices/cty"
	"github.com/vax11/vax11/sbi"
)

type diskette struct {
	data   [Tracks * Sectors * SectorSize]byte
	locked bool
}

func (d *diskette) ReadAt(p []byte, off int64) (int, error)  { return copy(p, d.data[off:]), nil }
func (d *diskette) WriteAt(p []byte, off int64) (int, error) { return copy(d.data[off:], p), nil }
func (d *diskette) ReadOnly() bool                           { return d.locked }

type silent struct{}

func (silent) Print(byte)          {}
func (silent) Request(cty.Request) {}
func (silent) Memory(uint8) byte   { return 0 }

type rig struct {
	bus   *sbi.Bus
	port  *cty.Port
	drive *Drive
}

func newRig(d *diskette) rig {
	bus := sbi.New()
	port := cty.New(bus, silent{}, 0)
	r := rig{bus, port, New(&bus.Clock, port)}
	if d != nil {
		r.drive.Mount(d)
	}
	return r
}

func (r rig) send(words ...uint32) {
	for _, w := range words {
		r.port.WriteIPR(ipr.TXDB, w)
	}
}

// answer reads RXDB until the machine is quiet.
func (r rig) answer() (words []uint32) {
	for {
		if csr, _ := r.port.ReadIPR(ipr.RXCS); csr&0x80 != 0 {
			w, _ := r.port.ReadIPR(ipr.RXDB)
			words = append(words, w)
		}
		if r.bus.Clock.Next() == sbi.Never {
			return words
		}
		r.bus.Clock.AdvanceTo(r.bus.Clock.Next())
	}
}

func sector(fill uint32) []uint32 { return slices.Repeat([]uint32{0x100 | fill}, SectorSize) }

func TestProtocol(t *testing.T) {
	write := func(command uint32) []uint32 { return append([]uint32{command, 0x103, 0x102}, sector('x')...) }
	read := []uint32{0x900, 0x103, 0x102}
	d := &diskette{}
	r := newRig(d)
	for _, step := range []struct {
		name       string
		send, want []uint32
	}{
		{"status at power-up", []uint32{0x902}, []uint32{0x204}},
		{"write", write(0x901), []uint32{0x200}},
		{"read", read, append([]uint32{0x200}, sector('x')...)},
		{"write deleted data", write(0x903), []uint32{0x240}},
		{"read deleted data", read, append([]uint32{0x240}, sector('x')...)},
		{"sector 0", []uint32{0x900, 0x100, 0x100}, []uint32{0x280}},
		{"track 77", []uint32{0x900, 0x101, 0x100 + 77}, []uint32{0x280}},
		{"data with no command", []uint32{0x101}, []uint32{0x905}},
		{"a command within a command", []uint32{0x900, 0x900}, []uint32{0x905}},
		{"cancel", append(read, 0x904), nil},
	} {
		r.send(step.send...)
		if got := r.answer(); !slices.Equal(got, step.want) {
			t.Errorf("%s: got %X, want %X", step.name, got, step.want)
		}
	}
	if at := (2*26 + 2) * 128; bytes.IndexByte(d.data[:], 'x') != at || bytes.Count(d.data[:], []byte("x")) != 128 {
		t.Errorf("track 2, sector 3 is not the 128 bytes at %d", at)
	}
}

func TestWritingNeedsAnUnlockedDiskette(t *testing.T) {
	for _, d := range []*diskette{nil, {locked: true}} {
		r := newRig(d)
		r.send(append([]uint32{0x901, 0x101, 0x101}, sector('x')...)...)
		if got := r.answer(); !slices.Equal(got, []uint32{0x280}) || d != nil && d.data != (diskette{}).data {
			t.Errorf("got %X, or the diskette changed", got)
		}
	}
}

func TestSnapshotInMidTransfer(t *testing.T) {
	d := &diskette{}
	d.data[40*26*128] = 7
	a, b := newRig(d), newRig(d)
	a.send(0x900, 0x101, 0x100+40)
	a.bus.Clock.AdvanceTo(100 * sbi.Millisecond)
	for _, err := range []error{b.bus.Restore(a.bus.Snapshot()), b.port.Restore(a.port.Snapshot()), b.drive.Restore(a.drive.Snapshot())} {
		if err != nil {
			t.Fatal(err)
		}
	}
	want, got := a.answer(), b.answer()
	if !slices.Equal(got, want) || got[1] != 0x107 || a.bus.Clock.Now() != b.bus.Clock.Now() {
		t.Errorf("resumed, the read gave %X", got)
	}
	if now := a.bus.Clock.Now(); now < 400*sbi.Millisecond || now > 620*sbi.Millisecond {
		t.Errorf("forty steps and under a turn took %d ms", now/sbi.Millisecond)
	}
}

// FuzzRegisters drives the console's registers and the floppy behind them.
func FuzzRegisters(f *testing.F) {
	f.Add([]byte{0x39, 0, 0x31, 1, 0x31, 1, 0x40, 200, 0x51, 0})
	f.Fuzz(func(t *testing.T, traffic []byte) {
		r := newRig(&diskette{})
		for pair := range slices.Chunk(traffic[:len(traffic)&^1], 2) {
			op, low, v := pair[0]>>4&7, pair[0]&0xF, pair[1]
			switch op {
			case 4:
				r.bus.Clock.AdvanceTo(r.bus.Clock.Now() + sbi.Cycle(v)*sbi.Millisecond)
			case 5:
				r.port.ReadIPR(ipr.RXCS + ipr.Number(low&3))
			case 6:
				r.port.Type([]byte{v})
			case 7:
				r.send(sector(uint32(v))[:int(low)*8]...)
			default:
				r.port.WriteIPR(ipr.RXCS+ipr.Number(op), uint32(low)<<8|uint32(v))
			}
		}
		if r.port.Restore(r.port.Snapshot()) != nil || r.drive.Restore(r.drive.Snapshot()) != nil {
			t.Fatal("a state that was reached cannot be restored")
		}
		r.send(0x904)
		r.answer()
		r.send(0x900, 0x101, 0x101)
		if got := r.answer(); len(got) != 1+SectorSize {
			t.Fatalf("after a cancel, a read gave %X", got)
		}
	})
}
