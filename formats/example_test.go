package formats_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/testkit/try"
)

// This reads a file from a compressed disk that is only in memory, as one that
// is dropped on a web page would be.
func Example() {
	dropped := compressedDisk()
	unpack := func() *formats.Reader { return try.Get(formats.Unpack(bytes.NewReader(dropped), int64(len(dropped)))) }
	fmt.Println(try.Get(unpack().Identify("dropped.gz")).Kind)

	image := try.Get(io.ReadAll(unpack()))
	d := try.Get(formats.OpenDisk(bytes.NewReader(image), int64(len(image))))
	files := try.Get(d.Partitions().Tree())
	fmt.Printf("%v: %s\n", d.GuessType().Types, try.Get(fs.ReadFile(files, "motd")))
	// Output:
	// disk image
	// [RP06]: hello
}

func ExampleOpenTape() {
	var image bytes.Buffer
	try.Do(tape.NewWriter(&image).WriteFile(512, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 1000))
		return err
	}))
	reel := try.Get(formats.OpenTape("dropped", disk.Over(bytes.NewReader(image.Bytes()), int64(image.Len()))))
	try.Do(formats.ReportTape(os.Stdout, reel.Format(), reel))
	// Output:
	// SIMH tape image
	// FILE  RECORDS  RECORD SIZE  BYTES  CONTENT
	// 0     2        512          1024
}

func compressedDisk() []byte {
	var blank disk.Memory
	try.Do(unixfs.Mkfs(&blank, unixfs.MkfsOptions{Sectors: 200}))
	files := try.Get(unixfs.Open(&blank))
	try.Do(files.WriteFile("motd", []byte("hello"), unixfs.Attr{Perm: 0o644}))
	try.Do(files.Flush())
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	try.Get(io.Copy(w, io.NewSectionReader(&blank, 0, blank.Size())))
	try.Do(w.Close())
	return packed.Bytes()
}
