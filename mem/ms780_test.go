package mem

import (
	"bytes"
	"slices"
	"testing"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/sbi"
)

func machine(size int) (*sbi.Bus, *Controllers) {
	bus := sbi.New()
	return bus, Attach(bus, NewRAM(size))
}

func TestControllersDescribeAllOfMemory(t *testing.T) {
	for size, want := range map[int][]uint32{ // registers A and B of each
		512 << 10: {0x0E10, 0x3000},
		4 << 20:   {0x7E10, 0x3000},
		8 << 20:   {0x7E10, 0x3000, 0x7E10, 0x203000},
		9 << 20:   {0x1068, 0x3000},
		24 << 20:  {0x1E68, 0x3000, 0x0E68, 0x803000},
		64 << 20:  {0x3E70, 0x3000, 0x3E70, 0x1003000},
	} {
		bus, _ := machine(size)
		var got []uint32
		for _, base := range []sbi.Addr{0x20002000, 0x20004000} {
			if a, ok := bus.Read(base, sbi.Long); ok {
				b, _ := bus.Read(base+4, sbi.Long)
				got = append(got, a, b)
			}
			if log, _ := bus.Read(base+8, sbi.Long); log != 0 {
				t.Errorf("%d bytes: error log %X", size, log)
			}
		}
		if CheckSize(size) != nil || !slices.Equal(got, want) {
			t.Errorf("%d bytes: %X, want %X", size, got, want)
		}
	}
	for _, size := range []int{-1 << 20, 0, 100 << 10, 8<<20 + 64<<10, 65 << 20} {
		if CheckSize(size) == nil {
			t.Errorf("%d bytes were accepted", size)
		}
	}
}

// The writes are those of 4.3BSD's memenable and memerr.
func TestInjectedErrorIsLoggedAndThenInhibited(t *testing.T) {
	const log = 0x20004008
	bus, cs := machine(8 << 20)
	inject := func(pa sbi.Addr, want uint32, interrupt bool) {
		t.Helper()
		err := cs.InjectError(pa)
		got, _ := bus.Read(log, sbi.Long)
		if err != nil || got != want || interrupt != (bus.Requests() != 0 && bus.Acknowledge(0x1A) == 0x54) {
			t.Errorf("log %X, want %X; error %v; want interrupt %v", got, want, err, interrupt)
		}
	}
	bus.Write(log, sbi.Long, 0x30000000)
	bus.IPROwner(ipr.SBIER).WriteIPR(ipr.SBIER, 3<<14)
	inject(0x4E0010, 0x1_38002_38, true) // board 3, upper bank, quadword 2
	flags, _ := bus.Read(log+3, sbi.Byte)
	if low, _ := bus.Read(log, sbi.Word); flags != 0x13 || low != 0x0238 {
		t.Errorf("the log's parts read as %X and %X", flags, low)
	}
	inject(0x400000, 0x3_38002_38, true)
	bus.Write(log, sbi.Long, 0x70000000)
	inject(0x400000, 0x5_00000_38, false)

	other, restored := machine(8 << 20)
	if err := restored.Restore(cs.Snapshot()); err != nil {
		t.Fatal(err)
	}
	if got, _ := other.Read(log, sbi.Long); got != 0x5_00000_38 || cs.InjectError(8<<20) == nil || cs.Restore(State{}) == nil {
		t.Error("the log was not restored, or something impossible was accepted")
	}
}

// VMS's handler looks no further unless bit 20 of register A is set, and then counts the error by bit 9 of C.
func TestAnMS780ESummarisesItsErrors(t *testing.T) {
	const a, c, summary, corrected = 0x20002000, 0x20002008, 1 << 20, 1 << 9
	bus, cs := machine(16 << 20)
	if err := cs.InjectError(0x1000); err != nil {
		t.Fatal(err)
	}
	config, _ := bus.Read(a, sbi.Long)
	log, _ := bus.Read(c, sbi.Long)
	bus.Write(c, sbi.Long, log)
	if after, _ := bus.Read(a, sbi.Long); config&summary == 0 || log&corrected == 0 || after != config&^summary {
		t.Errorf("A was %X and C %X, and then A %X", config, log, after)
	}
}

func TestQuadwordClear(t *testing.T) {
	bus, cs := machine(1 << 20)
	copy(cs.ram.Bytes()[7:], "0123456789")
	owner := bus.IPROwner(ipr.SBIQC)
	if owner.WriteIPR(ipr.SBIQC, 4) || !owner.WriteIPR(ipr.SBIQC, 8) || string(cs.ram.Bytes()[7:17]) != "0\x00\x00\x00\x00\x00\x00\x00\x009" {
		t.Error("want only an aligned quadword cleared")
	}
}

// No traffic to the controllers' or the SBI's registers moves or resizes memory.
func FuzzRegisterTraffic(f *testing.F) {
	f.Add([]byte("\x01\x08\xff\x02\x04\x81\x03\x06\x00\x00\x0c\x00\x04\x90\x01"))
	f.Fuzz(func(t *testing.T, script []byte) {
		bus, cs := machine(128 << 10)
		for op := range slices.Chunk(script[:len(script)/3*3], 3) {
			pa, size := 0x20002000+sbi.Addr(op[1])<<(op[0]>>5), sbi.Size(4>>(op[0]>>3&3%3))
			v := uint32(op[2])<<24 | uint32(op[2])<<8 | uint32(op[1])
			switch r := ipr.SBIFS + ipr.Number(op[1]%7); op[0] % 8 {
			case 0:
				bus.Read(pa, size)
			case 1, 2:
				bus.Write(pa, size, v)
			case 3:
				bus.IPROwner(r).WriteIPR(r, v)
				bus.IPROwner(r).ReadIPR(r)
			case 4:
				_ = cs.InjectError(sbi.Addr(v >> 14))
			case 5:
				bus.Unjam()
			}
		}
		a, _ := bus.Read(0x20002000, sbi.Long)
		b, _ := bus.Read(0x20002004, sbi.Long)
		if a != 0x210 || b>>12 != 3 || !bytes.Equal(cs.ram.Bytes(), make([]byte, 128<<10)) {
			t.Errorf("A %X, B %X, or memory changed", a, b)
		}
	})
}
