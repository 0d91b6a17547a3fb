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
	Blocks                     int64 // the capacity in sectors; the RA80 ends within its last cylinder
	MSCP                       bool  // it is a drive of the UDA50, and not of the MASSBUS
}

// The types of disk.
var (
	RP05 = &Type{Name: "RP05", Cylinders: 411, Tracks: 19, Sectors: 22, Blocks: 171798}
	RP06 = &Type{Name: "RP06", Cylinders: 815, Tracks: 19, Sectors: 22, Blocks: 340670}
	RP07 = &Type{Name: "RP07", Cylinders: 630, Tracks: 32, Sectors: 50, Blocks: 1008000}
	RM03 = &Type{Name: "RM03", Cylinders: 823, Tracks: 5, Sectors: 32, Blocks: 131680}
	RM05 = &Type{Name: "RM05", Cylinders: 823, Tracks: 19, Sectors: 32, Blocks: 500384}
	RM80 = &Type{Name: "RM80", Cylinders: 559, Tracks: 14, Sectors: 31, Blocks: 242606}
	RA60 = &Type{Name: "RA60", Cylinders: 2382, Tracks: 4, Sectors: 42, Blocks: 400176, MSCP: true}
	RA80 = &Type{Name: "RA80", Cylinders: 547, Tracks: 14, Sectors: 31, Blocks: 237212, MSCP: true}
	RA81 = &Type{Name: "RA81", Cylinders: 1248, Tracks: 14, Sectors: 51, Blocks: 891072, MSCP: true}
)

func (t *Type) String() string { return t.Name }

// Size returns the capacity in bytes.
func (t *Type) Size() int64 { return t.Blocks * SectorSize }

// Types is a list of types.
type Types []*Type

// All returns every type.
func All() Types { return Types{RP05, RP06, RP07, RM03, RM05, RM80, RA60, RA80, RA81} }

// Named returns the type with that name, in either case.
func Named(name string) (*Type, error) {
	if found := All().Where(func(t *Type) bool { return strings.EqualFold(t.Name, name) }); len(found) > 0 {
		return found[0], nil
	}
	return nil, fmt.Errorf("no disk type %q; the types are %s", name, All().Join(", "))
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
