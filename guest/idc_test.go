package guest

import (
	"testing"

	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

func TestTheIDCAnswersOnlyAUNIXWithAnRL11(t *testing.T) {
	for _, c := range []struct {
		drive  string
		family Family
		want   bool
	}{{"RL02", bsd43, true}, {"RL02", unknown, false}, {"RL02", Family{Name: "VMS", NotUNIX: true}, false}, {"RK07", bsd43, false}} {
		drives := []machine.Drive{{Unit: machine.Unit{Family: machine.FamilyOf(c.drive)}, Type: c.drive}}
		m := try.Get(machine.New(machine.Config{Memory: 1 << 20, Drives: drives}))
		t.Cleanup(m.CPU.Close)
		Attach(m).Expect(c.family, "")
		if _, ok := m.Bus.Read(0x2000_6200, sbi.Long); ok != c.want {
			t.Errorf("%q with an %s: answered is %v", c.family.Name, c.drive, ok)
		}
	}
}
