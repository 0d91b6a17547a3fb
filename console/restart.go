package console

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// powerRecovery joins the processor's own codes for why it halted.
const powerRecovery cpu.HaltCode = 3

const (
	powerFailLevel  sbi.IPL    = 0x1E
	powerFailVector sbi.Vector = 0x0C
	// holdUpTime is how long the supplies last. The architecture promises 2 ms.
	holdUpTime = 5 * sbi.Millisecond
)

// Flags keep a system that fails while starting from being started for ever.
// The console sets each when it tries, and the system clears it once it is up.
type Flags struct{ Warm, Cold bool }

type restartState struct {
	Flags
	lastBoot BootChoice

	// For Poll to act on.
	rebootWanted, powerGone bool
	code                    cpu.HaltCode // of a halt; 0 if none

	powerLow *sbi.Line
	powerOff *sbi.Event
}

// explain says why the processor halted itself.
func (c *Console) explain(cause cpu.HaltCause) string {
	where := func(pc uint32) string {
		if label := c.debug.Symbols.Label(pc); label != "" {
			return " in " + label
		}
		return ""
	}
	pc := c.cpu.Reg(isa.PC)
	vector := fmt.Sprintf("the vector at SCB+%X (%s)", uint32(cause.Vector), vectorName(cause.Vector))
	var why string
	switch cause.Code {
	case cpu.HaltInstruction:
		return "\tHALT INST EXECUTED" + where(pc-1)
	case cpu.InterruptStackInvalid:
		why = "?INT-STK INVALID: the interrupt stack cannot be written"
	case cpu.DoubleError:
		why = "?CPU DBLE-ERR HALT: a second error came during a machine check"
	case cpu.IllegalVector:
		why = "?ILL I/E VEC: " + vector + " says to halt"
	case cpu.NoUserMicrocode:
		why = "?NO USR WCS: " + vector + " leads to the control store, which is empty"
	case cpu.ChangeModeError:
		why = "?CHM ERR: a change-mode instruction ran on the interrupt stack"
	default:
		why = "?" + cause.String()
	}
	if text, ok := c.debug.Instruction(pc); ok {
		return why + "\n\t" + text
	}
	return why + where(pc)
}

func vectorName(v sbi.Vector) string {
	const nexusVectors = 0x100
	name := map[sbi.Vector]string{
		0x04: "machine check", 0x08: "kernel stack not valid", 0x0C: "power fail",
		0x10: "reserved or privileged instruction", 0x14: "XFC", 0x18: "reserved operand",
		0x1C: "reserved addressing mode", 0x20: "access violation", 0x24: "translation not valid",
		0x28: "trace", 0x2C: "BPT", 0x30: "compatibility mode", 0x34: "arithmetic",
		0x40: "CHMK", 0x44: "CHME", 0x48: "CHMS", 0x4C: "CHMU",
		0x50: "SBI silo compare", 0x54: "corrected memory error", 0x58: "SBI alert", 0x5C: "SBI fault",
		0x60: "write time-out", 0xC0: "interval timer", 0xF8: "console input", 0xFC: "console output",
	}[v]
	switch {
	case name != "":
		return name
	case v > 0x80 && v < 0xC0:
		return fmt.Sprintf("software interrupt %X", uint32(v-0x80)/4)
	case v >= nexusVectors:
		return fmt.Sprintf("nexus %d", v%0x40/4)
	}
	return "unassigned"
}

// serveRequests does what was asked for while the processor ran.
func (c *Console) serveRequests() {
	r := &c.restart
	reboot, power, code := r.rebootWanted, r.powerGone, r.code
	r.rebootWanted, r.powerGone, r.code = false, false, 0
	var err error
	switch {
	case c.quit:
	case reboot:
		c.initialize()
		err = c.boot(r.lastBoot, true)
	case power:
		err = c.cyclePower()
	case code != 0 && c.settings.AutoRestart && !c.waiting().forHalt:
		err = c.autoRestart(code, c.cpu.PSL())
	}
	if err != nil {
		c.fail(err)
	}
}

// failPower warns the processor, and stops it a little later.
func (c *Console) failPower() {
	c.restart.powerLow.Set(true)
	c.restart.powerOff.After(holdUpTime)
	c.giveTerminal()
}

// cyclePower loses everything but memory and the time of year, which have batteries.
func (c *Console) cyclePower() error {
	psl := c.cpu.PSL()
	c.disturb("after a power failure")
	c.initialize()
	c.bus.Unjam()
	for r := isa.R0; r < isa.PC; r++ {
		c.cpu.SetReg(r, 0)
	}
	c.sayf("\t(POWER FAILED, AND HAS RETURNED)")
	if c.settings.AutoRestart {
		return c.autoRestart(powerRecovery, psl)
	}
	c.halt("\tAUTO RESTART IS OFF")
	return nil
}

// autoRestart tries a restart, and failing that a boot.
func (c *Console) autoRestart(code cpu.HaltCode, psl isa.PSL) error {
	if c.restart.Warm {
		return c.coldStart()
	}
	c.restart.Warm = true
	c.sayf("\t(AUTO-RESTART)")
	c.cpu.SetReg(isa.R10, c.cpu.Reg(isa.PC))
	c.cpu.SetReg(isa.R11, uint32(psl))
	c.cpu.SetReg(isa.AP, uint32(code))
	if s, err := c.floppyCommands("RESTAR.CMD"); err == nil {
		return c.call(s)
	} else if !errors.Is(err, errNotFound) {
		return err
	}
	c.initialize()
	c.bus.Unjam()
	return c.romRestart()
}

func (c *Console) coldStart() error {
	if c.restart.Cold {
		c.sayf("?COLD-START FLAG SET: the last boot never finished, so there is no other")
		return nil
	}
	return c.boot(c.restart.lastBoot, true)
}

// romEntry returns what the memory controller's ROM does at an address, or nil.
// DEC's program is not ours to supply, so the console does its two jobs.
func (c *Console) romEntry(pc uint32) func() error {
	return map[uint32]func() error{0x20003000: c.romFindMemory, 0x20003004: c.romRestart}[pc]
}

// romFindMemory leaves SP a page above the first 64 KB of good memory. All of
// ours is good.
func (c *Console) romFindMemory() error {
	c.cpu.SetReg(isa.SP, mmu.PageSize)
	c.run.done = true
	return nil
}

// romRestart runs the routine that a restart parameter block names.
func (c *Console) romRestart() error {
	block, routine, ok := findRestartBlock(c.ram.Bytes())
	if !ok {
		c.sayf("\t(NO RESTART PARAMETER BLOCK)")
		return c.coldStart()
	}
	c.cpu.SetReg(isa.SP, block+mmu.PageSize)
	c.cpu.SetReg(isa.PC, routine)
	c.resume()
	return nil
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
