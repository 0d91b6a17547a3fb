package machine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// Family is the drives that share a kind of controller, and a name.
type Family string

// The families.
const (
	MassbusDisks Family = "RP"
	UnibusDisks  Family = "RA"
	RK611Disks   Family = "HK"
	RL11Disks    Family = "RL"
	MassbusTapes Family = "TU"
	UnibusTapes  Family = "TS"
	TMSCPTapes   Family = "TQ"
)

// FamilyOf returns the family of a type of drive, such as "rp06", or "" if there is no such type.
func FamilyOf(driveType string) Family {
	var controller drive.Controller
	if disk := drive.DiskNamed(driveType); disk != nil {
		controller = disk.Controller
	} else if tape := drive.TapeNamed(driveType); tape != nil {
		controller = tape.Controller
	} else {
		return ""
	}
	return kinds[slices.IndexFunc(kinds, func(k kind) bool { return slices.Contains(k.controllers, controller) })].family
}

// Tapes reports whether the family's drives take tapes, not disks.
func (f Family) Tapes() bool { return f == MassbusTapes || f == UnibusTapes || f == TMSCPTapes }

func (f Family) kind() kind {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.family == f }); i >= 0 {
		return kinds[i]
	}
	return kind{}
}

// Unit is a drive as the operator knows it, such as RP0.
type Unit struct {
	Family Family
	Number int
}

// ParseUnit reads a unit's name, in either case.
func ParseUnit(text string) (Unit, error) {
	letters := strings.TrimRight(text, "0123456789")
	number, err := strconv.Atoi(text[len(letters):])
	u := Unit{Family(strings.ToUpper(letters)), number}
	if err != nil || !u.valid() {
		return u, fmt.Errorf("there is no unit %q: the drives are RP0-RP23, RA0-RA3, HK0-HK7, RL0-RL3, TU0-TU7, TQ0-TQ3 and TS0", text)
	}
	return u, nil
}

func (u Unit) String() string { return string(u.Family) + strconv.Itoa(u.Number) }

func (u Unit) valid() bool { return u.Number >= 0 && u.Number < u.Family.kind().limit }

const drivesPerAdaptor = 8

// Adaptor returns the slot of the unit's MASSBUS or UNIBUS adaptor.
func (u Unit) Adaptor() sbi.TR { return u.Family.kind().slots[u.Number/drivesPerAdaptor] }

// CSR returns the address of the unit's UNIBUS controller, or 0 if it is on a MASSBUS.
func (u Unit) CSR() uba.Addr { return u.Family.kind().csr }

// Plug returns the number by which the unit's controller knows it.
func (u Unit) Plug() int { return u.Number % drivesPerAdaptor }
