package guest

import (
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/machine"
)

// maxSearched bounds the bytes of kernels that are read from one drive.
const maxSearched = 4 * console.MaxProgram

// kernelFiles is the kernels on a machine's drives.
type kernelFiles struct {
	machine  *machine.Machine
	bootUnit string
}

// drives returns the loaded drives, the one that was booted first.
func (k kernelFiles) drives() []machine.Drive {
	drives := slices.DeleteFunc(k.machine.Drives(), func(d machine.Drive) bool { return !d.Loaded() })
	if i := slices.IndexFunc(drives, func(d machine.Drive) bool { return isUnit(d, k.bootUnit) }); i > 0 {
		drives = slices.Concat(drives[i:i+1], drives[:i], drives[i+1:])
	}
	return drives
}

// list is a debug.Kernels.
func (k kernelFiles) list(all bool) (found []debug.Program) {
	for _, d := range k.drives() {
		if all {
			for name, file := range kernels(d) {
				found = append(found, debug.Program{Name: name, File: file})
			}
		} else if name, file, err := defaultKernel(d); err == nil {
			return []debug.Program{{Name: name, File: file}}
		}
	}
	return found
}

// defaultKernel returns the name and contents of the kernel that a disk boots by default.
func defaultKernel(d machine.Drive) (string, *aout.File, error) {
	if d.Disk != nil {
		if b, err := openBootDisk(d); err == nil && b.kernel != nil {
			file, err := aout.Parse(b.kernel)
			return d.Unit.String() + ":/" + b.kernelName, file, err
		}
		// A system with no files, such as the demo, may follow its boot block.
		if file, err := aout.Parse(readAfterBootBlock(d.Disk)); err == nil {
			return d.Unit.String() + ":block 1", file, nil
		}
	}
	return "", nil, fmt.Errorf("%s has no /vmunix or /unix", d)
}

func readAfterBootBlock(disk io.ReaderAt) []byte {
	const most = 1 << 20
	data, _ := io.ReadAll(io.NewSectionReader(disk, blockSize, most)) // Parse says if it is cut short
	return data
}

// kernels yields every program for system space that is in the root of one of
// a disk's file systems, or in a tape's tp archive. A miniroot's, in the swap
// partition of RP0, is named "RP0B:/vmunix".
func kernels(d machine.Drive) iter.Seq2[string, *aout.File] {
	return func(yield func(string, *aout.File) bool) {
		budget := maxSearched
		for place, files := range roots(d) {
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
	header := make([]byte, aout.HeaderSize)
	_, err = io.ReadFull(f, header)
	entry, ok := aout.Entry(header)
	return err == nil && ok && entry >= mmu.SystemBase
}

// partitions has the usual ones first, since several may start at one sector.
const partitions = "ABGHDEFIJKLMNOPC"

// roots yields the file systems on a drive, and what readFile calls them.
func roots(d machine.Drive) iter.Seq2[string, fs.FS] {
	return func(yield func(string, fs.FS) bool) {
		if d.Tape != nil {
			if archive := peekArchive(d.Tape); archive != nil {
				yield(d.Unit.String(), archive)
			}
			return
		}
		var seen []int64
		for _, letter := range partitions {
			files, err := fileSystems(d).Partition(string(letter))
			if err != nil || slices.Contains(seen, files.Start()) {
				continue
			}
			seen = append(seen, files.Start())
			if !yield(strings.TrimSuffix(d.Unit.String()+string(letter), "A"), files) {
				return
			}
		}
	}
}

func fileSystems(d machine.Drive) unixfs.Disk {
	return unixfs.Disk{Device: d.Disk, Types: disk.Types{drive.DiskNamed(d.Type).Type}}
}

// readFile returns a program among the guest's files, and its full name; or nil.
// The name is "/usr/bin/ls" on any disk, "RP1:/usr/bin/ls" on that disk with its
// own file systems mounted, or "RP1G:/bin/ls" in one partition.
func readFile(drives []machine.Drive, name string) (fullName string, data []byte) {
	place, file, placed := strings.Cut(name, ":")
	if !placed {
		place, file = "", name
	}
	place, file = strings.ToUpper(place), path.Clean("/"+file)
	for _, d := range drives {
		if d.Disk != nil && (place == "" || place == d.Unit.String()) {
			if tree, err := fileSystems(d).Tree(); err == nil {
				if data := readProgram(tree, file[1:]); data != nil {
					return d.Unit.String() + ":" + file, data
				}
			}
		}
		if files := placeOn(d, place); files != nil {
			return place + ":" + file, readProgram(files, file[1:])
		}
	}
	return "", nil
}

// placeOn returns the partition or the tape's archive that has a name, or nil.
func placeOn(d machine.Drive, name string) fs.FS {
	switch letter, ok := strings.CutPrefix(name, d.Unit.String()); {
	case ok && letter == "" && d.Tape != nil:
		return peekArchive(d.Tape)
	case ok && len(letter) == 1 && strings.Contains(partitions, letter) && d.Disk != nil:
		if files, err := fileSystems(d).Partition(letter); err == nil {
			return files
		}
	}
	return nil
}
