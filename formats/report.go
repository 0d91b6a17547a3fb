package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/formats/unixfs"
)

// Report writes what "vax11 disk info" prints.
func (d Disk) Report(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	guess := d.GuessType()
	size := fmt.Sprintf("%d bytes", d.Size)
	switch len(guess.Types) {
	case 0:
		fmt.Fprintf(w, "drive:\tunknown: none fits %s\n", guess.Evidence)
	case 1:
		t := guess.Types[0]
		if guess.Certain {
			fmt.Fprintf(w, "drive:\t%v, by %s\n", t, guess.Evidence)
		} else {
			fmt.Fprintf(w, "drive:\t%v, by %s (a guess)\n", t, guess.Evidence)
		}
		if t.CD {
			break
		}
		fmt.Fprintf(w, "geometry:\t%d cylinders, %d tracks, %d sectors; %d bytes\n", t.Cylinders, t.Tracks, t.Sectors, t.Size())
		if d.Size < t.Size() {
			size += ", short: the rest reads as zeros"
		} else if d.Size > t.Size() {
			size += fmt.Sprintf(", of which the last %d are beyond the drive's end", d.Size-t.Size())
		}
	default:
		fmt.Fprintf(w, "drive:\t%s, by %s\n", guess.Types.Join(" or "), guess.Evidence)
	}
	if d.Trailer != nil {
		size += ", and SIMH's trailer"
	} else if d.VHD != nil {
		size += fmt.Sprint(", in a ", d.VHD.Kind())
	}
	fmt.Fprintf(w, "image:\t%s\n\n", size)
	if !d.reportFiles11(w) {
		d.reportPartitions(w)
	}
	return w.Flush()
}

func (d Disk) reportPartitions(w io.Writer) {
	disk := d.Partitions()
	dirs := map[string]string{"a": "/"}
	if root, err := disk.Partition("a"); err == nil {
		for _, m := range root.Mounts() {
			dirs[m.Partition] = m.Dir
		}
	}
	// Partitions overlap. Of those that start together, show the one that the
	// guest mounts, or else the last: g is used more than d.
	rows := map[int64]string{}
	var starts []int64
	for _, letter := range strings.Split("abdefgh", "") {
		f, err := disk.Partition(letter)
		if errors.Is(err, unixfs.ErrNoFileSystem) {
			continue
		} else if err != nil {
			fmt.Fprintf(w, "partition %s: %v\n", letter, err)
			continue
		}
		old, seen := rows[f.Start()]
		if !seen {
			starts = append(starts, f.Start())
		} else if dirs[old[:1]] != "" {
			continue
		}
		row := fmt.Sprintf("%s\t%d\t%v\t", letter, f.Start(), f.Format())
		if u, err := f.Usage(); err != nil {
			row += err.Error()
		} else {
			row += fmt.Sprintf("%d\t%d\t%d\t%s", u.Size>>10, u.Free>>10, u.Files, unixfs.Printable(dirs[letter]))
		}
		rows[f.Start()] = row
	}
	if len(rows) == 0 {
		fmt.Fprintln(w, "no UNIX file systems")
		return
	}
	fmt.Fprintln(w, "PARTITION\tSECTOR\tFORMAT\tKB\tFREE\tFILES\tMOUNTED ON")
	slices.Sort(starts)
	for _, start := range starts {
		fmt.Fprintln(w, rows[start])
	}
}

// ReportTape writes what "vax11 tape ls" prints, under a title.
func ReportTape(out io.Writer, title string, t *tape.Reel) error {
	files := t.Files()
	if len(files) == 0 {
		_, err := fmt.Fprintf(out, "%s, blank\n", title)
		return err
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\nFILE\tRECORDS\tRECORD SIZE\tBYTES\tCONTENT\n", title)
	for i, f := range files {
		size := strconv.FormatInt(f.Smallest, 10)
		if f.Largest != f.Smallest {
			size += fmt.Sprintf("-%d", f.Largest)
		}
		content := describe(t.Reader(f))
		if f.Bad > 0 {
			content = strings.TrimSpace(fmt.Sprintf("%s (%d bad)", content, f.Bad))
		}
		fmt.Fprintf(w, "%d\t%d\t%s\t%d\t%s\n", i, f.Records, size, f.Bytes, content)
	}
	return w.Flush()
}

// describe guesses what a file of a tape holds, or returns "".
func describe(file io.Reader) string {
	head, _ := io.ReadAll(io.LimitReader(file, 1<<20)) // what cannot be read is not recognised
	if kind := ArchiveKind(head); kind != "" {
		return kind
	}
	if root, err := unixfs.Open(bytes.NewReader(head)); err == nil {
		return root.Format().String() + " file system"
	}
	if _, err := unixfs.OpenTP(head); !errors.Is(err, unixfs.ErrNoTP) {
		return "tp archive"
	}
	return ""
}
