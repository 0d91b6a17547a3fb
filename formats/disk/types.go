package disk

import (
	"fmt"
	"slices"
	"strings"
)

// SectorSize is the number of data bytes in a sector of any of these disks.
const SectorSize = 512

// Type is a model of disk, and its geometry.
type Type struct {
	Name                       string
	Cylinders, Tracks, Sectors int   // Sectors is the number on one track
	Blocks                     int64 // the capacity in sectors; some drives end within their last cylinder
	MSCP                       bool  // it is a drive of the UDA50
	CD                         bool  // it is read-only, and its capacity is that of the disc in it
}

// The types of disk.
var (
	RP05 = &Type{Name: "RP05", Cylinders: 411, Tracks: 19, Sectors: 22, Blocks: 171798}
	RP06 = &Type{Name: "RP06", Cylinders: 815, Tracks: 19, Sectors: 22, Blocks: 340670}
	RP07 = &Type{Name: "RP07", Cylinders: 630, Tracks: 32, Sectors: 50, Blocks: 1008000}
	RM03 = &Type{Name: "RM03", Cylinders: 823, Tracks: 5, Sectors: 32, Blocks: 131680}
	RM05 = &Type{Name: "RM05", Cylinders: 823, Tracks: 19, Sectors: 32, Blocks: 500384}
	RM80 = &Type{Name: "RM80", Cylinders: 559, Tracks: 14, Sectors: 31, Blocks: 242606}
	RK06 = &Type{Name: "RK06", Cylinders: 411, Tracks: 3, Sectors: 22, Blocks: 27126}
	RK07 = &Type{Name: "RK07", Cylinders: 815, Tracks: 3, Sectors: 22, Blocks: 53790}
	// An RL's track is really 40 sectors of 256 bytes.
	RL01 = &Type{Name: "RL01", Cylinders: 256, Tracks: 2, Sectors: 20, Blocks: 10240}
	RL02 = &Type{Name: "RL02", Cylinders: 512, Tracks: 2, Sectors: 20, Blocks: 20480}
	RA60 = &Type{Name: "RA60", Cylinders: 2382, Tracks: 4, Sectors: 42, Blocks: 400176, MSCP: true}
	RA80 = &Type{Name: "RA80", Cylinders: 547, Tracks: 14, Sectors: 31, Blocks: 237212, MSCP: true}
	RA81 = &Type{Name: "RA81", Cylinders: 1248, Tracks: 14, Sectors: 51, Blocks: 891072, MSCP: true}
	RA70 = &Type{Name: "RA70", Cylinders: 1507, Tracks: 11, Sectors: 33, Blocks: 547041, MSCP: true}
	RA71 = &Type{Name: "RA71", Cylinders: 1915, Tracks: 14, Sectors: 51, Blocks: 1367310, MSCP: true}
	RA72 = &Type{Name: "RA72", Cylinders: 1915, Tracks: 20, Sectors: 51, Blocks: 1953300, MSCP: true}
	RA73 = &Type{Name: "RA73", Cylinders: 2667, Tracks: 21, Sectors: 70, Blocks: 3920490, MSCP: true}
	RA82 = &Type{Name: "RA82", Cylinders: 1423, Tracks: 15, Sectors: 57, Blocks: 1216665, MSCP: true}
	RA90 = &Type{Name: "RA90", Cylinders: 2649, Tracks: 13, Sectors: 69, Blocks: 2376153, MSCP: true}
	RA92 = &Type{Name: "RA92", Cylinders: 3099, Tracks: 13, Sectors: 73, Blocks: 2940951, MSCP: true}
	RC25 = &Type{Name: "RC25", Cylinders: 821, Tracks: 2, Sectors: 31, Blocks: 50902, MSCP: true}
	RD31 = &Type{Name: "RD31", Cylinders: 612, Tracks: 4, Sectors: 17, Blocks: 41560, MSCP: true}
	RD32 = &Type{Name: "RD32", Cylinders: 817, Tracks: 6, Sectors: 17, Blocks: 83236, MSCP: true}
	RD51 = &Type{Name: "RD51", Cylinders: 300, Tracks: 4, Sectors: 18, Blocks: 21600, MSCP: true}
	RD52 = &Type{Name: "RD52", Cylinders: 445, Tracks: 8, Sectors: 17, Blocks: 60480, MSCP: true}
	RD53 = &Type{Name: "RD53", Cylinders: 1020, Tracks: 8, Sectors: 17, Blocks: 138672, MSCP: true}
	RD54 = &Type{Name: "RD54", Cylinders: 1221, Tracks: 15, Sectors: 17, Blocks: 311200, MSCP: true}
	// The RRD40 reads CDs, whose spiral is taken as tracks of the length that it has at the centre.
	RRD40 = &Type{Name: "RRD40", Cylinders: 36978, Tracks: 1, Sectors: 36, Blocks: 1331200, MSCP: true, CD: true}
)

func (t *Type) String() string { return t.Name }

// Size returns the capacity in bytes.
func (t *Type) Size() int64 { return t.Blocks * SectorSize }

// Types is a list of types.
type Types []*Type

// All returns every type that has a fixed size.
func All() Types {
	return Types{
		RP05, RP06, RP07, RM03, RM05, RM80, RK06, RK07, RL01, RL02,
		RA60, RA70, RA71, RA72, RA73, RA80, RA81, RA82, RA90, RA92, RC25, RD31, RD32, RD51, RD52, RD53, RD54, RRD40,
	}
}

// Named returns the type with that name, in either case. It may be one of any size, such as "ra:500M".
func Named(name string) (*Type, error) {
	if prefix, size, _ := strings.Cut(name, ":"); strings.EqualFold(prefix, AnySize) {
		return parseSized(size)
	} else if strings.EqualFold(name, "cdrom") {
		return RRD40, nil
	}
	if found := All().Where(func(t *Type) bool { return strings.EqualFold(t.Name, name) }); len(found) > 0 {
		return found[0], nil
	}
	return nil, fmt.Errorf("no disk type %q; the types are %s and RA:SIZE", name, All().Join(", "))
}

// Where returns the types for which keep is true.
func (types Types) Where(keep func(*Type) bool) Types {
	return slices.DeleteFunc(slices.Clone(types), func(t *Type) bool { return !keep(t) })
}

// Join returns the types' names, with a separator between them.
func (types Types) Join(separator string) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.Name
	}
	return strings.Join(names, separator)
}
