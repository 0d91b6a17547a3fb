package tape

import (
	"fmt"
	"io"
)

// TarRecord is the record size that tar and dump write.
const TarRecord = 10240

// Writer makes a SIMH tape image from files.
type Writer struct {
	out    io.Writer
	record []byte // what has been gathered; its capacity is the size of a record
	frame  []byte
	count  int
}

// NewWriter returns a Writer of a blank tape.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// WriteFile cuts what contents writes into records. It fills the last with
// zeros, and follows it with a tape mark.
func (w *Writer) WriteFile(recordSize int, contents func(io.Writer) error) error {
	if recordSize < 1 || recordSize > 1<<16 {
		return fmt.Errorf("a record is from 1 to 65536 bytes, not %d", recordSize)
	}
	w.record = make([]byte, 0, recordSize)
	err := contents((*fileWriter)(w))
	if err == nil && len(w.record) > 0 {
		clear(w.record[len(w.record):recordSize])
		err = w.put(w.record[:recordSize])
	}
	if err != nil {
		return err
	}
	return w.WriteMark()
}

// WriteMark writes a tape mark. One after the last file ends the tape.
func (w *Writer) WriteMark() error { return w.put(nil) }

func (w *Writer) put(record []byte) error {
	if w.count++; w.count > MaxRecords {
		return fmt.Errorf("needs more than the limit of %d records", MaxRecords)
	}
	w.frame, w.record = simhFormat.appendRecord(w.frame[:0], record), w.record[:0]
	_, err := w.out.Write(w.frame)
	return err
}

type fileWriter Writer

func (w *fileWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), cap(w.record)-len(w.record))
		w.record, rest = append(w.record, rest[:n]...), rest[n:]
		if len(w.record) == cap(w.record) {
			if err := (*Writer)(w).put(w.record); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}
