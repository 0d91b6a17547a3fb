package e2e

import (
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

func TestAStrangersSnapshotGetsNoFolderWithANetwork(t *testing.T) {
	t.Parallel()
	maker, user := guesttest.NewHome(t), guesttest.NewHome(t)
	maker.Write("papers/will", "all to the cat")
	boot := func(h *guesttest.Home, commands string, args ...string) guesttest.Result {
		return h.Try(append([]string{"boot", "--halted", "--dz", "off", "--script", h.Write("script", commands+"QUIT\n")}, args...)...)
	}
	snapshot := maker.Path("s.snap")
	for _, r := range []guesttest.Result{
		boot(maker, "SAVE s.snap\n", "--tape", "papers", "--net", "cable=a"),
		boot(maker, "", snapshot),
		boot(user, "", snapshot, "--net", "off"),
	} {
		if r.Status != 0 {
			t.Errorf("%+v", r)
		}
	}
	if r := boot(user, "", snapshot, "--scratch"); r.Status == 0 || !strings.Contains(r.Stderr, "would read the folder") {
		t.Errorf("%+v", r)
	}
}

func TestASIMHFileAttachesOnlyTheFileThatItNames(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("old.tap", "")
	h.Write("old.tap,ro", "a letter")
	file := h.Write("t.ini", "deposit 0 0\ngo 0\nattach -r tu0 old.tap\n")
	r := h.Try("boot", file, "--script", h.Write("script", "WAIT 1\nSHOW DEVICES\nQUIT\n"))
	if r.Status != 0 || !strings.Contains(r.Stdout, "old.tap") || strings.Contains(r.Stdout, "old.tap,ro") {
		t.Errorf("%+v", r)
	}
}
