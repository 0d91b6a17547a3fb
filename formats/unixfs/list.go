package unixfs

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// Printable returns a name from a disk as it can safely be shown: quoted, if it
// holds anything that a terminal would act on.
func Printable(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}

// Long describes the file under a name, as ls -l would. Times are in UTC.
func (i *Info) Long(name string) string {
	size := strconv.FormatInt(i.size, 10)
	if i.Mode()&fs.ModeDevice != 0 {
		major, minor := i.Device()
		size = fmt.Sprintf("%d,%3d", major, minor)
	}
	name = Printable(name)
	if target, err := i.Target(); err == nil {
		name += " -> " + Printable(target)
	}
	return fmt.Sprintf("%s %3d %4d %4d %9s %s %s", i.modeText(), i.links, i.uid, i.gid, size, i.ModTime().UTC().Format(time.DateTime[:16]), name)
}

func (i *Info) modeText() string {
	text := []byte(i.Mode().Perm().String())
	text[0] = "?pc?d?b?-?l?s???"[i.mode>>12]
	for bit, letter := range []string{"t", "s", "s"} {
		if at := 9 - 3*bit; i.mode&(0o1000<<bit) != 0 {
			if text[at] == '-' {
				letter = strings.ToUpper(letter)
			}
			text[at] = letter[0]
		}
	}
	return string(text)
}
