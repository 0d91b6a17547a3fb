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
)

// A compressed disk is used through an unpacked copy, which holds the guest's
// work. Each compressed file has a copy of its own. Nothing may be written in
// or beside that file, so the data folder records which copy is whose.
//
// Where it is not certain that a file is the owner of some work, it is given a
// duplicate of that work. So a wrong guess takes nothing from the true owner.

// fileID is what a file keeps when it is renamed or moved within a file system.
// The time is there because hosts use a deleted file's number again.
type fileID struct {
	Inode    uint64
	Modified int64
}

// owner is the compressed file that an unpacked copy belongs to.
type owner struct {
	Copy   string // the copy's name
	Path   string // where the file was last seen
	Device uint64
	ID     fileID   // zero if the copy is from before owners were recorded
	Former []fileID // other files that have been at Path
	// Inherited says that a file which seemed to be this one, moved, has had a duplicate.
	Inherited bool
}

// packedFile is a compressed disk that is being opened.
type packedFile struct {
	path   string // absolute, and through no link
	info   fs.FileInfo
	stamp  Stamp
	prefix string // of the names of the copies of all files with its contents
}

func (p packedFile) id() fileID { return idOf(p.info) }

func idOf(info fs.FileInfo) fileID { return fileID{inodeOf(info), info.ModTime().UnixNano()} }

// unpackedCopy returns the file to use for a disk: path itself, unless that is compressed.
func unpackedCopy(path string, opt Options) (string, error) {
	r, err := openReader(path)
	if err != nil {
		return "", err
	}
	defer r.Close() //nolint:errcheck // only read
	if r.compressed == nil {
		return path, nil
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if absolute, err = filepath.EvalSymlinks(absolute); err != nil {
		return "", err
	}
	p := packedFile{path: absolute, stamp: stampOf(r.file)}
	p.info, err = r.file.Stat()
	if err != nil {
		return "", err
	}
	digest, err := (&hostFile{file: r.file, size: p.info.Size()}).readDigest()
	if err != nil {
		return "", err
	}
	p.prefix = fmt.Sprintf("%x", digest[:6])
	s, err := openShelf(p.prefix)
	if err != nil {
		return "", fmt.Errorf("unpacking it: %w", err)
	}
	defer s.lock.Close() //nolint:errcheck // nothing was written through it
	unpacked, err := s.copyFor(p, path, r, opt)
	if err == nil {
		opt.notify("%s is compressed: using its unpacked copy, %s", path, unpacked)
	}
	return unpacked, err
}

// shelf is the unpacked copies of all files with the same contents.
type shelf struct {
	dir, index string
	lock       *flock.Flock
	owners     []*owner
	saved      []byte // what the index holds
}

func openShelf(prefix string) (*shelf, error) {
	data, err := DataDir()
	if err != nil {
		return nil, err
	}
	s := &shelf{dir: filepath.Join(data, "unpacked"), index: filepath.Join(data, "owners", prefix)}
	s.lock = flock.New(s.index + ".lock")
	if err := cmp.Or(os.MkdirAll(s.dir, 0o700), os.MkdirAll(filepath.Dir(s.index), 0o700), s.lock.Lock()); err != nil {
		return nil, err
	}
	if err := s.read(prefix); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	return s, nil
}

func (s *shelf) read(prefix string) (err error) {
	if s.saved, err = os.ReadFile(s.index); err == nil {
		if err := gob.NewDecoder(bytes.NewReader(s.saved)).Decode(&s.owners); err != nil {
			return fmt.Errorf("%s is damaged (%w); without it, copies are found by name", s.index, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	files, err := os.ReadDir(s.dir)
	for _, f := range files {
		if _, partial := unfinished(f.Name()); !partial && strings.HasPrefix(f.Name(), prefix) && !s.has(f.Name()) {
			s.owners = append(s.owners, &owner{Copy: f.Name()})
		}
	}
	return err
}

func (s *shelf) save() error {
	var index bytes.Buffer
	if err := gob.NewEncoder(&index).Encode(s.owners); err != nil || bytes.Equal(index.Bytes(), s.saved) {
		return err
	}
	return Create(s.index, true, func(f *os.File) error {
		_, err := index.WriteTo(f)
		return err
	})
}

func (s *shelf) find(match func(*owner) bool) *owner {
	if i := slices.IndexFunc(s.owners, match); i >= 0 {
		return s.owners[i]
	}
	return nil
}

func (s *shelf) has(name string) bool {
	return s.find(func(o *owner) bool { return o.Copy == name }) != nil
}

func (s *shelf) path(o *owner) string { return filepath.Join(s.dir, o.Copy) }

// written returns when a copy was last written, or zero if it has been deleted.
func (s *shelf) written(o *owner) time.Time {
	info, err := os.Stat(s.path(o))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// copyFor returns the copy that belongs to p, and makes it if need be. The user
// knows p as name, and contents reads it.
func (s *shelf) copyFor(p packedFile, name string, contents io.Reader, opt Options) (string, error) {
	o := cmp.Or(s.find(p.is), s.find(p.remains))
	var earlier *owner
	if o == nil {
		earlier, o = s.predecessor(p, name), &owner{}
		for n := 1; o.Copy == "" || s.has(o.Copy); n++ {
			o.Copy = fmt.Sprintf("%s.%d-%s", p.prefix, n, plainName(name))
		}
		s.owners = append(s.owners, o)
	}
	if earlier != nil {
		work, err := openHost(s.path(earlier), false)
		if err != nil {
			return "", about(s.path(earlier), err)
		}
		defer work.Close() //nolint:errcheck // only read
		contents, earlier.Inherited = io.NewSectionReader(work.file, 0, work.size), true
	}
	if s.written(o).IsZero() {
		if err := unpack(contents, s.path(o)); err != nil {
			return "", err
		}
	}
	if earlier != nil {
		opt.notify("%s carries on from the work in %s, which is left as it is", name, s.path(earlier))
	}
	if o.ID != p.id() && o.ID != (fileID{}) && !slices.Contains(o.Former, o.ID) {
		o.Former = append(o.Former, o.ID)
	}
	o.Path, o.Device, o.ID, o.Inherited = p.path, p.stamp.Device, p.id(), false
	return s.path(o), s.save()
}

// is reports whether p is o's very file, under whatever name.
func (p packedFile) is(o *owner) bool {
	if o.ID != p.id() {
		return false
	}
	there, err := os.Stat(o.Path)
	return err != nil || os.SameFile(there, p.info) || idOf(there) != o.ID
}

// remains reports whether p is o's file in its old place, though it has been
// touched, or is on a file system whose numbers do not last.
func (p packedFile) remains(o *owner) bool {
	alike := o.ID.Inode == p.id().Inode || o.ID.Modified == p.id().Modified
	return o.Path == p.path && alike && !o.Inherited && !o.renamed()
}

// renamed reports whether o's file is still in its folder.
func (o *owner) renamed() bool {
	files, _ := os.ReadDir(filepath.Dir(o.Path))
	return slices.ContainsFunc(files, func(f fs.DirEntry) bool {
		info, err := f.Info()
		return err == nil && idOf(info) == o.ID
	})
}

// predecessor returns the work that a file with no copy yet should start from, or nil.
func (s *shelf) predecessor(p packedFile, name string) *owner {
	var best *owner
	var bestScore []int64
	for _, o := range s.owners {
		written := s.written(o)
		if written.IsZero() {
			continue
		}
		claim := p.claimTo(o, name, written)
		score := []int64{int64(claim), commonEnding(o.Path, p.path), written.UnixNano()}
		if claim != noClaim && slices.Compare(score, bestScore) > 0 {
			best, bestScore = o, score
		}
	}
	return best
}

// claim is why some work may be a file's, from the weakest reason to the strongest.
type claim int

const (
	noClaim      claim = iota
	sameContents       // and the work has no other owner
	sameTime           // which a move to another file system keeps
	sameName           // by which copies were found before owners were recorded
	samePlace          // as a second download has
	formerOwner
)

func (p packedFile) claimTo(o *owner, name string, written time.Time) claim {
	if o.ID == (fileID{}) {
		// Every file of that name shared this copy, but not one that was made later.
		_, plain, _ := strings.Cut(o.Copy, "-")
		switch named := plain == plainName(name) || plain == filepath.Base(name); {
		case named && (!o.Inherited || !p.info.ModTime().After(written)):
			return sameName
		case !o.Inherited:
			return sameContents
		}
		return noClaim
	}
	there, err := os.Stat(o.Path)
	// A file that was here while the other was in use is a second copy of it.
	coexisted := p.stamp != (Stamp{}) && p.stamp.Device == o.Device && p.stamp.Changed <= written.UnixNano()
	switch {
	case slices.Contains(o.Former, p.id()):
		return formerOwner
	case o.Inherited || o.renamed():
		return noClaim
	case o.Path == p.path:
		return samePlace
	case coexisted || err == nil && there.Size() == p.info.Size():
		return noClaim
	case o.ID.Modified == p.id().Modified:
		return sameTime
	}
	return sameContents
}

// commonEnding returns how many bytes two paths end in alike.
func commonEnding(a, b string) (n int64) {
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0 && a[i] == b[j]; i, j = i-1, j-1 {
		n++
	}
	return n
}

func unpack(contents io.Reader, to string) error {
	return Create(to, false, func(f *os.File) error {
		if err := copySparse(f, contents); err != nil {
			return err
		}
		size, err := f.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		return refuseContainer(f, size)
	})
}
