package randomtest

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

func runPeer(t *testing.T, d driver, b *batch) []outcome {
	home := guesttest.NewHome(t)
	home.Write("image", string(d.image(b)))
	home.Write("log", "")
	output := home.RunSIMH(fmt.Sprintf("set cpu 8m\nset noasync\nset rp0 rp06\nload -o image 0\ngo %x\n"+
		"attach rp0 log\ndeposit mapen 0\ngo %x\n", driverAt, d.dump))
	outcomes := parseLog([]byte(home.Read("log")))
	if len(outcomes) < len(b.trials) {
		t.Fatalf("%s\nthe peer stopped in\n%v", output, b.trials[len(outcomes)])
	}
	if err := os.RemoveAll(home.Dir); err != nil {
		t.Fatal(err)
	}
	return outcomes
}

func TestAgainstSIMH(t *testing.T) {
	guesttest.Need(t, "SIMH")
	d := assembleDriver(t)
	tally, reported := map[string]int{}, map[string]bool{}
	for seed := range batches(10) {
		b := generate(seed)
		untrace(t, d, b)
		theirs := runPeer(t, d, b)
		for _, engine := range engines() {
			for i, ours := range runOurs(t, engine, d, b, 0).outcomes {
				trial := b.trials[i]
				verdict, ok := judge(trial, ours, theirs[i])
				tally[string(engine)+": "+verdict]++
				if kind := fmt.Sprint(trial.info, ours.vector, theirs[i].vector); !ok && !reported[kind] {
					reported[kind] = true
					t.Errorf("%s, batch %d, trial %d\n%v\n\tours   %v\n\ttheirs %v", engine, seed, i, trial, ours, theirs[i])
				}
			}
		}
	}
	for _, verdict := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%7d %s", tally[verdict], verdict)
	}
}
