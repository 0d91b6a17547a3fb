package isa

import (
	"fmt"
	"strings"
)

// AccessMode is a level of privilege; a lower one has more.
type AccessMode uint8

// The access modes.
const (
	Kernel AccessMode = iota
	Executive
	Supervisor
	User
)

func (m AccessMode) String() string {
	return [...]string{"kernel", "executive", "supervisor", "user"}[m&3]
}

// PSL is the processor status longword.
type PSL uint32

// The bits and fields of the PSL.
const (
	PSLC   PSL = 1 << 0  // carry
	PSLV   PSL = 1 << 1  // overflow
	PSLZ   PSL = 1 << 2  // zero
	PSLN   PSL = 1 << 3  // negative
	PSLT   PSL = 1 << 4  // trace enable
	PSLIV  PSL = 1 << 5  // integer overflow trap enable
	PSLFU  PSL = 1 << 6  // floating underflow fault enable
	PSLDV  PSL = 1 << 7  // decimal overflow trap enable
	PSLIS  PSL = 1 << 26 // on the interrupt stack
	PSLFPD PSL = 1 << 27 // first part done
	PSLTP  PSL = 1 << 30 // trace pending
	PSLCM  PSL = 1 << 31 // compatibility mode

	PSLCC           = PSLN | PSLZ | PSLV | PSLC
	PSLIPL      PSL = 0x1F << iplShift
	PSLPrevious PSL = 3 << previousShift
	PSLCurrent  PSL = 3 << currentShift
	PSLMBZ      PSL = 0x3020FF00 // must be zero

	iplShift      = 16
	previousShift = 22
	currentShift  = 24
)

// IPL is the interrupt priority level.
func (p PSL) IPL() uint8 { return uint8(p & PSLIPL >> iplShift) }

// Current is the current access mode.
func (p PSL) Current() AccessMode { return AccessMode(p & PSLCurrent >> currentShift) }

// Previous is the access mode before the last exception.
func (p PSL) Previous() AccessMode { return AccessMode(p & PSLPrevious >> previousShift) }

// WithIPL returns p at another interrupt priority level.
func (p PSL) WithIPL(ipl uint8) PSL { return p&^PSLIPL | PSL(ipl)<<iplShift&PSLIPL }

// ChangedTo returns the PSL with which a change-mode handler starts.
func (p PSL) ChangedTo(wanted AccessMode) PSL {
	return (p & PSLIPL).WithModes(min(wanted, p.Current()), p.Current())
}

// WithModes returns p with other access modes.
func (p PSL) WithModes(current, previous AccessMode) PSL {
	return p&^(PSLCurrent|PSLPrevious) | PSL(current&3)<<currentShift | PSL(previous&3)<<previousShift
}

var pslFlags = [...]struct {
	bit  PSL
	name string
}{
	{PSLCM, "CM"}, {PSLTP, "TP"}, {PSLFPD, "FPD"}, {PSLIS, "IS"},
	{PSLDV, "DV"}, {PSLFU, "FU"}, {PSLIV, "IV"}, {PSLT, "T"},
	{PSLN, "N"}, {PSLZ, "Z"}, {PSLV, "V"}, {PSLC, "C"},
}

// String names the fields and the bits that are set: "CUR=kernel PRV=user IPL=1F IS Z".
// It also catches the %X verb, so convert to uint32 to print the number.
func (p PSL) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "CUR=%v PRV=%v IPL=%02X", p.Current(), p.Previous(), p.IPL())
	for _, f := range pslFlags {
		if p&f.bit != 0 {
			b.WriteString(" " + f.name)
		}
	}
	return b.String()
}
