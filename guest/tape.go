package guest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/machine"
)

// maxArchive bounds how much of a tape's first file is read as an archive.
const maxArchive = 4 << 20

func planTape(d machine.Drive) (*plan, error) {
	before := d.Tape.Position()
	p, after, err := readTape(d)
	if err != nil {
		after = before
	}
	if err := errors.Join(err, d.Tape.SetPosition(after)); err != nil {
		return nil, err
	}
	return p, nil
}

// readTape returns a plan, and the position at which its program wants the tape.
func readTape(d machine.Drive) (*plan, int64, error) {
	if err := d.Tape.SetPosition(0); err != nil {
		return nil, 0, err
	}
	first, err := d.Tape.Next()
	switch {
	case errors.Is(err, devices.ErrBlankTape):
		return nil, 0, errors.New("it is blank")
	case errors.Is(err, devices.ErrTapeMark):
		return nil, 0, errors.New("it begins with a tape mark")
	case err != nil:
		return nil, 0, fmt.Errorf("its first record: %w", err)
	}
	first, second := slices.Clone(first), d.Tape.Position()

	// A first record serves one kind of drive. Those for a MASSBUS hold the
	// adaptor's address; 4.3BSD's is for a UNIBUS drive, and does not.
	adaptor := uint32(d.Unit.Adaptor().Base())
	suits := !onUnibus(d) && bytes.Contains(first, binary.LittleEndian.AppendUint32(nil, adaptor))
	if program, err := aout.Image(readProgram(peekArchive(d.Tape), "boot")); err == nil && program != nil && !suits {
		registers := map[isa.Reg]uint32{isa.R11: bootFlags(Options{Ask: true, Single: true})}
		return newPlan(bsd43, "boot", program, afterMask, registers), 0, nil
	}

	var start uint32
	if bytes.HasPrefix(first, []byte{0, 0}) {
		start = afterMask
	}
	if code := first[start:]; !isCode(code) || len(first) > blockSize && !drivesHardware(code) || formats.ArchiveKind(first) != "" {
		return nil, 0, fmt.Errorf("its first record, of %d bytes, is not a boot program: %s", len(first), describe(first))
	}
	// Berkeley's keyed-in starter leaves the adaptor and the formatter here.
	registers := map[isa.Reg]uint32{isa.R10: adaptor, isa.R11: 0}
	return newPlan(tapeFamily(first), "the first record", first, start, registers), second, nil
}

// peekArchive returns the tp archive that is a tape's first file, or nil. It
// leaves the tape where it was.
func peekArchive(tape devices.Tape) fs.FS {
	before := tape.Position()
	var file []byte
	for err := tape.SetPosition(0); err == nil && len(file) < maxArchive; {
		var record []byte
		record, err = tape.Next()
		file = append(file, record...)
	}
	archive, err := unixfs.OpenTP(file)
	if tape.SetPosition(before) != nil || err != nil {
		return nil
	}
	return archive
}
