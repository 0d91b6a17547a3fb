package guest

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/machine"
)

// Research V8 grew from 4.1BSD, and keeps its clock and its way of booting. It uses no more than 8 MB.
var researchV8 = Family{Name: "Research V8", Memory: 8 << 20, TODRBias: 1 << 28}

// IsV8 reports whether the system is Research V8.
func (f Family) IsV8() bool { return f.Name == researchV8.Name }

// v8Root is a kind of drive, and the file system that it holds.
type v8Root struct {
	drive  machine.Family
	format unixfs.Format
}

// v8Devices has what V8's /boot can read, and what it takes in R10 for each. The code also tells it the size of a block.
var v8Devices = map[v8Root]uint32{
	{machine.MassbusDisks, unixfs.V8}:      0,
	{machine.UnibusDisks, unixfs.V8BitMap}: 7,
	{machine.UnibusDisks, unixfs.V8}:       8,
}

func identifyV8(b *bootDisk) (Family, bool) {
	return researchV8, b.hasFormat(unixfs.V8, unixfs.V8BitMap)
}

func planV8(b *bootDisk, o Options) (*plan, error) {
	code, known := v8Devices[v8Root{b.Unit.Family, b.files.Format()}]
	program := b.program("boot")
	if program == nil || !known || b.Unit.Number != 0 { // /boot cannot be told a unit
		return b.planWithoutLoader(o)
	}
	return b.planLoader(program, map[isa.Reg]uint32{isa.R10: code, isa.R11: bootFlags(o)})
}
