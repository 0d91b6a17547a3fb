package portable

import (
	"cmp"
	"math"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/timing"
)

// A form is a way to run an operation: either one of the steps below, or a sequence of them that
// starts with that operation. The later operations of a sequence keep their own forms, so that
// execution can resume in the middle.
type form uint8

// The steps. A number is the size of the operand. Most of those that have one take no index.
const (
	calculate form = iota // whatever is too rare for a step of its own
	set                   // a Lea with no index
	lea
	step
	minus
	and
	or
	xor
	left
	right
	rightSigned
	extend
	pair

	load1
	load2
	load4
	load4Indexed
	load8
	signed1
	signed2
	modify4
	load // of a byte or a word, with an index
	loadOther
	store1
	store2
	store4
	storeBack // in a sequence, the store4 that goes with a modify4
	store8
	storeIndexed // of a byte or a longword
	probeRead    // with its Moves
	probeWrite
	probeIndexed // which leaves its Moves to their own steps

	move1
	move2
	move4
	narrow1
	narrow4
	add4
	sub4
	count4
	mul4
	shiftLeft // by a constant
	compare1
	compare2
	compare4
	setCodes
	testPair
	floatTest
	floatDone

	// Apart from the first two, a branch also serves for the opposite condition.
	ifEqual
	ifUnequal
	ifLess
	ifAtMost
	ifCarry
	ifLowerOrSame
	ifBits
	ifLimitLess
	ifLimitAtMost
	ifOther
	jump
	guardBits
	guardOther
	dispatch
	poll
	trapOnV
	enter
	handBack

	floating
	try

	// The steps from here on are left out of runFast.
	issue
	atEdge // an Issue that timing.AtEdge leaves to the slow path
	read   // up to a longword, in one cycle
	readIndexed
	write
	writeIndexed
	observe
	charge

	numSteps

	// In a sequence, chained is added to a step whose first operand is the temporary that has just been
	// written, by a step that leaves it in v. It then need not wait to read that back from memory.
	chained form = 128
)

// A choice is the steps for operations that have no index and for those that have one.
type choice struct{ plain, indexed form }

// choices holds the steps for each code and size.
var choices = func() (table [micro.NumCodes][16]choice) {
	for code, c := range map[micro.Code]choice{
		micro.Lea: {set, lea}, micro.Load: {loadOther, load}, micro.LoadSigned: {loadOther, loadOther},
		micro.LoadModify: {loadOther, loadOther}, micro.ObserveRef: {observe, observe},
		micro.ProbeRead: {probeRead, probeIndexed}, micro.ProbeWrite: {probeWrite, probeIndexed},
	} {
		for size := range table[code] {
			table[code][size] = c
		}
	}
	for code, f := range map[micro.Code]form{
		micro.Step: step, micro.Minus: minus, micro.And: and, micro.Or: or, micro.Xor: xor,
		micro.Left: left, micro.Right: right, micro.RightS: rightSigned, micro.Extend: extend, micro.Pair: pair,
		micro.SetCodes: setCodes, micro.TestPair: testPair, micro.FloatTest: floatTest, micro.FloatDone: floatDone,
		micro.Jump: jump, micro.Dispatch: dispatch, micro.Poll: poll, micro.TrapOnV: trapOnV, micro.Enter: enter,
		micro.Leave: handBack, micro.Routine: handBack, micro.Fault: handBack, micro.Trap: handBack,
		micro.Return: handBack, micro.Break: handBack, micro.Observe: handBack, micro.Charge: charge,
	} {
		for size := range table[code] {
			table[code][size] = choice{f, f}
		}
	}
	for code, sizes := range map[micro.Code]map[int]choice{
		micro.Load:       {1: {load1, load}, 2: {load2, load}, 4: {load4, load4Indexed}, 8: {load8, load8}},
		micro.LoadSigned: {1: {signed1, loadOther}, 2: {signed2, signed2}},
		micro.LoadModify: {4: {modify4, loadOther}},
		micro.Store:      {1: {store1, storeIndexed}, 2: {store2, store2}, 4: {store4, storeIndexed}, 8: {store8, store8}},
		micro.Move:       {1: {plain: move1}, 2: {plain: move2}, 4: {plain: move4}},
		micro.Narrow:     {1: {plain: narrow1}, 4: {plain: narrow4}},
		micro.Add:        {4: {plain: add4}},
		micro.Sub:        {4: {plain: sub4}},
		micro.Count:      {4: {plain: count4}},
		micro.Mul:        {4: {plain: mul4}},
		micro.Compare:    {1: {plain: compare1}, 2: {plain: compare2}, 4: {plain: compare4}},
	} {
		for size, c := range sizes {
			table[code][size] = c
		}
	}
	return table
}()

var branches = [...]form{
	micro.Eql: ifEqual, micro.Neq: ifUnequal, micro.Lss: ifLess, micro.Geq: ifLess, micro.Leq: ifAtMost, micro.Gtr: ifAtMost,
	micro.Lssu: ifCarry, micro.Gequ: ifCarry, micro.Lequ: ifLowerOrSame, micro.Gtru: ifLowerOrSame,
	micro.Overflow: ifOther, micro.NoOverflow: ifOther,
}

// negated returns 1 if an operation's condition is the second of its pair, and otherwise 0.
func negated(op *micro.Op) uint8 { return uint8(op.Cond & 1) }

// stepOf returns the step for an operation.
func stepOf(op *micro.Op) form {
	switch cond := op.Cond &^ 1; op.Code {
	case micro.Branch:
		return branches[op.Cond]
	case micro.BranchBits:
		return ifBits
	case micro.BranchCompare:
		return either(cond == micro.Lss, ifLimitLess, either(cond == micro.Leq, ifLimitAtMost, ifOther))
	case micro.Guard:
		return either(cond == micro.Eql, guardBits, guardOther)
	case micro.Shift:
		return either(op.Size == 4 && op.B == micro.Zero && op.ImmB < 32, shiftLeft, calculate)
	case micro.Issue:
		return either(timing.AtEdge(op), atEdge, issue)
	case micro.ObserveRef:
		switch plain := op.X == micro.Zero; {
		case op.ImmA > 4 || op.Cycles() != 1:
			return observe
		case op.Attr&micro.Writes != 0:
			return either(plain, write, writeIndexed)
		default:
			return either(plain, read, readIndexed)
		}
	}
	c := choices[op.Code][op.Size%16]
	return either(op.Code.Is(micro.Float), floating, either(op.Code.Is(micro.Attempt), try, either(op.X == micro.Zero, c.plain, c.indexed)))
}

func either(first bool, a, b form) form {
	if first {
		return a
	}
	return b
}

// A trie finds the sequences that a run of steps begins with. Its root is the first node.
type trie []struct {
	next [chained + numSteps]uint16 // or zero
	form form                       // of the sequence that ends here, or zero
}

var fastTrie, timedTrie = newTrie(fastSequences), newTrie(timedSequences)

// newTrie numbers the sequences downward from the highest form, as gen.go does. A switch that has
// cases for both the lowest and the highest needs no check of range.
func newTrie(sequences [][]form) trie {
	t := make(trie, 1)
	for i, steps := range sequences {
		node := uint16(0)
		for _, f := range steps {
			if f = either(f&^chained == storeBack, store4|f&chained, f); t[node].next[f] == 0 {
				t[node].next[f] = uint16(len(t))
				t = append(t, make(trie, 1)...)
			}
			node = t[node].next[f]
		}
		t[node].form = form(math.MaxUint8 - i)
	}
	return t
}

// longest returns the form that runs the most operations from op, and the last of them. Their forms
// must all be steps.
func (t trie) longest(op *micro.Op) (best form, last *micro.Op) {
	best, last = form(op.Form), op
	written := micro.Zero
	for node := t[0].next[op.Form]; node != 0; node = t.follow(node, op, written) {
		if t[node].form != 0 {
			best, last = t[node].form, op
		}
		if op.Code != micro.Step && op.Code != micro.Store {
			written = op.D
		}
		switch form(op.Form) {
		case jump, dispatch, handBack:
			return best, last
		case probeRead, probeWrite:
			for range op.Moves() {
				op = op.Next()
			}
		}
		op = op.Next()
	}
	return best, last
}

// follow returns the node for one more operation, which is chained if it can be.
func (t trie) follow(node uint16, op *micro.Op, written micro.Reg) uint16 {
	if next := t[node].next[form(op.Form)+chained]; next != 0 && op.A == written && op.A >= micro.T0 && op.ImmA == 0 {
		return next
	}
	return t[node].next[op.Form]
}

// Prepare chooses the form of each operation in a block, and returns the first.
func Prepare(ops []micro.Op) *micro.Op {
	chooseSteps(ops)
	sequences := fastTrie
	if ops[len(ops)-1].Cost == 0 { // only modelled time leaves the cost out
		sequences = timedTrie
	}
	// An operation inside a sequence keeps its step, since execution seldom resumes there. It often does
	// after an Issue.
	var last *micro.Op // of the sequence that op is in
	for i := range ops {
		op := &ops[i]
		if last == nil || ops[i-1].Code == micro.Issue {
			f, end := sequences.longest(op)
			op.Form, last = uint8(f), cmp.Or(last, end)
		}
		if op == last {
			last = nil
		}
	}
	return &ops[0]
}

func chooseSteps(ops []micro.Op) {
	for i := range ops {
		ops[i].Form = uint8(stepOf(&ops[i]))
	}
}
