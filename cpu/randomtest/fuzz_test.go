package randomtest

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// FuzzLongInstructions resumes string and decimal instructions from registers that no instruction
// left, or starts them on any bytes at all. The guest may get nonsense, but time must go on passing.
func FuzzLongInstructions(f *testing.F) {
	long := slices.DeleteFunc(slices.Clone(isa.All()), func(info *isa.Info) bool { return info.Group < isa.GroupCharacter })
	for i := range long {
		f.Add(byte(i), false, appendLongs[uint32](nil, 31, 0x100, 31, 0x200, 31, 0x300, 0xFFFFFFFF))
		f.Add(byte(i), true, appendLongs[uint32](nil, 0xFFFFFFFF, 0x100, 0xFFFFFFFF, 0x200, 0xFFFFFFFF, 0x101, 0x9F9F9F9F))
	}
	const codeAt, size = 0x1000, 0x20000
	ram, bus := mem.NewRAM(size), sbi.New()
	c := cpu.New(cpu.Config{}, bus, ram)
	event := bus.Clock.NewEvent("limit", c.Yield)
	f.Fuzz(func(t *testing.T, which byte, resume bool, data []byte) {
		if len(data) <= 24 {
			t.Skip("too short for six registers and some memory")
		}
		info := long[int(which)%len(long)]
		code := info.Opcode.Append(nil)
		for i, o := range info.Operands {
			mode := byte(isa.CodeRegister)
			if o.Access == isa.Address {
				mode = isa.CodeDeferred
			}
			code = append(code, mode|byte(i))
		}
		ram.Write(0, slices.Repeat(data[24:], size/len(data[24:])+1)[:size])
		ram.Write(0, slices.Repeat([]byte{3, 0, 0, 0}, 0x40)) // every vector halts
		ram.Write(codeAt, append(code, byte(isa.HALT)))
		c.Initialize()
		for r := range isa.Reg(6) {
			c.SetReg(r, binary.LittleEndian.Uint32(data[4*r:]))
		}
		c.SetReg(isa.SP, codeAt)
		c.SetReg(isa.PC, codeAt)
		if resume {
			c.SetPSL(c.PSL() | isa.PSLFPD)
		}
		limit := bus.Clock.Now() + 50_000
		event.At(limit)
		if stop := c.Run(sbi.Never); bus.Clock.Now() > limit+10_000 {
			t.Errorf("%v ran %d cycles too long (%v)", info.Name, bus.Clock.Now()-limit, stop)
		}
	})
}
