package cpu

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// fencedRAM returns memory with nothing accessible within 4 GB of it, so that a
// reference at any offset that a guest could choose kills the test.
func fencedRAM(t *testing.T, size int) *mem.RAM {
	const fence = 1 << 32
	page := unix.Getpagesize()
	all, err := unix.Mmap(-1, 0, 2*fence+size+page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		t.Skip("this host cannot reserve the address space:", err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	for _, err := range []error{
		unix.Mprotect(all[fence:][:size], unix.PROT_READ|unix.PROT_WRITE),
		unix.Mprotect(all[fence+size:][:page], unix.PROT_READ), // the slack
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return mem.In(all[fence:][:size])
}

// Random programs go on running while their registers and page tables are
// aimed at the ends of memory and past them.
func TestGuestsCannotReachOutsideTheirMemory(t *testing.T) {
	const frames = programMemory / mmu.PageSize
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 1))
		edge := func(n uint32) uint32 { return []uint32{0, n, n, 2 * n, r.Uint32()}[r.IntN(5)] + r.Uint32N(3) - 1 }
		c := testMachine(t, Config{Engine: Native, Eager: true}, fencedRAM(t, programMemory), assemble(t, randomProgram(seed)))
		runUntil(c, 20_000, 20_000)
		start, image := c.Snapshot(), append([]byte(nil), c.ram.Bytes()...)
		for range 150 {
			c.ram.Write(0, image)
			c.mmu.Registers = start.Mapping
			for range 6 {
				pte := 0xA0000000 | r.Uint32()&uint32(mmu.Modified) | edge(frames)&uint32(mmu.Frame)
				c.ram.Write(sbi.Addr(0x10800+4*(40+r.IntN(24))), binary.LittleEndian.AppendUint32(nil, pte))
			}
			for i, v := range start.R {
				c.SetReg(isa.Reg(i), v)
			}
			c.SetPSL(start.PSL)
			c.SetReg(isa.Reg(8+r.IntN(6)), edge(programMemory)+r.Uint32N(3)<<30-r.Uint32N(16))
			c.SetIPR([]ipr.Number{ipr.TBIA, ipr.TBIA, ipr.MAPEN, ipr.SLR, ipr.P0LR, ipr.P1LR, ipr.SBR}[r.IntN(7)], edge(programMemory)&^3)
			c.SetIPR(ipr.TBIA, 0)
			runUntil(c, c.bus.Clock.Now()+3000, 3000)
		}
		if c.Instructions() < 10_000 {
			t.Errorf("program %d ran only %d instructions", seed, c.Instructions())
		}
	}
}
