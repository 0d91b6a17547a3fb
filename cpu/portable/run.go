// Package portable is the engine that runs micro-operations in plain Go.
package portable

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/timing"
)

// Run runs operations from op, through the current mode's view of memory, until one needs the
// processor, and returns that one undone. It may be a TLB miss, a floating exception, a guard or
// branch with no Link, or work that only the processor does.
//
// It is one function because a call costs as much as most operations do. Most
// forms that are sequences do their first step and fall into the rest.
func Run(s *micro.State, view *mmu.View, op *micro.Op) *micro.Op {
	var p unsafe.Pointer
	var ok bool
	_, _ = s.Budget, view.Read.Base[0] // check for nil once, and not in every case
	for {
		switch micro.Code(op.Form) {
		case setSet:
			s.R[op.D], op = s.B(op), op.Next()
			fallthrough
		case set:
			s.R[op.D] = s.B(op)
		case micro.Lea:
			s.R[op.D] = s.Address(op)
		case micro.Minus:
			s.R[op.D] = s.A(op) - s.B(op)
		case micro.And:
			s.R[op.D] = s.A(op) & s.B(op)
		case micro.Or:
			s.R[op.D] = s.A(op) | s.B(op)
		case micro.Xor:
			s.R[op.D] = s.A(op) ^ s.B(op)
		case micro.Left:
			s.R[op.D] = s.A(op) << (s.B(op) & 31)
		case micro.Right:
			s.R[op.D] = s.A(op) >> (s.B(op) & 31)
		case micro.RightS:
			s.R[op.D] = uint32(int32(s.A(op)) >> (s.B(op) & 31))
		case micro.Extend:
			s.R[op.D] = uint32(micro.Signed(s.A(op), op.Size))
		case micro.Pair:
			s.SetPair(op.D, uint64(s.A(op))|uint64(s.B(op))<<32)
		case micro.Copy, micro.Fill, micro.Find, micro.Differ, micro.LoadPhysical, micro.StoreAs, micro.CheckAccess:
			s.R[op.D] = attempt(s, view, op)
		case micro.FlushPage:
			s.TLB.Flush(s.A(op))

		case load4Load:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D], op = get32(p), op.Next()
			fallthrough
		case load4:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D] = get32(p)
		case load1:
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D] = uint32(*(*byte)(p))
		case load2:
			if p, ok = view.Read.Find(s.B(op), 2); !ok {
				return op
			}
			s.R[op.D] = get16(p)
		case load8:
			if p, ok = view.Read.Find(s.B(op), 8); !ok {
				return op
			}
			s.SetPair(op.D, get64(p))
		case signed1:
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D] = uint32(*(*int8)(p))
		case modify4:
			if p, ok = view.Write.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D] = get32(p)
		case micro.Load, micro.LoadSigned, micro.LoadModify:
			if p, ok = view.Table(op.Code == micro.LoadModify).Find(s.Address(op), uint32(op.Size)); !ok {
				return op
			}
			if op.Size == 8 {
				s.SetPair(op.D, get64(p))
			} else {
				Loaded(s, op, uint64(get32(p))) // a wider read would wait for recent stores
			}
		case load1Step:
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D], op = uint32(*(*byte)(p)), op.Next()
			s.R[op.D] += op.ImmB
		case signed1Step:
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D], op = uint32(*(*int8)(p)), op.Next()
			s.R[op.D] += op.ImmB
		case load4Step:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D], op = get32(p), op.Next()
			fallthrough
		case micro.Step:
			s.R[op.D] += op.ImmB

		case modify4Add:
			if p, ok = view.Write.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D], op = get32(p), op.Next()
			s.R[op.D], op = add(s, s.A(op), s.B(op)), op.Next()
			put32(p, s.A(op))
		case store4:
			if p, ok = view.Write.Find(s.B(op), 4); !ok {
				return op
			}
			put32(p, s.A(op))
		case store1:
			if p, ok = view.Write.Find(s.B(op), 1); !ok {
				return op
			}
			*(*byte)(p) = byte(s.A(op))
		case store8:
			if p, ok = view.Write.Find(s.B(op), 8); !ok {
				return op
			}
			mmu.Put(p, 8, s.Pair(op.A))
		case micro.Store:
			if p, ok = view.Write.Find(s.Address(op), uint32(op.Size)); !ok {
				return op
			}
			mmu.Put(p, uint32(op.Size), s.Stored(op))
		case micro.ProbeRead:
			if p, ok = view.Read.Find(s.Address(op), op.ImmA); ok {
				op = loadAll(s, op, p)
			} else if !holdsEnds(s, &view.Read, op) {
				return op
			}
		case micro.ProbeWrite:
			if p, ok = view.Write.Find(s.Address(op), op.ImmA); ok {
				op = storeAll(s, op, p)
			} else if !holdsEnds(s, &view.Write, op) {
				return op
			}

		case load4Push:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D], op = get32(p), op.Next()
			fallthrough
		case push:
			s.R[op.D] += op.ImmB
			op = op.Next()
			fallthrough
		case store4Move:
			if p, ok = view.Write.Find(s.B(op), 4); !ok {
				return op
			}
			put32(p, s.A(op))
			op = op.Next()
			fallthrough
		case move4:
			s.R[op.D] = move(s, s.A(op))
		case load4Store:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D], op = get32(p), op.Next()
			if p, ok = view.Write.Find(s.B(op), 4); !ok {
				return op
			}
			put32(p, s.A(op))
			op = op.Next()
			s.R[op.D] = move(s, s.A(op))
		case load4Move:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D], op = get32(p), op.Next()
			s.R[op.D] = move(s, s.A(op))
		case load1Move:
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D], op = uint32(*(*byte)(p)), op.Next()
			s.R[op.D] = move(s, s.A(op))
		case andMove:
			s.R[op.D], op = s.A(op)&s.B(op), op.Next()
			s.R[op.D] = move(s, s.A(op))
		case orMove:
			s.R[op.D], op = s.A(op)|s.B(op), op.Next()
			s.R[op.D] = move(s, s.A(op))
		case stepStore1:
			s.R[op.D] += op.ImmB
			op = op.Next()
			fallthrough
		case store1Move:
			if p, ok = view.Write.Find(s.B(op), 1); !ok {
				return op
			}
			*(*byte)(p), op = byte(s.A(op)), op.Next()
			fallthrough
		case move1:
			s.R[op.D] = s.R[op.D]&^0xFF | move(s, s.A(op)<<24)>>24
		case micro.Move:
			s.R[op.D] = s.R[op.D]&^0xFFFF | move(s, s.A(op)<<16)>>16
		case signed1Narrow:
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D], op = uint32(*(*int8)(p)), op.Next()
			fallthrough
		case narrow4:
			s.R[op.D], s.Flags.C = move(s, s.A(op)), 0
		case micro.Narrow:
			narrow(s, op, int64(int32(s.A(op))))
		case load4Add:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D], op = get32(p), op.Next()
			fallthrough
		case add4:
			s.R[op.D] = add(s, s.A(op), s.B(op))
		case sub4:
			s.R[op.D] = sub(s, s.A(op), s.B(op))
		case count4:
			s.R[op.D] = count(s, s.A(op), s.B(op))
		case compare4:
			compare(s, s.A(op), s.B(op))
		case compare1, micro.Compare:
			compare(s, s.A(op)<<unused(op), s.B(op)<<unused(op))
		case micro.SetCodes:
			s.Flags = codes[s.A(op)&15]
		case micro.TestPair:
			testPair(s, s.A(op), s.B(op))
		case micro.FloatDone:
			s.Flags.C = 0
			fallthrough
		case micro.FloatTest:
			move(s, s.A(op)<<16)

		case load4Compare:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			s.R[op.D], op = get32(p), op.Next()
			fallthrough
		case compare4Branch:
			a, b := s.A(op), s.B(op)
			compare(s, a, b)
			if op = op.Next(); op.Cond.Holds(micro.Comparison(a, b)) {
				goto taken
			}
		case load1Compare:
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D], op = uint32(*(*byte)(p)), op.Next()
			fallthrough
		case compare1Branch:
			a, b := s.A(op)<<24, s.B(op)<<24
			compare(s, a, b)
			if op = op.Next(); op.Cond.Holds(micro.Comparison(a, b)) {
				goto taken
			}
		case countBranch:
			s.R[op.D], op = count(s, s.A(op), s.B(op)), op.Next()
			if op.Cond.Holds(s.Flags.Get()) {
				goto taken
			}
		case move4Branch:
			s.R[op.D], op = move(s, s.A(op)), op.Next()
			fallthrough
		case micro.Branch:
			if op.Cond.Holds(s.Flags.Get()) {
				goto taken
			}
		case countCompare:
			s.R[op.D], op = count(s, s.A(op), s.B(op)), op.Next()
			fallthrough
		case micro.BranchCompare:
			if op.Cond.Holds(micro.Comparison(s.A(op), s.R[op.X])) {
				goto taken
			}
		case load1Bits:
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D], op = uint32(*(*byte)(p)), op.Next()
			fallthrough
		case micro.BranchBits:
			if (s.R[op.A]&op.ImmA == 0) == (op.Cond == micro.Eql) {
				goto taken
			}
		case micro.Jump:
			goto taken
		case guardEqual:
			if !passes(s, op) {
				goto variant
			}
		case micro.Guard:
			if !op.Cond.Holds(micro.Comparison(s.R[op.A]&op.ImmA, op.ImmB)) {
				goto variant
			}

		case call:
			if p, ok = view.Read.Find(s.B(op), 2); !ok {
				return op
			}
			if s.R[op.D], op = get16(p), op.Next(); !passes(s, op) {
				goto variant
			}
			if op = op.Next(); !passes(s, op) {
				goto variant
			}
			op = op.Next()
			fallthrough
		case callFrame:
			if p, ok = view.Write.Find(s.Address(op), op.ImmA); !ok {
				if !holdsEnds(s, &view.Write, op) {
					return op
				}
				break
			}
			op = storeAll(s, op, p).Next()
			s.R[op.D], op = s.B(op), op.Next()
			s.R[op.D], op = s.B(op), op.Next()
			s.R[op.D], op = s.B(op), op.Next()
			s.Flags, op = codes[s.A(op)&15], op.Next()
			goto dispatch
		case ret:
			if p, ok = view.Read.Find(s.B(op), 4); !ok {
				return op
			}
			if s.R[op.D], op = get32(p), op.Next(); !passes(s, op) {
				goto variant
			}
			op = op.Next()
			if p, ok = view.Read.Find(s.B(op), 1); !ok {
				return op
			}
			s.R[op.D], op = uint32(*(*byte)(p)), op.Next()
			if p, ok = view.Read.Find(s.Address(op), op.ImmA); !ok {
				continue
			}
			op = loadAll(s, op, p).Next()
			s.R[op.D], op = s.Address(op), op.Next()
			s.R[op.D], op = s.B(op), op.Next()
			s.Flags, op = codes[s.A(op)&15], op.Next()
			goto dispatch
		case micro.Dispatch:
			goto dispatch
		case micro.Poll:
			if s.Budget <= int32(op.Cost) || s.Interrupted() {
				return op
			}
		case micro.TrapOnV:
			if s.Flags.V&1 != 0 {
				return op
			}
		case micro.Enter:
			if op.ImmA == 0 {
				return op
			}
			op.ImmA--
		case micro.Leave, micro.Routine, micro.Return, micro.Fault, micro.Trap, micro.Break, micro.Observe:
			return op
		case micro.FloatMove, micro.FloatAdd, micro.FloatSub, micro.FloatMul, micro.FloatDiv,
			micro.FloatConvert, micro.FloatFromInt, micro.FloatToInt, micro.FloatCompare:
			if Float(s, op) != 0 {
				return op
			}
		default:
			if micro.Code(op.Form) >= timedIssue {
				if s.Budget <= 0 && op.Code == micro.Issue {
					return op
				}
				op = keepTime(s, s.Timer.(*timing.Model), op)
				continue
			}
			arithmetic(s, op)
		}
		op = op.Next()
		continue

	taken:
		op.Take()
		if budget := s.Budget - int32(op.Cost); op.Link != nil && (budget > 0 || op.Attr&micro.Event == 0) {
			s.Budget, op = budget, op.Link
			continue
		}
		return op

	variant:
		if op.Link == nil {
			return op
		}
		op.Take()
		s.Budget, op = s.Budget-op.Spent(), op.Link
		continue

	dispatch:
		pc, budget := s.B(op), s.Budget-int32(op.Cost)
		slot := mmu.FetchSlot(pc)
		if view.Fetch[slot] != op.Key().Tag(pc) || budget <= 0 && op.Attr&micro.Event != 0 {
			return op
		}
		next := s.Pages[s.Mode()][slot].Blocks[pc&mmu.OffsetMask]
		if next == nil {
			return op
		}
		s.Budget, op = budget, next
	}
}

func passes(s *micro.State, guard *micro.Op) bool { return s.R[guard.A]&guard.ImmA == guard.ImmB }
