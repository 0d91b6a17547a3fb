package console

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/sbi"
)

// powerRecovery is the halt code that a restart routine is given after a power failure.
const powerRecovery cpu.HaltCode = 3

const (
	powerFailLevel  sbi.IPL    = 0x1E
	powerFailVector sbi.Vector = 0x0C
	// holdUpTime is how long the supplies last. The architecture promises 2 ms.
	holdUpTime = 5 * sbi.Millisecond
)

// Flags prevent endless restarts of a system that fails while starting. The console
// sets Warm when it tries a restart and Cold when it boots, and a working system clears them.
type Flags struct{ Warm, Cold bool }

type restartState struct {
	Flags
	lastBoot BootChoice

	// What has happened while the processor ran, for serveRequests to act on.
	rebootWanted, powerGone bool
	code                    cpu.HaltCode // of a halt; 0 if none

	powerLow *sbi.Line
	powerOff *sbi.Event
}

// serveRequests acts on a reboot request, a power failure or a halt that came while the processor ran.
func (c *Console) serveRequests() {
	r := &c.restart
	reboot, power, code := r.rebootWanted, r.powerGone, r.code
	r.rebootWanted, r.powerGone, r.code = false, false, 0
	switch {
	case c.quit:
	case reboot:
		c.initialize()
		c.boot(r.lastBoot, true)
	case power:
		c.cyclePower()
	case code != 0 && c.settings.AutoRestart && !c.waiting().forHalt:
		c.autoRestart(code, c.cpu.PSL())
	}
}

// cyclePower loses everything but memory and the time of year, which have batteries.
func (c *Console) cyclePower() {
	psl := c.cpu.PSL()
	c.debug.Disturb(debug.AfterPowerFailure)
	c.initialize()
	c.bus.Unjam()
	for r := isa.R0; r < isa.PC; r++ {
		c.cpu.SetReg(r, 0)
	}
	c.sayf("\t(POWER FAILED, AND HAS RETURNED)")
	if c.settings.AutoRestart {
		c.autoRestart(powerRecovery, psl)
	} else {
		c.halt("\tAUTO RESTART IS OFF\n")
	}
}

// autoRestart tries a restart, and failing that a boot.
func (c *Console) autoRestart(code cpu.HaltCode, psl isa.PSL) {
	if c.restart.Warm {
		c.coldStart()
		return
	}
	c.restart.Warm = true
	c.sayf("\t(AUTO-RESTART)")
	c.cpu.SetReg(isa.R10, c.cpu.Reg(isa.PC))
	c.cpu.SetReg(isa.R11, uint32(psl))
	c.cpu.SetReg(isa.AP, uint32(code))
	if s := c.floppyCommands("RESTAR.CMD"); s != nil {
		c.call(s)
		return
	}
	c.initialize()
	c.bus.Unjam()
	c.romRestart()
}

func (c *Console) coldStart() {
	if c.restart.Cold {
		c.sayf("?COLD-START FLAG SET: the last boot never finished, so there is no other")
		return
	}
	c.boot(c.restart.lastBoot, true)
}

// romEntry returns what the memory controller's ROM does at an address, or nil.
// We cannot distribute DEC's program, so the console does its two jobs.
func (c *Console) romEntry(pc uint32) func() {
	return map[uint32]func(){0x20003000: c.romFindMemory, 0x20003004: c.romRestart}[pc]
}

// romFindMemory leaves SP a page above the first 64 KB of good memory. All of
// ours is good.
func (c *Console) romFindMemory() {
	c.cpu.SetReg(isa.SP, mmu.PageSize)
	c.programDone = true
}

// romRestart runs the routine that a restart parameter block names.
func (c *Console) romRestart() {
	block, routine, ok := findRestartBlock(c.ram.Bytes())
	if !ok {
		c.sayf("\t(NO RESTART PARAMETER BLOCK)")
		c.coldStart()
		return
	}
	c.cpu.SetReg(isa.SP, block+mmu.PageSize)
	c.cpu.SetReg(isa.PC, routine)
	c.resume()
}

// findRestartBlock looks for a page that begins with its own address, that of a
// routine, the sum of the routine's first 31 longwords, and a clear
// "restart in progress" bit.
func findRestartBlock(memory []byte) (block, routine uint32, ok bool) {
	const summed = 31 * 4
	long := func(pa uint32) uint32 { return binary.LittleEndian.Uint32(memory[pa:]) }
	for ; int(block)+mmu.PageSize <= len(memory); block += mmu.PageSize {
		routine = long(block+4) & uint32(sbi.AddrMask)
		if long(block) != block || routine == 0 || int(routine)+summed > len(memory) || long(block+12)&1 != 0 {
			continue
		}
		var sum uint32
		for pa := routine; pa < routine+summed; pa += 4 {
			sum += long(pa)
		}
		if sum == long(block+8) {
			return block, routine, true
		}
	}
	return 0, 0, false
}
