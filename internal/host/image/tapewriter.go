package image

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"time"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/internal/printable"
)

// TapeFile is a file to put on a new tape.
type TapeFile struct {
	// Path names a file, which is unpacked if it is compressed, or a folder,
	// which is written as a tar archive. Without one, the tape file is empty.
	Path       string
	RecordSize int
	// Raw puts a compressed file on the tape as it is.
	Raw bool
	// FileTime is as in Options, for a folder.
	FileTime func(host time.Time) time.Time
}

// CreateTape makes a SIMH tape image. Each file's last record is filled with
// zeros and followed by a tape mark, and a second mark ends the tape. With no
// files the tape is blank.
func CreateTape(path string, files []TapeFile, force bool) error {
	return Create(path, force, func(out *os.File) error {
		return writeTape(out, files, func(f TapeFile, err error) error { return printable.About(f.Path, err) })
	})
}

// writeTape passes each error of an input file through explain.
func writeTape(out *os.File, files []TapeFile, explain func(TapeFile, error) error) error {
	w := bufio.NewWriterSize(out, 4*chunkSize)
	records := tape.NewWriter(w)
	for i, f := range files {
		err := records.WriteFile(f.RecordSize, f.copyTo)
		if err == nil && i == len(files)-1 {
			err = records.WriteMark()
		}
		// Flush fails again if the error was the output's.
		if err := cmp.Or(w.Flush(), explain(f, err)); err != nil {
			return err
		}
	}
	return nil
}

func (f TapeFile) copyTo(w io.Writer) error {
	if f.Path == "" {
		return nil
	}
	if isFolder(f.Path) {
		// An unfinished file may be the very tape that is being made.
		return formats.WriteTar(w, os.DirFS(f.Path), f.FileTime, func(name string) bool { _, skip := unfinished(name); return skip })
	}
	file, size, err := openFile(f.Path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	var contents io.Reader = io.NewSectionReader(file, 0, size)
	if !f.Raw {
		if found, _ := examine(f.Path); found.VHD { // reading it will report any other fault
			return formats.ErrVHD
		}
		if contents, err = formats.Unpack(file, size); err != nil {
			return err
		}
	}
	_, err = io.Copy(w, contents)
	return err
}

// archiveOf returns a function that writes a tape of a folder or a tar archive.
func archiveOf(path string, opt Options) func(*os.File) error {
	return func(out *os.File) error {
		return writeTape(out, []TapeFile{{Path: path, RecordSize: tape.TarRecord, FileTime: opt.FileTime}}, func(_ TapeFile, err error) error { return err })
	}
}

// tapeSource says what path is if it is not a plain tape image, and returns a
// function that writes it out as one.
func tapeSource(path string, opt Options) (source string, convert func(*os.File) error, err error) {
	asRecords := archiveOf(path, opt)
	if isFolder(path) {
		return "folder", asRecords, nil
	}
	found, err := examine(path)
	switch {
	case err != nil:
		return "", nil, err
	case found.Tar:
		return "tar archive", asRecords, nil
	case found.Compressed:
		return "compressed tape image", func(out *os.File) error { return TapeFile{Path: path}.copyTo(out) }, nil
	}
	return "", nil, nil
}
