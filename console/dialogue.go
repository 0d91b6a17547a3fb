package console

import "bytes"

// A dialogue answers a boot program's prompts. Keys typed meanwhile wait.
type dialogue struct {
	answers []Answer
	heard   []byte // the end of the output
	early   []byte // keys that wait
	ticks   int    // since the first of those keys
	hold    int    // ticks for which keys must wait, whatever is printed
	typed   bool   // see Typed
}

// Typed reports whether the operator or a script has typed to the program since it was booted.
func (c *Console) Typed() bool { return c.dialogue.typed }

// Type types to the program, as the operator does.
func (c *Console) Type(keys string) { c.send([]byte(keys)) }

// Send types for a script, after some clock ticks. A script answers a prompt sooner than a person can,
// so it also waits for a getty that drops what comes too soon.
func (c *Console) Send(keys string, after int) {
	if bytes.HasSuffix(c.expect.tail, []byte("login: ")) {
		after = max(after, c.guests.LoginDelay())
	}
	c.dialogue.hold = max(c.dialogue.hold, after)
	c.Type(keys)
}

func (c *Console) tickDialogue() {
	d := &c.dialogue
	if d.ticks++; d.hold > 0 {
		if d.hold--; d.hold == 0 && len(d.answers) == 0 {
			c.endDialogue()
		}
	}
}

// Tail returns the end of what the program has printed, without padding.
func (c *Console) Tail() []byte { return c.expect.tail }

// send types to the program.
func (c *Console) send(keys []byte) {
	d := &c.dialogue
	d.typed = true
	if len(d.answers) == 0 && d.hold == 0 {
		c.port.Type(keys)
		return
	}
	if len(d.early) == 0 {
		d.ticks = 0
	}
	d.early = append(d.early, keys...)
}

// answerPrompt takes a byte of the program's output, and replies if that ends a prompt.
func (c *Console) answerPrompt(b byte) {
	d := &c.dialogue
	if len(d.answers) == 0 {
		return
	}
	answer := d.answers[0]
	d.heard = append(d.heard[max(0, len(d.heard)-len(answer.Prompt)):], b)
	if bytes.HasSuffix(d.heard, []byte(answer.Prompt)) {
		c.port.Type([]byte(answer.Reply))
		if d.answers, d.heard = d.answers[1:], nil; len(d.answers) == 0 {
			c.endDialogue()
		}
	}
}

// giveUpDialogue passes the operator's keys to an idle program that has printed
// an unexpected prompt, or no prompt for about a second.
func (c *Console) giveUpDialogue() {
	const patience = 100 // ticks
	d := &c.dialogue
	prompted := len(d.heard) > 0 && c.terminal.midLine
	if len(d.early) > 0 && (prompted || d.ticks > patience) {
		c.endDialogue()
	}
}

func (c *Console) endDialogue() {
	d := &c.dialogue
	if d.answers, d.heard = nil, nil; d.hold == 0 {
		c.port.Type(d.early)
		*d = dialogue{typed: d.typed}
	}
}
