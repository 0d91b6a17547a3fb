package disk

import (
	"fmt"
	"strconv"
	"strings"
)

// AnySize begins the name of an MSCP drive of a size that DEC never made. Such a drive
// tells the guest its capacity, so a driver that asks can use all of it.
const AnySize = "RA"

// MaxBlocks is the most sectors that a drive can have, because drivers keep the number in a signed longword.
const MaxBlocks = 1<<31 - 1

// Sized returns the MSCP drive that holds so many bytes. It has the RA82's tracks, as SIMH's RAUSER has.
func Sized(bytes int64) (*Type, error) {
	if bytes < 1 || bytes > MaxBlocks*SectorSize {
		return nil, fmt.Errorf("a drive holds from 1 to %d sectors, which is 1 TB", MaxBlocks)
	}
	t := *RA82
	t.Blocks = (bytes + SectorSize - 1) / SectorSize
	t.Name, t.Cylinders = fmt.Sprintf("%s:%d", AnySize, t.Blocks), int((t.Blocks-1)/int64(t.Tracks*t.Sectors))+1
	return &t, nil
}

// IsSized reports whether the type came from Sized.
func (t *Type) IsSized() bool { return strings.HasPrefix(t.Name, AnySize+":") }

// parseSized reads a number of sectors, or of bytes with a unit.
func parseSized(size string) (*Type, error) {
	digits := strings.TrimRight(size, "KMGBIkmgbi")
	unit, known := map[string]int64{
		"": SectorSize, "K": 1 << 10, "KB": 1 << 10, "KIB": 1 << 10, "M": 1 << 20, "MB": 1 << 20, "MIB": 1 << 20, "G": 1 << 30, "GB": 1 << 30, "GIB": 1 << 30,
	}[strings.ToUpper(size[len(digits):])]
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || !known {
		return nil, fmt.Errorf("no disk size %q: write ra:500M, ra:2G, or ra: and a number of sectors", size)
	}
	return Sized(int64(min(n, MaxBlocks+1)) * unit)
}

// SIMHName returns what Open SIMH calls the drive. It counts a RAUSER's size in millions of bytes, from 6 up.
func (t *Type) SIMHName() string {
	if t.IsSized() {
		return fmt.Sprint("RAUSER=", max((t.Size()+999_999)/1e6, 6))
	}
	return t.Name
}

// FromSIMHName returns the drive that an image of so many bytes was made for, by SIMH's name for it.
func FromSIMHName(name string, bytes int64) (*Type, error) {
	if name == "RA8U" || strings.HasPrefix(name, "RAUSER") {
		return Sized(bytes)
	}
	return Named(name)
}
