package console

import "bytes"

// A failure is a pattern that FAIL has named. It lasts as long as its command file.
type failure struct {
	watch
	grown bool // output has come since the last search
	due   bool // it has appeared, and the rest of its line has had time to
}

func (c *Console) failCommand(r *request) {
	text, f := r.args[0].text, new(failure)
	if r.source.typed {
		panic(incorrect(r.line, "FAIL ends a command file, so it must be in one"))
	}
	if f.lookFor(text); f.pattern.MatchString("") {
		panic(incorrect(r.line, "the pattern matches even when nothing is printed"))
	}
	r.source.failures = append(r.source.failures, f)
}

// failures yields those of every command file in progress.
func (c *Console) failures(yield func(*failure) bool) {
	for _, s := range c.sources {
		for _, f := range s.failures {
			if !yield(f) {
				return
			}
		}
	}
}

// find returns the lines that hold a match, or nil, and whether the last has ended.
func (f *failure) find() (lines []byte, ended bool) {
	at := f.pattern.FindIndex(f.seen)
	if at == nil {
		f.trim()
		return nil, false
	}
	rest, _, ended := bytes.Cut(f.seen[at[1]:], []byte("\n"))
	return f.seen[bytes.LastIndexByte(f.seen[:at[0]], '\n')+1 : at[1]+len(rest)], ended || len(rest) > tailLength
}

// watchFailures is called a little after output. The rest of a line is waited
// for while it keeps coming, since it usually gives the reason.
func (c *Console) watchFailures() {
	for f := range c.failures {
		switch lines, ended := f.find(); {
		case lines == nil:
		case ended || !f.grown:
			f.due = true
			c.cpu.Yield()
		default:
			c.expect.check.After(expectDelay)
		}
		f.grown = false
	}
}

// checkFailures ends the command files if a failure is due or, with now, if one has appeared at all.
func (c *Console) checkFailures(now bool) {
	for f := range c.failures {
		if !now && !f.due {
			continue
		}
		if lines, _ := f.find(); lines != nil {
			panic(refusef("the guest said %q", bytes.TrimSpace(lines)))
		}
	}
}
