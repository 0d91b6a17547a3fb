package tape

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/vax11/vax11/formats/disk"
)

// listing is what can be read of a tape image.
type listing struct {
	format  *format
	objects []object
	ending  ending
	note    string // says where the tape ends, unless it is clean
}

// ending is why a tape ends where it does.
type ending uint8

const (
	clean     ending = iota
	oldBytes         // old bytes follow the closing marks, since SIMH does not shorten a file that it rewrites
	cutRecord        // the last object is the part of a record that the file has
	cutLength        // the file ends before the data of a record
	damage           // what follows is not understood, so it must not be written over
)

// read lists an image as far as it makes sense. The fault is what stopped it there.
// It passes over one wrong length after a record, if what follows confirms the length before.
func (f *format) read(image io.ReaderAt, size int64) (listing, *fault) {
	r, stop := f.readStrictly(image, size)
	if r.ending != damage || !errors.Is(stop, errLengths) {
		return r, stop
	}
	end, mended := stop.at+f.span(stop.object), disk.Over(image, size)
	_, _ = mended.WriteAt(binary.LittleEndian.AppendUint32(nil, stop.header), end-f.word) // the scan meets any error again
	more, later := f.readStrictly(mended, size)
	closed := later == nil && (size == end+f.word || size == end+2*f.word)
	if !closed && !more.hasRecord(later, end) {
		return r, stop
	}
	more.ending = damage
	more.note = fmt.Sprintf("the tape is damaged %v; it is write-locked, and %s", stop, cmp.Or(more.note, "is read to its end"))
	return more, later
}

// hasRecord reports whether there is a sound record between an offset and the fault, if any.
func (r listing) hasRecord(stop *fault, from int64) bool {
	return slices.ContainsFunc(r.objects, func(o object) bool { return !o.isMark() && o.at >= from && (stop == nil || o.at < stop.at) })
}

func (f *format) readStrictly(image io.ReaderAt, size int64) (r listing, stop *fault) {
	r.format = f
	if r.objects, stop = f.scan(image, size); stop == nil {
		return r, nil
	}
	if closed := f.closingMarks(r.objects); closed > 0 {
		r.objects, r.ending = r.objects[:closed], oldBytes
		end := r.objects[closed-1].at + f.word
		r.note = fmt.Sprintf("the tape ends with its closing marks, at offset %d; the %d bytes after them are not read", end, size-end)
		return r, stop
	}
	o := stop.object
	switch there := min(size-o.at-f.word, o.length()); {
	case !errors.Is(stop, errCut):
		r.ending = damage
		r.note = fmt.Sprintf("the tape is damaged %v; it ends there, is write-locked, and %d bytes are not read", stop, size-o.at)
	case there <= 0:
		r.ending = cutLength
		r.note = fmt.Sprintf("the tape ends at offset %d, where the file is cut short", o.at)
	default:
		r.note = fmt.Sprintf("the tape ends in the record at offset %d, where the file is cut short: %d of its %d bytes are there", o.at, there, o.length())
		if there < o.length() {
			o.header = uint32(there) | badRecord
		}
		r.objects, r.ending = append(r.objects, o), cutRecord
	}
	return r, stop
}

// closingMarks returns how many objects there are up to the two marks that
// close a tape whose scan met a fault, or 0 if it was not closed.
func (f *format) closingMarks(objects []object) int {
	// Old zeros pass for more marks. With no second length to check, any old
	// bytes pass for records too.
	from := len(objects)
	for from > 0 && (objects[from-1].isMark() || !f.trailed) {
		from--
	}
	for i := from + 1; i < len(objects); i++ {
		if objects[i-1].isMark() && objects[i].isMark() {
			return i + 1
		}
	}
	return 0
}

// detectFormat finds the format in which the most of an image can be read. It takes less
// proof if the file is named as a tape.
func detectFormat(image io.ReaderAt, size int64, named bool) (listing, error) {
	var best listing
	var stop *fault
	for _, f := range []*format{simhFormat, e11Format} {
		r, stopped := f.read(image, size)
		if stopped == nil {
			return r, nil
		}
		if stop == nil || stopped.at > stop.at {
			best, stop = r, stopped
		}
	}
	if errors.Is(stop, errTooMany) && best.ending == damage {
		return listing{}, stop
	}
	if best.hasRecord(stop, 0) {
		return best, nil
	}
	if r, stopped := tpcFormat.read(image, size); r.plausibleTPC(named) && (stopped == nil || !errors.Is(stopped, errTooMany)) {
		return r, nil
	}
	if named && !errors.Is(stop, errTooMany) && (best.ending == oldBytes || best.ending == cutRecord || errors.Is(stop, errLengths)) {
		return best, nil
	}
	return listing{}, fmt.Errorf("not a SIMH, E11 or TPC tape image, nor a tar archive (%w); vax11 tape create makes a tape of plain files", stop)
}

// plausibleTPC reports whether a file is likely to be a TPC image. That format has
// nothing to check a length against, so nearly any file can be scanned as one.
func (r listing) plausibleTPC(named bool) bool {
	o := r.objects
	switch {
	case len(o) < 2 || o[0].isMark() || r.ending == damage:
		return false
	case r.ending == clean && o[len(o)-1].isMark():
		return true
	}
	alike := o[0].length() == o[1].length()
	return named && (alike || slices.ContainsFunc(o, object.isMark)) || alike && o[0].length()%512 == 0
}
