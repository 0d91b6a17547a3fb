package micro

import "github.com/vax11/vax11/cpu/isa"

// compatibleLength returns the length of the PDP-11 instruction that code starts with.
func compatibleLength(code []byte, _ uint32) (int, error) {
	if len(code) < 2 {
		return len(code), isa.ErrShort
	}
	return 2, nil
}

// compatible expands a PDP-11 instruction.
func (d *Decoder) compatible([]byte) { d.fault(CompatibilityFault) }
