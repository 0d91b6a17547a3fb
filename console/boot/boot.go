// Package boot decides how to start a disk or a tape from what is on it.
//
// It only reads media. The result is a Plan, which the console carries out as
// an operator would: load a program, set some registers, start, answer a prompt.
package boot

import (
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/sbi"
)

// Drive is a drive that holds a pack or a reel, and where the VAX finds it.
type Drive struct {
	Name    string       // as ATTACH knows it: "RP0", "RA0", "TU0", "TS0"
	File    string       // for messages
	Adaptor sbi.TR       // the MASSBUS or UNIBUS adaptor
	CSR     uint32       // a UNIBUS controller's 18-bit address; 0 on a MASSBUS
	Unit    int          // the drive's number; for a tape, the slave's
	Disk    devices.Disk // one of Disk and Tape is set
	Tape    devices.Tape
}

// Guest is what a system expects of the machine.
type Guest struct {
	Name   string // "4.3BSD", "32V"; empty if not recognised
	Memory int    // bytes of memory that suit it
	// TODRBias is what the time-of-year clock holds at the start of 1 January, UTC.
	TODRBias uint32
}

// Options are the operator's choices.
type Options struct {
	Unit   string // the Name of the drive to boot; by default the first disk, else the first tape
	Single bool   // stop at the single-user shell
}
