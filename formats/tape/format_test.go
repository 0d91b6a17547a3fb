package tape

import (
	"bytes"
	"testing"
)

// frames makes an image of records, with "" for a tape mark.
func frames(f *format, records ...string) (image []byte) {
	for _, r := range records {
		image = f.appendRecord(image, []byte(r))
	}
	return image
}

// FuzzTapeFormat checks that an image which is accepted can be read to its end.
func FuzzTapeFormat(f *testing.F) {
	for _, each := range []*format{simhFormat, e11Format, tpcFormat} {
		f.Add(frames(each, "odd", "even", "", ""))
	}
	f.Add([]byte("\xFF\xFF\xFE\xFF\xFF\xFF\x00\x00\x00\x80\x00\x00\x00\x80\xFF\xFF\xFF\xFF"))
	f.Fuzz(func(t *testing.T, image []byte) {
		r, err := detectFormat(bytes.NewReader(image), int64(len(image)), true)
		if err != nil {
			return
		}
		var end, data int64
		for _, o := range r.objects {
			if o.at < end {
				t.Fatalf("objects overlap at %d", o.at)
			}
			end, data = o.at+r.format.span(o), o.at+r.format.word+o.length()
		}
		if size := int64(len(image)); data > size || end > size && r.ending != cutRecord {
			t.Errorf("the last object ends at %d of %d", end, len(image))
		}
	})
}
