package drive

import (
	"slices"

	"github.com/vax11/vax11/sbi"
)

// Tape is a type of tape transport.
type Tape struct {
	Name       string
	Controller Controller
	// Code is the low nine bits of the MASSBUS type register, with a TM03.
	Code uint16
	// Speed and RewindSpeed are in inches a second.
	Speed, RewindSpeed int
}

// The types of transport.
var (
	TE16 = &Tape{Name: "TE16", Controller: TM03, Code: 0o51, Speed: 45, RewindSpeed: 150}
	TU45 = &Tape{Name: "TU45", Controller: TM03, Code: 0o52, Speed: 75, RewindSpeed: 250}
	TU77 = &Tape{Name: "TU77", Controller: TM03, Code: 0o54, Speed: 125, RewindSpeed: 440}
	// TS04 is the transport of the TS11, by which name users know it.
	TS04 = &Tape{Name: "TS11", Controller: TS11, Speed: 45, RewindSpeed: 150}

	tapes = []*Tape{TE16, TU45, TU77, TS04}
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
	RecordGap        = Inch * 6 / 10
	// MarkLength is a tape mark with the long gap before it, or an erasure.
	MarkLength = Inch * 35 / 10
)

// Density is frames, and so bytes, to the inch.
type Density int

// The densities of nine-track tape.
const (
	NRZI Density = 800
	PE   Density = 1600
)

// Record returns the tape that a record of n bytes takes, with its gap.
func (d Density) Record(n int) Length { return RecordGap + Length(n)*Inch/Length(d) }

// MoveTime returns how long l takes to pass the head.
func (t *Tape) MoveTime(l Length) sbi.Cycle { return travel(l, t.Speed) }

// RewindTime returns how long l takes to rewind.
func (t *Tape) RewindTime(l Length) sbi.Cycle { return travel(l, t.RewindSpeed) }

func travel(l Length, speed int) sbi.Cycle {
	return sbi.Cycle(l) * (sbi.Second / sbi.Cycle(Inch)) / sbi.Cycle(speed)
}
