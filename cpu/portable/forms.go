package portable

import "github.com/vax11/vax11/cpu/micro"

// Dispatch is most of the cost of an operation, so common ones have forms of their own: either one
// size with no index, or a sequence fused into one (a superinstruction). Any other operation's form
// is its code. The later operations of a sequence keep their own forms, so that execution can
// resume in the middle.
const (
	load1 = micro.NumCodes + iota
	load2
	load4
	load8
	signed1
	modify4
	store1
	store4
	store8
	set // a Lea with no index
	move1
	move4
	narrow4
	add4
	sub4
	count4
	compare1
	compare4
	guardEqual

	load4Move
	load4Load
	load4Add
	load4Step
	load4Store
	load4Push
	load4Compare
	load1Move
	load1Step
	load1Bits
	load1Compare
	signed1Narrow
	signed1Step
	modify4Add
	push
	store4Move
	stepStore1
	store1Move
	compare4Branch
	compare1Branch
	move4Branch
	countBranch
	countCompare
	andMove
	orMove
	setSet
	call
	callFrame
	ret

	// The forms of the timing operations lie past the end of Run's jump table,
	// where a branch that is far easier to predict finds them.
	timedIssue
	timedRead
	timedWrite
	timedOther

	numForms
)

var sized = [micro.NumCodes][9]micro.Code{
	micro.Load:       {1: load1, 2: load2, 4: load4, 8: load8},
	micro.LoadSigned: {1: signed1},
	micro.LoadModify: {4: modify4},
	micro.Store:      {1: store1, 4: store4, 8: store8},
	micro.Lea:        {0: set},
	micro.Move:       {1: move1, 4: move4},
	micro.Narrow:     {4: narrow4},
	micro.Add:        {4: add4},
	micro.Sub:        {4: sub4},
	micro.Count:      {4: count4},
	micro.Compare:    {1: compare1, 4: compare4},
}

// single returns the form of an operation taken by itself.
func single(op *micro.Op) micro.Code {
	switch {
	case op.Code == micro.Issue:
		return timedIssue
	case op.Code == micro.ObserveRef && op.ImmA <= 4 && op.Cycles() == 1:
		return [...]micro.Code{timedRead, timedWrite}[micro.Bit(op.Attr&micro.Writes != 0)]
	case op.Code.Is(micro.Timing):
		return timedOther
	case op.Code == micro.Guard && op.Cond == micro.Eql:
		return guardEqual
	case op.Size <= 8 && op.X == micro.Zero && sized[op.Code][op.Size] != 0:
		return sized[op.Code][op.Size]
	}
	return op.Code
}

type sequence struct {
	form micro.Code
	rest []micro.Code
}

// sequences lists, longest first, the fused sequences that each form can begin. A probe includes
// its Moves. Run's case for a sequence assumes this order, and the tests check that flows still
// have it.
var sequences = [numForms][]sequence{
	load1: {
		{load1Compare, []micro.Code{compare1, micro.Branch}},
		{load1Move, []micro.Code{move4}},
		{load1Step, []micro.Code{micro.Step}},
		{load1Bits, []micro.Code{micro.BranchBits}},
	},
	load2: {
		{call, []micro.Code{guardEqual, guardEqual, micro.ProbeWrite, set, set, set, micro.SetCodes, micro.Dispatch}},
	},
	load4: {
		{ret, []micro.Code{guardEqual, load1, micro.ProbeRead, micro.Lea, set, micro.SetCodes, micro.Dispatch}},
		{load4Push, []micro.Code{micro.Step, store4, move4}},
		{load4Store, []micro.Code{store4, move4}},
		{load4Compare, []micro.Code{compare4, micro.Branch}},
		{load4Move, []micro.Code{move4}},
		{load4Load, []micro.Code{load4}},
		{load4Add, []micro.Code{add4}},
		{load4Step, []micro.Code{micro.Step}},
	},
	signed1:    {{signed1Narrow, []micro.Code{narrow4}}, {signed1Step, []micro.Code{micro.Step}}},
	modify4:    {{modify4Add, []micro.Code{add4, store4}}},
	micro.Step: {{push, []micro.Code{store4, move4}}, {stepStore1, []micro.Code{store1, move1}}},
	store4:     {{store4Move, []micro.Code{move4}}},
	store1:     {{store1Move, []micro.Code{move1}}},
	compare4:   {{compare4Branch, []micro.Code{micro.Branch}}},
	compare1:   {{compare1Branch, []micro.Code{micro.Branch}}},
	move4:      {{move4Branch, []micro.Code{micro.Branch}}},
	count4:     {{countBranch, []micro.Code{micro.Branch}}, {countCompare, []micro.Code{micro.BranchCompare}}},
	micro.And:  {{andMove, []micro.Code{move4}}},
	micro.Or:   {{orMove, []micro.Code{move4}}},
	set:        {{setSet, []micro.Code{set}}},
	micro.ProbeWrite: {
		{callFrame, []micro.Code{set, set, set, micro.SetCodes, micro.Dispatch}},
	},
}

func (q *sequence) matches(op *micro.Op) bool {
	for _, form := range q.rest {
		if op.Code.Is(micro.Probe) {
			for range op.Moves() {
				op = op.Next()
			}
		}
		if op = op.Next(); micro.Code(op.Form) != form {
			return false
		}
	}
	return true
}

// Prepare chooses the form of each operation in a block, and returns the first.
func Prepare(ops []micro.Op) *micro.Op {
	for i := range ops {
		ops[i].Form = uint8(single(&ops[i]))
	}
	for i := range ops {
		op := &ops[i]
		for _, q := range sequences[op.Form] {
			if q.matches(op) {
				op.Form = uint8(q.form)
				break
			}
		}
	}
	return &ops[0]
}
