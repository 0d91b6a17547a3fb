package micro

import "github.com/vax11/vax11/sbi"

// The vectors of the exceptions that a flow can take.
const (
	ReservedInstruction sbi.Vector = 0x10
	CustomerInstruction sbi.Vector = 0x14
	ReservedOperand     sbi.Vector = 0x18
	ReservedMode        sbi.Vector = 0x1C
	BreakpointFault     sbi.Vector = 0x2C
	ChangeMode          sbi.Vector = 0x40 // the first of four
	CompatibilityFault  sbi.Vector = 0x30 // the only one with a parameter
)

// Arithmetic is the type code of an arithmetic trap or fault.
type Arithmetic uint32

// The traps, and from FloatingOverflow the faults.
const (
	IntegerOverflow     Arithmetic = 1
	IntegerDivideByZero Arithmetic = 2
	DecimalDivideByZero Arithmetic = 4
	DecimalOverflow     Arithmetic = 6
	SubscriptRange      Arithmetic = 7

	FloatingOverflow     Arithmetic = 8
	FloatingDivideByZero Arithmetic = 9
	FloatingUnderflow    Arithmetic = 10
)
