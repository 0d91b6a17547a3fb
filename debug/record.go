package debug

import (
	"errors"

	"github.com/vax11/vax11/cpu"
)

// DefaultRecordLimit is how many bytes of the past are kept unless another limit is given.
// With the room that Go's collector wants, that adds less than 256 MB to the program.
const DefaultRecordLimit = 160 << 20

var (
	// ErrPast is for a client that is asked to change the machine while InPast.
	ErrPast = errors.New("the past is read-only")
	// ErrNotRecording is the error of a Search with no past to search.
	ErrNotRecording = errors.New("nothing has been recorded")
	// ErrOvertaken is the error of a Search during which another client has moved the processor.
	ErrOvertaken = errors.New("the search of the past was given up for another debugger's command")
)

// present is what a Debugger goes back to when it leaves the past.
type present struct {
	run      runState
	reported moment
	history  *history
	starts   int
}

// Record begins to keep the past, in up to limit bytes, or changes that limit.
func (d *Debugger) Record(limit int) { d.cpu.Record(limit) }

// StopRecording returns to the present, and forgets the past.
func (d *Debugger) StopRecording() {
	d.ToPresent()
	d.cpu.StopRecording()
}

// Recording reports whether the past is being kept.
func (d *Debugger) Recording() bool { return d.cpu.Recording() != nil }

// InPast reports whether the processor and memory are as they were at an earlier moment. The
// devices then stand still. Step and Continue replay what happened, and run on at the present.
func (d *Debugger) InPast() bool { return d.cpu.InPast() }

// ToPresent leaves the past at once, if the processor is there, and halts it.
func (d *Debugger) ToPresent() {
	if d.search = nil; d.InPast() {
		d.cpu.Recording().ToPresent()
		d.Halt()
		d.noticePresent()
	}
}

// leavePresent is called before each move into the past.
func (d *Debugger) leavePresent() {
	if d.present == nil {
		d.present = &present{d.run, d.reported, d.history, d.Symbols.starts}
	}
	if d.history != nil {
		d.history = &history{} // replaying fills it
	}
	d.run = runState{}
}

// noticePresent does what is needed once the processor has come back from the past.
func (d *Debugger) noticePresent() {
	p := d.present
	if p == nil || d.InPast() {
		return
	}
	d.present, d.reported, d.Symbols.starts = nil, p.reported, p.starts
	if !d.run.running {
		d.run = p.run
	}
	if d.history != nil && p.history != nil {
		d.history = p.history
	}
	d.noticeJump()
}

// noticeJump is told that memory has been replaced, and may hold another kernel.
func (d *Debugger) noticeJump() {
	d.Symbols.kernel.valid = false
	d.FollowKernel()
}

// A Search is a move through the past, which may be long. Call Advance until it is over.
type Search struct {
	// Hits are the points at which it stopped. Going back, the processor is at a
	// breakpoint, or is about to execute the instruction that used the watched memory.
	Hits []Hit
	// AtStart says that it stopped because nothing older is recorded.
	AtStart bool
	Err     error

	debugger  *Debugger
	recording *cpu.Recording
	from      cpu.Position
	advance   func() (done bool) // nil once it is over
}

func (d *Debugger) newSearch() *Search {
	s := &Search{debugger: d, recording: d.cpu.Recording()}
	if d.search = s; s.recording == nil {
		s.Err = ErrNotRecording
	} else {
		d.Halt()
		s.from = s.recording.Position()
	}
	return s
}

// Advance does a few milliseconds of the work, and reports whether the search is over.
func (s *Search) Advance() bool {
	if s.Err != nil || s.advance == nil {
		return true
	}
	d := s.debugger
	if d.search != s { // its place has been lost, and perhaps its whole recording
		s.Hits, s.Err = nil, ErrOvertaken
		return true
	}
	// Points follow the kernel of the time, but the operator need not hear of each move.
	defer func(onMove func(Move)) { d.OnMove = onMove }(d.OnMove)
	d.OnMove = func(Move) {}
	if s.advance() {
		s.advance = nil
	}
	return s.advance == nil
}

// Finish does all that is left of the search, and returns it.
func (s *Search) Finish() *Search {
	for !s.Advance() {
	}
	return s
}

// Cancel ends a search that is not over, and goes back to where it began.
func (s *Search) Cancel() {
	if s.advance != nil {
		s.advance = func() bool { return s.seek(s.from) }
		s.Finish()
	}
}

// seek ends the search at a position, or as near as the recording reaches.
func (s *Search) seek(to cpu.Position) (done bool) {
	d, r := s.debugger, s.recording
	d.leavePresent()
	if err := r.Seek(to); err != nil {
		s.Hits, s.Err = nil, err
		if r.Seek(s.from) != nil {
			r.ToPresent()
		}
	}
	d.noticePresent()
	d.noticeJump()
	d.reported = d.now() // so that going on passes a breakpoint here
	return true
}

// ReverseStep goes back by count instructions. It does not stop for points.
func (d *Debugger) ReverseStep(count uint64) *Search {
	s := d.newSearch()
	s.advance = func() bool {
		s.recording.Segments(s.from) // completing the recording may drop its oldest part
		oldest, _ := s.recording.Extent()
		to := s.from - min(cpu.Position(count), s.from-oldest)
		s.AtStart = cpu.Position(count) > s.from-oldest
		// There is no stopping between an instruction and a fault in taking the interrupt after it.
		for s.seek(to); count > 0 && to > oldest && s.Err == nil && s.recording.Position() >= s.from; {
			to--
			s.seek(to)
		}
		return true
	}
	return s
}

// ReverseContinue goes back to the last breakpoint or watchpoint that would have stopped the processor.
func (d *Debugger) ReverseContinue() *Search {
	s, left := d.newSearch(), -1
	s.advance = func() bool {
		if left < 0 {
			left = s.recording.Segments(s.from)
		}
		if left--; left < 0 || len(d.points) == 0 {
			s.AtStart = true
			return s.seek(0)
		}
		switch at, err := s.searchSegment(left); {
		case err != nil:
			s.Hits, s.Err = nil, err
			return s.seek(s.from)
		case s.Hits != nil:
			return s.seek(at)
		}
		return false
	}
	return s
}

// searchSegment replays one, and keeps the last hits that come before the search began.
func (s *Search) searchSegment(index int) (at cpu.Position, err error) {
	d, r := s.debugger, s.recording
	counts := make([]int, len(d.points))
	for i := range d.points {
		counts[i], d.points[i].pending = d.points[i].Hits, nil
	}
	defer func() {
		for i, n := range counts {
			d.points[i].Hits = n
		}
	}()

	d.leavePresent()
	end := min(r.Rewind(index), s.from)
	d.reported = moment{}
	d.noticeJump()
	for stop := cpu.Yielded; stop != cpu.Elapsed; {
		if stop, err = r.Forward(end); err != nil {
			return 0, err
		}
		d.FollowKernel()
		for _, hit := range d.hits(stop == cpu.Breakpoint) {
			place := r.Position()
			if hit.Point.IsWatch() {
				place -= min(place, 1)
			}
			if hit.Access == WrittenByDevice && r.WrittenByOperator() {
				hit.Access = WrittenByOperator
			}
			if place > at {
				at, s.Hits = place, nil
			}
			if place == at {
				s.Hits = append(s.Hits, hit)
			}
		}
	}
	return at, nil
}

// Replay goes forward to the next breakpoint or watchpoint in the past, or else to the present.
func (d *Debugger) Replay() *Search {
	s := d.newSearch()
	d.BeginSteps()
	s.advance = func() bool {
		if d.InPast() {
			why := d.cpu.Run(0)
			if why == cpu.Halted { // as the present is, and that has been reported
				why = cpu.Yielded
			}
			d.noticePresent()
			d.FollowKernel()
			s.Hits = d.hits(why == cpu.Breakpoint)
		}
		return s.Hits != nil || !d.InPast()
	}
	return s
}
