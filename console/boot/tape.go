package boot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/internal/unixfs"
)

// maxArchive bounds how much of a tape's first file is read as an archive.
const maxArchive = 4 << 20

func planTape(d Drive) (*Plan, error) {
	before := d.Tape.Position()
	plan, after, err := readTape(d)
	if err != nil {
		after = before
	}
	if err := errors.Join(err, d.Tape.SetPosition(after)); err != nil {
		return nil, err
	}
	return plan, nil
}

// readTape returns a plan, and the position at which its program wants the tape.
func readTape(d Drive) (*Plan, int64, error) {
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
	adaptor := uint32(d.Adaptor.Base())
	suits := !d.onUnibus() && bytes.Contains(first, binary.LittleEndian.AppendUint32(nil, adaptor))
	if program, err := Image(readProgram(peekArchive(d.Tape), "boot")); err == nil && program != nil && !suits {
		registers := map[isa.Reg]uint32{isa.R11: Options{Ask: true, Single: true}.Flags()}
		return &Plan{Guest: bsd43, Source: "boot", Program: program, Start: afterMask, Registers: registers}, 0, nil
	}

	var start uint32
	if bytes.HasPrefix(first, []byte{0, 0}) {
		start = afterMask
	}
	if code := first[start:]; !isCode(code) || len(first) > blockSize && !drivesHardware(code) || isOldTar(first) {
		return nil, 0, fmt.Errorf("its first record, of %d bytes, is not a boot program: %s", len(first), describe(first))
	}
	// Berkeley's keyed-in starter leaves the adaptor and the formatter here.
	registers := map[isa.Reg]uint32{isa.R10: adaptor, isa.R11: 0}
	return &Plan{Guest: tapeGuest(first), Source: "the first record", Program: first, Start: start, Registers: registers}, second, nil
}

// tapeGuest knows the older systems by where their loaders move to.
func tapeGuest(loader []byte) Guest {
	for in := range straightLine(loader) {
		if in != nil && in.Info.Opcode == isa.MOVL && in.Specs[0].Mode == isa.Immediate && in.Specs[0].Value == 0x50000 {
			return Guest{Name: "32V or 3BSD", Memory: unix32V.Memory}
		}
	}
	return unknown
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
