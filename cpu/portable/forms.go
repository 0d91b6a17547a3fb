package portable

import "github.com/vax11/vax11/cpu/micro"

// Dispatch is most of the cost of an operation, so the common ones have forms
// of their own: one size, or a sequence that is run as one. Any other
// operation's form is its code. Each operation in a sequence keeps a form of
// its own too, so that work can go on from the middle of one.
const (
	load4 = micro.NumCodes + iota
	load1
	modify4
	store4
	store1
	move4
	move1
	add4
	sub4
	compare4
	count4

	load4Move
	load4Load
	load4Add
	load4Push
	load4Store
	load4CompareBranch
	load4Guard
	load4Step
	load1Step
	load1CompareBranch
	load1Move
	signed1Narrow
	modify4AddStore
	addStore
	push
	store4Move
	stepStore1Move
	store1Move
	compare4Branch
	compare1Branch
	move4Branch
	countBranch
	andMove
	leaLea

	// The forms of the timing operations lie past the end of Run's jump table,
	// where a branch that is far easier to predict finds them.
	timedIssue
	timedRead
	timedWrite
	timedOther
)

// single returns the form of an operation taken by itself.
func single(op *micro.Op) micro.Code {
	switch {
	case op.Code == micro.Issue:
		return timedIssue
	case op.Code == micro.ObserveRef && op.ImmA <= 4 && op.Size == 1:
		return timedRead + micro.Code(op.D)
	case op.Code.IsTiming():
		return timedOther
	}
	if form := sized[op.Code][op.Size&7]; form != 0 {
		return form
	}
	return op.Code
}

var sized = [micro.NumCodes][8]micro.Code{
	micro.Load:       {1: load1, 4: load4},
	micro.LoadModify: {4: modify4},
	micro.Store:      {1: store1, 4: store4},
	micro.Move:       {1: move1, 4: move4},
	micro.Add:        {4: add4},
	micro.Sub:        {4: sub4},
	micro.Compare:    {4: compare4},
	micro.Count:      {4: count4},
}

// fused gives the form of an operation and whatever follows it, by their forms.
var fused = func() (table [timedOther + 1][timedOther + 1]micro.Code) {
	for _, row := range [][3]micro.Code{
		{load4, move4, load4Move},
		{load4, load4, load4Load},
		{load4, add4, load4Add},
		{load4, push, load4Push},
		{load4, store4Move, load4Store},
		{load4, compare4Branch, load4CompareBranch},
		{load4, micro.Guard, load4Guard},
		{load4, micro.Step, load4Step},
		{load1, micro.Step, load1Step},
		{load1, compare1Branch, load1CompareBranch},
		{load1, move4, load1Move},
		{modify4, addStore, modify4AddStore},
		{add4, store4, addStore},
		{micro.Step, store4Move, push},
		{store4, move4, store4Move},
		{micro.Step, store1Move, stepStore1Move},
		{store1, move1, store1Move},
		{compare4, micro.Branch, compare4Branch},
		{move4, micro.Branch, move4Branch},
		{count4, micro.BranchCompare, countBranch},
		{micro.And, move4, andMove},
		{micro.Lea, micro.Lea, leaLea},
	} {
		table[row[0]][row[1]] = row[2]
	}
	return table
}()

// Prepare chooses the form of each operation in a block.
func Prepare(ops []micro.Op) {
	var next *micro.Op
	for i := len(ops) - 1; i >= 0; i-- {
		op := &ops[i]
		form := single(op)
		if next != nil {
			form = combine(op, form, next)
		}
		op.Form, next = uint8(form), op
	}
}

func combine(op *micro.Op, form micro.Code, next *micro.Op) micro.Code {
	switch {
	case op.Code == micro.Compare && op.Size == 1 && next.Code == micro.Branch:
		return compare1Branch
	case op.Code == micro.LoadSigned && op.Size == 1 && next.Code == micro.Narrow && next.Size == 4:
		return signed1Narrow
	case fused[form][next.Form] != 0:
		return fused[form][next.Form]
	case fused[form][single(next)] != 0:
		return fused[form][single(next)]
	}
	return form
}
