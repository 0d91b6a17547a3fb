//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// tool runs one of the host's programs at the root of the source.
func tool(t *testing.T, env []string, name string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("needs %s", name)
	}
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = "..", append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func needOwnBuild(t *testing.T) {
	t.Helper()
	if os.Getenv("VAX11_BINARY") != "" {
		t.Skip("builds its own program, and VAX11_BINARY names another")
	}
}

// bootDemo runs a program far from the source, as a new user.
func bootDemo(t *testing.T, program string) {
	t.Helper()
	h := guesttest.NewHome(t)
	cmd := exec.Command(program, "boot", "demo")
	cmd.Dir, cmd.Env = h.Dir, h.Env
	m := guesttest.StartCommand(t, cmd)
	m.Expect("demo> ")
	m.Quit()
}

func TestGoInstallFromGit(t *testing.T) {
	t.Parallel()
	needOwnBuild(t)
	if !guesttest.Soaking() {
		t.Skip("compiles the whole program again: set VAX11_SOAK")
	}
	const module, tag = "github.com/vax11/vax11", "v0.780.0"
	dir := t.TempDir()
	repository := filepath.Join(dir, "vax11.git")
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_SYSTEM=" + os.DevNull}
	tool(t, env, "git", "init", "--quiet", "--bare", repository)
	for _, command := range []string{"add --all", "commit --quiet --message=release", "tag " + tag} {
		args := []string{"--git-dir", repository, "--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@example.invalid"}
		tool(t, env, "git", append(args, strings.Fields(command)...)...)
	}

	// The libraries come from the module cache, and the module from that repository.
	libraries := filepath.Join(tool(t, nil, "go", "env", "GOMODCACHE"), "cache", "download")
	tool(t, append(env,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GIT_ALLOW_PROTOCOL=file", "GOPROXY=file://"+libraries, "GONOPROXY="+module, "GOSUMDB=off",
		"GOMODCACHE="+filepath.Join(dir, "modules"), "GOFLAGS=-modcacherw "+os.Getenv("GOFLAGS"), "GOBIN="+dir,
	), "go", "install", module+"/cmd/vax11@"+tag)

	program := filepath.Join(dir, "vax11")
	if got := tool(t, nil, program, "--version"); got != "vax11 version "+tag {
		t.Errorf("--version says %q", got)
	}
	bootDemo(t, program)
}

func TestDistArchive(t *testing.T) {
	t.Parallel()
	needOwnBuild(t)
	dir, host := t.TempDir(), runtime.GOOS+"-"+runtime.GOARCH
	// A release's flags would have the standard library compiled afresh.
	targets, want := []string{"dist-" + host, "DIST_BUILD=go build"}, 1
	if guesttest.Soaking() {
		targets, want = []string{"dist"}, 8
	}
	tool(t, nil, "make", append(targets, "DIST="+dir, "VERSION=test")...)
	if archives, _ := filepath.Glob(filepath.Join(dir, "*.tar.gz")); len(archives) != want {
		t.Fatalf("made %q, want %d archives", archives, want)
	}
	folder := filepath.Join(dir, "vax11-test-"+host)
	tool(t, nil, "tar", "-C", dir, "-xzf", folder+".tar.gz")
	if _, err := os.Stat(filepath.Join(folder, "vax11.1")); err != nil {
		t.Error(err)
	}
	bootDemo(t, filepath.Join(folder, "vax11"))
}

func TestCompletionAndManualPage(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	for want, args := range map[string][]string{
		"complete -o default": {"completion", "bash"},
		"--scratch":           {"__complete", "boot", "--scr"},
		"fast\ntimed\nreal\n": {"__complete", "boot", "--mode", ""},
		`\fB--floppy FILE`:    {"man"},
	} {
		if got := h.Run(args...); !strings.Contains(got, want) {
			t.Errorf("%q lacks %q:\n%s", args, want, got)
		}
	}
}
