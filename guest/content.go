package guest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/aout"
)

// straightLine yields the instructions of code up to the first that does not
// fall through. The last is nil if it is no instruction.
func straightLine(code []byte) iter.Seq[*isa.Instruction] {
	return func(yield func(*isa.Instruction) bool) {
		var in isa.Instruction
		for pc := 0; ; pc += in.Len {
			if err := in.Decode(code[pc:], uint32(pc)); err != nil {
				if !errors.Is(err, isa.ErrShort) {
					yield(nil)
				}
				return
			}
			if !yield(&in) || in.Info.IsCase() {
				return
			}
			switch in.Info.Opcode {
			case isa.HALT, isa.BRB, isa.BRW, isa.JMP, isa.RET, isa.RSB, isa.REI, isa.BSBB, isa.BSBW, isa.JSB:
				return // data may follow a call, too
			}
		}
	}
}

// isCode reports whether a program could begin here.
func isCode(code []byte) bool {
	if len(code) == 0 || isa.Opcode(code[0]) == isa.HALT || isText(code) {
		return false
	}
	for in := range straightLine(code) {
		if in == nil {
			return false
		}
	}
	return true
}

// drivesHardware is a test that data all but never pass: code soon names a
// processor register, or stores a constant in a device that R1 locates.
func drivesHardware(code []byte) bool {
	for in := range straightLine(code) {
		if in == nil {
			break
		}
		a, b := in.Specs[0], in.Specs[1]
		switch op := in.Info.Opcode; {
		case op == isa.MFPR && namesIPR(a), op == isa.MTPR && namesIPR(b):
			return true
		case op == isa.MOVL && a.Mode == isa.Literal && b.Mode == isa.Displacement && b.Reg == isa.R1:
			return true
		}
	}
	return false
}

func namesIPR(s isa.Specifier) bool {
	r := ipr.Number(s.Value)
	return s.Mode == isa.Literal && (r == ipr.IPL || r >= ipr.RXCS && r <= ipr.TXDB)
}

// isText reports whether data begin with a line or so of ASCII.
func isText(data []byte) bool {
	head := data[:min(len(data), 32)]
	return !bytes.ContainsFunc(head, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\r' && r != '\t' })
}

const headSize = 2 * blockSize

func describeDisk(disk io.ReaderAt) string {
	head := make([]byte, headSize)
	n, _ := disk.ReadAt(head, 0) // what could be read is what is described
	return describe(head[:n])
}

// describe says what the first bytes of a disk or a tape look like.
func describe(head []byte) string {
	at := func(offset int, text string) bool {
		return offset <= len(head) && bytes.HasPrefix(head[offset:], []byte(text))
	}
	switch {
	case len(bytes.Trim(head, "\x00")) == 0:
		return "it begins with zeros, as a new one does"
	case formats.ArchiveKind(head) != "":
		return "it is a " + formats.ArchiveKind(head)
	case at(0, "VOL1"):
		return "it has ANSI labels"
	case aout.Is(head):
		return "it is an a.out program, which the console's LOAD reads"
	case isText(head):
		return fmt.Sprintf("it is text, beginning %q", head[:min(len(head), 16)])
	}
	return fmt.Sprintf("it begins % X", head[:min(len(head), 8)])
}
