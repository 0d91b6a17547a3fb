package ods2

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
)

// File is one version of a file, under one of its names.
type File struct {
	Name    string // such as LOGIN.COM. It has one dot, and otherwise only letters, digits, $, _ and -
	Version int

	newest bool
	parent *File // nil for the root
	volume *Volume
	header *header
}

const directoryType = ".DIR"

// ID returns the file's identity.
func (f *File) ID() ID { return f.header.id }

// Newest reports whether no version of the name is higher.
func (f *File) Newest() bool { return f.newest }

// IsDir reports whether VMS would look for files in it.
func (f *File) IsDir() bool {
	return f.parent == nil || f.header.Characteristics&directoryBit != 0 && f.Version == 1 && strings.HasSuffix(f.Name, directoryType) && f.Name != directoryType
}

// Parent returns the directory through which the file was found, or nil for the root.
func (f *File) Parent() *File { return f.parent }

// String returns the name and the version, as in LOGIN.COM;3.
func (f *File) String() string { return f.Name + ";" + strconv.Itoa(f.Version) }

// DirName returns a directory's name without its type.
func (f *File) DirName() string { return strings.TrimSuffix(f.Name, directoryType) }

// directories returns the names that lead from the root to the file's directory.
func (f *File) directories() []string {
	if f.parent == nil || f.parent.parent == nil {
		return nil
	}
	return append(f.parent.directories(), f.parent.DirName())
}

// Spec returns the file's full name as VMS writes it: [SYS0.SYSMGR]LOGIN.COM;3.
func (f *File) Spec() string {
	if names := f.directories(); names != nil {
		return "[" + strings.Join(names, ".") + "]" + f.String()
	}
	return "[000000]" + f.String()
}

// Path returns the file's full name in UNIX's style: /SYS0/SYSMGR/LOGIN.COM;3.
func (f *File) Path() string { return "/" + path.Join(append(f.directories(), f.String())...) }

// Modified returns when the file was last revised. VMS keeps local time and
// records no zone, so this is what its clock showed, labelled as UTC.
func (f *File) Modified() time.Time {
	const createdAt, revisedAt = 22, 30
	identity := f.header.block[2*int(f.header.IdentityAt) : 2*int(f.header.MapAt)]
	if len(identity) < revisedAt+8 {
		return vmsTime(0)
	}
	if revised := le.Uint64(identity[revisedAt:]); revised != 0 {
		return vmsTime(revised)
	}
	return vmsTime(le.Uint64(identity[createdAt:]))
}

// Size returns the number of bytes that are stored, with those that divide the records.
func (f *File) Size() int64 {
	l := f.header.Layout
	// RMS finds its own way round the files that are not sequential, and may leave the end unset.
	if l.organisation() != sequential && swapWords(l.EndBlock) <= 1 {
		return swapWords(l.Allocated) * blockSize
	}
	return max(0, swapWords(l.EndBlock)-1)*blockSize + int64(min(l.EndByte, blockSize))
}

// Protection has four bits for each of system, owner, group and world, from the
// lowest. They forbid reading, writing, executing and deleting.
type Protection uint16

// String returns what is allowed, as DIRECTORY shows it: (RWED,RWED,RE,).
func (p Protection) String() string {
	var classes [4]string
	for bit := range 16 {
		if p>>bit&1 == 0 {
			classes[bit/4] += "RWED"[bit%4:][:1]
		}
	}
	return "(" + strings.Join(classes[:], ",") + ")"
}

// Perm returns the nearest permissions of UNIX. The owner can always read and write, since a copy
// is the user's own. Nearly every file of VMS may be executed, so that is kept only for directories.
func (f *File) Perm() fs.FileMode {
	const denyRead = 1
	perm := fs.FileMode(0o600)
	for i, read := range []fs.FileMode{0o040, 0o004} {
		if f.header.Protection>>(8+4*i)&denyRead == 0 {
			perm |= read
		}
	}
	if f.IsDir() {
		perm |= perm & 0o444 >> 2
	}
	return perm
}

// Long describes the file under a name: its protection, owner, record format, size and time.
func (f *File) Long(name string) string {
	h := f.header
	return fmt.Sprintf("%-21v %-9s %-9s %9d %s %s", Protection(h.Protection), fmt.Sprintf("[%o,%o]", h.Group, h.Member),
		f.Format(), f.Size(), f.Modified().Format(time.DateTime[:16]), name)
}

// Raw returns a reader of the file's bytes as they are stored.
func (f *File) Raw() (*io.SectionReader, error) {
	blocks, err := f.volume.mapOf(f.header)
	if err == nil && f.Size() > blocks.blocks()*blockSize {
		err = blocks.tooShort()
	}
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(fileReader{f.volume, blocks}, 0, f.Size()), nil
}

type fileReader struct {
	volume *Volume
	blocks extents
}

func (r fileReader) ReadAt(b []byte, offset int64) (int, error) {
	if err := r.volume.readFile(r.blocks, b, offset); err != nil {
		return 0, err
	}
	return len(b), nil
}
