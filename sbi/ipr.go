package sbi

// IPR is the number of an internal processor register, as MTPR and MFPR give it.
type IPR uint32

// The processor registers of the 11/780.
const (
	KSP    IPR = 0x00
	ESP    IPR = 0x01
	SSP    IPR = 0x02
	USP    IPR = 0x03
	ISP    IPR = 0x04
	P0BR   IPR = 0x08
	P0LR   IPR = 0x09
	P1BR   IPR = 0x0A
	P1LR   IPR = 0x0B
	SBR    IPR = 0x0C
	SLR    IPR = 0x0D
	PCBB   IPR = 0x10
	SCBB   IPR = 0x11
	IPLR   IPR = 0x12 // the manuals' IPL, which here names the type
	ASTLVL IPR = 0x13
	SIRR   IPR = 0x14
	SISR   IPR = 0x15
	ICCS   IPR = 0x18
	NICR   IPR = 0x19
	ICR    IPR = 0x1A
	TODR   IPR = 0x1B
	RXCS   IPR = 0x20
	RXDB   IPR = 0x21
	TXCS   IPR = 0x22
	TXDB   IPR = 0x23
	ACCS   IPR = 0x28
	ACCR   IPR = 0x29
	WCSA   IPR = 0x2C
	WCSD   IPR = 0x2D
	SBIFS  IPR = 0x30
	SBIS   IPR = 0x31
	SBISC  IPR = 0x32
	SBIMT  IPR = 0x33
	SBIER  IPR = 0x34
	SBITA  IPR = 0x35
	SBIQC  IPR = 0x36
	MAPEN  IPR = 0x38
	TBIA   IPR = 0x39
	TBIS   IPR = 0x3A
	MBRK   IPR = 0x3C
	PME    IPR = 0x3D
	SID    IPR = 0x3E
	TBCHK  IPR = 0x3F

	NumIPRs = 0x40
)

// Registers is a part outside the processor proper that answers to processor
// registers: the clocks, the console and the SBI's own control. A false
// result is a reserved operand.
type Registers interface {
	ReadIPR(r IPR) (uint32, bool)
	WriteIPR(r IPR, v uint32) bool
	// PeekIPR is ReadIPR with no side effect, for the console.
	PeekIPR(r IPR) (uint32, bool)
}

// AttachIPRs makes part answer to the given registers.
func (b *Bus) AttachIPRs(part Registers, regs ...IPR) {
	for _, r := range regs {
		b.iprs[r] = part
	}
}

// IPROwner returns the part that answers to r, or nil.
func (b *Bus) IPROwner(r IPR) Registers {
	if r >= NumIPRs {
		return nil
	}
	return b.iprs[r]
}
