package guest

import (
	"os"
	"strings"
	"testing"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

func TestASystemBootsAgainAfterBeingLeft(t *testing.T) {
	image := try.Get(os.ReadFile(guesttest.BSDDisk(t)))
	var screen strings.Builder
	m := try.Get(machine.New(machine.Config{Drives: []machine.Drive{{Type: "rp06", Disk: disk.InMemory(image[:8<<20])}}, Terminal: &screen}))
	defer m.CPU.Close()
	s := Attach(m)
	for _, line := range []string{"echo last words >/will", "cat /will"} {
		try.Do(s.Boot(Options{Single: true}))
		m.RunFor(30 * sbi.Second)
		screen.Reset()
		m.Console.Type(line + "\r")
		m.RunFor(5 * sbi.Second)
		try.Do(s.Leave(t.Context()))
	}
	if !strings.Contains(screen.String(), "\nlast words") {
		t.Errorf("got %q", &screen)
	}
}
