// Package formats tells what kind of image a file is, and opens it. It reads
// through io.ReaderAt and opens no file itself, so a web page can use it too.
//
// Unpack undoes any compression, and Identify then says what the file holds.
// OpenDisk and OpenTape open the two kinds of image. The packages below this one
// have the formats of tapes, file systems, programs and snapshots.
package formats

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/vax11/vax11/formats/ods2"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/formats/unixfs"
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

// headSize is enough of a file to hold the longest record that a drive writes.
const headSize = 128 << 10

// Contents is what Identify finds out about a file.
type Contents struct {
	Kind       Kind
	Compressed bool
	Tar        bool // it begins as a tar archive does
	CD         bool // it is an image of a CD-ROM
	VHD        bool
	// Image says that it is certainly a disk or tape image. A disk has no header,
	// so it is known by its size, its trailer or its file system.
	Image bool
}

// Identify reads the start of the file, and tells what it holds. A file that is
// nothing else is a disk. The name matters only for a blank tape, a TPC image
// and a machine's file. With ErrContainer, the contents are still returned.
func (r *Reader) Identify(name string) (Contents, error) {
	file := r.raw
	if r.Compressed() {
		head, err := io.ReadAll(io.LimitReader(r, headSize))
		if err != nil {
			return Contents{}, err
		}
		file = io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head)))
	}
	head, err := readHead(file, file.Size())
	d, _ := findSectors(file, file.Size()) // an image that cannot be read has no trailer
	_, noRoot := unixfs.Open(bytes.NewReader(head))
	isTape := tape.BeginsWithRecord(head) || namedAsTape(name)
	c := Contents{Compressed: r.Compressed(), Tar: isTar(head), Image: isTape || noRoot == nil || ods2.HasHomeBlock(file) || d.whole()}
	c.CD = (isISO9660(head) || extension(name) == ".iso") && !d.whole() // those of VMS and Ultrix hold a disk's file system
	c.Image = c.Image || c.CD
	if d.isVHD(head) {
		return Contents{Compressed: c.Compressed, CD: c.CD, VHD: true, Image: true}, nil
	}
	switch {
	case bytes.HasPrefix(head, []byte(snapshot.Magic)):
		c.Kind = KindSnapshot
	case isTape || c.Tar && !d.whole():
		c.Kind = KindTape
	case extension(name) == ".toml" || len(head) > 0 && utf8.Valid(head) && bytes.IndexByte(head, 0) < 0:
		c.Kind = KindMachine
	}
	return c, err
}

func extension(name string) string { return strings.ToLower(filepath.Ext(PlainName(name))) }

func namedAsTape(name string) bool { return extension(name) == ".tap" || extension(name) == ".tpc" }

// ErrVHD refuses a VHD where a file's own bytes would be read.
var ErrVHD = errors.New("is a VHD disk, which only a disk drive reads: vax11 disk convert makes a bare image of it")

// OpenTape opens a tape image that is not compressed.
func OpenTape(name string, image tape.Image) (*tape.Reel, error) {
	head, err := readHead(image, image.Size())
	if (Disk{Sectors: image, Size: image.Size()}).isVHD(head) {
		return nil, ErrVHD
	} else if err != nil {
		return nil, err
	}
	return tape.Open(name, image, namedAsTape(name))
}
