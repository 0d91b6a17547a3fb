package e2e

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// boot32V starts the 1979 kernel, and logs in on its console.
func boot32V(h *guesttest.Home, args ...string) *guesttest.Process {
	m := h.Start(append([]string{"boot", "--dz", "127.0.0.1:0"}, args...)...)
	m.Answer(`login: `, "root\r")
	m.Expect(expect.Prompt)
	return m
}

// sum32V returns what the test shell's sum prints for data.
func sum32V(data []byte) string {
	var total uint32
	for _, b := range data {
		total = total*31 + uint32(b)
	}
	return fmt.Sprintf("%d %x", len(data), total)
}

func Test32VBootsWithNoFlagAndNoTyping(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).Start("boot", guesttest.Disk32V(t))
	m.Expect(`RESTRICTED RIGHTS`)
	m.Expect(`login: `)
	if strings.Contains(m.Transcript(), "PHYSPAGES") {
		t.Errorf("the default memory is more than 32V can use:\n%s", m.Transcript())
	}
}

func Test32VCompilesOnALineIn512K(t *testing.T) {
	t.Parallel()
	guesttest.EachEngine(t, func(t *testing.T, engine string) {
		m := boot32V(guesttest.NewHome(t), guesttest.Disk32V(t), "--mem", "512K", "--engine", engine)
		if !regexp.MustCompile(`real mem  = 524288\s+avail mem = 414720`).MatchString(m.Transcript()) {
			t.Errorf("wrong memory:\n%s", m.Transcript())
		}
		line := m.Dial()
		line.Answer(`login: `, "root\r")
		line.Answer(expect.Prompt, "cat >/tmp/p.c\r"+
			"main() { int i; double x = 1;\r"+
			"for (i = 1; i <= 12; i++) x *= i;\r"+
			`printf("%d %.4f\n", (int)x, x / 17); return 0; }`+"\r\x04")
		line.Expect(expect.Prompt)
		line.Check("cc -O -o /tmp/p /tmp/p.c", "")
		line.Check("/tmp/p", `479001600 28176564\.7059`)

		// 32V honours carrier, so the next caller has to log in.
		_ = line.Conn.Close()
		m.Dial().Expect(`login: `)
		m.Quit()
	})
}

func Test32VReadsAndWritesTape(t *testing.T) {
	t.Parallel()
	h, data := guesttest.NewHome(t), devicetest.Noise(1, 3*10240+1001)
	h.Run("tape", "create", "t.tap", h.Write("first", string(data)))
	m := boot32V(h, guesttest.Disk32V(t), "--tape", "t.tap,rw")
	m.Check("cp /dev/rmt4 /tmp/first 10240", "")
	m.Check("cp /unix /dev/rmt0 4097", "") // a second file, in records of odd length
	m.Check("sum /dev/rmt4", regexp.QuoteMeta(m.Shell("sum /tmp/first")))
	m.Check("cp /dev/rmt0 /tmp/second 10240", "")
	m.Check("cmp /unix /tmp/second", "")
	m.Check("cmp /unix /fboot", "status 100")
	m.Check("cp /tmp/first /tmp/head 512 60", "")
	m.Check("sum /tmp/head", sum32V(data[:60*512]))
	m.Check("cp /tmp/head /dev/mt0", "") // through the buffer cache
	m.Check("cp /dev/mt0 /tmp/again 512 60", "")
	m.Check("sum /tmp/again", sum32V(data[:60*512]))
	m.Quit()
}

// Overlapped seeks and transfers on two drives have cost 32V its file systems on other emulators.
func Test32VCopiesBetweenTwoRP06s(t *testing.T) {
	t.Parallel()
	guesttest.EachEngine(t, func(t *testing.T, engine string) {
		h, disk := guesttest.NewHome(t), guesttest.Disk32V(t)
		here, there := devicetest.Noise(1, 400<<10), devicetest.Noise(2, 400<<10)
		h.Run("fs", "mkfs", "second.dsk")
		h.Run("fs", "put", disk, h.Write("here", string(here)), "/")
		h.Run("fs", "put", "second.dsk", h.Write("there", string(there)), "/")
		m := boot32V(h, disk, "--disk", "second.dsk,type=rp06", "--mem", "512K", "--engine", engine)
		for _, line := range []string{
			"mount /dev/rp1a /mnt",
			"cp /here /mnt/a &", "cp /mnt/there /b &", "cp /here /mnt/c 10240 &", "cp /mnt/there /d 3000 &", "wait",
			"cmp /here /mnt/a", "cmp /b /mnt/there", "umount /dev/rp1a", "sync",
		} {
			m.Check(line, "")
		}
		m.Quit()
		if h.Run("fs", "cat", "second.dsk", "/c") != string(here) || h.Run("fs", "cat", disk, "/d") != string(there) {
			t.Error("a copy differs")
		}
	})
}

func Test32VFormatsAndVerifiesAPack(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.Disk32V(t)
	h.Run("disk", "create", "new.dsk", "--type", "rp06")
	standalone := func(program string) *guesttest.Process {
		script := h.Write("start", "LOAD \""+guesttest.Need(t, "VAX11_32V", program)+"\"\nD SP 50000\nD FP 50000\nSTART 2\n")
		return h.Start("boot", disk, "--disk", "new.dsk,type=rp06", "--halted", "--script", script, "--dz", "off")
	}
	m := standalone("rp6fmt")
	m.Answer(`MBA no. : `, "0\r")
	m.Answer(`unit : `, "1\r")
	m.Expect(`Bad Sectors : 0\s+# Write Check errors : 0\s+# Data Check errors : 0\s+# Other errors : 0\s`)
	m.Kill()

	m = standalone("rpread")
	m.Answer(`disk unit : `, "1\r")
	m.Answer(`start block : `, "0\r")
	m.Answer(`no. blocks : `, "0\r")
	m.Expect(`Data Check errors : 0\s+# Other errors : 0\s`)
	m.Kill()

	// rp6fmt fills every sector with the words 0 to 255.
	var sector []byte
	for i := range 256 {
		sector = append(sector, byte(i), 0)
	}
	pack, err := os.ReadFile(h.Path("new.dsk"))
	if err != nil || len(pack) != 174_423_040 || bytes.Count(pack, sector) != 340_670 {
		t.Errorf("%d bytes with %d formatted sectors; error %v", len(pack), bytes.Count(pack, sector), err)
	}
}
