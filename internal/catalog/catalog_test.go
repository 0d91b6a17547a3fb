package catalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/testkit/try"
)

// rig is a user with a system of their own, "test", and a server for its files.
type rig struct {
	Catalog
	home     string
	said     bytes.Buffer
	source   string
	requests atomic.Int32
}

const first, second = "the first file", "the second file"

func serveFiles(w http.ResponseWriter, r *http.Request) {
	// As some servers do for any name that ends in .gz.
	w.Header().Set("Content-Encoding", "gzip")
	fmt.Fprint(w, map[string]string{"/first.gz": first, "/second": second}[r.URL.Path])
}

func newRig(t *testing.T, serve http.HandlerFunc) *rig {
	r := &rig{home: t.TempDir()}
	r.Messages = &r.said
	t.Setenv("XDG_DATA_HOME", filepath.Join(r.home, "data, with a comma"))
	t.Setenv("XDG_CACHE_HOME", filepath.Join(r.home, "cache"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		serve(w, request)
	}))
	t.Cleanup(server.Close)
	r.source = server.URL
	return r
}

func write(path, text string) {
	try.Do(os.MkdirAll(filepath.Dir(path), 0o777))
	try.Do(os.WriteFile(path, []byte(text), 0o666))
}

func entry(source, script string) string {
	return fmt.Sprintf(`source = %q
failure = "HALTED AT 00000201"
[machine]
disk = ["a.dsk,type=rm03"]
mem = "512K"
[[file]]
name = "first.gz"
sha256 = ["%x"]
[[file]]
name = "second"
record = 5
records = 3
optional = "it will do less"
[[step]]
doing = "the first step"
script = %q
[[step]]
doing = "the second step"
needs = "second"
script = "SHOW"
`, source, sha256.Sum256([]byte(first)), script)
}

func (r *rig) system(script string) *System {
	write(filepath.Join(try.Get(image.DataDir()), "catalog", "test.toml"), entry(r.source, script))
	return try.Get(Find("TEST"))
}

// left lists the folder of installed systems, but for locks and logs.
func left() (names []string) {
	files, _ := os.ReadDir(filepath.Join(try.Get(image.DataDir()), "systems"))
	for _, f := range files {
		if f.IsDir() {
			names = append(names, f.Name())
		}
	}
	return names
}

func TestOurEntriesParse(t *testing.T) {
	newRig(t, nil)
	if got := Names(); !slices.Equal(got, []string{"32v", "4.3bsd", "quasijarus", "demo"}) {
		t.Errorf("the catalog has %q", got)
	}
	for _, name := range Names() {
		if s := try.Get(Find(name)); s.Summary == "" || s.Greeting == "" || !s.BuiltIn() && !strings.HasPrefix(s.Source, "https://") {
			t.Errorf("%s is incomplete", name)
		}
	}
	_, err := Find("vms")
	try.Fails(t, err, `no system "vms"; the catalog has 32v, 4.3bsd, quasijarus, demo`)
}

func TestBadEntries(t *testing.T) {
	good := entry("", "SHOW")
	try.Get(parse("x", []byte("\uFEFF"+strings.ReplaceAll(good, "\n", "\r\n"))))
	for _, c := range []struct{ old, new, want string }{
		{`"first.gz"`, `"../first.gz"`, `file "../first.gz": a name is`},
		{`"a.dsk`, `"../a.dsk`, `a name is letters`},
		{`needs = "second"`, `needs = "third"`, `"third", which is not one of the files`},
		{`records`, `recrods`, "line 12"},
		{`disk =`, `tape =`, "[machine] has no disk"},
		{`mem =`, `memory =`, "memory: no such setting"},
		{`HALTED`, `(`, "failure: error parsing regexp"},
	} {
		_, err := parse("x", []byte(strings.Replace(good, c.old, c.new, 1)))
		try.Fails(t, err, c.want)
	}
}

func TestDownloadsAreCheckedAndKept(t *testing.T) {
	r := newRig(t, serveFiles)
	s := r.system("SHOW")
	r.Offline = true
	if _, err := r.Fetch(t.Context(), s); !errors.Is(err, ErrUnavailable) || r.requests.Load() != 0 || r.State(s) != "not fetched" {
		t.Errorf("offline: %v, after %d requests", err, r.requests.Load())
	}

	r.Offline = false
	try.Get(r.Fetch(t.Context(), s))
	paths := try.Get(r.Fetch(t.Context(), s))
	if string(try.Get(os.ReadFile(paths[0]))) != first || !strings.HasPrefix(paths[0], filepath.Join(r.home, "cache")) || r.requests.Load() != 2 || r.State(s) != "fetched" {
		t.Errorf("fetched %q with %d requests", paths, r.requests.Load())
	}

	write(paths[0], "damaged")
	try.Get(r.Fetch(t.Context(), s))
	if string(try.Get(os.ReadFile(paths[0]))) != first || r.requests.Load() != 3 {
		t.Error("a damaged file in the cache was not fetched again")
	}
}

func TestMediaComesFirstAndIsChecked(t *testing.T) {
	r := newRig(t, serveFiles)
	s := r.system("SHOW")
	r.Media = filepath.Join(r.home, "media")
	write(filepath.Join(r.Media, "test", "first"), first) // without its .gz
	write(filepath.Join(r.Media, "test", "second"), "short")
	_, err := r.Fetch(t.Context(), s)
	try.Fails(t, err, "second holds 5 bytes, not 15 (--no-verify")
	r.NoVerify = true
	try.Get(r.Fetch(t.Context(), s))
	if r.requests.Load() != 0 {
		t.Error("something was downloaded")
	}
}

func TestBadDownloadsLeaveNothing(t *testing.T) {
	length := func(n string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", n) }
	}
	for want, serve := range map[string]http.HandlerFunc{
		"404 Not Found":    http.NotFound,
		"wrong SHA-256":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"unexpected EOF":   length("1000"),
		"limit of 2000 MB": length("4000000000"),
	} {
		r := newRig(t, serve)
		_, err := r.Fetch(t.Context(), r.system("SHOW"))
		try.Fails(t, err, want)
		try.Fails(t, err, "first.gz of test cannot be had")
		if files := try.Get(os.ReadDir(filepath.Join(try.Get(image.CacheDir()), "test"))); len(files) > 0 {
			t.Errorf("%s: left %v", want, files)
		}
	}
}

func TestInstallsWithoutAnOptionalFileAndSaysSo(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/second" {
			http.NotFound(w, request)
		} else {
			serveFiles(w, request)
		}
	})
	s := r.system("SHOW")
	config := host.NewConfig()
	try.Do(config.Flags().Set("mem", "1M"))
	try.Do(r.Configure(t.Context(), config, "test"))
	said := r.said.String()
	if !strings.Contains(said, "going on without it; it will do less") || !strings.Contains(said, "the first step") || strings.Contains(said, "the second step") {
		t.Errorf("it said:\n%s", said)
	}
	if len(config.Disks) != 1 || config.Disks[0].File != try.Get(s.Disk()) || config.Memory != 1<<20 || try.Get(os.Stat(try.Get(s.Disk()))).Size() != 131680*512 {
		t.Errorf("the machine has %v and %v", config.Disks, config.Memory)
	}
}

func TestInstalledDiskIsReplacedOnlyWhenAsked(t *testing.T) {
	r := newRig(t, serveFiles)
	s := r.system("SHOW")
	try.Get(r.Install(t.Context(), s, false))
	disk, notes := try.Get(s.Disk()), filepath.Join(try.Get(s.Dir()), "notes")
	write(disk, "work")
	write(notes, "mine")

	if try.Get(r.Install(t.Context(), s, false)) {
		t.Error("it was installed twice")
	}
	_, err := r.Install(t.Context(), r.system("NONSENSE"), true)
	try.Fails(t, err, "test was not installed: the first step")
	running := try.Get(image.OpenDisk(disk, image.Options{}))
	_, err = r.Install(t.Context(), s, true)
	try.Fails(t, err, "a.dsk: in use")
	try.Do(running.Close())
	if string(try.Get(os.ReadFile(disk))) != "work" {
		t.Fatal("the disk changed")
	}

	try.Get(r.Install(t.Context(), s, true))
	if try.Get(os.Stat(disk)).Size() == 4 || !exists(notes) || !slices.Equal(left(), []string{"test"}) {
		t.Errorf("after replacing it there is %q", left())
	}
}

// interrupter cancels a context once a step has begun.
type interrupter func()

func (cancel interrupter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("the first step")) {
		cancel()
	}
	return len(p), nil
}

func TestFailedInstallLeavesNothingHalfMade(t *testing.T) {
	r := newRig(t, serveFiles)
	const forEver = "\nDEPOSIT 300 FC1150D6\nSTART 300\nEXPECT \"never\"" // incl r0; brb .-2
	_, err := r.Install(t.Context(), r.system("START 200\nWAIT DONE"+forEver), false)
	try.Fails(t, err, `the guest said "HALTED AT 00000201"; the console's output is in`)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Messages = interrupter(cancel)
	_, err = r.Install(ctx, r.system(forEver), false)
	try.Fails(t, err, "test was not installed: interrupted")
	if got := left(); got != nil {
		t.Errorf("left %q", got)
	}
}

func TestTwoInstallsAtOnce(t *testing.T) {
	s := newRig(t, serveFiles).system("SHOW")
	var installs atomic.Int32
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			c := Catalog{Messages: new(bytes.Buffer)}
			if try.Get(c.Install(t.Context(), s, false)) {
				installs.Add(1)
			}
		})
	}
	both.Wait()
	if installs.Load() != 1 || !s.Installed() {
		t.Errorf("it was installed %d times", installs.Load())
	}
}

func FuzzEntry(f *testing.F) {
	f.Add([]byte(entry("", "SHOW")))
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := parse("x", text)
		if err != nil {
			return
		}
		for _, d := range try.Get(s.disks()) {
			if !filepath.IsLocal(d.File) {
				t.Errorf("the disk %q is outside the system's folder", d.File)
			}
		}
	})
}
