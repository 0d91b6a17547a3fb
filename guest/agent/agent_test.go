package agent_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

func TestMain(m *testing.M) { guesttest.Main(m) }

type pack struct{ *os.File }

func (pack) ReadOnly() bool { return false }

// system is a guest that runs in a goroutine of its own until the test ends.
type system struct {
	*agent.Agent
	console agent.Terminal
}

func boot(t *testing.T, disk string, options guest.Options, prompt string) *system {
	var screen bytes.Buffer
	file := try.Get(os.OpenFile(disk, os.O_RDWR, 0))
	drives := []machine.Drive{{Type: "rp06", Disk: pack{file}}}
	m := try.Get(machine.New(machine.Config{Drives: drives, Memory: guest.Identify(drives, options).Memory, Terminal: &screen}))
	g := guest.Attach(m)
	s := &system{Agent: agent.Attach(m, g, agent.Host{After: time.After}), console: agent.Console(m)}
	try.Do(g.Boot(options))
	for !strings.Contains(screen.String(), prompt) {
		if m.RunFor(sbi.Second); m.Now() > 1000*sbi.Second {
			t.Fatal(&screen)
		}
	}
	m.RunFor(5 * sbi.Second)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for t.Context().Err() == nil {
			m.RunFor(10 * sbi.Millisecond)
			runtime.Gosched()
		}
	}()
	t.Cleanup(func() {
		<-done
		if t.Failed() {
			t.Log(&screen)
		}
		try.Do(errors.Join(m.Close(), file.Close()))
	})
	return s
}

type result struct {
	status         int
	stdout, stderr string
	err            error
}

func (s *system) run(ctx context.Context, user string, stdin io.Reader, args ...string) (r result) {
	var stdout, stderr strings.Builder
	r.err = s.Spawn(ctx, s.console, func(p *agent.Process) error {
		u, err := p.LookupUser(user)
		if err == nil {
			r.status, err = p.Run(ctx, agent.Command{Args: args, User: u, Stdin: stdin, Stdout: &stdout, Stderr: &stderr})
		}
		return err
	})
	r.stdout, r.stderr = stdout.String(), stderr.String()
	return r
}

func TestCommandsIn43BSD(t *testing.T) {
	for name, single := range map[string]bool{"getty": false, "a single-user shell": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := boot(t, guesttest.BSDDisk(t), guest.Options{Single: single}, map[bool]string{false: "login: ", true: "# "}[single])
			noise := string(devicetest.Noise(1, 300_000))
			for _, c := range []struct {
				user, stdin string
				args        []string
				want        result
			}{
				{"root", "", []string{"echo", "a  b", "$HOME", "'\"\n*"}, result{stdout: "a  b $HOME '\"\n*\n"}},
				{"root", "", []string{"sh", "-c", "echo out; echo err >&2; exit 7"}, result{7, "out\n", "err\n", nil}},
				{"root", noise, []string{"cat"}, result{stdout: noise}},
				{"root", noise, []string{"true"}, result{}},
				{"root", "", []string{"sh", "-c", "kill -9 $$"}, result{status: 137}},
				{"root", "", []string{"sh", "-c", "(while :; do :; done) & echo $! >/daemon; echo left"}, result{stdout: "left\n"}},
				{"root", "", []string{"sh", "-c", "kill -9 `cat /daemon`"}, result{}},
				{"daemon", "", []string{"sh", "-c", "echo $USER; echo >/etc/passwd"}, result{1, "daemon\n", "sh: /etc/passwd: cannot create\n", nil}},
			} {
				if got := s.run(t.Context(), c.user, strings.NewReader(c.stdin), c.args...); got != c.want {
					t.Errorf("%q gave status %d, %.80q, %.80q and %v", c.args, got.status, got.stdout, got.stderr, got.err)
				}
			}
			if r := s.run(t.Context(), "root", strings.NewReader(""), "nonesuch"); !errors.Is(r.err, fs.ErrNotExist) {
				t.Errorf("a missing command: %v", r.err)
			}
			try.Fails(t, s.run(t.Context(), "nobody here", nil, "true").err, "no user")
			try.Fails(t, s.run(t.Context(), "root", strings.NewReader(""), "echo", strings.Repeat("x", 30000)).err, "too long")

			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			defer cancel()
			if r := s.run(ctx, "root", strings.NewReader(""), "sh", "-c", "trap '' 2; while :; do :; done"); r.status != 137 {
				t.Errorf("a command that ignores the interrupt: %+v", r)
			}
		})
	}
}

func TestCommandsIn32V(t *testing.T) {
	s := boot(t, guesttest.Disk32V(t), guest.Options{}, "login: ")
	source := `main(c, v) char **v; { char b[99]; int n; while ((n = read(0, b, 99)) > 0) write(1, b, n); write(2, v[1], 3); exit(5); }`
	err := s.Spawn(t.Context(), s.console, func(p *agent.Process) error {
		_, err := io.WriteString(p.Stream(try.Get(p.Create("/copy.c", 0o644))), source)
		return err
	})
	if r := s.run(t.Context(), "root", strings.NewReader(""), "cc", "-o", "copy", "copy.c"); err != nil || r != (result{}) {
		t.Fatalf("%v, %+v", err, r)
	}
	noise := string(devicetest.Noise(2, 20_000))
	if r := s.run(t.Context(), "root", strings.NewReader(noise), "./copy", "a b"); r != (result{5, noise, "a b", nil}) {
		t.Errorf("status %d, %d bytes, %q and %v", r.status, len(r.stdout), r.stderr, r.err)
	}
}
