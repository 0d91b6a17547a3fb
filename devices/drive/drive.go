// Package drive is the table of disk and tape drive types, and the mechanics
// that they share: how long an arm, a spindle or a reel takes to move.
//
// The RP06's and TE16's times are published figures. The other rows are DEC's
// nominal ratings, which have not been checked against its manuals.
package drive

import (
	"slices"
	"strings"

	"github.com/vax11/vax11/sbi"
)

// Controller is the logic that stands between a drive and its bus.
type Controller uint8

// The kinds of controller.
const (
	RP    Controller = iota // MASSBUS disks with the RP04's registers
	RM                      // MASSBUS disks with the RM03's registers
	UDA50                   // MSCP disks on the UNIBUS
	TM03                    // MASSBUS tapes
	TS11                    // the UNIBUS tape
	RK611                   // RK06 and RK07 disks on the UNIBUS
	RL11                    // RL01 and RL02 disks on the UNIBUS
	TMSCP                   // MSCP tapes on the UNIBUS
)

// Usage counts what a drive has done.
type Usage struct {
	Reads        int64     `json:"reads"` // transfers
	Writes       int64     `json:"writes"`
	BytesRead    int64     `json:"bytes_read"`
	BytesWritten int64     `json:"bytes_written"`
	Seeks        int64     `json:"seeks"`       // movements of an arm, or of a tape without data
	Busy         sbi.Cycle `json:"busy_cycles"` // time spent on all of them
}

// Count adds one transfer of n bytes.
func (u *Usage) Count(write bool, n int) {
	if write {
		u.Writes++
		u.BytesWritten += int64(n)
	} else {
		u.Reads++
		u.BytesRead += int64(n)
	}
}

func named[T interface{ String() string }](types []T, name string) (found T) {
	if i := slices.IndexFunc(types, func(t T) bool { return strings.EqualFold(t.String(), name) }); i >= 0 {
		found = types[i]
	}
	return found
}
