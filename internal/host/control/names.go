// Package control is how one vax11 reaches a machine that another is running.
//
// There is no daemon. Each machine holds a lock on NAME.lock and listens on
// NAME.sock, in a folder that only its owner can enter. The host drops the lock
// when the process ends, however that happens, so the name is then free again.
package control

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unicode"

	"github.com/gofrs/flock"

	"github.com/vax11/vax11/internal/host/image"
)

// maxName is in bytes. It leaves room in a socket's address.
const maxName = 64

const lockSuffix, socketSuffix, logSuffix = ".lock", ".sock", ".log"

// Errors about names.
var (
	ErrTaken     = errors.New("is running already")
	ErrNoMachine = errors.New("no machine is running under the name")
)

func beginsName(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
func inName(r rune) bool {
	return beginsName(r) || unicode.IsMark(r) || strings.ContainsRune("._-+", r)
}

// MakeName turns any text into a name, which is safe as a file's name and as a word of a command.
func MakeName(text string) string {
	var name []byte
	for _, r := range strings.TrimLeftFunc(text, func(r rune) bool { return !beginsName(r) }) {
		if !inName(r) {
			r = '-'
		}
		if len(name)+len(string(r)) > maxName {
			break
		}
		name = append(name, string(r)...)
	}
	return cmp.Or(string(name), "vax")
}

// Numbered returns the name of the nth machine that would be called name.
func Numbered(name string, n int) string {
	suffix := fmt.Sprint("-", n)
	return strings.ToValidUTF8(name[:min(len(name), maxName-len(suffix))], "") + suffix
}

// CheckName refuses text that cannot be a machine's name.
func CheckName(name string) error {
	if MakeName(name) != name {
		return fmt.Errorf("%q cannot be a machine's name, which is a letter or digit and then those or . _ - +, up to %d bytes", name, maxName)
	}
	return nil
}

// Folder is where machines keep their locks and sockets, inside the data folder.
const Folder = "machines"

func folder() (string, error) {
	data, err := image.DataDir()
	return filepath.Join(data, Folder), err
}

// Names lists the machines that have sockets. Some may have been killed, which Dial finds out.
func Names() (names []string, err error) {
	dir, err := folder()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), socketSuffix); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// Dial calls a machine.
func Dial(name string) (*Conn, error) {
	dir, err := folder()
	if err != nil {
		return nil, err
	}
	if CheckName(name) == nil {
		conn, err := DialIn(dir, name+socketSuffix)
		switch {
		case err == nil:
			return newConn(conn), nil
		case !Abandoned(err):
			return nil, fmt.Errorf("cannot reach %s: %w", name, err)
		}
	}
	return nil, fmt.Errorf(`%w %q; "vax11 ps" lists them`, ErrNoMachine, name)
}

// Claim takes a name, and listens under it.
func Claim(name string) (*Server, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	dir, err := PrivateFolder(Folder)
	if err != nil {
		return nil, err
	}
	s := &Server{Name: name, stem: filepath.Join(dir, name)}
	if err := s.takeLock(); err != nil {
		return nil, err
	}
	_ = os.Remove(s.stem + socketSuffix) // a killed machine's, if there is one
	if s.listener, err = ListenIn(dir, name+socketSuffix); err != nil {
		s.dropLock()
		return nil, err
	}
	return s, nil
}

// LogFile returns where the machine's output goes if it has no terminal.
func (s *Server) LogFile() string { return s.stem + logSuffix }

func (s *Server) takeLock() error {
	// A machine that has just been killed keeps its lock until the host has cleared it away.
	const patience, pause = 200 * time.Millisecond, 10 * time.Millisecond
	for began := time.Now(); time.Since(began) < patience; time.Sleep(pause) {
		s.lock = flock.New(s.stem + lockSuffix)
		locked, err := s.lock.TryLock()
		if err != nil {
			return err
		}
		// The last owner removes the file, and may have done so since we opened it.
		held, heldErr := s.lock.Stat()
		named, namedErr := os.Stat(s.lock.Path())
		if locked && heldErr == nil && namedErr == nil && os.SameFile(held, named) {
			return nil
		}
		_ = s.lock.Close() // it guards nothing
	}
	return fmt.Errorf("a machine named %s %w", s.Name, ErrTaken)
}

func (s *Server) dropLock() {
	// What is left behind by a failure does no harm.
	_, _, _ = os.Remove(s.stem+socketSuffix), os.Remove(s.lock.Path()), s.lock.Close()
}

// byShortPath calls use with a path of a file in dir that fits in a socket's address.
func byShortPath[T any](dir, file string, use func(path string) (T, error)) (none T, err error) {
	const maxAddress = 103 // on macOS; the others allow a little more
	if path := filepath.Join(dir, file); len(path) <= maxAddress {
		return use(path)
	}
	if runtime.GOOS == "linux" {
		open, err := os.Open(dir)
		if err != nil {
			return none, err
		}
		defer open.Close() //nolint:errcheck // only read
		return use(fmt.Sprintf("/proc/self/fd/%d/%s", open.Fd(), file))
	}
	private, err := os.MkdirTemp(shortTempDir, "vax11")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(private) //nolint:errcheck // it holds only a link
	link := filepath.Join(private, "d")
	if err := os.Symlink(dir, link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, file))
}
