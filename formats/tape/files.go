package tape

import (
	"io"
)

// File describes what lies between two tape marks.
type File struct {
	Records, Bad      int
	Smallest, Largest int64 // of its records
	Bytes             int64
	first             int // its first object
}

// Files lists a tape's files. The empty ones that its final marks make are left
// out, but not those that have data after them.
func (t *Reel) Files() []File {
	files := []File{{}}
	for i, o := range t.objects {
		f := &files[len(files)-1]
		if o.isMark() {
			files = append(files, File{first: i + 1})
			continue
		}
		if f.Records++; f.Records == 1 {
			f.Smallest = o.length()
		}
		f.Smallest, f.Largest = min(f.Smallest, o.length()), max(f.Largest, o.length())
		f.Bytes += o.length()
		if o.header&badRecord != 0 {
			f.Bad++
		}
	}
	for len(files) > 0 && files[len(files)-1].Records == 0 {
		files = files[:len(files)-1]
	}
	return files
}

// Reader returns the records of one of Files, end to end, bad ones included.
// It does not move the tape.
func (t *Reel) Reader(f File) io.Reader {
	return &recordReader{tape: t, objects: t.objects[f.first:][:f.Records]}
}

type recordReader struct {
	tape    *Reel
	objects []object
	done    int64 // of the first object
}

func (r *recordReader) Read(p []byte) (int, error) {
	if len(r.objects) == 0 {
		return 0, io.EOF
	}
	o := r.objects[0]
	n, err := r.tape.image.ReadAt(p[:min(int64(len(p)), o.length()-r.done)], o.at+r.tape.format.word+r.done)
	if r.done += int64(n); r.done == o.length() {
		r.objects, r.done = r.objects[1:], 0
	}
	return n, err
}

// InFirstFile reports whether the tape has been read part of the way through its first file.
func (t *Reel) InFirstFile() bool { return t.next > 0 && t.next < t.Files()[0].Records }
