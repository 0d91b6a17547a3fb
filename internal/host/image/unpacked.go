package image

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/internal/printable"
)

// A compressed disk is used through an unpacked copy, which holds the guest's
// work. Each compressed file has a copy of its own. Nothing may be written in
// or beside that file, so an index in the data folder records which copy is whose.
//
// When a file has disappeared, its work is an orphan. An unknown file with the
// same contents may be that file, moved, so it inherits the work. That is a
// guess, and three rules keep a wrong guess from harming the true owner: the
// heir gets a duplicate, a file with a stronger claim can still get another,
// and a file that is only read inherits nothing.

// fileID is what a file keeps when it is renamed or moved within a file system.
// The time is there because hosts reuse a deleted file's inode.
type fileID struct {
	Inode    uint64
	Modified int64
}

func idOf(info fs.FileInfo) fileID { return fileID{inodeOf(info), info.ModTime().UnixNano()} }

// owner is an entry of the index: an unpacked copy, and the file that it belongs to.
type owner struct {
	Copy      string // the copy's name
	Path      string // where the file was last seen
	Device    uint64
	ID        fileID   // zero for a copy made by the first release, which kept no index
	Former    []fileID // other files that have been at Path
	Pristine  bool     // the copy has never been opened for writing, so it holds no work
	Ancestors []string // the copies whose work this one inherited, directly or not
	Given     claim    // the strongest claim of any heir since the file was last seen

	written time.Time // when the copy was last written, or zero if it has been deleted
}

// packedFile is a compressed disk that is being opened.
type packedFile struct {
	name  string // as the user gave it
	path  string // absolute, with links resolved
	info  fs.FileInfo
	id    fileID
	stamp Stamp
}

// unpackedCopy returns the file to use for a disk: name itself, unless that is compressed.
func unpackedCopy(name string, write bool, opt Options) (string, error) {
	r, err := openReader(name)
	if err != nil {
		return "", err
	}
	defer r.Close() //nolint:errcheck // only read
	if !r.Compressed() {
		return name, nil
	}
	info, statErr := r.file.Stat()
	absolute, absErr := filepath.Abs(name)
	path, linkErr := filepath.EvalSymlinks(absolute)
	if err := cmp.Or(statErr, absErr, linkErr); err != nil {
		return "", err
	}
	digest, err := (&hostFile{file: r.file, size: info.Size()}).readDigest()
	if err != nil {
		return "", err
	}
	data, err := DataDir()
	if err != nil {
		return "", err
	}
	x := &index{prefix: fmt.Sprintf("%x", digest[:6]), copies: filepath.Join(data, "unpacked")}
	x.file = filepath.Join(data, "owners", x.prefix)
	lock := flock.New(x.file + ".lock")
	defer lock.Close() //nolint:errcheck // nothing was written through it
	if err := cmp.Or(os.MkdirAll(x.copies, 0o700), os.MkdirAll(filepath.Dir(x.file), 0o700), lock.Lock(), x.read()); err != nil {
		return "", fmt.Errorf("unpacking it: %w", err)
	}
	o, err := x.copyFor(packedFile{name, path, info, idOf(info), stampOf(r.file)}, r.Reader, write, opt)
	if err != nil {
		return "", err
	}
	opt.notify("%s is compressed: using its unpacked copy, %s", name, x.path(o))
	return x.path(o), x.save()
}

// index lists the unpacked copies of all files that have the same contents.
type index struct {
	file   string
	copies string   // their folder
	prefix string   // of their names
	owners []*owner // oldest first
	saved  []byte   // what file holds
}

func (x *index) read() (err error) {
	if x.saved, err = os.ReadFile(x.file); err == nil {
		if err := gob.NewDecoder(bytes.NewReader(x.saved)).Decode(&x.owners); err != nil {
			return fmt.Errorf("%s is damaged (%w); without it, copies are found by name", x.file, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	files, err := os.ReadDir(x.copies)
	for _, f := range files {
		if _, partial := unfinished(f.Name()); !partial && strings.HasPrefix(f.Name(), x.prefix) && !x.has(f.Name()) {
			x.owners = append(x.owners, &owner{Copy: f.Name()})
		}
	}
	for _, o := range x.owners {
		if info, err := os.Stat(x.path(o)); err == nil {
			o.written = info.ModTime()
		}
	}
	return err
}

func (x *index) save() error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(x.owners); err != nil || bytes.Equal(encoded.Bytes(), x.saved) {
		return err
	}
	return CreateFrom(x.file, true, &encoded)
}

// latest returns the newest entry that matches, or nil.
func (x *index) latest(match func(*owner) bool) *owner {
	for _, o := range slices.Backward(x.owners) {
		if match(o) {
			return o
		}
	}
	return nil
}

func (x *index) has(name string) bool {
	return x.latest(func(o *owner) bool { return o.Copy == name }) != nil
}

func (x *index) path(o *owner) string { return filepath.Join(x.copies, o.Copy) }

// copyFor returns the entry of the copy that p is to use. If there is no such
// copy yet, it makes one from inherited work, or else from contents.
func (x *index) copyFor(p packedFile, contents io.Reader, write bool, opt Options) (*owner, error) {
	own := cmp.Or(x.latest(p.is), x.latest(p.remains))
	o, strength := x.bestClaim(p, own)
	switch {
	case o == nil:
		o = x.add(p)
		if orphan := x.latest(p.findsOrphan); orphan != nil {
			opt.notify("%s starts afresh; work on a file with the same contents, which has moved or gone, is in %s", p.name, x.path(orphan))
		}
	case o != own && !write:
		opt.notify("%s seems to be a file that has moved, so it is read with that file's work", p.name)
		return o, nil
	case o != own:
		earlier := o
		work, err := openHost(x.path(earlier), false)
		if err != nil {
			return nil, printable.About(x.path(earlier), err)
		}
		defer work.Close() //nolint:errcheck // only read
		o, contents = x.add(p), io.NewSectionReader(work, 0, work.size)
		o.Ancestors, earlier.Given = append(slices.Clone(earlier.Ancestors), earlier.Copy), max(earlier.Given, strength)
		opt.notify("%s carries on from the work in %s, which is left as it is", p.name, x.path(earlier))
	}
	if o.written.IsZero() {
		if err := unpack(contents, x.path(o)); err != nil {
			return nil, err
		}
		o.Pristine = true
	}
	if o.ID != p.id && !slices.Contains(o.Former, o.ID) {
		o.Former = append(o.Former, o.ID)
	}
	o.Path, o.Device, o.ID = p.path, p.stamp.Device, p.id
	o.Given, o.Pristine = noClaim, o.Pristine && !write
	return o, nil
}

// add makes an entry for p, with a name that no other copy has.
func (x *index) add(p packedFile) *owner {
	o := &owner{ID: p.id}
	for n := 1; o.Copy == "" || x.has(o.Copy); n++ {
		o.Copy = fmt.Sprintf("%s.%d-%s", x.prefix, n, formats.PlainName(p.name))
	}
	x.owners = append(x.owners, o)
	return o
}

// is reports whether p is o's file, under whatever name.
func (p packedFile) is(o *owner) bool {
	there, err := os.Stat(o.Path)
	return o.ID == p.id && (err != nil || os.SameFile(there, p.info) || idOf(there) != o.ID)
}

// remains reports whether p is o's file in its old place, on a file system whose
// inode numbers change from one mount to the next.
func (p packedFile) remains(o *owner) bool {
	return o.Path == p.path && o.ID.Modified == p.id.Modified && o.Given == noClaim && !o.inFolder()
}

// inFolder reports whether o's file is still in its folder, under any name.
func (o *owner) inFolder() bool {
	files, _ := os.ReadDir(filepath.Dir(o.Path))
	return slices.ContainsFunc(files, func(f fs.DirEntry) bool {
		info, err := f.Info()
		return err == nil && idOf(info) == o.ID
	})
}

func (o *owner) hasWork() bool { return !o.Pristine && !o.written.IsZero() }

// findsOrphan reports whether o holds work, and its owner has gone or may be p.
func (p packedFile) findsOrphan(o *owner) bool {
	there, err := os.Stat(o.Path)
	occupied := err == nil && o.Path != p.path && there.Size() == p.info.Size()
	if occupied && idOf(there).Modified != o.ID.Modified {
		occupied = p.id.Modified != o.ID.Modified // p has the owner's time, and the file there has not
	}
	return o.hasWork() && !occupied && !o.inFolder()
}

// claim is a set of reasons why some work may be a file's. A larger one is stronger.
type claim uint8

const (
	noClaim      claim = 0
	sameContents claim = 1 << iota
	oldEnough          // to have done the work in a copy that the first release made
	sameName
	sameTime // of modification, which a move to another file system keeps
	sameFile
)

// bestClaim returns the copy that p has the strongest claim to, or nil. That is
// own, if p has one, unless its work has been carried on elsewhere.
func (x *index) bestClaim(p packedFile, own *owner) (best *owner, strength claim) {
	claims := map[*owner]claim{}
	for _, o := range x.owners {
		claims[o] = p.claimTo(o, o == own)
	}
	var bestScore []int64
	for _, o := range x.owners {
		// A file that is moved away and back may get its old inode again, but its
		// latest work is in the copy that it was given in between.
		outdated := slices.ContainsFunc(x.owners, func(heir *owner) bool {
			return claims[heir] != noClaim && claims[heir]&sameTime >= claims[o]&sameTime &&
				slices.Contains(heir.Ancestors, o.Copy) && !o.written.IsZero() && !heir.written.Before(o.written)
		})
		score := []int64{int64(claims[o]), commonEnding(o.Path, p.path), o.written.UnixNano()}
		if claims[o] != noClaim && !outdated && slices.Compare(score, bestScore) > 0 {
			best, bestScore = o, score
		}
	}
	return best, claims[best]
}

func (p packedFile) claimTo(o *owner, own bool) claim {
	c := sameContents
	if o.ID.Modified == p.id.Modified {
		c |= sameTime
	}
	_, copyName, _ := strings.Cut(o.Copy, "-")
	if copyName == formats.PlainName(p.name) || copyName == filepath.Base(p.name) || filepath.Base(o.Path) == filepath.Base(p.path) {
		c |= sameName
	}
	// A file that was already here while the other was in use is a second copy of it.
	coexisted := p.stamp != (Stamp{}) && p.stamp.Device == o.Device && p.stamp.Changed <= o.written.UnixNano()
	switch {
	case own:
		return c | sameFile
	case o.hasWork() && slices.Contains(o.Former, p.id):
		return c | sameTime
	case o.ID == (fileID{}) && o.hasWork() && !p.info.ModTime().After(o.written):
		return c | oldEnough // several files could share such a copy, so each gets the work
	case c <= o.Given || coexisted && o.Path != p.path || !p.findsOrphan(o):
		return noClaim
	}
	return c
}

// commonEnding returns how many bytes two paths end in alike.
func commonEnding(a, b string) (n int64) {
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0 && a[i] == b[j]; i, j = i-1, j-1 {
		n++
	}
	return n
}

// unpack makes a file of contents, with holes for its runs of zeros.
func unpack(contents io.Reader, to string) error {
	return Create(to, false, func(f *os.File) error {
		var chunk bytes.Buffer
		for size := int64(0); ; chunk.Reset() {
			n, err := chunk.ReadFrom(io.LimitReader(contents, chunkSize))
			if err == nil && !allZero(chunk.Bytes()) {
				_, err = f.WriteAt(chunk.Bytes(), size)
			}
			if size += n; err != nil {
				return err
			} else if n == 0 {
				if err := f.Truncate(size); err != nil {
					return err
				}
				_, err = formats.OpenDisk(f, size) // a copy of something else is not kept
				return err
			}
		}
	})
}
