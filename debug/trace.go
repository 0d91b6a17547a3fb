package debug

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/vax11/vax11/cpu/isa"
)

// HistorySize is the number of instructions that are remembered.
const HistorySize = 4096

// executed is an instruction that was begun. Its bytes are kept, since another
// process may be at its address by the time anyone looks.
type executed struct {
	pc   uint32
	psl  isa.PSL
	size int
	code [isa.MaxLen]byte
}

type history struct {
	ring  [HistorySize]executed
	count uint64
}

// hook has the processor call observe before each instruction, while anything needs that.
func (d *Debugger) hook() {
	if d.history == nil && (d.trace == nil || d.trace.Calls) {
		d.cpu.SetTracer(nil)
	} else {
		d.cpu.SetTracer(d.observe)
	}
}

func (d *Debugger) observe(pc uint32) {
	if h := d.history; h != nil {
		d.capture(&h.ring[h.count%HistorySize], pc)
		h.count++
	}
	if t := d.trace; t != nil && !d.InPast() && t.Within.holds(pc) && !t.done() && !t.Calls && d.traces(t.Process) && d.Symbols.CheckRunning(t.Programs) == nil {
		d.capture(&t.now, pc)
		if d.write(t); t.done() {
			d.cpu.Yield()
		}
	}
}

func (d *Debugger) capture(e *executed, pc uint32) {
	e.pc, e.psl, e.size = pc, d.cpu.PSL(), len(d.Read(pc, e.code[:]))
}

func (d *Debugger) text(e *executed) (text string, size int) {
	if e.size == 0 {
		return "(not in memory)", 0
	}
	return d.disassembler(e.psl).Instruction(e.code[:e.size], e.pc)
}

func (d *Debugger) print(w io.Writer, e *executed) error {
	defer d.Symbols.inProcessOf(e)()
	text, _ := d.text(e)
	_, err := fmt.Fprintf(w, "\t%c %s\n", "KESU"[e.psl.Current()], d.line(e.pc, text))
	return err
}

// HistoryOn reports whether instructions are being recorded.
func (d *Debugger) HistoryOn() bool { return d.history != nil }

// SetHistory starts recording instructions, or stops and forgets them.
func (d *Debugger) SetHistory(on bool) {
	if on == d.HistoryOn() {
		return
	}
	if d.history = nil; on {
		d.history = &history{}
	}
	d.hook()
}

// History lists the last count instructions within a range, the latest last.
func (d *Debugger) History(w io.Writer, count uint32, within Range) {
	h := d.history
	var found []*executed
	for i := h.count - min(h.count, HistorySize); i < h.count; i++ {
		if e := &h.ring[i%HistorySize]; within.holds(e.pc) {
			found = append(found, e)
		}
	}
	for _, e := range found[len(found)-int(min(uint32(len(found)), count)):] {
		_ = d.print(w, e) // the host notices for itself if the terminal has gone
	}
	if len(found) == 0 {
		fmt.Fprintln(w, "\tNOTHING RECORDED")
	}
}

// Trace says which instructions to write as they run, and where.
type Trace struct {
	To       io.Writer
	Closer   io.Closer // of To, if it is a file
	JSON     bool
	Count    uint64 // after which it ends
	Within   Range
	Anchor   Anchor    // of Within
	Programs []Program // the others whose symbols it was given by
	Process  Selector

	// Calls asks for system calls in place of instructions: those named in Only, or all if that is nil.
	Calls bool
	Only  []string
}

type tracing struct {
	Trace
	buffer  *bufio.Writer // nil unless it goes to a file
	encoder *json.Encoder
	now     executed
	calls   callTrace
	written uint64
	err     error
}

func (t *tracing) done() bool { return t.err != nil || t.written >= t.Count }

// StartTrace begins a trace. None may be in progress.
func (d *Debugger) StartTrace(trace Trace) {
	t := &tracing{Trace: trace}
	if t.Closer != nil {
		t.buffer = bufio.NewWriterSize(t.To, 1<<16)
		t.To = t.buffer
	}
	t.encoder = json.NewEncoder(t.To)
	t.encoder.SetEscapeHTML(false)
	d.trace = t
	d.hook()
	d.followHandler()
}

// Tracing returns the trace that is in progress, or nil.
func (d *Debugger) Tracing() *Trace {
	if d.trace == nil {
		return nil
	}
	return &d.trace.Trace
}

// TraceDone reports whether a trace has reached its count, or has failed.
func (d *Debugger) TraceDone() bool { return d.trace != nil && d.trace.done() }

// flushTrace brings a trace's file up to date.
func (d *Debugger) flushTrace() {
	t := d.trace
	if t == nil {
		return
	}
	if t.releaseCall(); t.buffer != nil && t.err == nil {
		t.err = t.buffer.Flush()
	}
}

// StopTrace ends any trace, and returns the number of instructions or calls in it.
func (d *Debugger) StopTrace() (uint64, error) {
	t := d.trace
	if t == nil {
		return 0, nil
	}
	d.flushTrace()
	d.trace = nil
	if d.hook(); t.Calls {
		d.arm()
	}
	if t.Closer != nil {
		t.err = errors.Join(t.err, t.Closer.Close())
	}
	return t.written, t.err
}

// record is a line of a JSON trace.
type record struct {
	PC       uint32      `json:"pc"`
	Symbol   string      `json:"symbol,omitempty"`
	Mode     string      `json:"mode"`
	PSL      uint32      `json:"psl"`
	Bytes    string      `json:"bytes"`
	Text     string      `json:"instruction"`
	Operands []reference `json:"operands,omitempty"`
}

func (d *Debugger) write(t *tracing) {
	t.written++
	e := &t.now
	if !t.JSON {
		t.err = d.print(t.To, e)
		return
	}
	text, size := d.text(e)
	r := record{e.pc, d.Symbols.Label(e.pc), e.psl.Current().String(), uint32(e.psl), fmt.Sprintf("%x", e.code[:size]), text, nil}
	var in isa.Instruction
	if e.psl&isa.PSLCM == 0 && in.Decode(e.code[:e.size], e.pc) == nil {
		r.Operands = d.references(&in, e.pc)
	}
	t.err = t.encoder.Encode(&r)
}

// A reference is an operand in memory.
type reference struct {
	Access  string `json:"access"`
	Address uint32 `json:"address"`
	Size    int    `json:"size"`
}

// references works out the addresses of an instruction's operands, before it runs.
func (d *Debugger) references(in *isa.Instruction, pc uint32) (found []reference) {
	var regs [isa.PC + 1]uint32
	for r := range regs {
		regs[r] = d.cpu.Reg(isa.Reg(r))
	}
	for i, s := range in.Specs[:in.Count] {
		operand := in.Info.Operands[i]
		size := uint32(operand.Type.Size())
		index, address, indirect := regs[s.Index], regs[s.Reg], false
		switch s.Mode {
		case isa.Literal, isa.Register, isa.BranchTarget:
			continue
		case isa.Immediate:
			if operand.Access == isa.Read && !s.Indexed {
				continue
			}
			address = pc + uint32(s.DataOffset())
		case isa.Autodecrement:
			address -= size
			regs[s.Reg] = address
		case isa.Autoincrement:
			regs[s.Reg] += size
		case isa.AutoincrementDeferred:
			regs[s.Reg], indirect = address+4, true
		case isa.Displacement, isa.DisplacementDeferred:
			address, indirect = address+s.Value, s.Mode == isa.DisplacementDeferred
		case isa.Absolute, isa.Relative, isa.RelativeDeferred:
			address, indirect = s.Value, s.Mode == isa.RelativeDeferred
		}
		if indirect {
			found = append(found, reference{"pointer", address, 4})
			var ok bool
			if address, ok = d.Long(address); !ok {
				break // it is about to fault
			}
		}
		if s.Indexed {
			address += index * size
		}
		found = append(found, reference{accessNames[operand.Access], address, int(size)})
	}
	return found
}

var accessNames = [...]string{isa.Read: "read", isa.Write: "write", isa.Modify: "modify", isa.Address: "address", isa.Field: "field"}
