package guesttest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Home is a user of the program, with folders of their own and no network.
type Home struct {
	// Dir is the working folder. The data and cache folders are inside it.
	Dir string
	// Env is the program's environment. Append to it to override a variable.
	Env []string

	t testing.TB
}

// NewHome returns a user who has never run the program.
func NewHome(t testing.TB) *Home {
	dir := t.TempDir()
	return &Home{Dir: dir, Env: Environment(dir), t: t}
}

// Environment returns ours, changed so that the program keeps within dir and
// downloads nothing.
func Environment(dir string) []string {
	data, cache := filepath.Join(dir, "data"), filepath.Join(dir, "cache")
	return append(os.Environ(), "VAX11_OFFLINE=1", "TERM=vt100", "HOME="+dir, "USERPROFILE="+dir,
		"XDG_DATA_HOME="+data, "XDG_CONFIG_HOME="+data, "XDG_STATE_HOME="+data, "APPDATA="+data,
		"XDG_CACHE_HOME="+cache, "LOCALAPPDATA="+cache)
}

// Path returns where a file in the working folder is.
func (h *Home) Path(name string) string { return filepath.Join(h.Dir, name) }

// Write makes a file in the working folder, and any folders on the way to it.
func (h *Home) Write(name, content string) (path string) {
	h.t.Helper()
	path = h.Path(name)
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(h.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Read returns a file in the working folder.
func (h *Home) Read(name string) string {
	h.t.Helper()
	content, err := os.ReadFile(h.Path(name))
	must(h.t, err)
	return string(content)
}

// Command returns the program, ready to run. It is killed when the test ends.
func (h *Home) Command(args ...string) *exec.Cmd {
	h.t.Helper()
	return h.command(h.t.Context(), args)
}

func (h *Home) command(ctx context.Context, args []string) *exec.Cmd {
	h.t.Helper()
	cmd := exec.CommandContext(ctx, Binary(h.t), args...)
	cmd.Dir, cmd.Env = h.Dir, h.Env
	return cmd
}

// Result is how a run of the program ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Try runs the program to its end, with no input.
func (h *Home) Try(args ...string) Result {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), Limit)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := h.command(ctx, args)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); ctx.Err() != nil || err != nil && !errors.As(err, new(*exec.ExitError)) {
		h.t.Fatalf("vax11 %q: %v\n%s%s", args, errors.Join(err, ctx.Err()), &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run is Try for a run that must succeed. It returns standard output.
func (h *Home) Run(args ...string) string {
	h.t.Helper()
	r := h.Try(args...)
	if r.Status != 0 {
		h.t.Fatalf("vax11 %q: status %d\n%s%s", args, r.Status, r.Stdout, r.Stderr)
	}
	return r.Stdout
}
