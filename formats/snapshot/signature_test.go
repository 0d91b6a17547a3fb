package snapshot

import (
	"bytes"
	"io"
	"testing"

	"github.com/vax11/vax11/internal/testkit/try"
)

func TestASignatureHoldsForOneKeyAndOneSnapshot(t *testing.T) {
	key := Key("mine")
	write := func(key Key, disk string) *File {
		var out bytes.Buffer
		var f File
		w := NewWriter(&out, key)
		try.Get(io.WriteString(w, disk))
		try.Do(f.Save("memory", Variable(new(1))))
		try.Do(w.Finish(&f))
		return try.Get(Read(&out))
	}
	own := write(key, "a disk")
	if !own.SignedWith(key) || own.SignedWith(Key("theirs")) || write(nil, "a disk").SignedWith(key) {
		t.Error("the signature does not tell whose the snapshot is")
	}
	otherDisk := write(nil, "a risk")
	if otherDisk.sections = own.sections; otherDisk.SignedWith(key) {
		t.Error("the signature holds for another disk")
	}
	if try.Do(own.Save("memory", Variable(new(2)))); own.SignedWith(key) {
		t.Error("the signature holds for another memory")
	}
	var again bytes.Buffer
	if try.Do(own.WriteSigned(&again, key)); !try.Get(Read(&again)).SignedWith(key) {
		t.Error("it cannot be signed again")
	}
}
