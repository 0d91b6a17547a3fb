package image

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/formats/vhd"
)

// flushDelay is how long a write may wait for stable storage. Waiting gathers
// a burst of writes into one flush.
const flushDelay = 2 * time.Second

// hostFile is an open, locked image. It reads as zeros past its end.
type hostFile struct {
	file    *os.File
	saved   *snapshot.Medium // if not nil, it is read in place of a file
	lock    *flock.Flock     // nil for a temporary file, which Close removes
	source  *flock.Flock     // on the file that this one was made from, if any
	size    int64            // without the trailer
	trailer disk.Trailer     // SIMH's, if the file ends in one

	vhd      *vhd.Disk   // if not nil, it is read and written in place of the file's own bytes
	savedVHD *vhd.Footer // what the saved medium's file had
	capacity int64       // of the drive, to which a VHD that is too small grows in one step

	// digest is valid for as long as the file still has this stamp.
	digest Digest
	stamp  Stamp

	dirty    atomic.Bool
	timer    *time.Timer
	onError  func(error) // is told of a flush that failed in the background
	flushing sync.Mutex
	flushErr error // the first failed flush; the host may not report it twice
}

// openHost opens a file with an exclusive lock to write it, or a shared one.
func openHost(path string, write bool) (*hostFile, error) {
	mode := os.O_RDONLY
	if write {
		mode = os.O_RDWR
	}
	file, size, err := openFile(path, mode)
	if err != nil {
		if write && checkFile(path) == nil && readable(path) {
			err = fmt.Errorf("cannot be written: %w (ro or --scratch only reads it)", errors.Unwrap(err))
		}
		return nil, err
	}
	h := &hostFile{file: file, size: size}
	if h.lock, err = lockFile(path, write); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return h, nil
}

// openFile opens a file or a block device, and returns its size.
func openFile(path string, mode int) (file *os.File, size int64, err error) {
	if err = checkFile(path); err == nil {
		file, err = os.OpenFile(path, mode, 0)
	}
	if err != nil {
		return nil, 0, err
	}
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, size, nil
}

// checkFile refuses anything without random access, since opening a pipe would hang.
func checkFile(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("is a folder, not an image")
	case !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeDevice:
		return errors.New("is not a file or a block device")
	}
	return nil
}

func readable(path string) bool {
	f, err := os.Open(path)
	return err == nil && f.Close() == nil
}

// writeTemporary returns a file that convert has filled, which lasts until Close.
func writeTemporary(convert func(*os.File) error) (*hostFile, error) {
	file, err := os.CreateTemp("", "vax11-*")
	if err != nil {
		return nil, fmt.Errorf("making a temporary file: %w", err)
	}
	// Unlinking it now, where the host allows that, means that a crash cannot leave it behind.
	_ = os.Remove(file.Name())
	host := &hostFile{file: file}
	if err = convert(host.file); err == nil {
		host.size, err = host.file.Seek(0, io.SeekEnd)
	}
	if err != nil {
		_ = host.Close() // nothing in it is wanted
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("%s: %w", pathErr.Path, pathErr.Err) // it may not be the user's file
		}
		return nil, err
	}
	return host, nil
}

// findSectors makes the file read as the disk that is in it.
func (h *hostFile) findSectors() (formats.Disk, error) {
	found, err := formats.OpenDisk(h.file, h.size)
	if err == nil {
		h.size, h.trailer = found.Size, found.Trailer
		h.vhd, _ = found.Sectors.(*vhd.Disk)
	}
	return found, err
}

// footer returns nil unless the file is a VHD.
func (h *hostFile) footer() *vhd.Footer {
	if h.vhd == nil {
		return h.savedVHD
	}
	return h.vhd.Footer()
}

func (h *hostFile) temporary() bool { return h.lock == nil }

func (h *hostFile) Size() int64    { return h.size }
func (h *hostFile) ReadOnly() bool { return false } // the medium has the write lock

func (h *hostFile) ReadAt(p []byte, off int64) (int, error) {
	if h.saved != nil {
		return h.saved.ReadAt(p, off)
	}
	n := within(len(p), off, h.size)
	var from io.ReaderAt = h.file
	if h.vhd != nil {
		from = h.vhd
	}
	if _, err := from.ReadAt(p[:n], off); err != nil {
		if errors.Is(err, io.EOF) {
			err = errors.New("was cut short by another program")
		}
		return 0, err
	}
	clear(p[n:])
	return len(p), nil
}

// nextData returns the first offset from off on that may not hold a zero.
func (h *hostFile) nextData(off int64) int64 {
	if h.saved != nil {
		return h.saved.NextData(off)
	} else if h.vhd != nil && h.vhd.Footer().Kind() == vhd.Dynamic {
		return h.vhd.NextData(off)
	}
	return skipHole(h.file, off, h.size)
}

// within returns how many of the n bytes at off lie below size.
func within(n int, off, size int64) int { return int(max(0, min(int64(n), size-off))) }

func (h *hostFile) WriteAt(p []byte, off int64) (int, error) {
	defer h.changed()
	if h.vhd != nil {
		return h.writeVHD(p, off)
	}
	if end := off + int64(len(p)); end > h.size && h.trailer != nil {
		if err := h.moveTrailer(end); err != nil {
			return 0, err
		}
	}
	n, err := h.file.WriteAt(p, off)
	if err == nil && n > 0 {
		h.size = max(h.size, off+int64(n))
	} else if end, seekErr := h.file.Seek(0, io.SeekEnd); seekErr == nil {
		h.size = end - int64(len(h.trailer)) // n leaves out a part that was written
	}
	return n, err
}

func (h *hostFile) writeVHD(p []byte, off int64) (int, error) {
	defer func() { h.size = h.vhd.Size() }()
	if off+int64(len(p)) > h.size {
		if err := h.vhd.Grow(h.capacity); err != nil {
			return 0, err
		}
	}
	return h.vhd.WriteAt(p, off)
}

// moveTrailer makes room for data up to end. The trailer is last in the file
// at every step.
func (h *hostFile) moveTrailer(end int64) error {
	old := h.size
	end = max((end+disk.SectorSize-1)&^(disk.SectorSize-1), old+disk.SectorSize)
	if _, err := h.file.WriteAt(h.trailer, end); err != nil {
		return errors.Join(err, h.file.Truncate(old+disk.SectorSize))
	}
	h.size = end
	_, err := h.file.WriteAt(make([]byte, disk.SectorSize), old)
	return err
}

// Truncate cuts a file short. It must be neither a VHD nor have a trailer.
func (h *hostFile) Truncate(size int64) error {
	defer h.changed()
	if err := h.file.Truncate(size); err != nil {
		return err
	}
	h.size = size
	return nil
}

// changed schedules a flush. It runs on the timer's goroutine so that the
// guest does not wait for it.
func (h *hostFile) changed() {
	h.stamp = Stamp{}
	if h.temporary() || h.dirty.Swap(true) {
		return
	}
	h.timer = time.AfterFunc(flushDelay, func() {
		if err := h.Sync(); err != nil && h.onError != nil {
			h.onError(err)
		}
	})
}

// Sync returns once every earlier write is on stable storage.
func (h *hostFile) Sync() error {
	h.flushing.Lock()
	defer h.flushing.Unlock()
	if h.dirty.Swap(false) {
		if err := h.file.Sync(); h.flushErr == nil {
			h.flushErr = err
		}
	}
	return h.flushErr
}

func (h *hostFile) Close() error {
	if h.saved != nil {
		return nil
	}
	if h.timer != nil {
		h.timer.Stop()
	}
	err := h.Sync()
	if closeErr := h.file.Close(); err == nil {
		err = closeErr
	}
	if h.source != nil {
		_ = h.source.Close()
	}
	if h.temporary() {
		_ = os.Remove(h.file.Name()) // already gone, except on Windows
	} else {
		_ = h.lock.Close() // the host drops the lock with the process in any case
	}
	return err
}
