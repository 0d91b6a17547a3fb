package image

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/vax11/vax11/formats/snapshot"
)

// Kind is what a file is, judged by its contents.
type Kind uint8

// The kinds of file that can be booted.
const (
	KindDisk Kind = iota
	KindTape      // a tape image, a tar archive or a folder
	KindSnapshot
	KindMachine // text, as a machine's TOML file is
)

func (k Kind) String() string {
	return [...]string{"disk image", "tape", "snapshot", "text file"}[k]
}

// Identify tells what kind of file path is. A disk has no header of its own,
// so it is whatever is nothing else.
func Identify(path string) (Kind, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return KindTape, nil
	}
	if err := CheckContainer(path); err != nil {
		return 0, err
	}
	head, _, err := readHead(path, headSize)
	if err != nil {
		return 0, about(path, err)
	}
	switch {
	case bytes.HasPrefix(head, []byte(snapshot.Magic)):
		return KindSnapshot, nil
	case isTar(head) && !wholeDisk(path) || isTape(path, head):
		return KindTape, nil
	case extension(path) == ".toml" || len(head) > 0 && utf8.Valid(head) && bytes.IndexByte(head, 0) < 0:
		return KindMachine, nil
	}
	return KindDisk, nil
}

// headSize is enough of a file to hold the longest record that a drive writes.
const headSize = 2 * chunkSize

func extension(path string) string { return strings.ToLower(filepath.Ext(plainName(path))) }

func namedAsTape(path string) bool { return extension(path) == ".tap" || extension(path) == ".tpc" }

// isTape reports whether a file is a tape image. A blank one and a TPC image
// are known only by their names.
func isTape(path string, head []byte) bool { return beginsWithRecord(head) || namedAsTape(path) }

// readHead returns the first n bytes of a file's unpacked contents.
func readHead(path string, n int) (head []byte, compressed bool, err error) {
	r, err := openReader(path)
	if err != nil {
		return nil, false, err
	}
	defer r.Close() //nolint:errcheck // only read
	head = make([]byte, n)
	n, err = fill(r, head)
	return head[:n], r.compressed != nil, err
}

func beginsWithRecord(head []byte) bool {
	for _, f := range []*tapeFormat{simhFormat, e11Format} {
		// The head ends in mid-record, so there is an error either way.
		objects, _ := f.scan(bytes.NewReader(head), int64(len(head)))
		if len(objects) > 0 && !objects[0].isMark() {
			return true
		}
	}
	return false
}
