package image

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/internal/testkit/try"
)

// framing is a format of tape image.
type framing struct {
	word            int
	padded, trailed bool
}

var simhFormat, e11Format, tpcFormat = framing{4, true, true}, framing{4, false, true}, framing{2, true, false}

// frames makes an image of records, with "" for a tape mark.
func frames(f framing, records ...string) (image []byte) {
	for _, r := range records {
		length := binary.LittleEndian.AppendUint32(nil, uint32(len(r)))[:f.word]
		image = append(append(image, length...), r...)
		if f.padded && len(r)%2 == 1 {
			image = append(image, 0)
		}
		if f.trailed && r != "" {
			image = append(image, length...)
		}
	}
	return image
}

const tarBlock = 512

func tarOf(t testing.TB, name string) []byte {
	var b bytes.Buffer
	try.Do(TapeFile{Path: filepath.Dir(file(t, name, []byte("contents")))}.copyTo(&b))
	return b.Bytes()
}

func mount(t testing.TB, path string, opt Options) *Tape {
	return closing(t, try.Get(OpenTape(path, opt)))
}

// passOver lists what move meets before the end: "|" is a mark, and "!" a bad record.
func passOver(move func() ([]byte, error)) (met []string) {
	for {
		switch p, err := move(); {
		case errors.Is(err, devices.ErrBlankTape), errors.Is(err, devices.ErrLoadPoint):
			return met
		case errors.Is(err, devices.ErrTapeMark):
			met = append(met, "|")
		case errors.Is(err, devices.ErrBadRecord):
			met = append(met, "!"+string(p))
		default:
			met = append(met, string(try.Get(p, err)))
		}
	}
}

func wantTape(t *testing.T, tape *Tape, want string) {
	t.Helper()
	try.Do(tape.SetPosition(0))
	forward, backward := passOver(tape.Next), passOver(tape.Previous)
	slices.Reverse(backward)
	if got := strings.Join(forward, " "); got != want || !slices.Equal(forward, backward) || tape.Position() != 0 {
		t.Errorf("forward %q and backward %q, want %q", forward, backward, want)
	}
}

func TestTapeFormats(t *testing.T) {
	const three, mark = "\x03\x00\x00\x00", "\x00\x00\x00\x00"
	for _, c := range []struct{ format, image, want string }{
		{"SIMH", three + "odd\x00" + three + mark + mark + three + "end\x00" + three, "odd | | end"},
		{"SIMH", "\xFE\xFF\xFF\xFF" + "\x02\x00\x00\x80no\x02\x00\x00\x80" + "\xFF\xFF\xFE\xFF\xFF\xFF" + mark + "\xFF\xFF\xFF\xFFjunk", "!no |"},
		{"E11", three + "odd" + three + mark, "odd |"},
		{"TPC", "\x03\x00odd\x00\x02\x00ab\x00\x00", "odd ab |"},
	} {
		path := file(t, "t.tap", []byte(c.image))
		reel := mount(t, path, Options{Writable: true})
		wantTape(t, reel, c.want)
		if reel.Format() != c.format+" tape image" {
			t.Errorf("%q is a %s", c.image, reel.Format())
		}

		// A write keeps the format, and discards what followed.
		_, _ = reel.Next()
		try.Do(errors.Join(reel.WriteRecord([]byte("x")), reel.WriteMark(), reel.Close()))
		wantTape(t, mount(t, path, Options{}), strings.Fields(c.want)[0]+" x |")
	}
}

func TestTapeGivesWhatIsThereAndSaysWhereItEnds(t *testing.T) {
	simh, tpc := string(frames(simhFormat, "ab", "")), string(frames(tpcFormat, "ab", "cd", ""))
	const mark, eight = "\x00\x00\x00\x00", "\x08\x00\x00\x00"
	for _, c := range []struct {
		image, want, note string
		locked            bool
	}{
		{image: simh + mark + "old bytes", want: "ab | |", note: "closing marks, at offset 18; the 9 bytes after"},
		{image: simh + mark + mark + mark + eight + "old", want: "ab | |", note: "at offset 18; the 15 bytes"},
		{image: simh + mark + strings.Repeat(mark, tape.MaxRecords), want: "ab | |", note: "at offset 18"},
		{image: mark + mark + "old bytes", want: "| |", note: "at offset 8"},
		{image: string(frames(e11Format, "odd", "", "")) + "old bytes", want: "odd | |", note: "at offset 19"},
		{image: simh + eight + "abc", want: "ab | !abc", note: "offset 14, where the file is cut short: 3 of its 8 bytes"},
		{image: simh + eight + "complete\x08", want: "ab | complete", note: "8 of its 8 bytes"},
		{image: simh + "\x08\x00", want: "ab |", note: "ends at offset 14, where the file is cut short"},
		{image: eight + "abc", want: "!abc", note: "offset 0"},
		{image: simh + "\x02\x00\x00\x00ab\x03\x00\x00\x00", want: "ab |", note: "at offset 14: a record has the length 2 before it and 3 after it", locked: true},
		{image: simh + "\xF0\xFF\xFF\xFF", want: "ab |", note: "at offset 14: a record of 2147483632 bytes", locked: true},
		{image: eight + "complete" + mark + simh, want: "complete ab |", note: "at offset 0: a record has the length 8 before it and 0 after", locked: true},
		{image: simh + eight + "completebad!" + simh + eight + "abc", want: "ab | complete ab | !abc", note: "3 of its 8 bytes", locked: true},
		{image: eight + "completebad!" + mark, want: "complete |", note: "at offset 0", locked: true},
		{image: tpc + "\xFF\xFF", want: "ab cd |"},
		{image: tpc + "\x00\x00\xFF\xFF\xFF\xFF", want: "ab cd | |"},
		{image: tpc + "\x00\x00\x02\x00old bytes", want: "ab cd | |", note: "at offset 12"},
		{image: tpc + "\x08\x00abcd", want: "ab cd | !abcd", note: "4 of its 8 bytes"},
	} {
		var heard string
		opt := Options{Writable: true, Notify: func(s string) { heard += s }}
		path := file(t, "t.tap", []byte(c.image))
		reel := mount(t, path, opt)
		wantTape(t, reel, c.want)
		if !strings.Contains(heard, c.note) || (heard == "") != (c.note == "") || reel.ReadOnly() != c.locked {
			t.Errorf("%.60q: heard %q, and the lock is %v", c.image, heard, reel.ReadOnly())
		}
		if string(try.Get(os.ReadFile(path))) != c.image {
			t.Errorf("%.60q changed", c.image)
		}
		if c.locked {
			continue
		}
		// Writing at the end leaves a sound tape.
		passOver(reel.Next)
		try.Do(errors.Join(reel.WriteRecord([]byte("xy")), reel.WriteMark(), reel.Close()))
		if heard = ""; reel.Format() == "TPC tape image" {
			c.want = strings.ReplaceAll(c.want, "!", "")
		}
		if wantTape(t, mount(t, path, opt), c.want+" xy |"); heard != "" {
			t.Errorf("%.60q: after writing, heard %q", c.image, heard)
		}
	}
}

func TestWhatIsNoTapeIsRefused(t *testing.T) {
	for _, data := range [][]byte{madeFor(19, 22), append([]byte("\x01\x01 boot"), madeFor(19, 22)[:9565]...)} {
		_, err := OpenTape(file(t, "root.dsk", data), Options{Writable: true})
		try.Fails(t, err, "not a SIMH, E11 or TPC tape image")
	}
	_, err := OpenTape(file(t, "notes", []byte("only some text")), Options{})
	try.Fails(t, err, "not a SIMH, E11 or TPC tape image, nor a tar archive")

	blankDisk := file(t, "disk", nil)
	try.Do(os.Truncate(blankDisk, 174423040))
	_, err = OpenTape(blankDisk, Options{})
	try.Fails(t, err, "more than the limit of 2097152 records")
}

func TestTapeWriteLock(t *testing.T) {
	data := frames(simhFormat, "data")
	for _, c := range []struct {
		image  []byte
		opt    Options
		locked bool
	}{
		{data, Options{}, true},
		{data, Options{Scratch: true}, true},
		{data, Options{Writable: true}, false},
		{nil, Options{}, false},
		{nil, Options{ReadOnly: true}, true},
	} {
		path := file(t, "t.tap", c.image)
		reel := mount(t, path, c.opt)
		if err := reel.WriteMark(); reel.ReadOnly() != c.locked || errors.Is(err, disk.ErrWriteLocked) != c.locked {
			t.Errorf("%q, %+v: writing gave %v", c.image, c.opt, err)
		}
		if bytes.Equal(try.Get(os.ReadFile(path)), c.image) != c.locked {
			t.Errorf("%q, %+v: the file is wrong", c.image, c.opt)
		}
	}

	missing := filepath.Join(t.TempDir(), "new.tap")
	_, err := OpenTape(missing, Options{})
	if !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing tape gave %v", err)
	}
	try.Do(mount(t, missing, Options{Writable: true}).WriteRecord([]byte("data")))
	if !bytes.Equal(try.Get(os.ReadFile(missing)), data) {
		t.Error("the new tape is wrong")
	}
	_, err = OpenTape(file(t, "t.gz", gzipped(data)), Options{Writable: true})
	try.Fails(t, err, "a compressed tape image can only be read")
}

func TestAnEmptyTapeIsKeptUnderScratch(t *testing.T) {
	path, opt := file(t, "t.tap", nil), Options{Writable: true, Scratch: true}
	saved := mount(t, path, Options{Writable: true})
	blank := try.Get(saved.Snapshot())
	try.Do(saved.Close())
	// A snapshot of the blank tape resumes again, and leaves the first run's output alone.
	for _, record := range []string{"first", "second"} {
		reel := mount(t, path, opt)
		try.Do(reel.Restore(blank))
		wantTape(t, reel, "")
		try.Do(errors.Join(reel.WriteRecord([]byte(record)), reel.Close()))
	}
	wantTape(t, mount(t, path, Options{}), "first")
}

func TestScratchTapeInASnapshot(t *testing.T) {
	image := frames(simhFormat, "one", strings.Repeat("2", 9000), "")
	path, opt := file(t, "t.tap", image), Options{Writable: true, Scratch: true}
	reel := mount(t, path, opt)
	try.Get(reel.Next())
	try.Do(reel.WriteRecord([]byte("new")))
	state, position := try.Get(reel.Snapshot()), reel.Position()

	resumed := mount(t, path, opt)
	try.Do(resumed.Restore(state))
	wantTape(t, resumed, "one new")
	try.Fails(t, resumed.SetPosition(position-1), "no record ends at offset")
	try.Do(resumed.SetPosition(position))
	if got := try.Get(resumed.Previous()); string(got) != "new" || !bytes.Equal(try.Get(os.ReadFile(path)), image) {
		t.Errorf("behind the head is %q", got)
	}
}

func TestCreateTape(t *testing.T) {
	out := filepath.Join(t.TempDir(), "t.tap")
	first := file(t, "a.gz", gzipped([]byte("abcdefg")))
	try.Do(CreateTape(out, []TapeFile{{Path: first, RecordSize: 3}, {Path: file(t, "empty", nil), RecordSize: 9}, {Path: first, RecordSize: 7}}, false))
	reel := mount(t, out, Options{})
	wantTape(t, reel, "abc def g\x00\x00 | | abcdefg | |")
	if files := reel.Files(); len(files) != 3 || string(try.Get(io.ReadAll(reel.Reader(files[0])))) != "abcdefg\x00\x00" {
		t.Errorf("its files are %+v", files)
	}
	try.Fails(t, CreateTape(out+"2", []TapeFile{{Path: first, RecordSize: 0}}, false), "a.gz: a record is from 1 to 65536 bytes")
}

func TestTapeMadeInsideItsFolder(t *testing.T) {
	want := tarOf(t, "file")
	dir := filepath.Dir(file(t, "file", []byte("contents")))
	out := filepath.Join(dir, "t.tap")
	try.Do(CreateTape(out, []TapeFile{{Path: dir, RecordSize: tarBlock}}, false))
	if got := mount(t, out, Options{}).Files()[0].Bytes; got != int64(len(want)) {
		t.Errorf("the archive has %d bytes, and its one file needs %d", got, len(want))
	}
}

func TestFolderAndTarAsTapes(t *testing.T) {
	dir := t.TempDir()
	try.Do(os.MkdirAll(filepath.Join(dir, "src", "empty"), 0o777))
	try.Do(os.WriteFile(filepath.Join(dir, "src", "hello.c"), []byte("main(){}"), 0o666))
	folder := mount(t, dir, Options{})
	archive := try.Get(io.ReadAll(folder.Reader(folder.Files()[0])))
	var names []string
	for r := tar.NewReader(bytes.NewReader(archive)); ; {
		h, err := r.Next()
		if err == io.EOF {
			break
		}
		names = append(names, try.Get(h, err).Name+string(try.Get(io.ReadAll(r))))
	}
	if want := []string{"src/empty/", "src/hello.cmain(){}"}; !slices.Equal(names, want) || !folder.ReadOnly() {
		t.Errorf("the archive holds %q", names)
	}
	for _, data := range [][]byte{archive[:5*tarBlock], gzipped(archive)} {
		wantTape(t, mount(t, file(t, "x", data), Options{}), string(archive)+" | |")
	}

	try.Do(os.WriteFile(filepath.Join(dir, "src", strings.Repeat("n", 96)), nil, 0o666))
	_, err := OpenTape(dir, Options{})
	try.Fails(t, err, "names of up to 99 ASCII characters")
	huge := file(t, "huge", nil)
	try.Do(os.Truncate(huge, formats.MaxUnpacked))
	_, err = OpenTape(filepath.Dir(huge), Options{})
	try.Fails(t, err, "limit of 2000 MB")
}

func TestFolderMayNotChangeUnderAGuestThatIsReadingIt(t *testing.T) {
	path := file(t, "big", make([]byte, 3*tape.TarRecord))
	reopen := func() *Tape { return mount(t, filepath.Dir(path), Options{}) }
	reel := reopen()
	atLoadPoint := try.Get(reel.Snapshot())
	try.Get(reel.Next())
	partWay := try.Get(reel.Snapshot())
	try.Do(os.Chtimes(path, time.Unix(1e9, 0), time.Unix(1e9, 0)))
	try.Do(reopen().Restore(partWay))
	try.Do(os.WriteFile(path, bytes.Repeat([]byte{1}, 3*tape.TarRecord), 0o666))
	try.Do(reopen().Restore(atLoadPoint))
	try.Fails(t, reopen().Restore(partWay), "has changed since")
}

func TestFolderTimesAreTranslated(t *testing.T) {
	path, written := file(t, "a.c", nil), time.Unix(3e9, 0)
	try.Do(os.Chtimes(path, written, written))
	folder := mount(t, filepath.Dir(path), Options{FileTime: func(host time.Time) time.Time { return host.Add(-25e8 * time.Second) }})
	if got := try.Get(tar.NewReader(folder.Reader(folder.Files()[0])).Next()).ModTime.Unix(); got != 5e8 {
		t.Errorf("the file's time is %d", got)
	}
}
