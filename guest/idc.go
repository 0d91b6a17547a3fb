package guest

import (
	"slices"

	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// The generic kernels of Berkeley and Ultrix list the RL11's address as a place for the IDC, which is
// the 11/730's disk controller. If anything is there, they write to the IDC's own register, in the
// UNIBUS adaptor, without asking what processor they are on. The 780's adaptor refuses, and they crash.
//
// So while a UNIX runs beside an RL11, the register is answered here: it is always ready and never
// interrupts. The kernel gives up on the IDC, and goes on to find the RL11. For any other program,
// the reference is refused as the adaptor would refuse it.

const idcOffset, idcReady = 0x200, 1 << 7

// idcRegister implements sbi.Space.
type idcRegister struct{ system *System }

func (s *System) attachIDC() { s.machine.Bus.Cover(firstUnibus.Base()+idcOffset, 4, idcRegister{s}) }

func (r idcRegister) answers(size sbi.Size) bool {
	isRL := func(d machine.Drive) bool { return d.Unit.Family == machine.RL11Disks }
	return size == sbi.Long && r.system.family.IsUNIX() && slices.ContainsFunc(r.system.machine.Drives(), isRL)
}

func (r idcRegister) Peek(_ uint32, size sbi.Size) (uint32, bool)   { return idcReady, r.answers(size) }
func (r idcRegister) Read(off uint32, size sbi.Size) (uint32, bool) { return r.Peek(off, size) }
func (r idcRegister) Write(_ uint32, size sbi.Size, _ uint32) bool  { return r.answers(size) }
