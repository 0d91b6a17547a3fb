package catalog

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/try"
)

// archive makes a tar file. A name that ends in a slash is a folder, "a=b" is a
// hard link, and any other file holds its own last name.
func archive(path string, names ...string) {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, name := range names {
		h := tar.Header{Name: name, Mode: 0o644}
		if from, to, isLink := strings.Cut(name, "="); isLink {
			h.Typeflag, h.Name, h.Linkname = tar.TypeLink, from, to
		} else if !strings.HasSuffix(name, "/") {
			h.Size = int64(len(filepath.Base(name)))
		}
		try.Do(w.WriteHeader(&h))
		try.Get(io.WriteString(w, filepath.Base(name)[:h.Size]))
	}
	try.Do(w.Close())
	write(path, b.String())
}

func TestUsrOf32VGoesOnTheTapeRelativeToUsr(t *testing.T) {
	newRig(t, nil)
	s := try.Get(Find("32v"))
	i, _ := s.parseNeed("32v_usr.tar.gz")
	want := []string{"include/", "include/stdio.h", "bin/a", "bin/b=bin/a", "usr/own"}
	for _, prefix := range []string{"", "usr/", "./usr/", "/usr/"} {
		var names, got []string
		if prefix != "" {
			names = append(names, prefix)
		}
		for _, name := range want {
			names = append(names, prefix+strings.Replace(name, "=", "="+prefix, 1))
		}
		file := filepath.Join(t.TempDir(), "usr.tar")
		archive(file, names...)
		source := try.Get(s.Files[i].prepare(file, t.TempDir()))
		try.Do(eachMember(source.path, func(h *tar.Header, contents io.Reader) error {
			if data := try.Get(io.ReadAll(contents)); h.Typeflag == tar.TypeReg && string(data) != filepath.Base(h.Name) {
				t.Errorf("%s holds %q", h.Name, data)
			}
			got = append(got, strings.TrimSuffix(h.Name+"="+h.Linkname, "="))
			return nil
		}))
		if !slices.Equal(got, want) || !source.holds("include") || source.holds("inc") {
			t.Errorf("with %q before each name, the tape has %q", prefix, got)
		}
	}
}

func TestAStepIsLeftOutWithoutTheMemberThatItNeeds(t *testing.T) {
	r := newRig(t, nil)
	r.Media = t.TempDir()
	archive(filepath.Join(r.Media, "own", "u.tar"), "usr/bin/a")
	s := try.Get(parse("own", []byte(`machine.disk = "a.dsk"
		file = [{name = "u.tar", folder = "usr"}]
		step = [{doing = "running", needs = "u.tar/bin/a"}, {doing = "compiling", needs = "u.tar u.tar/include", script = "NONSENSE"}]`)))
	try.Get(r.Install(t.Context(), s, false))
	if said := r.said.String(); !strings.Contains(said, "  running\n") || !strings.Contains(said, "not compiling: u.tar has no include") {
		t.Errorf("it said:\n%s", said)
	}
}

func TestResetKeepsOnlyAnEditedMachine(t *testing.T) {
	r := newRig(t, serveFiles)
	s := r.system("SHOW")
	file := filepath.Join(try.Get(s.Dir()), machineFile)
	reset := func(memory string) string {
		s.Machine["mem"] = memory
		try.Get(r.Install(t.Context(), s, true))
		return string(try.Get(os.ReadFile(file)))
	}
	reset("512K")
	untouched := reset("1M")
	if !strings.Contains(untouched, "1M") || strings.Contains(r.said.String(), "keeping") {
		t.Errorf("a file that nobody edited is now:\n%s", untouched)
	}
	edited := untouched + "# mine\n"
	write(file, edited)
	if got := reset("2M"); got != edited || !strings.Contains(r.said.String(), "keeping your "+file) {
		t.Errorf("an edited file is now:\n%s", got)
	}
	// The first release kept no copy to compare with.
	try.Do(os.Remove(filepath.Join(filepath.Dir(file), distFile)))
	if got := reset("2M"); got != edited {
		t.Errorf("with no copy, an edited file is now:\n%s", got)
	}
}
