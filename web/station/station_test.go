package station

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/internal/testkit/try"
)

var demoSeed = sync.OnceValue(func() []byte {
	image := try.Get(demo.Disk())
	return try.Get(Prepare(System{"demo", io.NewSectionReader(bytes.NewReader(image), 0, int64(len(image))), "RP06", demo.Memory}))
})

type memoryStore struct {
	records map[string][]byte
	full    bool
}

func (m *memoryStore) Get(key string) ([]byte, error) { return bytes.Clone(m.records[key]), nil }

func (m *memoryStore) Commit(drop []string, put map[string][]byte) error {
	if m.full && put != nil {
		return errors.New("full")
	}
	for _, prefix := range drop {
		maps.DeleteFunc(m.records, func(key string, _ []byte) bool { return strings.HasPrefix(key, prefix) })
	}
	for key, data := range put {
		m.records[key] = bytes.Clone(data)
	}
	return nil
}

// visit is a Page that turns its Station's loop itself.
type visit struct {
	noPage
	t       *testing.T
	station *Station
	told    strings.Builder // the console's output, the notices and the failures to save
	panel   Panel
}

func arrive(t *testing.T, store *memoryStore) *visit {
	v := &visit{t: t}
	v.station = New(v, store)
	try.Do(v.station.open())
	return v
}

func newStore() *memoryStore { return &memoryStore{records: map[string][]byte{}} }

func (*visit) Seed() ([]byte, error)  { return demoSeed(), nil }
func (v *visit) File(int) io.ReaderAt { return v.disk }

func (v *visit) Post(e Event) {
	switch {
	case e.Started != nil:
		v.told.WriteString(e.Started.Screens[0])
	case e.Notice != nil:
		v.told.WriteString(e.Notice.Text + "\n")
	case e.Keeping != nil:
		v.told.WriteString(e.Keeping.Error)
	case e.Panel != nil:
		v.panel = *e.Panel
	}
	for _, o := range e.Output {
		if v.station.unshown = 0; o.Terminal == 0 {
			v.told.WriteString(o.Text)
		}
	}
}

// asks makes a request, and runs until what the page has been told since the last one matches.
func (v *visit) asks(r Request, pattern string) {
	v.t.Helper()
	v.station.Request(r)
	for want, began := regexp.MustCompile(pattern), time.Now(); ; {
		v.station.wake() // so that it never sleeps for long
		if v.station.turn(); want.MatchString(v.told.String()) {
			break
		} else if time.Since(began) > 20*time.Second {
			v.t.Fatalf("want %q, but the page was told:\n%s", pattern, &v.told)
		}
		time.Sleep(time.Millisecond)
	}
	v.told.Reset()
}

func (v *visit) types(text, pattern string) {
	v.t.Helper()
	v.asks(Request{Action: Type, Text: text}, pattern)
}

func (v *visit) drops(action Action, name string, contents []byte, pattern string) {
	v.t.Helper()
	v.disk = bytes.NewReader(contents)
	v.asks(Request{Action: action, File: &File{Name: name, Size: int64(len(contents))}}, pattern)
}

func TestWorkIsSavedBeforeThePromptIsShown(t *testing.T) {
	t.Parallel()
	store := newStore()
	arrive(t, store).types("primes 100\r", `25 primes below 100\r\ndemo> $`)
	arrive(t, store).types("primes 10\r", `(?s)25 primes below 100.*4 primes below 10\r`)
}

func TestTheConsoleEditsItsCommands(t *testing.T) {
	t.Parallel()
	v := arrive(t, newStore())
	v.types("\x10HALT\r", `(?s)HALTED AT.*>>>$`)
	v.types("DEPO\t R5 12X\x7f34\rEXAMINE R5\r", `00001234`)
	v.types("nonsense\x03DEPOSIT R5 5678\r\x1b[A\x1b[A\r", `00005678`)
	v.types("QUIT\r", `The machine is halted`)
	v.types("BOOT\rY\r", `demo> $`)
	v.types("primes 10\r", `4 primes`)
}

func TestAResizedCacheIsModelled(t *testing.T) {
	t.Parallel()
	v := arrive(t, newStore())
	misses := func(size int) uint64 {
		v.station.Request(Request{Action: SetCache, Number: size})
		v.types("primes 300\r", `62 primes`)
		return v.station.vax.Statistics().Cache.Instruction.Misses
	}
	if large, none, again := misses(8192), misses(0), misses(8192); none < 10*large || none < 10*again {
		t.Errorf("%d misses with no cache, and %d and %d with one", none, large, again)
	}
}

func TestAFailedBootLosesNothing(t *testing.T) {
	t.Parallel()
	v := arrive(t, newStore())
	v.drops(Boot, "notes.txt", []byte("hello\n"), `cannot boot notes.txt \(RP0\): it has no boot block`)
	v.drops(Mount, "disk.zip", []byte("PK\x03\x04\x00"), `disk.zip: is packed by zip, `+formats.ErrContainer.Error())
	v.types("primes 10\r", `4 primes`)
	if len(v.station.media) != 1 {
		t.Errorf("there are %d media", len(v.station.media))
	}
}

func TestADroppedDiskOutlastsAFullStore(t *testing.T) {
	t.Parallel()
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	try.Get(z.Write(try.Get(demo.Disk())))
	try.Do(z.Close())

	store := newStore()
	v := arrive(t, store)
	store.full = true
	v.drops(Boot, "mine.dsk.gz", packed.Bytes(), `(?s)Booting mine.dsk from RP0.*demo> `)
	v.asks(Request{Action: Save}, `full`)
	store.full = false
	v.asks(Request{Action: Save}, ``)

	v = arrive(t, store)
	v.types("\x10HALT\rBOOT\rY\r", `(?s)BOOT.*demo> $`)
	if got := v.panel.Media; len(got) != 2 || got[0].Unit != "" || got[1] != (Medium{2, "mine.dsk", "RP06", "RP0"}) {
		t.Errorf("the media are %v", got)
	}
	v.asks(Request{Action: Afresh}, `demo> $`)
	if v.asks(Request{Action: Save}, ``); store.records["medium/2/0"] != nil || store.records["medium/1/0"] == nil {
		t.Error("starting afresh has not replaced the disks")
	}
}

func TestThePastIsNeverSaved(t *testing.T) {
	t.Parallel()
	store := newStore()
	v := arrive(t, store)
	v.types("\x10RECORD ON\rSET TERMINAL PROGRAM\r", `PROGRAM`)
	v.types("primes 100\r", `25 primes below 100\r\ndemo> $`)
	v.types("\x10HALT\r", `(?s)HALTED AT.*>>>$`)
	present := store.records[snapshotKey]
	v.types("REVERSE STEP 100\r", `(?s)STEP 100.*>>>$`)
	if v.asks(Request{Action: Save}, ``); !v.station.vax.CPU.InPast() || !bytes.Equal(present, store.records[snapshotKey]) {
		t.Error("it has not gone back, or has been saved there")
	}
	v.asks(Request{Action: Continue}, `CONTINUE`)
}

func TestWhatWasDeletedFromAFullStoreStaysDeleted(t *testing.T) {
	t.Parallel()
	var reel bytes.Buffer
	w := tape.NewWriter(&reel)
	try.Do(w.WriteFile(512, func(file io.Writer) error {
		_, err := file.Write(bytes.Repeat([]byte("tape"), 128))
		return err
	}))
	try.Do(w.WriteMark())

	store := newStore()
	v := arrive(t, store)
	v.drops(Mount, "mine.tap", reel.Bytes(), `mine.tap is in TU0`)
	v.types("primes 100\r", `25 primes below 100\r\ndemo> $`)
	store.full = true
	v.station.Request(Request{Action: Eject, Medium: 2})
	v.asks(Request{Action: Discard, Medium: 2}, `full`)

	store.full = false
	v = arrive(t, store) // the last save has the tape in its drive
	v.types("primes 10\r", `(?s)25 primes below 100.*4 primes below 10\r`)
	if len(v.station.media) != 1 {
		t.Errorf("there are %d media", len(v.station.media))
	}
}
