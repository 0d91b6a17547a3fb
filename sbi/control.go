package sbi

import "github.com/vax11/vax11/cpu/ipr"

// The processor's registers for the SBI. Time-outs, error confirmations and
// corrected read data are modelled. The bus itself never has a parity or
// protocol fault, so the silo stays empty and the maintenance bits do nothing.

// Bits of SBIER.
const (
	errCorrectedEnable = 1 << 15
	errCorrected       = 1 << 14
	errSubstitute      = 1 << 13
	ErrorTimeout       = 1 << 12 // nothing answered
	ErrorConfirmation  = 1 << 8  // a nexus refused
	errMultiple        = 1 << 2
	errNotBusy         = 1 << 1
)

// The bits of the other registers that keep what is written.
const (
	faultWritable       = 0x0014_0000 // ipr.SBIFS's enables
	comparatorWritable  = 0x7FFF_0000
	maintenanceWritable = 0xFFFF_F900
)

// The interrupts that the SBI's control raises.
const (
	correctedLevel, correctedVector       = 0x1A, 0x54
	writeTimeoutLevel, writeTimeoutVector = 0x1D, 0x60
)

// Origin is what made a reference, as the top of SBITA records it. A write fails after its instruction has
// ended, so that is how a system tells a process's mistake from its own.
type Origin uint32

// Physical is the origin of a reference by the console, or by the processor to its own tables.
const Physical Origin = 0

// Virtual returns the origin of a reference that a program makes in an access mode, from 0 for kernel to 3 for user.
func Virtual(mode uint8) Origin { return Origin(mode)<<30 | 1<<29 }

// Status is the SBI's own registers.
type Status struct {
	Fault, Comparator, Maintenance, Error, TimeoutAddress uint32
}

type control struct {
	Status
	corrected, writeTimeout *Line
}

func (c *control) attach(b *Bus) {
	c.corrected = b.NewLine(correctedLevel, correctedVector, nil)
	c.writeTimeout = b.NewLine(writeTimeoutLevel, writeTimeoutVector, nil)
	b.AttachIPRs(c, ipr.SBIFS, ipr.SBIS, ipr.SBISC, ipr.SBIMT, ipr.SBIER, ipr.SBITA)
}

func (c *control) reset() {
	c.Status = Status{}
	c.corrected.Set(false)
	c.writeTimeout.Set(false)
}

// fail records a failed reference. Only the first is kept; later ones just set errMultiple.
func (c *control) fail(origin Origin, pa Addr, refused bool) {
	switch {
	case c.Error&(ErrorTimeout|ErrorConfirmation) != 0:
		c.Error |= errMultiple
	case refused:
		c.Error |= ErrorConfirmation
	default:
		c.Error |= ErrorTimeout
		c.TimeoutAddress = uint32(origin) | uint32(pa&AddrMask)>>2
	}
}

// ReportCorrected is called by memory when it has corrected a single-bit error.
func (b *Bus) ReportCorrected() {
	b.control.Error |= errCorrected
	b.control.requestCorrected()
}

func (c *control) requestCorrected() {
	c.corrected.Set(c.Error&errCorrectedEnable != 0 && c.Error&errCorrected != 0)
}

func (c *control) ReadIPR(r ipr.Number) (uint32, bool) { return c.PeekIPR(r) }

func (c *control) PeekIPR(r ipr.Number) (uint32, bool) {
	switch r {
	case ipr.SBIFS:
		return c.Fault, true
	case ipr.SBISC:
		return c.Comparator, true
	case ipr.SBIMT:
		return c.Maintenance, true
	case ipr.SBIER:
		return c.Error | errNotBusy, true
	case ipr.SBITA:
		return c.TimeoutAddress, true
	}
	return 0, r == ipr.SBIS
}

func (c *control) WriteIPR(r ipr.Number, v uint32) bool {
	switch r {
	case ipr.SBIFS:
		c.Fault = v & faultWritable
	case ipr.SBISC:
		c.Comparator = v & comparatorWritable
	case ipr.SBIMT:
		c.Maintenance = v & maintenanceWritable
	case ipr.SBIER:
		c.writeError(v)
	default:
		return false
	}
	return true
}

func (c *control) writeError(v uint32) {
	cleared := v&(errCorrected|errSubstitute) | errCorrectedEnable
	if v&ErrorTimeout != 0 {
		cleared |= ErrorTimeout | ErrorConfirmation | errMultiple
		c.writeTimeout.Set(false)
	}
	c.Error = c.Error&^cleared | v&errCorrectedEnable
	c.requestCorrected()
}
