package terminal

import (
	"slices"

	"github.com/vax11/vax11/devices/serial"
)

// Loan is a free line on which the host types a key or two that no program will see.
// Callers are given other lines meanwhile. Its methods are for the machine's goroutine.
type Loan struct {
	// Number counts through all of the boards.
	Number int
	line   *line
	prompt []byte // as it was before any echo
}

// Lend returns a line that is at a login prompt, or may be once the guest has seen carrier.
// It returns nil if there is none. Loans can share a line.
func (s *Server) Lend() *Loan {
	atLogin := func(l *line) bool { return loginPrompt.Match(l.Prompt) }
	silent := func(l *line) bool { return !l.printedSinceDTR && len(l.Prompt) == 0 }
	for _, suits := range []func(*line) bool{atLogin, silent} {
		for number, l := range slices.Backward(s.lines) { // callers are given the first
			if !l.dedicated && !l.Used && l.call == nil && l.open() && suits(l) {
				if !atLogin(l) && !l.carrier {
					l.setCarrier(true)
					l.heldUp = true
				}
				l.loans++
				return &Loan{Number: number, line: l}
			}
		}
	}
	return nil
}

// MaySoonLend reports whether a line is being opened or hung up, so that Lend is worth calling again.
func (s *Server) MaySoonLend() bool {
	return slices.ContainsFunc(s.lines, func(l *line) bool {
		return !l.dedicated && l.call == nil && (l.dtrAge < pollTicks || l.inUse())
	})
}

// AtLogin reports whether the line has prompted.
func (n *Loan) AtLogin() bool { return n.line.typing || loginPrompt.Match(n.line.Prompt) }

// Type types a key.
func (n *Loan) Type(key byte) { n.line.input.Add(serial.Char(key)) }

// Delivered reports whether the guest's driver has taken all that was typed.
func (n *Loan) Delivered() bool { return n.line.inputDelivered() }

// Typing is told when keys begin, and when they and their echo are over. That may be after Return.
func (n *Loan) Typing(on bool) {
	l := n.line
	if l.typing = on; on {
		n.prompt = slices.Clone(l.Prompt)
		return
	}
	if l.input.Clear(); l.open() && l.printedSinceDTR && !loginPrompt.Match(l.Prompt) {
		l.Prompt = n.prompt
	}
}

// Return ends the loan.
func (n *Loan) Return() { n.line.loans-- }

func (l *line) lent() bool { return l.loans > 0 || l.typing }
