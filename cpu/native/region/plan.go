package region

import "github.com/vax11/vax11/cpu/micro"

// The limits on a region, which trade the size of code against the cost of leaving it.
const (
	maxInstructions = 48
	maxInlined      = 16 // instructions on the path through a procedure
	maxDepth        = 2  // of calls that are followed
	maxCopies       = 1  // of a block, outside such calls
	minInlineOdds   = 0.6
)

// maxOpen is how many followed calls may be open at once, counting those of earlier regions. A path
// that ends has to make them all.
const maxOpen = 6

// Turn says how a path leaves a block.
type Turn uint8

// The turns.
const (
	// Interpret hands To to the portable engine, or to the processor. The path ends.
	Interpret Turn = iota
	// Vary starts To's instruction in the variant Next.
	Vary
	// Go takes the branch or the jump To. If Next is nil, its target is found at run time.
	Go
	// Loop is Go, back to the start of the path.
	Loop
	// Follow is Go for a call, whose return will be on the path too.
	Follow
	// Return is Go for that return.
	Return
	// CallAway is Go for any other call. If the path goes on, it is from where that returns to.
	CallAway
)

// Leg is the part of a path that lies in one block: the operations from From up to To, and a turn.
type Leg struct {
	Block    *Block
	From, To *micro.Op
	Turn     Turn
	Next     *Block
	// Call is the one that To makes.
	Call *Call
}

// Start is where a path starts.
type Start struct {
	Block *Block
	Op    *micro.Op
	Open  *Call
	// Taken says that Op is a branch, and is known to be taken.
	Taken bool
	// Failed, unless it is nil, is a guard of Op's instruction that is known to fail.
	Failed *micro.Op
	// Unsure says that an earlier region was wrong about where control goes from this block.
	Unsure bool
}

// Planner chooses paths.
type Planner struct {
	Code Code

	legs []Leg
	head *Block // that the path may loop back to
	size int    // in instructions
	odds float64
	era  uint8
}

// Forget is told that regions have been thrown away.
func (p *Planner) Forget() { p.era++ }

// Plan returns the path from a start. It is valid until the next call.
func (p *Planner) Plan(s Start) []Leg {
	p.legs, p.size, p.head = p.legs[:0], 0, Of(s.Op)
	if p.head != nil {
		s.Op = s.Op.Next()
		p.count(p.head)
	}
	for leg := p.leg(s); ; leg = p.leg(s) {
		s = Start{Open: s.Open}
		switch {
		case leg.Turn == CallAway && p.inline(leg, 1):
			leg = p.legs[len(p.legs)-1]
		case leg.Turn == Go && leg.Next == p.head && p.head != nil:
			leg.Turn = Loop
			fallthrough
		default:
			p.legs = append(p.legs, leg)
		}
		switch s.Block = leg.Next; {
		case leg.Turn == CallAway && s.Open != nil:
			return p.legs
		case leg.Turn == CallAway:
			s.Block, p.head = leg.Call.ReturnsTo(), nil
		case leg.Turn == Return && s.Open != nil && leg.Call == s.Open:
			s.Open = s.Open.Outer
		}
		if !p.goesOn(leg, s) {
			return p.legs
		}
		s.Op = s.Block.Start()
	}
}

// goesOn reports whether the path should take in the block that a leg leads to.
func (p *Planner) goesOn(leg Leg, next Start) bool {
	switch {
	case leg.Turn == Vary:
		return true
	case next.Block == nil || leg.Turn == Loop || leg.Turn == Go && backward(leg.To):
		return false
	case p.size >= maxInstructions || !next.Block.WorthCompiling():
		return false
	}
	return next.Open != nil || p.count(next.Block) <= maxCopies
}

// backward reports whether an operation may close a loop, whose start had better start a region.
func backward(op *micro.Op) bool { return op.ImmB <= op.PC }

// count counts another copy of a block, and returns how many that makes.
func (p *Planner) count(b *Block) int {
	if b.era != p.era {
		b.era, b.copies = p.era, 0
	}
	b.copies = min(b.copies+1, 100)
	return int(b.copies)
}

// inline adds the path through a call, if that is short and likely to return.
func (p *Planner) inline(call Leg, depth int) bool {
	if call.Call.nesting() > maxOpen {
		return false
	}
	legs, size := len(p.legs), p.size
	if depth == 1 {
		p.odds = 1
	}
	call.Turn = Follow
	p.legs = append(p.legs, call)
	for next := call.Next; next != nil && depth <= maxDepth && p.size-size < maxInlined && p.odds >= minInlineOdds; {
		leg := p.leg(Start{Block: next, Op: next.Start(), Open: call.Call})
		switch {
		case leg.Turn == CallAway && p.inline(leg, depth+1):
			next = leg.Call.ReturnsTo()
		case leg.Turn == Return && p.odds >= minInlineOdds:
			p.legs = append(p.legs, leg)
			return true
		case leg.Turn == Vary, leg.Turn == Go && !backward(leg.To):
			p.legs, next = append(p.legs, leg), leg.Next
		default:
			next = nil
		}
	}
	p.legs, p.size = p.legs[:legs], size
	return false
}

// leg follows a block until the path leaves it.
func (p *Planner) leg(s Start) Leg {
	leg := Leg{Block: s.Block, From: s.Op, To: s.Op}
	switch {
	case s.Failed != nil:
		leg.Turn, leg.Next = Vary, Of(s.Failed.Link)
		return leg
	case s.Taken:
		return p.transfer(leg, s)
	}
	runs, first := s.Block.runs(), (*micro.Op)(nil)
	for op := &s.Block.Ops[0]; op != s.Op; op = op.Next() {
		if op.Code.Is(micro.Conditional) || op.Code == micro.Guard {
			runs -= int(op.Taken())
		}
	}
	for op := s.Op; ; op = op.Next() {
		if leg.To = op; op.Attr&micro.First != 0 {
			first = op
			p.size++
		}
		switch op.Code {
		case micro.Branch, micro.BranchCompare, micro.BranchBits:
			if p.likely(op, &runs) {
				return p.transfer(leg, s)
			}
		case micro.Guard:
			// A variant does the whole instruction. But one that follows an Attempt does it slowly.
			if p.likely(op, &runs) && first != nil && Of(op.Link) != nil && p.size < maxInstructions {
				leg.To, leg.Turn, leg.Next = first, Vary, Of(op.Link)
				return leg
			}
		case micro.Load, micro.LoadSigned, micro.LoadModify, micro.Store, micro.ProbeRead, micro.ProbeWrite:
			switch {
			case first != nil && Of(op.Link) != nil:
				leg.To, leg.Turn, leg.Next = first, Vary, Of(op.Link)
				return leg
			case op.Attr&(micro.Alone|micro.Checked) == micro.Alone && !op.Code.Is(micro.Probe):
				return leg // it may well reach a device
			}
		case micro.Copy, micro.Fill, micro.Find, micro.Differ, micro.StoreAs, micro.CheckAccess:
			first = nil
		case micro.FlushPage:
			s.Unsure = true
		case micro.Leave:
			if op.Key() != 0 {
				leg.Turn = Go
			}
			return leg
		case micro.Jump, micro.Dispatch:
			return p.transfer(leg, s)
		case micro.Routine, micro.Return, micro.Fault, micro.Trap, micro.Break, micro.Observe:
			return leg
		}
	}
}

// likely reports whether the path should leave by a branch or a guard, which so many runs reached.
func (p *Planner) likely(op *micro.Op, runs *int) bool {
	taken := int(op.Taken())
	passed := max(*runs-taken, 0)
	*runs = passed
	if taken == 0 {
		return false
	}
	p.odds *= float64(max(taken, passed)) / float64(taken+passed)
	return taken > passed || p.head != nil && Of(op.Link) == p.head && 2*taken > passed
}

// transfer finishes a leg that ends with a transfer of control.
func (p *Planner) transfer(leg Leg, s Start) Leg {
	op, b := leg.To, leg.Block
	key, known, dispatch := b.Key, true, op.Code == micro.Dispatch
	if dispatch {
		key, known = op.Key(), op.B == micro.Zero
	}
	leg.Turn = Go
	switch {
	case !dispatch && b.Holds(op.ImmB):
		leg.Next = b.Neighbour(op.ImmB)
	case s.Unsure:
	case known:
		leg.Next = Of(p.Code.Peek(op.ImmB, b.Mode, key))
	case op.Hint() == micro.Returns && s.Open != nil && s.Open.Block.Key == key && s.Open.ReturnsTo() != nil:
		leg.Turn, leg.Next, leg.Call = Return, s.Open.ReturnsTo(), s.Open
	}
	if dispatch && op.Hint() == micro.Calls {
		leg.Turn, leg.Call = CallAway, &Call{Block: b, Op: op, Outer: s.Open}
	}
	return leg
}
