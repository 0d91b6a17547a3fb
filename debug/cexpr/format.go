package cexpr

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/vax11/vax11/formats/debuginfo"
)

// The limits on what is shown. "..." stands for the rest.
const (
	MaxElements = 200   // of one array, or characters of one string
	MaxValues   = 20000 // in all

	maxNesting = 20
	maxWidth   = 72 // of a structure or an array that is written on one line
	minRepeats = 10
	// A damaged file may have huge names, so each of this many bytes of text counts as a value.
	bytesPerValue = 256
)

// Style says how to write a value.
type Style struct {
	Radix int  // of integers: 8, 16, or by default 10
	Brief bool // for a list of arguments: no pointer's type, and no structure's members
}

type writer struct {
	Program
	Style
	budget int
}

// Format writes a value as its type asks, on several lines if it is large. A
// part of it that cannot be read says so in angle brackets.
func Format(v Value, p Program, style Style) (string, error) {
	w := writer{p, style, MaxValues}
	if k := v.kind(); v.InMemory && (k == debuginfo.Array || v.Type.Underlying().IsRecord()) && !style.Brief {
		if _, err := v.load(p, 1); err != nil {
			return "", err
		}
	}
	text, err := w.value(v, 0)
	if k := v.kind(); !style.Brief && (k == debuginfo.Pointer && !isText(v.Type) || k == debuginfo.Func) {
		text = fmt.Sprintf("(%s) %s", v.Type, text)
	}
	return text, err
}

// isText reports whether a pointer or an array is of char.
func isText(t *debuginfo.Type) bool {
	elem := t.Underlying().Elem.Underlying()
	return elem.Kind == debuginfo.Signed && elem.Size == 1
}

func (w *writer) value(v Value, depth int) (string, error) {
	t := v.Type.Underlying()
	w.budget--
	switch {
	case t.Kind == debuginfo.Void:
		return "void", nil
	case t.Kind == debuginfo.Incomplete:
		return "", fmt.Errorf("the members of %s are not known", v.Type)
	case t.Kind == debuginfo.Float:
		f, err := v.float(w)
		if err != nil {
			return "", err
		}
		return f.Text('g', -1), nil
	case t.Kind == debuginfo.Array && t.Count > 0 && isText(t) && w.Radix == 0:
		return w.text(v, t.Count), nil
	case t.IsRecord() || t.Kind == debuginfo.Array && t.Count > 0:
		if w.Brief || depth > maxNesting {
			return "{...}", nil
		} else if t.IsRecord() {
			return w.record(v, depth), nil
		}
		return w.array(v, depth), nil
	}
	n, err := v.Int(w)
	if err != nil {
		return "", err
	} else if v.isInteger() {
		return w.integer(n, t), nil
	}
	text := fmt.Sprintf("0x%x", n)
	if label := w.Label(uint32(n)); label != "" && n != 0 && (t.Kind != debuginfo.Pointer || !isText(t)) {
		text += " <" + label + ">"
	}
	if n != 0 && t.Kind != debuginfo.Func && isText(t) && w.Radix == 0 {
		text += " " + w.text(At(t, uint32(n)), MaxElements+1)
	}
	return text, nil
}

func (w *writer) integer(n int64, t *debuginfo.Type) string {
	bits := uint64(n) & (1<<(8*min(t.Size, 8)) - 1)
	switch {
	case w.Radix == 16:
		return fmt.Sprintf("%#x", bits)
	case w.Radix == 8:
		return fmt.Sprintf("%#o", bits)
	case t.Size == 1 && t.Kind != debuginfo.Enum && ' ' <= n && n <= '~':
		return fmt.Sprintf("%d %q", n, rune(n))
	case t.Kind == debuginfo.Unsigned:
		return strconv.FormatUint(bits, 10)
	}
	for _, e := range t.Values {
		if uint32(e.Value) == uint32(n) {
			return e.Name
		}
	}
	return strconv.FormatInt(n, 10)
}

// text writes a string, which ends at a NUL or after size characters.
func (w *writer) text(v Value, size uint32) string {
	wanted := int(min(size, MaxElements))
	data := v.data[:min(len(v.data), wanted)]
	if v.InMemory {
		data = w.Read(v.Address, make([]byte, wanted))
	}
	if len(data) == 0 {
		return "<not in memory>"
	}
	data, _, ended := bytes.Cut(data, []byte{0})
	s := []byte{'"'}
	for _, c := range data {
		if i := strings.IndexByte("\"\\\n\r\t\b\f", c); i >= 0 {
			s = append(s, '\\', `"\nrtbf`[i])
		} else if c < ' ' || c > '~' {
			s = fmt.Appendf(s, `\%03o`, c)
		} else {
			s = append(s, c)
		}
	}
	if !ended && len(data) < int(size) {
		return string(s) + `"...`
	}
	return string(s) + `"`
}

func (w *writer) part(v Value, depth int) string {
	text, err := w.value(v, depth+1)
	if err != nil {
		text = "<" + err.Error() + ">"
	}
	if !strings.HasPrefix(text, "{") || v.isInteger() { // what is in braces has been counted
		w.budget -= len(text) / bytesPerValue
	}
	return text
}

func (w *writer) record(v Value, depth int) string {
	var parts []string
	for _, m := range v.Type.Underlying().Members {
		if w.budget <= 0 {
			parts = append(parts, "...")
			break
		}
		w.budget -= len(m.Name) / bytesPerValue
		parts = append(parts, strings.TrimPrefix(m.Name+" = "+w.part(v.member(m), depth), " = "))
	}
	return enclose(parts, false)
}

func (w *writer) array(v Value, depth int) string {
	t := v.Type.Underlying()
	var parts []string
	same, size := 0, t.Elem.Bytes()
	endRun := func() {
		if same >= minRepeats {
			parts = append(parts[:len(parts)-same], fmt.Sprintf("%s <repeats %d times>", parts[len(parts)-1], same))
		}
		same = 0
	}
	for i := range t.Count {
		if w.budget <= 0 || len(parts) >= MaxElements && same < minRepeats {
			endRun()
			parts = append(parts, "...")
			break
		}
		text := w.part(v.part(t.Elem, i*size), depth)
		if same > 0 && text != parts[len(parts)-1] {
			endRun()
		}
		parts, same = append(parts, text), same+1
	}
	endRun()
	return enclose(parts, !t.Elem.Underlying().IsRecord())
}

// enclose puts parts in braces. If they need more than a line, each has one to itself or, to fill, they share.
func enclose(parts []string, fill bool) string {
	if line := strings.Join(parts, ", "); len(line) <= maxWidth && !strings.Contains(line, "\n") {
		return "{" + line + "}"
	}
	var lines []string
	for _, part := range parts {
		if last := len(lines) - 1; fill && last >= 0 && len(lines[last])+len(part)+2 <= maxWidth && !strings.Contains(lines[last]+part, "\n") {
			lines[last] += ", " + part
		} else {
			lines = append(lines, part)
		}
	}
	return "{\n  " + strings.ReplaceAll(strings.Join(lines, ",\n"), "\n", "\n  ") + "\n}"
}
