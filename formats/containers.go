package formats

import (
	"errors"
	"fmt"
	"io"

	"github.com/vax11/vax11/formats/tape"
)

// container is a format that wraps an image and is not read here. Taken for
// bare sectors, such a file would give wrong answers, and a write would ruin it.
type container struct {
	name string
	at   int64 // where magic is; if negative, counted from the end
	// magic is long enough not to be met by chance in a boot block.
	magic  string
	advice string
}

const (
	convertIt = "qemu-img convert -O raw makes a bare image of it"
	unpackIt  = "unpack it first (gzip, bzip2, xz, lzma and compress are read as they are)"
	exportIt  = "convert it to bare sectors first"
)

var containers = []container{
	{"a VHDX disk", 0, "vhdxfile", convertIt},
	{"a qcow disk", 0, "QFI\xfb\x00\x00\x00\x01", convertIt},
	{"a qcow2 disk", 0, "QFI\xfb", convertIt},
	{"a QED disk", 0, "QED\x00", convertIt},
	{"a VMDK disk", 0, "KDMV", convertIt},
	{"a VMDK disk", 0, "COWD", convertIt},
	{"a VMDK descriptor", 0, "# Disk DescriptorFile", convertIt},
	{"a VDI disk", 64, "\x7f\x10\xda\xbe", convertIt},
	{"a Parallels disk", 0, "WithoutFreeSpace", convertIt},
	{"a Parallels disk", 0, "WithouFreSpacExt", convertIt},
	{"a Bochs disk", 0, "Bochs Virtual HD Image", convertIt},
	{"a DMG disk", -512, "koly\x00\x00\x00\x04", convertIt},
	{"an Apple sparse image", 0, "sprs\x00\x00\x00", exportIt},
	{"a LUKS volume", 0, "LUKS\xba\xbe", exportIt},
	{"a CHD disk", 0, "MComprHD", exportIt},
	{"an EWF (E01) disk", 0, "EVF\x09\x0d\x0a\xff\x00", exportIt},
	{"an ImageDisk (IMD) floppy", 0, "IMD ", exportIt},
	{"a Teledisk floppy", 0, "TD\x00", exportIt},
	{"a Teledisk floppy", 0, "td\x00", exportIt},
	{"an HFE floppy", 0, "HXCPICFE", exportIt},
	{"an HFE floppy", 0, "HXCHFEV3", exportIt},
	{"a Git LFS pointer", 0, "version https://git-lfs", "git lfs pull fetches the file itself"},

	{"packed by zip", 0, "PK\x03\x04", unpackIt},
	{"packed by 7-Zip", 0, "7z\xbc\xaf", unpackIt},
	{"packed by RAR", 0, "Rar!\x1a\x07", unpackIt},
	{"packed by zstd", 0, "\x28\xb5\x2f\xfd", unpackIt},
	{"packed by zstd", 0, "\x50\x2a\x4d\x18", unpackIt}, // pzstd begins with a frame to skip
	{"packed by lz4", 0, "\x04\x22\x4d\x18", unpackIt},
	{"packed by lz4", 0, "\x02\x21\x4c\x18", unpackIt},
	{"packed by lzip", 0, "LZIP", unpackIt},
	{"packed by lzop", 0, "\x89LZO\x00", unpackIt},
	{"packed by lzma with unusual options", 5, "\xff\xff\xff\xff\xff\xff\xff\xff\x00", unpackIt},
	{"packed by bzip3", 0, "BZ3v1", unpackIt},
	{"packed by lrzip", 0, "LRZI", unpackIt},
	{"packed by rzip", 0, "RZIP", unpackIt},
	{"packed by zpaq", 0, "7kSt", unpackIt},
	{"packed by Snappy", 4, "sNaPpY", unpackIt},
	{"packed by LZFSE", 0, "bvx2", unpackIt},
	{"packed by LHA", 2, "-lh5-", unpackIt},
	{"packed by zoo", 20, "\xdc\xa7\xc4\xfd", unpackIt},
	{"packed as a cabinet", 0, "MSCF\x00", unpackIt},
	{"packed by pack", 0, "\x1f\x1e", unpackIt},
}

// ErrContainer says that a file is in a container. The error that wraps it says how to convert it.
var ErrContainer = errors.New("which vax11 does not read")

// unmarked names the packers that write too little of a magic number, by their files' endings.
var unmarked = map[string]string{".br": "Brotli", ".zz": "zlib", ".zlib": "zlib", ".arj": "ARJ", ".lzh": "LHA", ".gpg": "GnuPG"}

// CheckName refuses a file that only its name shows to be packed.
func CheckName(name string) error {
	if packer, ok := unmarked[extension(name)]; ok {
		return fmt.Errorf("is named as if packed by %s, %w: %s", packer, ErrContainer, unpackIt)
	}
	return nil
}

// selfChecking reports whether a file is a tar archive or a tape image. These begin
// with a file's name or a record's length, which may look like any magic number.
func selfChecking(head []byte) bool { return isTar(head) || tape.BeginsWithRecord(head) }

// readHead returns the start of a file. If the file is in a container, it also
// returns an error that names the container.
func readHead(file io.ReaderAt, size int64) ([]byte, error) {
	head, err := io.ReadAll(io.NewSectionReader(file, 0, min(size, headSize)))
	if err != nil {
		return nil, err
	}
	if c := compressionOf(head); c != nil {
		return head, fmt.Errorf("is packed twice, first by %s, %w: unpack it once", c.name, ErrContainer)
	}
	for _, c := range containers {
		at, found := c.at, make([]byte, len(c.magic))
		if at < 0 {
			at += size
		}
		if n, _ := file.ReadAt(found, max(at, 0)); at >= 0 && string(found[:n]) == c.magic && (c.at < 0 || !selfChecking(head)) {
			return head, fmt.Errorf("is %s, %w: %s", c.name, ErrContainer, c.advice)
		}
	}
	return head, nil
}
