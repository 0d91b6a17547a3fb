package console

import (
	"fmt"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

// describeHalt says why the processor halted itself.
func (c *Console) describeHalt(cause cpu.HaltCause) string {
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
