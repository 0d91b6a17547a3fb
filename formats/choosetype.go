package formats

import (
	"strings"

	"github.com/vax11/vax11/formats/disk"
)

// Type returns the drive that the disk called name belongs in: the one that is wanted or, if that is "",
// the one that its contents suggest. If that is a guess, it also returns the evidence.
func (d Disk) Type(name, wanted string) (t *disk.Type, evidence string, err error) {
	switch {
	case strings.EqualFold(wanted, disk.AnySize):
		t, err = disk.Sized(d.Size)
	case wanted != "":
		t, err = disk.Named(wanted)
	default:
		guess := d.GuessType()
		if t, err = guess.Only(name); err == nil && !guess.Certain {
			evidence = guess.Evidence
		}
	}
	return t, evidence, err
}
