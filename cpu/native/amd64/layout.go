package amd64

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

// homes lists the cells that live in host registers. Compilers for the VAX
// return values in R0, and give out register variables from R11 downward.
var homes = [...]struct {
	cell micro.Reg
	host reg
}{
	{0, rbx}, {1, r8}, {11, r9}, {10, r10}, {9, r11}, {micro.AP, r12}, {micro.FP, r13}, {micro.SP, r14},
	{micro.T0, rdx}, {micro.T0 + 1, rsi}, {micro.T0 + 2, rdi},
}

const (
	state  = rbp
	budget = r15

	// bias is how far into the state rbp points, so that more is a byte away.
	bias = 128
)

// layout is never used but for the addresses of its parts. It lies over plain
// words so that the garbage collector does not look through it.
var (
	layout      = (*micro.State)(unsafe.Pointer(&layoutWords))
	layoutWords [unsafe.Sizeof(micro.State{}) / 8]uint64
)

// offsetIn returns how far a part of something is from its start.
func offsetIn[Whole, Part any](whole *Whole, part *Part) int32 {
	return int32(uintptr(unsafe.Pointer(part)) - uintptr(unsafe.Pointer(whole)))
}

// field returns where generated code finds a part of layout.
func field[Part any](part *Part) operand { return mem(state, offsetIn(layout, part)-bias) }

var (
	budgetField   = field(&layout.Budget)
	requestsField = field(&layout.Requests)
	leftField     = field(&layout.Flags.Left)
	rightField    = field(&layout.Flags.Right)
	vField        = field(&layout.Flags.V)
	cField        = field(&layout.Flags.C)

	// cells holds where generated code keeps each cell.
	cells = func() (where [256]operand) {
		for i := range where {
			where[i] = stored(micro.Reg(i))
		}
		for _, h := range homes {
			where[h.cell] = r(h.host)
		}
		where[micro.Zero] = imm(0)
		return where
	}()
)

func stored(cell micro.Reg) operand { return field(&layout.R[cell]) }

// table is where the columns of a table of the TLB are.
type table struct{ base, host, partial operand }

func tableOf(mode isa.AccessMode, write bool) table {
	t := layout.TLB.Views[mode].Table(write)
	return table{field(&t.Base), field(&t.Host), field(&t.Partial)}
}

func tagsOf(mode isa.AccessMode) operand  { return field(&layout.TLB.Views[mode].Fetch) }
func pagesOf(mode isa.AccessMode) operand { return field(&layout.Pages[mode]) }
