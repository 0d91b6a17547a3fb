package boot

import (
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/aout"
	"github.com/vax11/vax11/internal/unixfs"
)

// maxSearched bounds the bytes of kernels that are read from one drive.
const maxSearched = 4 * MaxProgram

// Kernel returns the name and contents of the kernel that a disk boots by default.
func Kernel(d Drive) (string, *aout.File, error) {
	if d.Disk != nil {
		if r, err := openRoot(d.Disk); err == nil && r.kernel != nil {
			file, err := aout.Parse(r.kernel)
			return d.Name + ":/" + r.kernelName, file, err
		}
		// A system with no files, such as the demo, may follow its boot block.
		if file, err := aout.Parse(readBare(d.Disk)); err == nil {
			return d.Name + ":block 1", file, nil
		}
	}
	return "", nil, fmt.Errorf("%s has no /vmunix or /unix", d)
}

func readBare(disk io.ReaderAt) []byte {
	const most = 1 << 20
	data, _ := io.ReadAll(io.NewSectionReader(disk, blockSize, most)) // Parse says if it is cut short
	return data
}

// Kernels yields every program for system space that is in the root of one of
// a disk's file systems, or in a tape's tp archive. A miniroot's, in the swap
// partition of RP0, is named "RP0B:/vmunix".
func Kernels(d Drive) iter.Seq2[string, *aout.File] {
	return func(yield func(string, *aout.File) bool) {
		budget := maxSearched
		for place, files := range d.roots() {
			entries, _ := fs.ReadDir(files, ".") // what is damaged holds no kernel for us
			for _, entry := range entries {
				if budget <= 0 || !entry.Type().IsRegular() || !startsInSystemSpace(files, entry.Name()) {
					continue
				}
				data := readProgram(files, entry.Name())
				budget -= len(data)
				if file, err := aout.Parse(data); err == nil && !yield(place+":/"+unixfs.Printable(entry.Name()), file) {
					return
				}
			}
		}
	}
}

func startsInSystemSpace(files fs.FS, name string) bool {
	f, err := files.Open(name)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // only read
	const entryOffset = 20
	header := make([]byte, aout.HeaderSize)
	_, err = io.ReadFull(f, header)
	return err == nil && aout.Is(header) && binary.LittleEndian.Uint32(header[entryOffset:]) >= mmu.SystemBase
}

// partitions has the usual ones first, since several may start at one sector.
const partitions = "ABGHDEFC"

// roots yields the file systems on a drive, and what ReadFile calls them.
func (d Drive) roots() iter.Seq2[string, fs.FS] {
	return func(yield func(string, fs.FS) bool) {
		if d.Tape != nil {
			if archive := peekArchive(d.Tape); archive != nil {
				yield(d.Name, archive)
			}
			return
		}
		var seen []int64
		for _, letter := range partitions {
			files, err := d.pack().Partition(string(letter))
			if err != nil || slices.Contains(seen, files.Start()) {
				continue
			}
			seen = append(seen, files.Start())
			if !yield(strings.TrimSuffix(d.Name+string(letter), "A"), files) {
				return
			}
		}
	}
}

func (d Drive) pack() unixfs.Disk {
	pack := unixfs.Disk{Device: d.Disk}
	if d.Type != nil {
		pack.Types = []*drive.Disk{d.Type}
	}
	return pack
}

// ReadFile returns a program among the guest's files, and its full name; or nil.
// The name is "/usr/bin/ls" on any disk, "RP1:/usr/bin/ls" on that disk with its
// own file systems mounted, or "RP1G:/bin/ls" in one partition.
func ReadFile(drives []Drive, name string) (fullName string, data []byte) {
	place, file, placed := strings.Cut(name, ":")
	if !placed {
		place, file = "", name
	}
	place, file = strings.ToUpper(place), path.Clean("/"+file)
	for _, d := range drives {
		if d.Disk != nil && (place == "" || place == d.Name) {
			if tree, err := d.pack().Tree(); err == nil {
				if data := readProgram(tree, file[1:]); data != nil {
					return d.Name + ":" + file, data
				}
			}
		}
		if files := d.place(place); files != nil {
			return place + ":" + file, readProgram(files, file[1:])
		}
	}
	return "", nil
}

// place returns the partition or the tape's archive that has a name, or nil.
func (d Drive) place(name string) fs.FS {
	switch letter, ok := strings.CutPrefix(name, d.Name); {
	case ok && letter == "" && d.Tape != nil:
		return peekArchive(d.Tape)
	case ok && len(letter) == 1 && strings.Contains(partitions, letter) && d.Disk != nil:
		if files, err := d.pack().Partition(letter); err == nil {
			return files
		}
	}
	return nil
}
