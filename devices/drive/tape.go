package drive

import (
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/sbi"
)

// Tape is a type of tape transport.
type Tape struct {
	Name       string
	Controller Controller
	// Code is the low nine bits of the MASSBUS type register, with a TM03, or the TMSCP model.
	Code uint16
	// Speed and RewindSpeed are in inches a second.
	Speed, RewindSpeed int

	// The rest is for TMSCP.
	Media     uint32    // the media type identifier
	Densities []Density // that it can write, from the lowest
	// Tracks is how many a cartridge has, which are written one after another, to and fro.
	Tracks int
}

// The types of transport.
var (
	TE16 = &Tape{Name: "TE16", Controller: TM03, Code: 0o51, Speed: 45, RewindSpeed: 150}
	TU45 = &Tape{Name: "TU45", Controller: TM03, Code: 0o52, Speed: 75, RewindSpeed: 250}
	TU77 = &Tape{Name: "TU77", Controller: TM03, Code: 0o54, Speed: 125, RewindSpeed: 440}
	// TS04 is the transport of the TS11, by which name users know it.
	TS04 = &Tape{Name: "TS11", Controller: TS11, Speed: 45, RewindSpeed: 150}
	TU81 = &Tape{Name: "TU81", Controller: TMSCP, Code: 2, Speed: 75, RewindSpeed: 192, Media: 0x6D695051, Densities: []Density{PE, GCR}}
	TK50 = &Tape{Name: "TK50", Controller: TMSCP, Code: 3, Speed: 75, RewindSpeed: 75, Media: 0x6D68B032, Densities: []Density{Cartridge}, Tracks: 22}

	tapes = []*Tape{TE16, TU45, TU77, TS04, TU81, TK50}
)

// Tapes returns every type of transport.
func Tapes() []*Tape { return slices.Clone(tapes) }

// TapeNamed returns the type with that name, in either case, or nil.
func TapeNamed(name string) *Tape { return named(tapes, name) }

func (t *Tape) String() string { return t.Name }

// Length is a distance along a tape.
type Length int64

// Distances along a tape. The gaps are ANSI's nominal ones.
const (
	Inch      Length = 8000
	Foot             = 12 * Inch
	RecordGap        = Inch * 6 / 10
	// MarkLength is a tape mark with the long gap before it, or an erasure.
	MarkLength = Inch * 35 / 10
)

// longest bounds the tape on a reel, so that no time computed from it overflows.
const longest Length = 1 << 40

// Plus returns the tape on a take-up reel after a movement, which is negative in reverse.
func (l Length) Plus(moved Length) Length { return min(max(l+moved, 0), longest) }

// Valid reports whether a take-up reel can hold so much.
func (l Length) Valid() bool { return l == l.Plus(0) }

// End is where a transport is with respect to the end of its reel.
type End uint8

// The places. A reflective marker warns the driver, which has room after it to finish its file.
const (
	BeforeMarker End = iota
	PastMarker
	OffReel // nothing more can be written
)

// afterMarker is the tape that ANSI leaves beyond the marker.
const afterMarker = 25 * Foot

// End returns where a transport is when it has wound so much of a reel. An endless reel has no marker.
func (t *Tape) End(reel devices.Tape, wound Length) End {
	switch marker := Length(devices.FeetOf(reel)) * Foot * Length(max(t.Tracks, 1)); {
	case marker == 0 || wound < marker:
		return BeforeMarker
	case wound < marker+afterMarker:
		return PastMarker
	}
	return OffReel
}

// Density is frames, and so bytes, to the inch.
type Density int

// The densities of nine-track tape.
const (
	NRZI Density = 800
	PE   Density = 1600
	GCR  Density = 6250
)

// Cartridge is the TK50's density along one track, which gives its rated 95 MB on 600 feet.
const Cartridge Density = 620

// Record returns the tape that a record of n bytes takes, with its gap.
func (d Density) Record(n int) Length {
	gap := RecordGap
	if d == GCR {
		gap /= 2
	}
	return gap + Length(n)*Inch/Length(d)
}

// MoveTime returns how long l takes to pass the head.
func (t *Tape) MoveTime(l Length) sbi.Cycle { return travel(l, t.Speed) }

// RewindTime returns how long l takes to rewind.
func (t *Tape) RewindTime(l Length) sbi.Cycle {
	const cartridge = 600 * Foot
	if t.Tracks > 0 { // every second track runs back toward the start
		l = min(l%(2*cartridge), 2*cartridge-l%(2*cartridge))
	}
	return travel(l, t.RewindSpeed)
}

func travel(l Length, speed int) sbi.Cycle {
	return sbi.Cycle(l) * (sbi.Second / sbi.Cycle(Inch)) / sbi.Cycle(speed)
}
