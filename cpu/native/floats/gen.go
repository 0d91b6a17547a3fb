//go:build ignore

// Gen writes this package's operations as Go, in ../../float/fast.go or the file that it is given.
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"log"
	"os"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/floats"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// A method of float.Format. It gives up by calling slow, which is written by hand.
type method struct {
	comment, signature, result, slow string
	build                            func(floats.Arithmetic) ssa.Value
}

// The parameters, as the Go expressions that they are.
var params = []string{"uint64(uint32(a))", "a >> 32", "uint64(uint32(b))", "b >> 32", "uint64(bit(round))"}

func param(a floats.Arithmetic, i int) ssa.Value { return a.F.Param(ssa.Place{At: ssa.Location(i)}) }

func operand(a floats.Arithmetic, i int) ssa.Value {
	d := floats.Datum{Low: param(a, 2*i), High: ssa.Zero}
	if a.Format != float.F {
		d.High = param(a, 2*i+1)
	}
	return a.Number(d)
}

func stored(a floats.Arithmetic, x ssa.Value) ssa.Value {
	d := a.Datum(x)
	return a.F.Join(d.Low, d.High)
}

func binary(name, sign string, op func(floats.Arithmetic, ssa.Value, ssa.Value) ssa.Value) method {
	return method{name + " returns a " + sign + " b.", name + "(a, b uint64) (uint64, Status)", "%s, OK", "slow" + name + "(a, b)",
		func(a floats.Arithmetic) ssa.Value { return stored(a, op(a, operand(a, 0), operand(a, 1))) }}
}

func conversion(to float.Format) method {
	name := "to" + to.String()
	return method{name + " converts to that format.", name + "(a uint64) (uint64, Status)", "%s, OK", "slowConvert(a, " + to.String() + ")",
		func(from floats.Arithmetic) ssa.Value {
			a := from
			a.Format = to
			return stored(a, a.Convert(operand(from, 0), from))
		}}
}

var methods = []method{
	binary("Add", "+", floats.Arithmetic.Add), binary("Sub", "-", floats.Arithmetic.Sub),
	binary("Mul", "*", floats.Arithmetic.Mul), binary("Div", "/", floats.Arithmetic.Div),
	conversion(float.F), conversion(float.D), conversion(float.G),
	{"Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.", "Compare(a, b uint64) (int, Status)", "int(%s), OK", "slowCompare(a, b)",
		func(a floats.Arithmetic) ssa.Value {
			greater, less := a.Compare(operand(a, 0), operand(a, 1))
			return a.F.Do(ssa.Sub, 8, greater, less)
		}},
	{"FromInt converts an integer. Only F can have to round.", "FromInt(a int32) uint64", "%s", "slowFromInt(a)",
		func(a floats.Arithmetic) ssa.Value { return stored(a, a.FromInt(param(a, 0))) }},
	{"ToInt converts to an integer, rounding or else truncating towards zero. With IntegerOverflow it\n// returns the low 32 bits of the true result.",
		"ToInt(a uint64, round bool) (int32, Status)", "int32(%s), OK", "slowToInt(a, round)",
		func(a floats.Arithmetic) ssa.Value { return a.ToInt(operand(a, 0), param(a, 4)) }},
}

// printer writes a function as Go. Every value is a uint64.
type printer struct {
	ssa.Func
	bytes.Buffer
}

func (p *printer) GiveUp(t ssa.Test) {
	if !p.RuledOut(t) {
		p.Guard(t, p.NewExit())
	}
}

func (p *printer) AvoidZero(ssa.Test) { log.Fatal("the Go allows for zeros") }

func (p *printer) name(v ssa.Value) string {
	if n, known := p.Constant(v); known {
		return fmt.Sprintf("%#x", n)
	}
	return fmt.Sprint("v", v)
}

func (p *printer) test(in *ssa.Inst) string {
	a, b := p.name(in.Args[0]), p.name(in.Args[1])
	if in.Cond >= micro.Lss && in.Cond <= micro.Gtr {
		a, b = fmt.Sprintf("int%d(%s)", 8*in.Size, a), fmt.Sprintf("int%d(%s)", 8*in.Size, b)
	}
	return a + [...]string{"==", "!=", "<", ">=", "<=", ">", "<", ">=", "<=", ">"}[in.Cond] + b
}

var expressions = map[ssa.Op]string{
	ssa.Add: "%s + %s", ssa.Sub: "%s - %s", ssa.Mul: "%s * %s", ssa.And: "%s & %s", ssa.Or: "%s | %s", ssa.Xor: "%s ^ %s",
	ssa.Shl: "%s << (%s & 63)", ssa.Shr: "%s >> (%s & 63)", ssa.Sar: "uint64(int64(%s) >> (%s & 63))", ssa.Div: "%s / %s",
	ssa.Rol: "uint64(bits.RotateLeft32(uint32(%s), %s))", ssa.MulHigh: "mulHigh(%s, %s)", ssa.Index: "%s + %s",
	ssa.LeadingZeros: "uint64(bits.LeadingZeros64(%[1]s))", ssa.Truncate: "uint64(uint32(%[1]s))", ssa.Extend: "uint64(int32(%[1]s))",
}

// inst writes an instruction, in the sizes and forms that package floats uses.
func (p *printer) inst(v ssa.Value, slow string) {
	in, e := &p.Insts[v], ""
	switch a := p.name(in.Args[0]); in.Op {
	case ssa.Const:
		return
	case ssa.Guard:
		fmt.Fprintf(p, "if %s {\nreturn f.%s\n}\n", p.test(in), slow)
		return
	case ssa.Param:
		e = params[in.K]
	case ssa.Holds:
		e = fmt.Sprintf("uint64(bit(%s))", p.test(in))
	case ssa.Select:
		e = fmt.Sprintf("either(%s, %s, %s)", p.test(in), p.name(in.Args[2]), p.name(in.Args[3]))
	case ssa.Extract:
		e = fmt.Sprintf("%s >> %d & %#x", a, in.K, 1<<in.Bytes-1)
	default:
		if e = fmt.Sprintf(expressions[in.Op], a, p.name(in.Args[1])); in.Size == 4 && in.Op != ssa.Rol {
			e = "(" + e + ") & 0xffffffff"
		}
	}
	fmt.Fprintf(p, "v%d := %s\n", v, e)
}

func (p *printer) method(m method) {
	fmt.Fprintf(p, "\n// %s\nfunc (f Format) %s {\nswitch f {\n", m.comment, m.signature)
	for f := range float.H {
		p.Func.Reset()
		result := m.build(floats.Arithmetic{F: &p.Func, Exits: p, Format: f, Zeros: true})
		fmt.Fprintf(p, "case %v:\n", f)
		for v := 1; v < len(p.Insts); v++ {
			p.inst(ssa.Value(v), m.slow)
		}
		fmt.Fprintf(p, "return "+m.result+"\n", p.name(result))
	}
	fmt.Fprintf(p, "}\nreturn f.%s\n}\n", m.slow)
}

func main() {
	var p printer
	p.WriteString("// Code generated by cpu/native/floats/gen.go. DO NOT EDIT.\n\npackage float\n\nimport \"math/bits\"\n")
	for _, m := range methods {
		p.method(m)
	}
	source, err := format.Source(p.Bytes())
	if err == nil {
		err = os.WriteFile(append(os.Args[1:], "../../float/fast.go")[0], source, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
