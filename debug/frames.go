package debug

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug/cexpr"
	"github.com/vax11/vax11/formats/debuginfo"
)

// A frame is a level of the stack, with the registers that its routine will have when it goes on.
type frame struct {
	level
	number int
	regs   [16]uint32
	lost   uint16 // a bit for each register whose value cannot be found
}

// site returns an address within the instruction that the frame is at. A return
// address may be in the next line, or even the next routine.
func (l level) site() uint32 {
	if l.resumedBy == isa.RET || l.resumedBy == isa.RSB {
		return l.pc - 1
	}
	return l.pc
}

// frames yields the levels of the stack, the innermost first.
func (d *Debugger) frames() iter.Seq[frame] {
	return func(yield func(frame) bool) {
		var f frame
		for r := range f.regs {
			f.regs[r] = d.cpu.Reg(isa.Reg(r))
		}
		for n, l := range d.levels(d.findExit) {
			if n > 0 {
				f.lost |= 0x3F // any routine may change R0 to R5
			}
			if l.resumedBy == isa.RET {
				d.restoreRegisters(&f)
			}
			f.level, f.number = l, n
			f.regs[isa.AP], f.regs[isa.FP], f.regs[isa.SP], f.regs[isa.PC] = l.ap, l.fp, l.sp, l.pc
			if !yield(f) || n == maxFrames {
				return
			}
		}
	}
}

// restoreRegisters takes back those that the entry mask of f's procedure saved.
func (d *Debugger) restoreRegisters(f *frame) {
	status, _ := d.Long(f.fp + savedStatus)
	at := f.fp + savedRegisters
	for r := range isa.AP {
		if status>>(16+r)&1 != 0 {
			var ok bool
			if f.regs[r], ok = d.Long(at); ok {
				f.lost &^= 1 << r
			} else {
				f.lost |= 1 << r
			}
			at += 4
		}
	}
}

// selection is the frame that the user has chosen. The choice lapses when the processor moves.
type selection struct {
	number int
	at     moment
}

// SelectedFrame returns the number of the frame in which C expressions are evaluated.
func (d *Debugger) SelectedFrame() int {
	if d.selected.at != d.now() {
		return 0
	}
	return d.selected.number
}

// SelectFrame chooses a frame by its number in a backtrace.
func (d *Debugger) SelectFrame(number int) error {
	if last := d.frame(number).number; last != number {
		return fmt.Errorf("the frames are numbered from 0 to %d", last)
	}
	d.selected = selection{number, d.now()}
	return nil
}

// frame returns the frame with a number, or else the outermost.
func (d *Debugger) frame(number int) (found frame) {
	for found = range d.frames() {
		if found.number == number {
			break
		}
	}
	return found
}

// FrameLine returns the line of source that the selected frame is at.
func (d *Debugger) FrameLine() (SourceLine, bool) {
	return d.Symbols.LineAt(d.frame(d.SelectedFrame()).site())
}

// DescribeFrame returns the selected frame's line of a backtrace.
func (d *Debugger) DescribeFrame() string { return d.describe(d.frame(d.SelectedFrame())) }

// Where returns "namei (ndp=0x7ffff398) at ufs_namei.c:150" for the present PC, if it has a line.
func (d *Debugger) Where() (string, SourceLine, bool) {
	line, ok := d.Symbols.LineAt(d.cpu.Reg(isa.PC))
	if !ok {
		return "", line, false
	}
	s := d.scopeOf(d.frame(0))
	if s.Function == nil {
		return "at " + line.String(), line, true
	}
	return fmt.Sprintf("%s %s at %s", s.Function.Name, s.arguments(), line), line, true
}

// A scope is what C expressions see from one frame. It is a cexpr.Program.
type scope struct {
	debuginfo.Scope
	d       *Debugger
	frame   frame
	program Program   // the frame's
	used    []Program // those whose names have been used, apart from the kernel
}

func (d *Debugger) scopeOf(f frame) *scope {
	p := d.Symbols.programAt(f.site())
	return &scope{Scope: p.info().ScopeAt(f.site()), d: d, frame: f, program: p}
}

// each yields the scope of every program, the frame's first.
func (s *scope) each(yield func(Program, debuginfo.Scope) bool) {
	if s.program.File != nil && !yield(s.program, s.Scope) {
		return
	}
	for _, p := range s.d.Symbols.Programs() {
		if p.File != s.program.File && !yield(p, debuginfo.Scope{Info: p.info()}) {
			return
		}
	}
}

func (s *scope) Read(addr uint32, p []byte) []byte { return s.d.Read(addr, p) }

// Label names an address in C's spelling.
func (s *scope) Label(addr uint32) string {
	name, offset := s.d.Symbols.Name(addr)
	if name = strings.TrimPrefix(name, "_"); name == "" || offset == 0 {
		return name
	}
	return fmt.Sprintf("%s+%#x", name, offset)
}

func (s *scope) Type(name string) *debuginfo.Type {
	for _, in := range s.each {
		if in.Variable(name) != nil {
			break
		} else if t := in.Type(name); t != nil {
			return t
		}
	}
	return nil
}

func (s *scope) RecordWith(member string) *debuginfo.Type {
	for _, in := range s.each {
		if t := in.RecordWith(member); t != nil {
			return t
		}
	}
	return nil
}

func (s *scope) Lookup(name string) (cexpr.Value, error) {
	if register, ok := strings.CutPrefix(name, "$"); ok {
		return s.register(register)
	}
	for p, in := range s.each {
		v, found, err := s.lookupIn(p, in, name)
		if found && !s.d.Symbols.isTheKernel(p) && !slices.ContainsFunc(s.used, func(q Program) bool { return q.File == p.File }) {
			s.used = append(s.used, p)
		}
		if found {
			return v, err
		}
		// The kernel may well have a symbol of that name, which is not what was meant.
		if f := in.FunctionWith(name); f != nil && p.File == s.program.File && !s.d.Symbols.isTheKernel(p) {
			return v, fmt.Errorf("%s is a variable of %s, and is not in frame %d's scope", name, f.Name, s.frame.number)
		}
	}
	if v, err := s.register(name); err == nil {
		return v, nil
	} else if err := s.d.Symbols.whyNoSource(); err != nil {
		return v, fmt.Errorf("%s is not a known symbol, and %w", name, err)
	}
	return cexpr.Value{}, fmt.Errorf("there is no %s in frame %d, nor outside any function", name, s.frame.number)
}

func (s *scope) lookupIn(p Program, in debuginfo.Scope, name string) (_ cexpr.Value, found bool, err error) {
	if v := in.Variable(name); v != nil {
		value, err := s.variable(v)
		return value, true, err
	}
	if enum := in.EnumWith(name); enum != nil {
		if i := slices.IndexFunc(enum.Values, func(e debuginfo.Enumerator) bool { return e.Name == name }); i >= 0 {
			return cexpr.Integer(enum, enum.Values[i].Value), true, nil
		}
	}
	if f := in.FunctionNamed(name); f != nil {
		return cexpr.At(&debuginfo.Type{Kind: debuginfo.Func, Elem: f.Result}, f.Low), true, nil
	}
	// Without -g, a symbol is an int or a function, as it would be to an old compiler.
	symbol, found := p.Symbols.Lookup(name)
	if p.InText(symbol.Value) {
		return cexpr.At(&debuginfo.Type{Kind: debuginfo.Func, Elem: cexpr.Int}, symbol.Value), found, nil
	}
	return cexpr.At(cexpr.Int, symbol.Value), found, nil
}

func (s *scope) register(name string) (cexpr.Value, error) {
	r, ok := isa.ParseReg(name)
	switch {
	case strings.EqualFold(name, "PSL"):
		return cexpr.Integer(cexpr.Int, int64(s.frame.psl)), nil
	case !ok:
		return cexpr.Value{}, fmt.Errorf("$%s is not a register", name)
	case r >= isa.AP:
		return s.inRegisters(debuginfo.PointerTo(nil), uint8(r))
	}
	return s.inRegisters(cexpr.Int, uint8(r))
}

// inRegisters returns a value that begins in a register.
func (s *scope) inRegisters(t *debuginfo.Type, first uint8) (cexpr.Value, error) {
	var data []byte
	for r := int(first); len(data) < int(max(t.Bytes(), 1)); r++ {
		if r >= len(s.frame.regs) || s.frame.lost>>r&1 != 0 {
			return cexpr.Value{}, fmt.Errorf("register R%d was not saved for frame %d", r, s.frame.number)
		}
		data = binary.LittleEndian.AppendUint32(data, s.frame.regs[r])
	}
	return cexpr.Of(t, data), nil
}

func (s *scope) variable(v *debuginfo.Variable) (cexpr.Value, error) {
	place, ok := v.Places.At(s.PC)
	if ok && place.Storage == debuginfo.FrameRelative {
		offset := place.Value
		if ok = s.Function != nil; ok {
			place, ok = s.Function.FrameBase.At(s.PC)
			ok = ok && (place.Storage == debuginfo.Relative || place.Storage == debuginfo.InRegister)
			place.Storage, place.Value = debuginfo.Relative, place.Value+offset
		}
	}
	switch {
	case !ok:
		return cexpr.Value{}, fmt.Errorf("%s is optimised out here", v.Name)
	case place.Storage == debuginfo.Static:
		return cexpr.At(v.Type, place.Value), nil
	case place.Storage == debuginfo.Constant:
		return cexpr.Integer(v.Type, int64(int32(place.Value))), nil
	case place.Storage == debuginfo.InRegister:
		return s.inRegisters(v.Type, place.Register)
	}
	base, err := s.inRegisters(cexpr.Int, place.Register)
	address, _ := base.Int(s)
	return cexpr.At(v.Type, uint32(address)+place.Value), err
}

// show writes a variable's value, or why it has none.
func (s *scope) show(v *debuginfo.Variable, style cexpr.Style) (text string) {
	value, err := s.variable(v)
	if err == nil {
		text, err = cexpr.Format(value, s, style)
	}
	if err != nil {
		return "<" + err.Error() + ">"
	}
	return text
}

func (s *scope) arguments() string {
	var list []string
	for _, v := range s.Function.Variables {
		if v.Parameter && len(list) == 4*maxArguments {
			list = append(list, "...")
			break
		} else if v.Parameter {
			list = append(list, v.Name+"="+s.show(v, cexpr.Style{Brief: true}))
		}
	}
	return "(" + strings.Join(list, ", ") + ")"
}

// Print evaluates a C expression in the selected frame, and writes its value.
func (d *Debugger) Print(text string, style cexpr.Style) (string, error) {
	s := d.scopeOf(d.frame(d.SelectedFrame()))
	v, err := cexpr.Eval(text, s)
	if notRunning := d.Symbols.CheckRunning(s.used); notRunning != nil {
		return "", notRunning
	} else if err != nil {
		return "", err
	}
	return cexpr.Format(v, s, style)
}

// Locals returns "name = value" for the selected frame's parameters and variables.
func (d *Debugger) Locals() (list []string, err error) {
	const most = 200
	s := d.scopeOf(d.frame(d.SelectedFrame()))
	if s.Function == nil {
		return nil, fmt.Errorf("the routine of frame %d was not compiled with -g", s.frame.number)
	}
	for _, v := range s.Locals() {
		if len(list) == most {
			return append(list, "..."), nil
		}
		list = append(list, v.Name+" = "+s.show(v, cexpr.Style{}))
	}
	return list, nil
}

// evaluate returns a C expression's value as a longword, and the programs whose names it uses.
// If it is a pointer, size is that of what it points to.
func (d *Debugger) evaluate(text string) (value, size uint32, used []Program, err error) {
	s := d.scopeOf(d.frame(d.SelectedFrame()))
	v, err := cexpr.Eval(text, s)
	if err != nil {
		return 0, 0, s.used, err
	}
	if t := v.Type.Underlying(); t.Kind == debuginfo.Pointer {
		size = t.Elem.Bytes()
	}
	n, err := v.Int(s)
	return uint32(n), size, s.used, err
}
