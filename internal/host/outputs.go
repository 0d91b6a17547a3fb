package host

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	pprof "github.com/google/pprof/profile"

	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/internal/host/image"
)

// outputKind reports whether a file holds output of some kind, which more of
// that kind may replace or follow.
type outputKind func(*bufio.Reader) bool

var errSomethingElse = errors.New("holds something else, which is left as it is")

// checkOutput refuses to write a file that is in any machine's drive, or that
// holds anything but earlier output of the same kind.
func (s *session) checkOutput(name string, earlier outputKind) error {
	output, err := os.Stat(name)
	if err != nil {
		return nil // it is a new file, or opening it will say what is wrong
	}
	for _, v := range s.volumes {
		if image.SameFile(v.File, name) {
			return fmt.Errorf("%s is in one of this machine's drives", name)
		}
	}
	if output.Mode().IsRegular() && (image.SameFile(s.config.Script, name) || image.SameFile(s.config.file, name)) {
		return fmt.Errorf("%s is this run's script or machine file, which is left as it is", name)
	}
	if err := cmp.Or(image.CheckOutput(name), image.CheckNotImage(name)); err != nil || !output.Mode().IsRegular() || output.Size() == 0 {
		return err
	}
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	if !earlier(bufio.NewReader(f)) {
		return fmt.Errorf("%s %w", name, errSomethingElse)
	}
	return nil
}

// isText allows for what guests print, which has NULs for padding and may have
// a little of anything.
func isText(r *bufio.Reader) bool {
	head, _ := r.Peek(1024)
	var binary int
	for _, c := range string(head) {
		if c == utf8.RuneError || c > 0 && c < '\a' {
			binary++
		}
	}
	return binary <= len(head)/16 && bytes.Count(head, []byte{0}) < len(head)/2 && !isSnapshot(r)
}

func beginsWith(r *bufio.Reader, text string) bool {
	head, _ := r.Peek(len(text))
	return string(head) == text
}

func isSnapshot(r *bufio.Reader) bool { return beginsWith(r, snapshot.Magic) }

func isStatistics(r *bufio.Reader) bool { return beginsWith(r, "{") && isText(r) }

// isProfile looks inside, since a profile begins as any file from gzip does.
func isProfile(r *bufio.Reader) bool {
	const limit = 64 << 20
	z, err := gzip.NewReader(r)
	if err != nil {
		return false
	}
	data, _ := io.ReadAll(io.LimitReader(z, limit)) // a part of one will not parse
	p, err := pprof.ParseUncompressed(data)
	return err == nil && len(p.SampleType) > 0
}
