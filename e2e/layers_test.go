package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/vax11/vax11/internal/testkit/try"
)

const modulePath = "github.com/vax11/vax11"

// layers lists the folders from the top down. A package may import those of its
// own layer and of the layers below it. Tests may import anything.
var layers = [][]string{
	{"cmd", "bench", "e2e", "web"},
	{"internal/testkit"},
	{"internal/catalog"},
	{"internal/host", "internal/version"},
	{"guest"},
	{"machine"},
	{"console"},
	{"debug"},
	{"cpu", "mem", "sbi", "uba", "mba", "devices"},
	{"formats"},
	{"internal/printable"},
}

var (
	// hostImport matches the packages that reach the host. Nothing from guest down may import one.
	hostImport = regexp.MustCompile(`^(os|net|flag|log|syscall|io/ioutil|golang.org/x/(sys|term)|github.com/spf13)(/|$)`)
	// hostClock is the functions of package time that read or wait on the host's clock.
	hostClock = []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}
)

func inside(dir, top string) bool { return dir == top || strings.HasPrefix(dir, top+"/") }

// layerOf returns the index in layers of a package's folder, or -1.
func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(tops []string) bool {
		return slices.ContainsFunc(tops, func(top string) bool { return inside(dir, top) })
	})
}

// layerFaults checks every Go file of a module, whatever host it is built for.
func layerFaults(module fs.FS) (faults []string) {
	try.Do(fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == "node_modules" || name != "." && entry.Name()[0] == '.'):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			for _, fault := range fileFaults(path.Dir(name), try.Get(fs.ReadFile(module, name))) {
				faults = append(faults, name+" "+fault)
			}
		}
		return nil
	}))
	return faults
}

func fileFaults(dir string, source []byte) (faults []string) {
	if strings.Contains(string(source), "//go:build ignore") {
		return nil // a generator, which is no part of its package
	}
	layer := layerOf(dir)
	if layer < 0 {
		return []string{"is in no layer"}
	}
	hostless := layer >= layerOf("guest") && layer <= layerOf("formats")
	file := try.Get(parser.ParseFile(token.NewFileSet(), dir, source, parser.SkipObjectResolution))
	timeName := ""
	for _, spec := range file.Imports {
		imported := try.Get(strconv.Unquote(spec.Path.Value))
		own, ours := strings.CutPrefix(imported, modulePath+"/")
		switch {
		case ours && layerOf(own) < layer:
			faults = append(faults, "imports "+own+", which is above it")
		case inside(dir, "cpu/native") && inside(imported, "golang.org/x/sys"):
			// Native code needs executable memory, and the features of the host's processor.
		case hostless && hostImport.MatchString(imported):
			faults = append(faults, "reaches the host through "+imported)
		case imported == "time" && spec.Name != nil:
			timeName = spec.Name.Name
		case imported == "time":
			timeName = imported
		}
	}
	for node := range ast.Preorder(file) {
		if s, ok := node.(*ast.SelectorExpr); ok && hostless && slices.Contains(hostClock, s.Sel.Name) {
			if pkg, ok := s.X.(*ast.Ident); ok && pkg.Name == timeName {
				faults = append(faults, "reaches the host through time."+s.Sel.Name)
			}
		}
	}
	return faults
}

func TestImportsGoDownTheLayers(t *testing.T) {
	t.Parallel()
	for _, fault := range layerFaults(os.DirFS("..")) {
		t.Error(fault)
	}
}

func TestEachBreachOfTheLayersIsFound(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, source, want string }{
		{"machine/a.go", `import _ "` + modulePath + `/guest/demo"`, "imports guest/demo, which is above it"},
		{"formats/tape/a_windows.go", `import _ "` + modulePath + `/devices"`, "imports devices, which is above it"},
		{"internal/new/a.go", ``, "is in no layer"},
		{"devices/rp/a.go", `import _ "os/signal"`, "reaches the host through os/signal"},
		{"cpu/native/a.go", `import _ "net"`, "reaches the host through net"},
		{"console/a.go", `import _ "github.com/spf13/pflag"`, "reaches the host through github.com/spf13/pflag"},
		{"guest/a.go", `import clock "time"; var now = clock.Now`, "reaches the host through time.Now"},
	} {
		got := layerFaults(fstest.MapFS{c.file: {Data: []byte("package p; " + c.source)}})
		if !slices.Equal(got, []string{c.file + " " + c.want}) {
			t.Errorf("%s with %s: got %q", c.file, c.source, got)
		}
	}
}

// goCommand runs the go command without the network, and returns what it printed.
func goCommand(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"GOPROXY=off", "GOWORK=off", "GOFLAGS="}, env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestTheExampleRunsInAnotherModule(t *testing.T) {
	t.Parallel()
	read := func(name string) string { return string(try.Get(os.ReadFile(filepath.Join("..", name)))) }
	example, dir := read("machine/example_test.go"), t.TempDir()
	// The module begins with our requirements, so that nothing need be looked up.
	for name, text := range map[string]string{
		"main.go": strings.NewReplacer("package machine_test", "package main", "func Example()", "func main()").Replace(example),
		"go.sum":  read("go.sum"),
		"go.mod": strings.Replace(read("go.mod"), modulePath, "example.com/user", 1) +
			"\nrequire " + modulePath + " v0.0.0\nreplace " + modulePath + " => " + strconv.Quote(try.Get(filepath.Abs(".."))) + "\n",
	} {
		try.Do(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	want := regexp.MustCompile(`// Output: (.*)`).FindStringSubmatch(example)[1]
	if got := goCommand(t, dir, []string{"GOOS=", "GOARCH="}, "run", "."); strings.TrimSpace(got) != want {
		t.Errorf("it printed %q, want %q", got, want)
	}
}
