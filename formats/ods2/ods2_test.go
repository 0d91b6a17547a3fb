package ods2

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	build "github.com/vax11/vax11/internal/testkit/ods2test"
	"github.com/vax11/vax11/internal/testkit/try"
)

func open(image []byte) (*Volume, error) { return Open(bytes.NewReader(image), int64(len(image))) }

func system() []byte {
	return build.Make(build.RP06,
		build.Text("SYS0/SYSMGR/LOGIN.COM", 1, "one"), build.Text("SYS0/SYSMGR/LOGIN.COM", 2, "two"), build.Text("SYS0/SYSMGR/LOGIN.COM", 7, "seven"),
		build.Text("SYS0/SYSMGR/MAKEFILE.", 1, "all:"), build.Text("VMS$COMMON/SYSEXE/START.COM", 1, "$ EXIT"), build.Text("001004/OLD.TXT", 1, ""),
		build.File{Path: "SYS0/SYSCOMMON", SameAs: "VMS$COMMON"},
		build.File{Path: "PIECES.DAT", Data: devicetest.Noise(1, 9*blockSize+3), Scattered: true})
}

func specs(files []*File) (all []string) {
	for _, f := range files {
		all = append(all, f.Spec())
	}
	return all
}

func TestNames(t *testing.T) {
	v := try.Get(open(system()))
	const login, start = "[SYS0.SYSMGR]LOGIN.COM;", "[SYS0.SYSCOMMON.SYSEXE]START.COM;1"
	for want, names := range map[string][]string{
		login + "7": {"[SYS0.SYSMGR]LOGIN.COM", "/sys0/sysmgr/login.com", "sys0/SYSMGR/Login.Com;", "dua0:<sys0.sysmgr>login.com.7", "SYS$SYSDEVICE:[000000.SYS0.SYSMGR]LOGIN.COM;0",
			"[SYS0.][SYSMGR]LOGIN.COM", "[SYS0.][000000.SYSMGR]LOGIN.COM", "/SYS0.DIR;1/x/../SYSMGR.DIR/LOGIN.COM;7", "[*.%YSMGR]L*", "[...]LOGIN.COM"},
		login + "2": {"[SYS0.SYSMGR]LOGIN.COM;-1", "/sys0/sysmgr/login.com;2"},
		login + "7 " + login + "2 " + login + "1": {"[SYS0.SYSMGR]LOGIN.COM;*"},
		start:                            {"[SYS0.SYSCOMMON.SYSEXE]START.COM", "[SYS0...]START.*"},
		"[VMS$COMMON.SYSEXE]START.COM;1": {"[...]START.COM", "[000000...]ST*", "[V*...]"},
		"[SYS0.SYSMGR]MAKEFILE.;1":       {"/sys0/sysmgr/makefile", "[SYS0.SYSMGR]MAKEFILE.", "[SYS0.SYSMGR]MAKEFILE.;1"},
		"[SYS0]SYSMGR.DIR;1":             {"[SYS0.SYSMGR]", "/sys0/sysmgr", "/sys0/sysmgr/", "[SYS0]SYSMGR.DIR"},
		"[000000]000000.DIR;1":           {"/", "", ".", "/..", "[000000]", "[0,0]", "[]", "DBA0:"},
		"[001004]OLD.TXT;1":              {"[1,4]OLD.TXT"},
		"[000000]PIECES.DAT;1":           {"pieces.dat", "DUA0:PIECES.DAT", "[000000]PIECES.DAT"},
		"file does not exist":            {"[SYS0]LOGIN.COM", "[SYS0.SYSMGR]LOGIN.COM;3", "[SYS0.SYSMGR]LOGIN.COM;-3", "[PIECES]", "/sys0/sysmgr/makefile/", "*.X"},
		"is not a file's name on VMS":    {"[SYS0", "A.B.C", "a b", "[A]B;C", "/pieces.dat/x", "[A\x1b]"},
	} {
		for _, name := range names {
			files, err := v.Find(name)
			if got := strings.Join(specs(files), " "); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s is %q, %v; want %s", name, got, err, want)
			}
		}
	}
}

func TestAHeaderIsDescribed(t *testing.T) {
	v := try.Get(open(system()))
	if got, want := try.Get(v.Find("/sys0/sysmgr/login.com"))[0].Long("X"), "(RWED,RWED,RE,) [1,4] var 8 1985-04-12 10:30 X"; strings.Join(strings.Fields(got), " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if want := (Geometry{340670, 22, 19, 815}); v.Label != "TESTVOL" || v.Geometry != want {
		t.Errorf("the volume is %s, %v", v.Label, v.Geometry)
	}
	// The value is the one that every conversion to UNIX's time quotes.
	if got := vmsTime(0x007C95674BEB4000); !got.Equal(time.Unix(0, 0)) {
		t.Errorf("1970 began at %v", got)
	}
}

func TestADirectoryWithTwoNamesIsEnteredOnceByItsOwn(t *testing.T) {
	var paths []string
	try.Do(try.Get(open(system())).Root().Walk(func(f *File, err error) error {
		if err == nil && strings.Contains(f.Path(), "COMMON") {
			paths = append(paths, f.Path())
		}
		return err
	}))
	if want := []string{"/VMS$COMMON.DIR;1", "/VMS$COMMON/SYSEXE.DIR;1", "/VMS$COMMON/SYSEXE/START.COM;1", "/SYS0/SYSCOMMON.DIR;1"}; !slices.Equal(paths, want) {
		t.Errorf("visited %q", paths)
	}
}

func contents(v *Volume, name string) (string, error) {
	files, err := v.Find(name)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	err = files[0].Copy(&b)
	return b.String(), err
}

// So many files need a directory of many blocks, several records for one name, and an index file with an extension header.
func TestALargeVolume(t *testing.T) {
	var files []build.File
	for i := range 200 {
		files = append(files, build.Text(fmt.Sprintf("BIG/A_NAME_THAT_IS_LONGER_THAN_TWENTY_%d.TXT", i), 1, fmt.Sprint(i)), build.Text("BIG/RUN.LOG", i+1, fmt.Sprint(i)))
	}
	v := try.Get(open(build.Make(build.RA81, files...)))
	if n := len(try.Get(v.Find("[BIG]*.*;*"))); n != 400 || v.extensions == 0 {
		t.Errorf("%d files, and %d extension headers", n, v.extensions)
	}
	for name, want := range map[string]string{"[BIG]RUN.LOG": "199\n", "[BIG]RUN.LOG;-150": "49\n", "[BIG]*_199.TXT": "199\n"} {
		if got := try.Get(contents(v, name)); got != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func TestAFileInPieces(t *testing.T) {
	if got := try.Get(contents(try.Get(open(system())), "PIECES.DAT")); got != string(devicetest.Noise(1, 9*blockSize+3)) {
		t.Error("its contents are wrong")
	}
}

// The fields are those of FM2DEF in VMS's sources. A small volume cannot reach their high bits.
func TestRetrievalPointers(t *testing.T) {
	h := &header{block: []byte("\xff\x3f" + "\xff\x7f\x34\x12" + "\xff\xbf\x78\x56\x34\x12" + "\x01\xc0\x02\x00\x04\x03\x02\x81")}
	h.MapWords = 10
	var got extents
	if err := h.appendPointers(&got); err != nil || !slices.Equal(got, extents{{0, 0x3F1234, 0x100}, {0x100, 0x12345678, 0x4000}, {0x4100, 0x81020304, 0x10003}}) {
		t.Errorf("got %X, %v", got, err)
	}
	h.MapWords--
	try.Fails(t, h.appendPointers(&got), "ends inside a retrieval pointer")
}

func TestRecords(t *testing.T) {
	records := func(r ...string) string { return string(build.Records(r...)) }
	long, object := strings.Repeat("x", 300), records("\x00\x00\x01OBJ", "\x03\x00")
	for i, test := range []struct {
		format, attributes uint8
		size               uint16
		stored, want       string
	}{
		{build.Variable, build.Implied, 0, records("odd", "", "even", long, long), "odd\n\neven\n" + long + "\n" + long + "\n"},
		{build.Variable, build.Implied, 0, records("", ""), "\n\n"},
		{build.Variable, build.Implied, 0, "", ""},
		{build.Variable, build.Implied, 0, "\x03\x00odd", "odd\n"},
		{build.Variable, build.Implied | build.NoSpan, 0, records(long) + "\xff\xff" + strings.Repeat("?", 208) + records("next"), long + "\nnext\n"},
		{build.Variable, build.Fortran, 0, records(" one", "0two", "+___", "1page", "", "$ask", "\x00ed"), "one\n\ntwo\r___\n\fpage\n\nasked\n"},
		{build.Variable, 0, 0, records("own control\r\n", "none"), "own control\nnone\n"},
		{build.Variable, 0, 0, object, object},
		{build.Controlled, build.Print, 0, records("\x01\x8d$ log", "\x02\x8dgap", "\x01\x00half", "\x00\x8d more", "\x8c\x8dpage"), "$ log\n\ngap\nhalf more\n\fpage\n"},
		{build.Controlled, build.Implied, 0, records("\x64\x00numbered by SOS", "\xc8\x00"), "numbered by SOS\n\n"},
		{build.Fixed, build.Implied, 3, "abc\x00def\x00", "abc\ndef\n"},
		{build.Fixed, build.Implied | build.NoSpan, 300, long + strings.Repeat("\x00", 212) + long, long + "\n" + long + "\n"},
		{build.Fixed, build.Implied, 512, "\xb0\x000\x00", "\xb0\x000\x00"},
		{build.Fixed, build.Implied, 0, "abc", "abc"},
		{build.Fixed, 0, 3, "abc\x00def", "abc\x00def"},
		{build.Stream, build.Implied, 0, "one\r\nover\rstruck\r\n\r", "one\nover\rstruck\n\r"},
		{build.StreamCR, build.Implied, 0, "one\rtwo\r", "one\ntwo\n"},
		{build.StreamLF, build.Implied, 0, "\x00binary\r\n", "\x00binary\r\n"},
		{build.Undefined, 0, 0, "\x01\x00a\x00", "\x01\x00a\x00"},
		{build.Indexed | build.Variable, build.Implied, 0, long + long, long + long},
	} {
		v := try.Get(open(build.Make(build.RP06, build.File{Path: "A.B", Data: []byte(test.stored), Format: test.format, Attributes: test.attributes, RecordSize: test.size})))
		if got, err := contents(v, "A.B"); err != nil || got != test.want {
			t.Errorf("case %d: got %q, %v; want %q", i, got, err, test.want)
		}
		if raw := try.Get(io.ReadAll(try.Get(try.Get(v.Find("A.B"))[0].Raw()))); string(raw) != test.stored {
			t.Errorf("case %d: its raw bytes are %q", i, raw)
		}
	}
}

// readAll reads a volume as fs get would, and returns the first error and how many files were whole.
func readAll(image []byte) (whole int, failure error) {
	v, err := open(image)
	if err != nil {
		return 0, err
	}
	_ = v.Root().Walk(func(f *File, err error) error { // which returns none
		if err == nil && !f.IsDir() {
			_ = f.Long(f.Spec())
			if err = f.Copy(&limited{1 << 20}); err == nil {
				whole++
			}
		}
		failure = cmp.Or(failure, err)
		return nil
	})
	_, _ = v.Find("[*...*.*...]*.*;*")
	return whole, failure
}

type limited struct{ room int }

func (l *limited) Write(b []byte) (int, error) {
	if l.room -= len(b); l.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(b), nil
}

func TestDamage(t *testing.T) {
	block := func(image []byte, n int) []byte { return image[n*blockSize:][:blockSize] }
	// inHeader changes the header that holds a name, and mends its checksum.
	inHeader := func(name string, change func(h []byte)) func([]byte) {
		return func(image []byte) {
			h := block(image, bytes.Index(image, []byte(name+";1 "))/blockSize)
			change(h)
			build.Seal(h)
		}
	}
	inDirectory := func(at int, text string) func([]byte) {
		return func(image []byte) { copy(image[bytes.Index(image, []byte("\x09LOGIN.COM"))+at:], text) }
	}
	const pointers = 200
	all, _ := readAll(system())
	for want, test := range map[string]struct {
		damage func(image []byte)
		lost   int
	}{
		"<nil>":                     {func(b []byte) { clear(block(b, 1)) }, 0},
		"INDEXF.SYS;1":              {func(b []byte) { clear(block(b, build.FirstHeader)[100:]) }, 1},
		"no Files-11 volume":        {func(b []byte) { clear(b[:3*blockSize]) }, all},
		"there is no good copy":     {func(b []byte) { block(b, 1)[0]++; block(b, build.SpareHome)[0]++ }, all},
		"structure level 5":         {func(b []byte) { block(b, 1)[13] = 5; build.Seal(block(b, 1)) }, all},
		"structure level 1":         {func(b []byte) { block(b, 1)[505] = 'A' }, all},
		"belongs to another file":   {inHeader("OLD.TXT", func(h []byte) { h[10]++ }), 1},
		"wrong checksum":            {func(b []byte) { b[bytes.Index(b, []byte("OLD.TXT;1"))]++ }, 1},
		"is malformed":              {inHeader("OLD.TXT", func(h []byte) { h[58] = 255 }), 1},
		"out of order":              {inHeader("PIECES.DAT", func(h []byte) { copy(h[14:20], h[8:]) }), 1},
		"on volume 2 of a set":      {inHeader("PIECES.DAT", func(h []byte) { h[18] = 2 }), 1},
		"longer than its 1 blocks":  {inHeader("OLD.TXT", func(h []byte) { h[28] = 1 }), 1},
		"past the end of the disk":  {inHeader("OLD.TXT", func(h []byte) { h[pointers+5] = 1 }), 1},
		"more blocks than the disk": {inHeader("OLD.TXT", func(h []byte) { h[58] = byte(copy(h[pointers:], "\xff\x40\x00\x00\xff\x40\x00\x00") / 2) }), 1},
		"record is cut short":       {inHeader("START.COM", func(h []byte) { h[32] = 4 }), 1},
		`the name "../../COM"`:      {inDirectory(1, "../../"), 3},
		"name of the wrong length":  {inDirectory(0, "\xf0"), 4},
		"record of the wrong size":  {inDirectory(-5, "\x00\x10"), 4},
	} {
		image := system()
		test.damage(image)
		if whole, err := readAll(image); !strings.Contains(fmt.Sprint(err), want) || whole != all-test.lost {
			t.Errorf("%d of %d files were read, with %v; want %s", whole, all, err, want)
		}
	}
}

func TestDirectoriesThatNestWithoutEnd(t *testing.T) {
	// Each has two names for the next, so there are 2 to the power of 300 paths.
	var files []build.File
	for i := range 300 {
		for _, name := range []string{"A", "B"} {
			files = append(files, build.File{Path: fmt.Sprintf("TOP%s/%s", strings.Repeat("/D", i), name), SameAs: "TOP" + strings.Repeat("/D", i+1)})
		}
	}
	if _, err := readAll(build.Make(build.RP06, files...)); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "nest deeper") {
		t.Errorf("got %v", err)
	}
}

// FuzzVolume changes a few bytes of a good volume, and mends the checksums that would hide the change.
func FuzzVolume(f *testing.F) {
	good := system()
	f.Add(uint16(blockSize+22), []byte{9}, "[...]*.*;*")
	f.Add(uint16(bytes.Index(good, []byte("PIECES.DAT;1"))-80), []byte{40, 100, 0, 0, 0, 0, 1, 2}, "/sys0/sysmgr/login.com;-1")
	f.Fuzz(func(t *testing.T, at uint16, change []byte, name string) {
		image := slices.Clone(good)
		copy(image[int(at)%len(image):], change)
		for n := 0; n < len(good); n += blockSize {
			if sumsRight(good[n:]) {
				build.Seal(image[n:][:blockSize])
			}
		}
		_, _ = readAll(image)
		if v, err := open(image); err == nil {
			if files, err := v.Find(name); err == nil && len(files) == 0 {
				t.Errorf("%q found nothing, without an error", name)
			}
		}
	})
}
