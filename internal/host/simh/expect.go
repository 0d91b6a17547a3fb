package simh

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A rule stops the processor when the guest prints some text, and then does its actions.
type rule struct {
	source  string // as it was written, for NOEXPECT
	text    []byte
	pattern *regexp.Regexp // or nil, to look for text
	skip    int            // how many matches to let by
	actions []step

	persistent, clearsAll bool
}

func (u *rule) matches(output []byte) bool {
	if u.pattern != nil {
		return u.pattern.Match(output)
	}
	return bytes.HasSuffix(output, u.text)
}

// maxRules is how many rules may wait at once.
const maxRules = 1000

var (
	// The console types each key when the guest has taken the last, so only SEND's first delay matters.
	firstDelay   = pattern(`(?i)\bafter=(\d{1,9})([km]?)`)
	delays       = pattern(`(?i)^((after|delay|haltafter)=\w+[\s,]*)+`)
	repeatCount  = pattern(`^\[(\d{1,9})\]\s*`)
	errOtherLine = errors.New("expected text in quotes; EXPECT and SEND work only on the console")
)

func (r *reader) inAction() bool { return r.actionFrame != nil }

func (r *reader) expect(text string) error {
	options, text := cutSwitches(text)
	u := rule{persistent: options.has("p"), clearsAll: options.has("c")}
	if count := repeatCount().FindStringSubmatch(text); count != nil {
		n, _ := strconv.Atoi(count[1]) // the pattern allows only digits
		u.skip, text = n-1, text[len(count[0]):]
	}
	if text = delays().ReplaceAllString(text, ""); text == "" {
		return nil
	} else if !isQuoted(text) {
		return errOtherLine
	}
	var actions string
	var err error
	if u.source, actions, err = cutQuoted(text); err != nil {
		return err
	}
	if !options.has("r") {
		var literal string
		literal, _, err = cutString(text)
		u.text = slices.DeleteFunc([]byte(literal), isPadding)
	} else {
		u.pattern, err = r.compile(u.source, options.has("i"))
	}
	if err != nil {
		return err
	}

	steps, frame, running := r.steps, r.actionFrame, r.running
	r.steps, r.actionFrame, r.running = &u.actions, r.frame, true
	r.executeAll(actions)
	r.steps, r.actionFrame, r.running = steps, frame, running

	r.add(func(p *Player) error {
		if len(p.rules) == maxRules {
			return fmt.Errorf("at most %d EXPECTs may wait at once", maxRules)
		}
		p.rules = append(p.rules, u)
		return nil
	})
	return nil
}

func (r *reader) compile(pattern string, anyCase bool) (*regexp.Regexp, error) {
	const cost = 256 << 10
	if anyCase {
		pattern = "(?i)" + pattern
	}
	compiled, err := regexp.Compile(pattern)
	return compiled, cmp.Or(err, r.count(cost))
}

func isPadding(b byte) bool { return b == 0 || b == 0x7F }

func (r *reader) noExpect(text string) (err error) {
	var source string
	if text != "" {
		source, _, err = cutQuoted(text)
	}
	r.add(func(p *Player) error {
		p.rules = slices.DeleteFunc(p.rules, func(u rule) bool { return u.source == cmp.Or(source, u.source) })
		return nil
	})
	return err
}

func (r *reader) send(text string) error {
	options, text := cutSwitches(text)
	after, given := delayOf(delays().FindString(text), options)
	if text = delays().ReplaceAllString(text, ""); text == "" {
		if given {
			r.add(func(p *Player) error { p.usualAfter = after; return nil })
		}
		return nil
	} else if !isQuoted(text) {
		return errOtherLine
	}
	keys, rest, err := cutString(text)
	if err == nil && strings.Trim(rest, ";") != "" {
		return fmt.Errorf("%q follows the text; a semicolon must come between an EXPECT's commands", rest)
	}
	r.add(func(p *Player) error {
		if p.keys, p.after = p.keys+keys, after; !given {
			p.after = p.usualAfter
		}
		return nil
	})
	return err
}

// delayOf finds SEND's after=, which counts instructions, or with -t microseconds.
func delayOf(text string, options switches) (after time.Duration, given bool) {
	found := firstDelay().FindStringSubmatch(text)
	if found == nil {
		return 0, false
	}
	unit := 100 * time.Nanosecond // the number was chosen by trial, at about the speed of SIMH on a PC
	if options.has("t") {
		unit = time.Microsecond
	}
	n, _ := strconv.ParseInt(found[1], 10, 64) // the pattern allows only digits
	n *= map[string]int64{"": 1, "k": 1e3, "m": 1e6}[strings.ToLower(found[2])]
	return time.Duration(n) * unit, true
}

func (r *reader) noSend(string) error {
	r.add(func(p *Player) error { p.keys = ""; return nil })
	return nil
}
