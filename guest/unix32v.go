package guest

import (
	"bytes"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/unixfs"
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

func identify32V(b *bootDisk) (Family, bool) {
	return unix32V, b.hasFormat(unixfs.V7)
}

func plan32V(b *bootDisk, o Options) (*plan, error) {
	// The first block knows one drive, and loops in silence without /fboot.
	usable := is32VBlock(b.block) && b.program("fboot") != nil && b.Unit == machine.Unit{Family: machine.MassbusDisks}
	p, err := b.planBlock(o)
	if !usable || err != nil {
		if p, err = b.planWithoutLoader(o); err != nil {
			return nil, err
		}
	} else if b.kernel != nil {
		p.answer("file : ", b.kernelName+"\r")
	}
	b.leaveSingleUser(p, o)
	return p, nil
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
