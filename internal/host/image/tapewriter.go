package image

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// TarRecord is the record size that tar and dump write, and the default here.
const TarRecord = 10240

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
		return writeTape(out, files, func(f TapeFile, err error) error { return about(f.Path, err) })
	})
}

// writeTape passes each error of an input file through explain.
func writeTape(out *os.File, files []TapeFile, explain func(TapeFile, error) error) error {
	w := bufio.NewWriterSize(out, 4*chunkSize)
	records := &recordWriter{out: w}
	for i, f := range files {
		if f.RecordSize < 1 || f.RecordSize > 1<<16 {
			return explain(f, fmt.Errorf("a record is from 1 to 65536 bytes, not %d", f.RecordSize))
		}
		records.record = make([]byte, 0, f.RecordSize)
		var err error
		if f.Path != "" {
			err = copyContents(records, f)
		}
		if err == nil {
			err = records.endFile(i == len(files)-1)
		}
		if flushErr := w.Flush(); flushErr != nil {
			return flushErr
		} else if err != nil {
			return explain(f, err)
		}
	}
	return nil
}

func copyContents(w io.Writer, f TapeFile) error {
	if info, err := os.Stat(f.Path); err == nil && info.IsDir() {
		return writeTar(w, f.Path, f.FileTime)
	}
	if f.Raw {
		if err := checkFile(f.Path); err != nil {
			return err
		}
		return copyFile(w, os.DirFS(filepath.Dir(f.Path)), filepath.Base(f.Path))
	}
	r, err := openReader(f.Path)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read
	_, err = io.Copy(w, r)
	return err
}

// recordWriter cuts each tape file into records of the capacity of record.
type recordWriter struct {
	out    *bufio.Writer
	record []byte
	count  int
}

func (w *recordWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), cap(w.record)-len(w.record))
		w.record, rest = append(w.record, rest[:n]...), rest[n:]
		if len(w.record) == cap(w.record) {
			if err := w.frame(w.record); err != nil {
				return 0, err
			}
			w.record = w.record[:0]
		}
	}
	return len(p), nil
}

func (w *recordWriter) frame(p []byte) error {
	if w.count++; w.count > MaxRecords {
		return fmt.Errorf("needs more than the limit of %d records", MaxRecords)
	}
	_, err := w.out.Write(simhFormat.appendRecord(w.out.AvailableBuffer(), p))
	return err
}

func (w *recordWriter) endFile(last bool) error {
	if len(w.record) > 0 {
		if _, err := w.Write(zeros[:cap(w.record)-len(w.record)]); err != nil {
			return err
		}
	}
	err := w.frame(nil)
	if last && err == nil {
		err = w.frame(nil)
	}
	return err
}

// tapeSource says what path is if it is not a plain tape image, and returns a
// function that writes it out as one.
func tapeSource(path string, info fs.FileInfo, opt Options) (source string, convert func(*os.File) error, err error) {
	asRecords := func(out *os.File) error {
		return writeTape(out, []TapeFile{{Path: path, RecordSize: TarRecord, FileTime: opt.FileTime}}, func(_ TapeFile, err error) error { return err })
	}
	if info.IsDir() {
		return "folder", asRecords, nil
	}
	head, compressed, err := readHead(path, tarBlock)
	switch {
	case err != nil:
		return "", nil, err
	case isTar(head):
		return "tar archive", asRecords, nil
	case compressed:
		return "compressed tape image", func(out *os.File) error { return copyContents(out, TapeFile{Path: path}) }, nil
	}
	return "", nil, nil
}
