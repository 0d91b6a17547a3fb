package debug

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug/cexpr"
	"github.com/vax11/vax11/formats/debuginfo"
)

// Stride is how far Move goes.
type Stride uint8

// The strides. Where there are no lines, the first two go by instructions.
const (
	Into Stride = iota // to the next line, which may be in a function that this one calls
	Over               // to the next line of this function, or of its caller
	Out                // until the selected frame returns
)

// An Arrival says that Move has gone as far as it was asked to.
type Arrival struct {
	Result string // what the function returned, after Out, if its type is known
}

// A motion is a Move in progress. It steps through the program's own instructions,
// and lets the processor run through calls, interrupts and other processes until it
// reaches a goal. So the machine keeps time and takes input meanwhile, and an
// interrupt that runs the same code is not mistaken for the program.
type motion struct {
	stride Stride
	count  uint32 // of strides still to make
	result *debuginfo.Type

	// These describe the present stride.
	line  debuginfo.Line // the one to leave; no File if it goes by instructions
	fp    uint32
	steps int

	goals []goal
	owner owner
}

// maxSteps is how many instructions of one line are stepped before it is taken for a loop.
const maxSteps = 200

// Move makes count strides. It returns nil if the processor must be run to finish
// them: the client then calls Continue, and Stopped gives the Arrival. Any other
// stop ends the motion, and so does Halt.
func (d *Debugger) Move(stride Stride, count uint32) (*Stop, error) {
	m := &motion{stride: stride, count: count}
	if stride == Out {
		inner, outer := d.frame(d.SelectedFrame()), d.frame(d.SelectedFrame()+1)
		if outer.number == inner.number {
			return nil, errors.New("the outermost frame has no caller")
		}
		if f := d.scopeOf(inner).Function; f != nil {
			m.result = f.Result
		}
		d.motion = m
		d.await(returnTo(outer.context))
		return nil, nil
	}
	d.motion = m
	d.beginStride()
	d.BeginSteps()
	return d.advance(), nil
}

func (d *Debugger) beginStride() {
	line, _ := d.Symbols.LineAt(d.cpu.Reg(isa.PC))
	d.motion.line, d.motion.fp, d.motion.steps = line.Line, d.cpu.Reg(isa.FP), 0
}

// advance steps until the motion ends, or has goals to wait for.
func (d *Debugger) advance() *Stop {
	m := d.motion
	for n := 0; ; n++ {
		pc := d.cpu.Reg(isa.PC)
		if f := d.Symbols.programAt(pc).info().FunctionAt(pc); f != nil && m.line.File != nil {
			if pc < f.Body {
				m.line.Number = 0 // so that it stops there, even if the function is all on one line
				d.await(d.exitsOf(d.here(f.Body))...)
				return nil
			} else if n > 0 && m.steps >= maxSteps {
				d.await(d.waysOutOfLine(f)...)
				return nil
			}
		}
		next, back := d.predict()
		if back != nil && !d.enters(next) {
			next = []goal{*back}
		}
		if n >= maxSteps && next == nil { // with no way to tell where it goes, stop here again
			again := d.here(pc)
			again.retry = true
			d.await(again)
			return nil
		}
		if m.steps++; n >= maxSteps && !next[0].retry { // let the host have its turn
			d.await(next...)
			return nil
		}
		m.owner = d.owner()
		if stop := d.Step(); stop != nil {
			return stop
		}
		if next != nil && !slices.ContainsFunc(next, func(g goal) bool { return !g.retry && g.pc == d.cpu.Reg(isa.PC) && d.cpu.Reg(isa.SP) >= g.sp }) {
			d.mark(next)
			return nil
		}
		if stop := d.judge(); stop != nil {
			return stop
		}
	}
}

// enters reports whether the motion follows a call to one of some targets.
func (d *Debugger) enters(targets []goal) bool {
	return d.motion.stride == Into && slices.ContainsFunc(targets, func(g goal) bool {
		_, ok := d.Symbols.LineAt(g.pc)
		return ok || g.retry || d.motion.line.File == nil
	})
}

// judge is called when the program has got further. It returns a Stop if that is far enough.
func (d *Debugger) judge() *Stop {
	m, pc, fp := d.motion, d.cpu.Reg(isa.PC), d.cpu.Reg(isa.FP)
	if line, ok := d.Symbols.LineAt(pc); ok && m.line.File != nil {
		same := line.File == m.line.File && line.Number == m.line.Number && fp == m.fp
		if m.line, m.fp = line.Line, fp; same || pc != line.Address {
			return nil // after a return or a jump into the middle of a line, that line is finished too
		}
	}
	if m.count--; m.count > 0 {
		d.beginStride()
		return nil
	}
	d.Halt()
	return &Stop{Arrival: &Arrival{Result: d.returned(m.result)}}
}

// returned writes the value that a function has just returned, unless it is a structure or void.
func (d *Debugger) returned(t *debuginfo.Type) string {
	if k := t.Underlying().Kind; k < debuginfo.Signed || k > debuginfo.Pointer {
		return ""
	}
	s := d.scopeOf(d.frame(0))
	return s.show(&debuginfo.Variable{Type: t, Places: debuginfo.Places{{Range: debuginfo.Everywhere, Storage: debuginfo.InRegister}}}, cexpr.Style{})
}

// exitsOf adds the return from the present frame to some goals.
func (d *Debugger) exitsOf(goals ...goal) []goal {
	if caller := d.frame(1); caller.number == 1 {
		return append(goals, returnTo(caller.context))
	}
	return goals
}

// waysOutOfLine returns the goals that let a loop on one line run at full speed.
func (d *Debugger) waysOutOfLine(f *debuginfo.Function) (goals []goal) {
	p, m := d.Symbols.programAt(f.Low), d.motion
	lines := p.info().LinesIn(f.Range)
	for i, l := range lines {
		end := f.High
		if i+1 < len(lines) {
			end = lines[i+1].Address
		}
		if l.Address < f.Body || l.Address == end {
			continue
		} else if l.File != m.line.File || l.Number != m.line.Number {
			goals = append(goals, d.here(l.Address))
			continue
		}
		var in isa.Instruction
		for pc := l.Address; m.stride == Into && pc < end && p.InText(pc) && in.Decode(p.Text[pc-p.TextAddr:], pc) == nil; pc += uint32(in.Len) {
			if target, fixed := fixedTarget(&in); isCall(in.Info.Opcode) && (!fixed || d.enters([]goal{{pc: target}})) {
				goals = append(goals, d.here(pc))
			}
		}
	}
	return d.exitsOf(goals[:min(len(goals), maxGoals)]...)
}

// await has the processor stop when the present process reaches one of some goals.
func (d *Debugger) await(goals ...goal) {
	d.motion.owner = d.owner()
	d.mark(goals)
}

// mark sets a breakpoint at each goal.
func (d *Debugger) mark(goals []goal) {
	m := d.motion
	m.goals = goals
	for _, g := range goals {
		condition := &Expr{Value: func() (uint32, error) { return truth(d.reached(g, m.owner)), nil }}
		d.points = append(d.points, Point{Address: g.pc, Condition: condition, Owner: Stepping})
	}
	d.arm()
	d.BeginSteps()
}

func (d *Debugger) unmark() { d.RemovePoints(func(p Point) bool { return p.Owner == Stepping }) }

func (d *Debugger) endMotion() {
	d.unmark()
	d.motion = nil
}

// pursue goes on with the motion, once one of its goals has been reached.
func (d *Debugger) pursue() *Stop {
	d.unmark()
	if !d.motion.goals[0].retry {
		if stop := d.judge(); stop != nil {
			return stop
		}
	}
	return d.advance()
}
