package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"path"
	"strings"
	"time"

	"github.com/vax11/vax11/formats/unixfs"
)

const (
	v7Time, bsdGettimeofday call = 13, 116

	errNotEmpty Errno = 66
	// ErrNoSpace says that a file system is full.
	ErrNoSpace Errno = 28
)

// Format returns the kind of file system that the guest has, which decides what names it can hold.
func (p *Process) Format() unixfs.Format {
	if p.system.berkeley {
		return unixfs.FFS
	}
	return unixfs.V7
}

// Date reads the guest's clock.
func (p *Process) Date() (time.Time, error) {
	if !p.system.berkeley {
		seconds, err := p.call(v7Time)
		return time.Unix(int64(seconds), 0), err
	}
	r := &request{call: bsdGettimeofday, args: []uint32{p.buffer, 0}, out: make([]byte, 8)}
	if _, err := p.do(r); err != nil {
		return time.Time{}, err
	}
	return time.Unix(int64(binary.LittleEndian.Uint32(r.out)), 1000*int64(binary.LittleEndian.Uint32(r.out[4:]))), nil
}

// doOn makes a call about files, whose names go in the buffer after what the request has for it.
func (p *Process) doOn(op string, r *request, names ...string) (result uint32, err error) {
	all := strings.Join(names, "\x00") + "\x00"
	switch r.in = append(r.in, all...); {
	case strings.Count(all, "\x00") > len(names):
		err = errInvalid
	case len(r.in) > int(p.size):
		err = errTooBig
	default:
		result, err = p.do(r)
	}
	if _, ok := errors.AsType[Errno](err); ok {
		err = &fs.PathError{Op: op, Path: names[len(names)-1], Err: err}
	}
	return result, err
}

// callOnTwo makes a call whose arguments are two names.
func (p *Process) callOnTwo(op string, c call, from, to string) error {
	_, err := p.doOn(op, &request{call: c, args: []uint32{p.buffer, p.buffer + uint32(len(from)) + 1}}, from, to)
	return err
}

// ReadDir returns the names in a directory, but for "." and "..". They are in
// the directory's own order, in which the kernel finds them fastest.
func (p *Process) ReadDir(name string) (names []string, err error) {
	const limit = 64 << 20
	data, err := p.ReadFile(name, limit)
	for err == nil && len(data) > 0 {
		inode, entry, length := p.system.decodeEntry(data)
		if length == 0 || inode != 0 && (entry == "" || strings.Contains(entry, "/")) {
			return nil, &fs.PathError{Op: "read", Path: name, Err: unixfs.ErrDamaged}
		}
		if data = data[length:]; inode != 0 && entry != "." && entry != ".." {
			names = append(names, entry)
		}
	}
	return names, err
}

// decodeEntry reads the first entry of a directory. Its length is zero if it is damaged.
func (d *dialect) decodeEntry(b []byte) (inode uint32, name string, length int) {
	le, head, length := binary.LittleEndian, 2, 16
	if d.berkeley {
		if head = 8; len(b) >= head {
			length = min(int(le.Uint16(b[4:])), len(b)) // before 4.3BSD, a directory may end before its last entry does
		}
	}
	if length < head || length > len(b) {
		return 0, "", 0
	}
	if inode = uint32(le.Uint16(b)); d.berkeley {
		inode = le.Uint32(b)
	}
	text, _, _ := bytes.Cut(b[head:length], []byte{0})
	return inode, string(text), length
}

// Mkdir makes a directory.
func (p *Process) Mkdir(name string, perm fs.FileMode) error {
	if p.system.berkeley {
		_, err := p.callOn("mkdir", name, bsdMkdir, uint32(perm.Perm()))
		return err
	}
	// V7 leaves this to a program of root's.
	if _, err := p.callOn("mkdir", name, sysMknod, kindDirectory|uint32(perm.Perm()), 0); err != nil {
		return err
	}
	parent, _ := path.Split(strings.TrimRight(name, "/"))
	err := cmp.Or(p.callOnTwo("mkdir", sysLink, name, name+"/."), p.callOnTwo("mkdir", sysLink, parent+".", name+"/.."))
	if err != nil {
		_ = p.removeDir(name) // the first error is the one that matters
	}
	return err
}

// Remove removes a file that is not a directory.
func (p *Process) Remove(name string) error {
	_, err := p.callOn("remove", name, sysUnlink)
	return err
}

func (p *Process) removeDir(name string) error {
	if p.system.berkeley {
		_, err := p.callOn("remove", name, bsdRmdir)
		return err
	}
	if names, err := p.ReadDir(name); err != nil || len(names) > 0 {
		return cmp.Or(err, error(&fs.PathError{Op: "remove", Path: name, Err: errNotEmpty}))
	}
	return cmp.Or(ignore(p.Remove(name+"/.."), errNoEntry), ignore(p.Remove(name+"/."), errNoEntry), p.Remove(name))
}

// RemoveAll removes a file, or a directory and all that is in it, if it exists.
// It follows no symbolic link, and enters no other file system.
func (p *Process) RemoveAll(name string) error { return p.removeAll(name, nil) }

func (p *Process) removeAll(name string, above []FileID) error {
	info, err := p.Lstat(name)
	switch {
	case err != nil:
		return ignore(err, errNoEntry)
	case !info.Mode.IsDir():
		return p.Remove(name)
	case len(above) > unixfs.MaxDepth:
		return &fs.PathError{Op: "remove", Path: name, Err: unixfs.ErrTooDeep}
	case len(above) > 0 && above[0].device != info.ID.device:
		return &fs.PathError{Op: "remove", Path: name, Err: errors.New("a file system is mounted there")}
	}
	names, err := p.ReadDir(name)
	for _, entry := range names {
		if err == nil {
			err = p.removeAll(name+"/"+entry, append(above, info.ID))
		}
	}
	if err != nil {
		return err
	}
	return p.removeDir(name)
}

// Rename renames a file, in place of any that has the new name. Neither may be a directory.
func (p *Process) Rename(from, to string) error {
	if p.system.berkeley {
		return p.callOnTwo("rename", bsdRename, from, to)
	}
	if err := ignore(p.Remove(to), errNoEntry); err != nil {
		return err
	}
	if err := p.callOnTwo("rename", sysLink, from, to); err != nil {
		return err
	}
	return p.Remove(from)
}

// SetTime sets when a file was last read and written, to the nearest time that the guest can hold.
func (p *Process) SetTime(name string, t time.Time) error {
	seconds := uint32(min(max(t.Unix(), 0), math.MaxInt32))
	r := &request{call: v7Utime, in: longs(seconds, seconds)}
	if p.system.berkeley {
		r = &request{call: bsdUtimes, in: longs(seconds, 0, seconds, 0)}
	}
	r.args = []uint32{p.buffer + uint32(len(r.in)), p.buffer}
	_, err := p.doOn("date", r, name)
	return err
}

// Chmod sets a file's permissions.
func (p *Process) Chmod(name string, mode fs.FileMode) error {
	bits := uint16(mode.Perm())
	for bit, flag := range setIDBits {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	_, err := p.callOn("chmod", name, sysChmod, uint32(bits))
	return err
}

// Chown sets the owner of a file, or of a symbolic link itself.
func (p *Process) Chown(name string, o Owner) error {
	_, err := p.callOn("chown", name, sysChown, o.UID, o.GID)
	return err
}

// ErrNoSymlinks is the error of a guest that is older than 4.2BSD.
var ErrNoSymlinks = errors.New("the guest has no symbolic links")

// Symlink makes a symbolic link.
func (p *Process) Symlink(target, name string) error {
	if !p.system.berkeley {
		return &fs.PathError{Op: "symlink", Path: name, Err: ErrNoSymlinks}
	}
	return p.callOnTwo("symlink", bsdSymlink, target, name)
}

// Readlink returns where a symbolic link leads.
func (p *Process) Readlink(name string) (string, error) {
	const longest = 1024
	if !p.system.berkeley {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: ErrNoSymlinks}
	}
	r := &request{call: bsdReadlink, args: []uint32{p.buffer, p.buffer, longest}, out: make([]byte, longest), counted: true}
	if _, err := p.doOn("readlink", r, name); err != nil {
		return "", err
	}
	return string(r.out), nil
}

// Err returns why the process can make no more calls, or nil.
func (p *Process) Err() error { return context.Cause(p.alive) }
