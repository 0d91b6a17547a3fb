package formats

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/ods2"
	"github.com/vax11/vax11/formats/unixfs"
)

// Files11 opens the disk as a volume of VMS's. If it is not one, the error is ods2.ErrNoVolume.
func (d Disk) Files11() (*ods2.Volume, error) {
	if _, noRoot := unixfs.Open(d.Sectors); noRoot != nil {
		return ods2.Open(d.Sectors, d.Size)
	}
	// A pack that has been used by both systems can have the remains of one beside the other.
	if ods2.HasHomeBlock(d.Sectors) {
		if volume, err := ods2.Open(d.Sectors, d.Size); err == nil && volume.Created.After(d.lastUNIXWrite()) {
			return volume, nil
		}
	}
	return nil, ods2.ErrNoVolume
}

func (d Disk) lastUNIXWrite() time.Time {
	return unixfs.Disk{Device: d.Sectors, Types: disk.Types{{Blocks: d.Size / disk.SectorSize}}}.Stamps().LastWrite()
}

// reportFiles11 describes the disk's VMS volume, and reports whether it has one.
func (d Disk) reportFiles11(w io.Writer) bool {
	volume, err := d.Files11()
	switch {
	case errors.Is(err, ods2.ErrNoVolume):
		return false
	case err != nil:
		fmt.Fprintln(w, err)
	default:
		fmt.Fprintln(w, "VOLUME\tFORMAT\tKB\tMADE")
		fmt.Fprintf(w, "%s\tVMS ODS-2\t%d\t%s\n", volume.Label, volume.Geometry.Blocks/2, volume.Created.Format(time.DateOnly))
	}
	return true
}
