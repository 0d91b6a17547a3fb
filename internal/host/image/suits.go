package image

import (
	"slices"

	"github.com/vax11/vax11/devices/drive"
)

// Suits reports whether the disk fits a type of drive, and nothing about it
// says that it is for another.
func (d *Disk) Suits(t *drive.Disk) bool {
	types, evidence := d.Candidates()
	return slices.Contains(types, t) || evidence == "default" && d.Size() <= t.Size()
}
