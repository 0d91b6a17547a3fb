package simh

import (
	"fmt"
	"maps"
)

// Most GOTOs are followed as the file is read. But one among an EXPECT's actions depends on what the
// guest prints, and one that goes back over a RUN would never end. For those the rest of the file is
// read again from the label, as a branch that the Player can switch to.

// A branch is the steps from a label to the end of the file.
type branch struct {
	steps []step

	// These are the reader's state at the label.
	frame     *frame
	variables map[string]string
	places    places
}

// branches are all that a file may take.
type branches struct {
	byState  map[string]*branch
	unread   []*branch
	expected map[string]bool // the labels that EXPECTs go to
}

// branchAt returns the branch that begins at a line of the present file.
func (r *reader) branchAt(next int) (*branch, error) {
	b := &branch{frame: r.frame.clone(), variables: maps.Clone(r.variables), places: r.places}
	b.frame.next = next
	state := fmt.Sprintln(b.variables, b.places, len(r.branches.expected))
	for f := b.frame; f != nil; f = f.outer {
		state += fmt.Sprintf("%q %d\n", f.args, f.next)
	}
	if r.branches.byState[state] == nil {
		r.branches.byState[state], r.branches.unread = b, append(r.branches.unread, b)
	}
	const overhead = 1024 // of a branch, roughly
	return r.branches.byState[state], r.count(overhead + len(state))
}

// expectedBranches returns where each of the EXPECTs' labels leads, for a RUN at the present line.
func (r *reader) expectedBranches() (map[string]*branch, error) {
	found := map[string]*branch{}
	for label := range r.branches.expected {
		next, err := r.frame.find(label)
		if err != nil {
			continue // the EXPECT is for a RUN in another file
		}
		if found[label], err = r.branchAt(next); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// goToLater is a GOTO among an EXPECT's actions. As in SIMH, the label is in the file that runs the processor.
func (r *reader) goToLater(label string) error {
	const most = 100
	if r.branches.expected[label] = true; len(r.branches.expected) > most {
		r.ended = true
		return fmt.Errorf("EXPECTs may go to %d labels", most)
	}
	r.add(func(p *Player) error { return p.take(p.branches[label]) })
	for f := r.frame; f.outer != nil; f = f.outer {
		if _, err := f.outer.find(label); err == nil {
			return nil
		}
	}
	_, err := r.frame.find(label)
	return err
}

// loopTo is a GOTO back over a RUN.
func (r *reader) loopTo(next int) error {
	b, err := r.branchAt(next)
	r.add(func(p *Player) error { return p.take(b) })
	r.ended = true
	return err
}

func (r *reader) readBranches() {
	for len(r.branches.unread) > 0 && r.refusals == nil {
		b := r.branches.unread[0]
		r.branches.unread = r.branches.unread[1:]
		r.steps, r.variables, r.places, r.ended, r.hasRun = &b.steps, b.variables, b.places, false, false
		for f := b.frame; f != nil; f = f.outer {
			r.followLines(f)
		}
	}
}
