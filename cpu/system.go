package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// The routines of the instructions that an operating system is built on.
func init() {
	define((*CPU).haltInstruction, isa.HALT)
	define((*CPU).changeMode, isa.CHMK, isa.CHME, isa.CHMS, isa.CHMU)
	define((*CPU).probeInstruction, isa.PROBER, isa.PROBEW)
	define((*CPU).loadContext, isa.LDPCTX)
	define((*CPU).saveContext, isa.SVPCTX)
}

func (c *CPU) requireKernel() {
	if c.s.Mode() != isa.Kernel {
		c.fail(micro.ReservedInstruction)
	}
}

func (c *CPU) haltInstruction() {
	c.requireKernel()
	c.haltWith(HaltInstruction, 0)
}

func (c *CPU) changeMode() {
	if c.enterMode(isa.AccessMode(c.opcode()-isa.CHMK), uint16(c.arg(0))) {
		c.branch(c.s.R[micro.PC])
	}
}

// enterMode starts a change-mode handler, or halts and reports false.
func (c *CPU) enterMode(wanted isa.AccessMode, code uint16) bool {
	psl := c.s.PSL()
	vector := micro.ChangeMode + 4*sbi.Vector(wanted)
	if psl&isa.PSLIS != 0 {
		c.haltWith(ChangeModeError, vector)
		return false
	}
	entry, ok := c.scbEntry(vector)
	if !ok {
		return false
	}
	// 32V marks the modes that it does not use as it does unused vectors.
	if entry&3 == 3 {
		c.haltWith(IllegalVector, vector)
		return false
	}
	if fault, va := c.enterHandler(entry&^3, psl.ChangedTo(wanted), []uint32{uint32(int16(code))}); fault != 0 {
		panic(memoryException(fault, va))
	}
	return true
}

// astLevel is the software interrupt that delivers an AST.
const astLevel = 2

// returning does the parts of REI that its flow cannot. It is called before the PSL changes.
func (c *CPU) returning(ast bool) {
	if c.timed() {
		c.account() // to the mode that is being left
	}
	if ast {
		c.regs.SISR |= 1 << astLevel
		c.s.Requests |= c.regs.SISR
	}
}

func (c *CPU) probeInstruction() {
	mode, write := max(isa.AccessMode(c.arg(0)&3), c.s.PSL().Previous()), c.opcode() == isa.PROBEW
	table := c.s.TLB.Views[mode].Table(write)
	codes := c.codes() & isa.PSLC
	for _, va := range [2]uint32{c.arg(2), c.arg(2) + c.arg(1) - 1} {
		if _, ok := table.Find(va, 1); ok {
			continue
		}
		_, fault := c.mmu.Walk(va, mode, write)
		if fault&mmu.Violation != 0 {
			codes |= isa.PSLZ
			break
		}
		if fault&(mmu.PageTable|mmu.NoMemory) != 0 {
			panic(memoryException(fault, va))
		}
	}
	c.setCodes(codes)
}

// The longwords of a process control block.
const (
	pcbStacks    = 0
	pcbRegisters = 4
	pcbPC        = pcbRegisters + 14
	pcbPSL       = pcbPC + 1
	pcbP0BR      = pcbPSL + 1
	pcbP0LR      = pcbP0BR + 1 // and ASTLVL
	pcbP1BR      = pcbP0LR + 1
	pcbP1LR      = pcbP1BR + 1 // and PME
	pcbLongs     = pcbP1LR + 1
)

func (c *CPU) pcbAddress(i int) sbi.Addr { return sbi.Addr(c.regs.PCBB+uint32(4*i)) & sbi.AddrMask }

func (c *CPU) loadContext() {
	c.requireKernel()
	var pcb [pcbLongs]uint32
	c.observeContext(len(pcb), false)
	c.readLongs(c.pcbAddress(0), pcb[:])
	p0lr, p1lr, ast := pcb[pcbP0LR], pcb[pcbP1LR], pcb[pcbP0LR]>>24&7
	if p0lr&0xF8C00000 != 0 || p1lr&0x7FC00000 != 0 || ast > noAST || !validLength(p0lr) || !validLength(p1lr) ||
		!validBase(pcb[pcbP0BR]) || !validBase(pcb[pcbP1BR]+p1Bias) {
		c.fail(micro.ReservedOperand)
	}
	c.s.R[micro.ASTLVL], c.regs.PME = ast, p1lr>>31 != 0
	c.mmu.P0BR, c.mmu.P0LR = pcb[pcbP0BR], p0lr&lengthMask
	c.mmu.P1BR, c.mmu.P1LR = pcb[pcbP1BR], p1lr&lengthMask
	c.s.TLB.FlushProcess()
	c.requestLeave() // the running page may have been flushed
	if c.timed() {
		c.timer.FlushProcess()
	}
	c.switches++
	copy(c.s.R[:micro.SP], pcb[pcbRegisters:])

	c.switchStack(c.PSL() &^ isa.PSLIS)
	copy(c.s.R[micro.Stacks:][:pcbRegisters], pcb[pcbStacks:])
	c.s.R[micro.SP] = pcb[pcbStacks] - 8
	c.write(c.s.R[micro.SP], 8, uint64(pcb[pcbPSL])<<32|uint64(pcb[pcbPC]))
}

func (c *CPU) saveContext() {
	c.requireKernel()
	var pcb [pcbP0BR]uint32
	pcb[pcbPC], pcb[pcbPSL] = c.readLong(c.s.R[micro.SP]), c.readLong(c.s.R[micro.SP]+4)
	c.s.R[micro.SP] += 8
	psl := c.PSL()
	c.switchStack(psl.WithIPL(max(psl.IPL(), 1)) | isa.PSLIS)
	copy(pcb[pcbStacks:pcbRegisters], c.s.R[micro.Stacks:])
	copy(pcb[pcbRegisters:pcbPC], c.s.R[:])
	c.observeContext(len(pcb), true)
	c.writeLongs(c.pcbAddress(0), pcb[:])
}
