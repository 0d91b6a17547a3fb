package micro

import (
	"errors"
	"fmt"
	"strings"
)

// verify checks a block against the table and the rules that the engines rely on.
func verify(ops []Op) error {
	var in instructionCheck
	for i := range ops {
		op := &ops[i]
		if op.Attr&First != 0 {
			in = instructionCheck{}
		}
		err := errors.Join(verifyFields(op), verifyMoves(ops[i:]), in.add(op))
		if op.Code.Is(endsBlock) != (i == len(ops)-1) {
			err = errors.Join(err, errors.New("a block has one final exit, at its end"))
		}
		if err != nil {
			return fmt.Errorf("operation %d, %v: %w", i, op, err)
		}
	}
	return nil
}

func uses(op *Op, fields string) bool { return strings.ContainsAny(table[op.Code].operands, fields) }

// verifyFields checks that the fields with more than one meaning suit the code.
func verifyFields(op *Op) error {
	var limit uint8 // of aux
	switch {
	case uses(op, "@"):
		limit = 4
	case op.Code.Is(Float), op.Code == Dispatch:
		limit = 2
	case op.Code == StoreAs, op.Code == CheckAccess, op.Code == Leave:
		limit = 3
	case op.Code == Guard:
		limit = 255
	}
	moves := op.Code.Is(Memory) && !op.Code.Is(Probe)
	switch {
	case op.aux > limit:
		return errors.New("its scale, format, mode or hint is out of range")
	case op.Attr&Writes != 0 && op.Code != CheckAccess && op.Code != ObserveRef:
		return errors.New("Writes means nothing here")
	case op.Attr&Checked != 0 && !moves:
		return errors.New("only a load or a store can be Checked")
	case op.Attr&AllFlags&^op.Code.Sets() != 0:
		return errors.New("codes that it does not set are marked dead")
	case moves && op.Size != 1 && op.Size != 2 && op.Size != 4 && op.Size != 8:
		return errors.New("a load or a store has 1, 2, 4 or 8 bytes")
	case op.Code == Store && op.Size == 8 && op.ImmA != 0:
		return errors.New("nothing can be added to a pair")
	case op.Code == Step && (op.B != op.D || op.X != Zero):
		return errors.New("a Step can only add a constant")
	case op.Code == Dispatch && op.Key() == 0:
		return errors.New("a Dispatch needs a key")
	}
	return nil
}

var errMoves = errors.New("the probe is not followed by its moves")

// verifyMoves checks that a probe at the start of ops is followed by its moves.
func verifyMoves(ops []Op) error {
	probe := &ops[0]
	if !probe.Code.Is(Probe) {
		return nil
	}
	if probe.Moves() >= len(ops) || uint32(4*probe.Moves()) > probe.ImmA {
		return errors.New("it has more moves than it covers")
	}
	want := map[Code]Code{ProbeRead: Load, ProbeWrite: Store}[probe.Code]
	for i, op := range ops[1:][:probe.Moves()] {
		if op.Code != want || op.Size != 4 || op.Attr&Checked == 0 || op.B != probe.B || op.X != probe.X || op.ImmB != probe.ImmB+uint32(4*i) {
			return errMoves
		}
		if want == Load && (op.D == probe.B || op.D == probe.X) {
			return fmt.Errorf("%v changes the address", op)
		}
	}
	return nil
}

// instructionCheck follows the operations of one instruction.
type instructionCheck struct {
	defined   [256 + 1]bool
	probe     *Op // the last ProbeWrite
	committed *Op // the first that did something which cannot be undone
}

func (c *instructionCheck) add(op *Op) error {
	for _, r := range inputs(op) {
		if r == Sink || r == PC || r >= T0 && !c.defined[r] {
			return fmt.Errorf("%v has no value", r)
		}
	}
	mayRestart := op.Code.Is(Memory|Float) && op.Attr&Checked == 0 || op.Code == Guard || op.Code == Fault || op.Code == Routine
	if p := c.probe; op.Code == ProbeWrite {
		// One that lies within the last cannot fail.
		mayRestart, c.probe = p == nil || p.B != op.B || p.X != op.X || p.ImmB != op.ImmB || p.ImmA < op.ImmA, op
	}
	if mayRestart && c.committed != nil {
		return fmt.Errorf("it may fault or restart after %v", c.committed)
	}
	// A Compare depends on no condition code, so it gives the same result when done again.
	commits := op.Code == Store || op.Code.Sets() != 0 && op.Code != Compare
	for _, r := range outputs(op) {
		if r == Zero || r == PC {
			return fmt.Errorf("%v may not be written", r)
		}
		c.defined[r] = true
		commits = commits || r < T0 && r != Sink && op.Code != Step
	}
	if commits && c.committed == nil {
		c.committed = op
	}
	return nil
}

func inputs(op *Op) (cells []Reg) {
	if uses(op, "aM") {
		cells = append(cells, op.A)
	}
	if op.Code == DivPair || op.Code == Store && op.Size == 8 {
		cells = append(cells, op.A+1)
	}
	if uses(op, "b@") {
		cells = append(cells, op.B)
	}
	if uses(op, "X@") {
		cells = append(cells, op.X)
	}
	return cells
}

func outputs(op *Op) []Reg {
	switch {
	case !uses(op, "D"):
		return nil
	case op.Size == 8 || op.Code == Differ:
		return []Reg{op.D, op.D + 1}
	}
	return []Reg{op.D}
}
