package guesttest

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/internal/testkit/expect"
)

//go:embed unix32v
var sources32V embed.FS

var disk32V struct {
	sync.Mutex
	content *Sparse
}

// Disk32V returns a bootable 32V disk that is the test's own.
//
// VAX11_32V names a folder of the 1979 binaries: unix, rpboot, fboot, rp6fmt,
// rpread, bin (cc, as, ld), lib (the compiler's passes, crt0.o, libc.a) and
// usr/include. They have no init or shell, so the disk gets those in unix32v/,
// compiled on it. The shell's prompt is expect.Prompt.
func Disk32V(t testing.TB) string {
	t.Helper()
	parts := Need(t, "VAX11_32V")
	disk32V.Lock()
	defer disk32V.Unlock()
	if disk32V.content == nil {
		f, err := os.Open(build32V(t, parts))
		must(t, err)
		disk32V.content, err = ReadSparse(f)
		must(t, errors.Join(err, f.Close()))
	}
	path := filepath.Join(t.TempDir(), "32v.dsk")
	must(t, disk32V.content.WriteFile(path))
	return path
}

func build32V(t testing.TB, parts string) string {
	const disk = "32v.dsk"
	h := NewHome(t)
	h.Run("fs", "mkfs", disk, "--boot", filepath.Join(parts, "rpboot"))
	for _, dir := range []string{"/dev", "/etc", "/mnt", "/src", "/tmp"} {
		h.Run("fs", "mkdir", disk, dir)
	}
	for _, name := range []string{"unix", "fboot", "rp6fmt", "rpread", "bin", "lib", "usr"} {
		h.Run("fs", "put", disk, filepath.Join(parts, name), "/", "--mode", "755")
	}
	nodes := []string{"console c 0 0", "rp0h b 0 7", "rp1a b 0 8", "rrp0a c 4 0", "rrp1a c 4 8", "mt0 b 1 0", "rmt0 c 5 0", "rmt4 c 5 4"}
	for line := range 8 {
		nodes = append(nodes, fmt.Sprintf("tty%d c 1 %d", line, line))
	}
	for _, node := range nodes {
		h.Run(append([]string{"fs", "mknod", disk}, strings.Fields("/dev/"+node)...)...)
	}
	must(t, os.CopyFS(h.Dir, sources32V))
	h.Run("fs", "put", disk, "unix32v/init.c", "unix32v/sh.c", "/src")
	h.Run("fs", "put", disk, h.Write("init", firstInit(t, h.Read("unix32v/first.s"))), "/etc", "--mode", "755")

	m := h.Start("boot", disk, "--single", "--dz", "off")
	m.Expect(expect.Prompt)
	m.Check("cc -o /etc/init /src/init.c", "")
	m.Check("sync", "")
	m.Quit()
	return h.Path(disk)
}

// firstInit assembles a program with writable text and nothing else.
func firstInit(t testing.TB, source string) string {
	p, err := asm.Assemble("first.s", []byte(source), asm.Options{})
	must(t, err)
	return string(aout.Marshal(p.Image, nil, 0, 0, nil))
}
