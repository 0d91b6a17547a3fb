package guest

import (
	"bytes"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/machine"
)

// 32V boots through its first block, which loads /fboot, which asks for the
// kernel's name. Its kernel has the year 1979 compiled in.
var (
	unix32V = Family{Name: "32V", Memory: 1 << 20}
	// The tapes of the two cannot be told apart.
	unix32VOr3BSD = Family{Name: "32V or 3BSD", Memory: unix32V.Memory}
)

func is32VBlock(block []byte) bool { return bytes.Contains(block, []byte("fboot\x00")) }

// plan32V completes the plan for 32V's first block, or returns nil if that would
// not work. It knows one drive, and loops in silence without /fboot.
func (r *root) plan32V(d machine.Drive, first *plan) *plan {
	if readProgram(r.files, "fboot") == nil || d.Unit != (machine.Unit{Family: machine.MassbusDisks}) {
		return nil
	}
	if r.kernel != nil {
		first.answer("file : ", r.kernelName+"\r")
	}
	return first
}

// tapeFamily knows the older systems by where their loaders move to.
func tapeFamily(loader []byte) Family {
	for in := range straightLine(loader) {
		if in != nil && in.Info.Opcode == isa.MOVL && in.Specs[0].Mode == isa.Immediate && in.Specs[0].Value == 0x50000 {
			return unix32VOr3BSD
		}
	}
	return unknown
}
