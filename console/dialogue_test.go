package console

import "testing"

type slowGetty struct{ noGuests }

func (slowGetty) LoginDelay() int { return 5 }

func TestSentKeysWaitTheirTicks(t *testing.T) {
	for _, c := range []struct {
		prompt      string
		after, want int
	}{{"# ", 0, 0}, {"# ", 200, 200}, {"login: ", 0, 5}, {"login: ", 9, 9}} {
		r := newRig(t)
		r.SetGuests(slowGetty{})
		for _, b := range []byte(c.prompt) {
			programSide{r.Console}.Print(b)
		}
		r.Send("root\r", c.after)
		ticks := 0
		for ; r.Waiting() == 0 && ticks < 1000; ticks++ {
			r.Idle()
			r.Tick()
		}
		if ticks != c.want || r.Waiting() != len("root\r") {
			t.Errorf("%+v: %d keys came after %d ticks", c, r.Waiting(), ticks)
		}
	}
}
