package main

// What recording costs, and how long it takes to go back.

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/vax11/vax11/internal/testkit/expect"
)

const (
	recordRow = "record"

	notRecordingRow = "six workloads"
	recordingRow    = "the same, recording"
	stepBackRow     = "slowest step back"
	lastWriteRow    = "last write, per billion"
	historyRow      = "full history, MB"
)

var (
	recordRows = []string{notRecordingRow, recordingRow, stepBackRow, lastWriteRow, historyRow}
	recorded   = []workload{{name: "sieve"}, {name: "calls"}, {name: "kernel"}, {name: "compile"}, {name: "awk"}, {name: "disk"}}

	reach     = regexp.MustCompile(`REACHING BACK (\d+) INSTRUCTIONS,IN (\d+)M OF (\d+)M`)
	lastWrite = regexp.MustCompile(`WATCHPOINT AT .* BY .*\s+\((\d+) INSTRUCTIONS AGO`)
)

// recorder is a guest that is ready to run the workloads, and its console.
type recorder struct {
	*bench
	*process
	emulator emulator
}

func (b *bench) recording(dir string, e emulator) error {
	s := suite{megabytes: 8}
	p, _, err := b.boot(dir, e, s)
	if err != nil {
		return err
	}
	defer p.stop()
	r := recorder{b, p, e}
	for _, step := range []func() error{func() error { return setUp(p, s) }, r.timeRecording, r.timeGoingBack} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// halted stops the guest, gives the console some commands, and returns what the last has printed.
func (r recorder) halted(commands ...string) (out string, err error) {
	if err := r.Send("\x10"); err != nil {
		return "", err
	}
	_, err = r.Expect(`>>>`)
	for _, line := range append([]string{"HALT"}, commands...) {
		if err == nil {
			out, err = r.command(line)
		}
	}
	return out, err
}

// command types a line at the console's prompt, and returns the reply.
func (r recorder) command(line string) (string, error) {
	if err := r.Send(line + "\r"); err != nil {
		return "", err
	}
	// The line editor redraws the prompt as it echoes.
	match, err := r.Expect(regexp.QuoteMeta(line) + `[^\n]*\n((?s).*?)>>>`)
	if err != nil {
		return "", err
	}
	return match.Groups[1], nil
}

func (r recorder) resume() error {
	if err := r.Send("CONTINUE\r"); err != nil {
		return err
	}
	_, err := r.Expect(`CONTINUE[^\n]*\n`)
	return err
}

func (r recorder) timeWorkloads(row string) error {
	before, err := r.elapsed(r.process)
	for _, w := range recorded {
		if err == nil {
			err = runOnAll([]*expect.Session{r.Session}, w)
		}
	}
	return cmp.Or(err, r.record(row, r.emulator, r.process, before))
}

// timeRecording takes turns with recording off and on, and then sees how far a full history has made the program grow.
func (r recorder) timeRecording() error {
	var before float64
	for i := range 1 + r.repeat {
		if err := r.timeWorkloads(notRecordingRow); err != nil {
			return err
		}
		if i == 0 {
			before = peakResident(r.cmd.Process.Pid)
		}
		_, err := r.halted("RECORD ON")
		if err = cmp.Or(err, r.resume(), r.timeWorkloads(recordingRow)); i == 0 && err == nil {
			err = r.fillHistory()
			r.results.add(historyRow, r.emulator.name, peakResident(r.cmd.Process.Pid)-before)
		}
		if err == nil {
			_, err = r.halted("RECORD OFF")
		}
		if err = cmp.Or(err, r.resume()); err != nil {
			return err
		}
	}
	return nil
}

// fillHistory runs the workloads until the history has been at its limit for a whole round of them.
func (r recorder) fillHistory() error {
	for full := false; ; {
		_, used, limit, err := r.history()
		if err != nil || full {
			return err
		}
		full = used >= limit*0.9
		if err := r.timeWorkloads(recordingRow); err != nil {
			return err
		}
	}
}

// history returns how many instructions are recorded, in how many megabytes of what limit.
func (r recorder) history() (instructions, used, limit float64, err error) {
	out, err := r.halted("SHOW RECORDING")
	n, parseErr := numbers(reach, out)
	if err = cmp.Or(err, parseErr, r.resume()); err != nil {
		return 0, 0, 0, err
	}
	return n[0], n[1], n[2], nil
}

func numbers(pattern *regexp.Regexp, out string) (all []float64, err error) {
	found := pattern.FindStringSubmatch(out)
	if found == nil {
		return nil, fmt.Errorf("want %s, but the console printed:\n%s", pattern, out)
	}
	for _, text := range found[1:] {
		n, _ := strconv.ParseFloat(text, 64) // the pattern allows only digits
		all = append(all, n)
	}
	return all, nil
}

// timeGoingBack has the kernel write a word, compiles for a billion instructions, and goes back to the write.
func (r recorder) timeGoingBack() error {
	const billion = 1e9
	_, err := r.halted("RECORD ON")
	if err = cmp.Or(err, r.resume()); err == nil {
		_, err = r.Shell("hostname needle")
	}
	for instructions := 0.0; err == nil && instructions < billion; {
		if err = runOnAll([]*expect.Session{r.Session}, workload{name: "compile"}); err == nil {
			instructions, _, _, err = r.history()
		}
	}
	if err == nil {
		_, err = r.halted()
	}

	var slowest, took time.Duration
	for i := 0; i < 40 && err == nil; i++ {
		if _, err = r.command("REVERSE STEP %D1000003"); err == nil {
			_, took, err = r.timeCommand("REVERSE STEP")
			slowest = max(slowest, took)
		}
	}
	for _, line := range []string{"REPLAY/ALL", "WATCH hostnamelen"} {
		if err == nil {
			_, err = r.command(line)
		}
	}
	if err != nil {
		return err
	}
	r.note(stepBackRow, r.emulator, slowest)

	out, took, err := r.timeCommand("REVERSE CONTINUE")
	ago, parseErr := numbers(lastWrite, out)
	if err = cmp.Or(err, parseErr); err == nil {
		r.note(lastWriteRow, r.emulator, time.Duration(float64(took)*billion/ago[0]))
	}
	return err
}

func (r recorder) timeCommand(line string) (out string, took time.Duration, err error) {
	before, beforeErr := r.elapsed(r.process)
	out, err = r.command(line)
	after, afterErr := r.elapsed(r.process)
	return out, after - before, cmp.Or(err, beforeErr, afterErr)
}
