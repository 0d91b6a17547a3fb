package debug

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

// System calls are traced with breakpoints that nobody sees: one at the handler of
// CHMK, and one at each REI that it leads to. So the guest runs at full speed between calls.

// A Call describes a system call. Its arguments are at AP, and it returns a result
// in R0, or sets the carry bit and returns an error's number there.
type Call struct {
	Name      string
	Arguments []Form
	Result    Form
	Indirect  bool // its first argument is the number of another call
}

// Form says how to show a value.
type Form byte

// The forms. The last three are for results.
const (
	Decimal     Form = 'd'
	Octal       Form = 'o'
	Hexadecimal Form = 'x'
	Text        Form = 's'
	Texts       Form = 'v' // an array of them, which ends with a null pointer
	Given       Form = 'w' // bytes, whose count is the next argument
	Taken       Form = 'r' // bytes, whose count is the result

	Pair     Form = 'p' // in R0 and R1
	Replaces Form = 'e' // none: if it succeeds, another program runs
	Never    Form = 'n' // it does not return to its caller
)

// How much of an argument is shown.
const (
	maxText  = 256
	maxBytes = 32
	maxTexts = 16
)

// A begun call is one that has yet to return.
type begun struct {
	Call
	process   Process
	values    []uint32
	shown     []string // the values, or "" for what could not be read yet
	pc, stack uint32   // the caller's
}

// callTrace is the state of a trace of system calls.
type callTrace struct {
	handler uint32
	returns []uint32
	begun   map[uint32]*begun // by the process's entry
	held    *begun            // the last, which has a line of its own only if something comes before its return
	seen    moment
}

// callSites returns where the processor must stop for the trace.
func (d *Debugger) callSites() []uint32 {
	if t := d.trace; t != nil && t.calls.handler != 0 {
		return append([]uint32{t.calls.handler}, t.calls.returns...)
	}
	return nil
}

func (d *Debugger) tracingCalls() bool { return d.trace != nil && d.trace.Calls }

// followHandler finds the handler again, since another kernel may have started.
func (d *Debugger) followHandler() {
	if !d.tracingCalls() || !d.mapped() || d.InPast() {
		return
	}
	c, handler := &d.trace.calls, d.vector(micro.ChangeMode)
	if handler != c.handler || c.returns == nil {
		if returns := d.findReturns(handler); handler != c.handler || returns != nil {
			*c = callTrace{handler: handler, returns: returns, begun: map[uint32]*begun{}}
			d.arm()
		}
	}
}

// findReturns follows the code from start to the REI instructions that end it.
func (d *Debugger) findReturns(start uint32) (returns []uint32) {
	seen := map[uint32]bool{}
	for paths := []uint32{start}; len(paths) > 0 && len(seen) < maxFlow; paths = paths[1:] {
		pc := paths[0]
		var in isa.Instruction
		if seen[pc] || in.Decode(d.Read(pc, make([]byte, isa.MaxLen)), pc) != nil {
			continue
		}
		if seen[pc] = true; in.Info.Opcode == isa.REI {
			returns = append(returns, pc)
		} else {
			paths = append(paths, successors(&in, pc)...)
		}
	}
	return returns
}

// noteCall writes what the trace wants to know, if the processor is at one of callSites.
func (d *Debugger) noteCall() {
	if !d.tracingCalls() || d.trace.done() || d.InPast() {
		return
	}
	t, now := d.trace, d.now()
	entering := now.pc == t.calls.handler
	if now == t.calls.seen || !entering && !slices.Contains(t.calls.returns, now.pc) {
		return
	}
	t.calls.seen = now
	system, err := d.System()
	if err != nil {
		t.err = err
		return
	}
	switch p, ok := system.Current(); {
	case !ok:
	case !entering:
		d.leaveCall(t, system, p)
	case t.Process.chooses(p):
		d.enterCall(t, system, p)
	}
}

func (d *Debugger) enterCall(t *tracing, system System, p Process) {
	sp, arguments := d.cpu.Reg(isa.SP), d.cpu.Reg(isa.AP)+4
	number, _ := d.Long(sp)
	call, known := system.Call(number)
	if call.Indirect {
		number, _ = d.Long(arguments)
		call, known = system.Call(number)
		arguments += 4
	}
	if !known {
		call = Call{Name: fmt.Sprintf("syscall_%d", number), Result: Decimal}
	}
	if t.Only != nil && !slices.ContainsFunc(t.Only, func(name string) bool { return strings.EqualFold(name, call.Name) }) {
		return
	}
	b := &begun{Call: call, process: p, shown: make([]string, len(call.Arguments))}
	b.pc, _ = d.Long(sp + 4)
	b.stack, _ = d.cpu.PeekIPR(ipr.USP)
	if old := t.calls.begun[p.Entry]; old != nil && old.pc == b.pc && old.process.PID == p.PID {
		return // an interrupt came before the handler's first instruction
	}
	for i := range call.Arguments {
		v, _ := d.Long(arguments + 4*uint32(i))
		b.values = append(b.values, v)
	}
	d.showArguments(b, 0)
	t.releaseCall()
	if call.Result == Never {
		t.writeCall(b, "?", "")
		return
	}
	t.calls.begun[p.Entry], t.calls.held = b, b
}

func (d *Debugger) leaveCall(t *tracing, system System, p Process) {
	b, sp := t.calls.begun[p.Entry], d.cpu.Reg(isa.SP)
	pc, _ := d.Long(sp)
	psl, _ := d.Long(sp + 4)
	if b == nil || isa.PSL(psl).Current() != isa.User {
		return // it is the end of a trap
	}
	if delete(t.calls.begun, p.Entry); b.process.PID != p.PID {
		return // the caller was killed, and its entry has been used again
	}
	if t.calls.held == b {
		t.calls.held = nil
	}
	t.releaseCall()
	r0 := d.cpu.Reg(isa.R0)
	switch {
	case b.Result == Replaces && pc != b.pc && isa.PSL(psl)&isa.PSLC == 0:
		t.writeCall(b, "0", "")
	case pc != b.pc && !d.handlerReturns(b):
		t.writeCall(b, "?", "to be restarted")
	case isa.PSL(psl)&isa.PSLC != 0:
		d.showArguments(b, 0)
		name := system.ErrorName(r0)
		if name == "" {
			name = fmt.Sprintf("error %d", r0)
		}
		t.writeCall(b, "-1", name)
	case b.Result == Pair:
		t.writeCall(b, fmt.Sprintf("%d, %d", r0, d.cpu.Reg(isa.R1)), "")
	default:
		d.showArguments(b, r0)
		t.writeCall(b, number(r0, b.Result), "")
	}
}

// handlerReturns reports whether the kernel has pushed the frame of a signal, whose
// handler will return to just after the call.
func (d *Debugger) handlerReturns(b *begun) bool {
	const largestFrame = 1024
	sp, _ := d.cpu.PeekIPR(ipr.USP)
	for at := sp; at != b.stack && at-sp < largestFrame; at += 4 {
		if v, ok := d.Long(at); ok && v == b.pc {
			return true
		}
	}
	return false
}

// showArguments fills in what has yet to be shown. A page may come into memory only during the call.
func (d *Debugger) showArguments(b *begun, result uint32) {
	for i, form := range b.Arguments {
		switch v := b.values[i]; {
		case b.shown[i] != "":
		case form == Text && v != 0:
			b.shown[i] = d.showText(v)
		case form == Texts && v != 0:
			b.shown[i] = d.showTexts(v)
		case form == Given && i+1 < len(b.values):
			b.shown[i] = d.showBytes(v, b.values[i+1])
		case form == Taken && result > 0:
			b.shown[i] = d.showBytes(v, result)
		}
	}
}

func quote(text string, cut bool) string {
	if cut {
		return strconv.QuoteToASCII(text) + "..."
	}
	return strconv.QuoteToASCII(text)
}

func (d *Debugger) showText(va uint32) string {
	if text, ok := d.CString(va, maxText); ok {
		return quote(text, len(text) == maxText)
	}
	return ""
}

func (d *Debugger) showTexts(va uint32) string {
	var list []string
	for ; len(list) < maxTexts; va += 4 {
		v, ok := d.Long(va)
		if !ok {
			return ""
		} else if v == 0 {
			return "[" + strings.Join(list, ", ") + "]"
		}
		text := d.showText(v)
		if text == "" {
			text = number(v, Hexadecimal)
		}
		list = append(list, text)
	}
	return "[" + strings.Join(list, ", ") + ", ...]"
}

func (d *Debugger) showBytes(va, n uint32) string {
	data := make([]byte, min(n, maxBytes))
	if len(d.Read(va, data)) < len(data) {
		return ""
	}
	return quote(string(data), n > maxBytes)
}

// number writes a value as C would, so that its radix is plain.
func number(v uint32, form Form) string {
	switch {
	case form == Decimal || v < 8:
		return strconv.Itoa(int(int32(v)))
	case form == Octal:
		return fmt.Sprintf("%#o", v)
	}
	return fmt.Sprintf("%#x", v)
}

// releaseCall writes the line of a call that has not returned yet.
func (t *tracing) releaseCall() {
	if b := t.calls.held; b != nil {
		t.calls.held = nil
		t.writeCall(b, "", "")
	}
}

// callRecord is a line of a JSON trace of system calls.
type callRecord struct {
	PID       int      `json:"pid"`
	Process   string   `json:"process"`
	Call      string   `json:"call"`
	Arguments []string `json:"arguments"`
	Result    string   `json:"result,omitempty"`
	Error     string   `json:"error,omitempty"`
}

// writeCall writes a line. Without a result, it is for a call that is still in progress.
func (t *tracing) writeCall(b *begun, result, failure string) {
	if t.done() {
		return
	}
	r := callRecord{b.process.PID, b.process.Name, b.Name, make([]string, len(b.shown)), result, failure}
	for i, text := range b.shown {
		if r.Arguments[i] = text; text == "" {
			r.Arguments[i] = number(b.values[i], b.Arguments[i])
		}
	}
	ending := "..."
	if result != "" {
		ending = strings.TrimSpace("= " + result + " " + failure)
		t.written++
	}
	if t.JSON {
		t.err = t.encoder.Encode(&r)
	} else {
		_, t.err = fmt.Fprintf(t.To, "\t%5d %-8s %s(%s) %s\n", r.PID, r.Process, r.Call, strings.Join(r.Arguments, ", "), ending)
	}
}
