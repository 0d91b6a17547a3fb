package portable

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/sbi"
)

// runSteps is Run without any sequences. It is the pattern for runFast and runTimed, and the tests
// compare them with it.
//
// Those two are so long that Go inlines only the very smallest functions into them, of about one
// expression each. That is why a step spells out what would otherwise be one call. A step must not
// use break, since other steps may be pasted after it.
//
// A few more instructions before the loop can push its dispatch across two of the host's cache lines, which
// has cost 8%. Time any change there.
func runSteps(s *micro.State, view *mmu.View, m *timing.Model, op *micro.Op) *micro.Op {
	var a, b, v, va uint32 // v is the result, which a chained step can take
	var p unsafe.Pointer
	timed := m != nil
	budget, reads, writes := s.Budget, &view.Read, &view.Write
	if timed {
		_ = *m // so that no step checks it for nil
	}
	for {
		switch form(op.Form) {
		case set:
			s.R[op.D] = s.B(op)
		case lea:
			v = s.B(op) + index(s, op)
			s.R[op.D] = v
		case step:
			s.R[op.D] += op.ImmB
		case minus:
			v = s.A(op) - s.B(op)
			s.R[op.D] = v
		case and:
			v = s.A(op) & s.B(op)
			s.R[op.D] = v
		case or:
			v = s.A(op) | s.B(op)
			s.R[op.D] = v
		case xor:
			v = s.A(op) ^ s.B(op)
			s.R[op.D] = v
		case left:
			s.R[op.D] = s.A(op) << (s.B(op) & 31)
		case right:
			v = s.A(op) >> (s.B(op) & 31)
			s.R[op.D] = v
		case rightSigned:
			v = uint32(int32(s.A(op)) >> (s.B(op) & 31))
			s.R[op.D] = v
		case extend:
			v = uint32(int32(s.A(op)<<unused(op)) >> unused(op))
			s.R[op.D] = v
		case pair:
			s.R[op.D], s.R[int(op.D)+1] = s.A(op), s.B(op)

		case load1:
			if va = s.B(op); misses(reads, va, 1) {
				goto stop
			}
			v = uint32(*(*byte)(host(reads, va)))
			s.R[op.D] = v
		case load2:
			if va = s.B(op); misses(reads, va, 2) {
				goto stop
			}
			v = uint32(get16(host(reads, va)))
			s.R[op.D] = v
		case load4:
			if va = s.B(op); misses(reads, va, 4) {
				goto stop
			}
			v = get32(host(reads, va))
			s.R[op.D] = v
		case load4Indexed:
			if va = s.B(op) + index(s, op); misses(reads, va, 4) {
				goto stop
			}
			v = get32(host(reads, va))
			s.R[op.D] = v
		case load8:
			if va = s.B(op) + index(s, op); misses(reads, va, 8) {
				goto stop
			}
			p = host(reads, va)
			s.R[op.D], s.R[int(op.D)+1] = get32(p), get32(unsafe.Add(p, 4))
		case signed1:
			if va = s.B(op); misses(reads, va, 1) {
				goto stop
			}
			v = uint32(*(*int8)(host(reads, va)))
			s.R[op.D] = v
		case signed2:
			if va = s.B(op) + index(s, op); misses(reads, va, 2) {
				goto stop
			}
			v = uint32(int16(get16(host(reads, va))))
			s.R[op.D] = v
		case modify4:
			if va = s.B(op); misses(writes, va, 4) {
				goto partial
			}
			p = host(writes, va)
			v = get32(p)
			s.R[op.D] = v
		case load:
			if va = s.B(op) + index(s, op); misses(reads, va, uint32(op.Size)) {
				goto stop
			}
			v = get32(host(reads, va)) << unused(op) >> unused(op) // mem.Slack makes it safe to read too much
			s.R[op.D] = v
		case loadOther:
			if !loadAny(s, view, op) {
				goto stop
			}

		case store1:
			if va = s.B(op); misses(writes, va, 1) {
				goto partial
			}
			*(*byte)(host(writes, va)) = byte(s.A(op))
		case store2:
			if va = s.B(op) + index(s, op); misses(writes, va, 2) {
				goto partial
			}
			put16(host(writes, va), uint16(s.A(op)))
		case store4:
			if va = s.B(op); misses(writes, va, 4) {
				goto partial
			}
			put32(host(writes, va), s.A(op))
		case storeBack:
			put32(p, s.A(op))
		case store8:
			if va = s.B(op) + index(s, op); misses(writes, va, 8) {
				goto partial
			}
			p, a, b = host(writes, va), s.R[op.A], s.R[int(op.A)+1]
			put32(p, a)
			put32(unsafe.Add(p, 4), b)
		case storeIndexed:
			if va = s.B(op) + index(s, op); misses(writes, va, uint32(op.Size)) {
				goto partial
			}
			if p = host(writes, va); op.Size == 4 {
				put32(p, s.A(op))
			} else {
				*(*byte)(p) = byte(s.A(op))
			}
		case probeRead:
			if va = s.B(op); misses(reads, va, op.ImmA) {
				goto straddles
			}
			p = host(reads, va)
			for i := range op.Moves() {
				op = op.Next()
				s.R[op.D] = get32(unsafe.Add(p, 4*i))
			}
		case probeWrite:
			if va = s.B(op); misses(writes, va, op.ImmA) {
				goto straddles
			}
			p = host(writes, va)
			for i := range op.Moves() {
				op = op.Next()
				put32(unsafe.Add(p, 4*i), s.A(op))
			}
		case probeIndexed:
			goto straddles

		case move1:
			a = s.A(op)
			s.R[op.D] = s.R[op.D]&^0xFF | a&0xFF
			setNZV(s, a<<24, 0)
		case move2:
			a = s.A(op)
			s.R[op.D] = s.R[op.D]&^0xFFFF | a&0xFFFF
			setNZV(s, a<<16, 0)
		case move4:
			a = s.A(op)
			s.R[op.D] = a
			setNZV(s, a, 0)
		case narrow4:
			a = s.A(op)
			s.R[op.D], s.Flags.C = a, 0
			setNZV(s, a, 0)
		case narrow1:
			a = s.A(op)
			s.R[op.D], s.Flags.C = s.R[op.D]&^0xFF|a&0xFF, 0
			setNZV(s, a<<24, micro.Bit(uint32(int8(a)) != a))
		case add4:
			a, b = s.A(op), s.B(op)
			v = a + b
			s.R[op.D], s.Flags.C = v, micro.Bit(v < a)
			setNZV(s, v, sumOverflows(a, b))
		case sub4:
			a, b = s.A(op), s.B(op)
			v = a - b
			s.R[op.D], s.Flags.C = v, micro.Bit(a < b)
			setNZV(s, v, differenceOverflows(a, b))
		case count4:
			a, b = s.A(op), s.B(op)
			v = a + b
			s.R[op.D] = v
			setNZV(s, v, sumOverflows(a, b))
		case mul4:
			product := int64(int32(s.A(op))) * int64(int32(s.B(op)))
			s.R[op.D], s.Flags.C = uint32(product), 0
			setNZV(s, uint32(product), tooLong(product))
		case shiftLeft:
			shifted := int64(int32(s.A(op))) << (op.ImmB & 31)
			s.R[op.D], s.Flags.C = uint32(shifted), 0
			setNZV(s, uint32(shifted), tooLong(shifted))
		case compare1:
			a, b = s.A(op)<<24, s.B(op)<<24
			s.Flags.C = micro.Bit(a < b)
			setOrder(s, a, b)
		case compare2:
			a, b = s.A(op)<<16, s.B(op)<<16
			s.Flags.C = micro.Bit(a < b)
			setOrder(s, a, b)
		case compare4:
			a, b = s.A(op), s.B(op)
			s.Flags.C = micro.Bit(a < b)
			setOrder(s, a, b)
		case setCodes:
			s.Flags = codes[s.A(op)&15]
		case testPair:
			setNZV(s, signOfPair(s.A(op), s.B(op)), 0)
		case floatTest:
			setNZV(s, s.A(op)<<16, 0)
		case floatDone:
			s.Flags.C = 0
			setNZV(s, s.A(op)<<16, 0)

		case ifEqual:
			if s.Flags.Left == s.Flags.Right {
				goto taken
			}
		case ifUnequal:
			if s.Flags.Left != s.Flags.Right {
				goto taken
			}
		case ifLess:
			if micro.Bit(s.Flags.Left < s.Flags.Right)|s.Flags.V/micro.AlsoN != negated(op) {
				goto taken
			}
		case ifAtMost:
			if micro.Bit(s.Flags.Left <= s.Flags.Right)|s.Flags.V/micro.AlsoN != negated(op) {
				goto taken
			}
		case ifCarry:
			if s.Flags.C != negated(op) {
				goto taken
			}
		case ifLowerOrSame:
			if micro.Bit(s.Flags.Left == s.Flags.Right)|s.Flags.C != negated(op) {
				goto taken
			}
		case ifBits:
			if micro.Bit(s.R[op.A]&op.ImmA == 0) != negated(op) {
				goto taken
			}
		case ifLimitLess:
			if micro.Bit(int32(s.A(op)) < int32(s.R[op.X])) != negated(op) {
				goto taken
			}
		case ifLimitAtMost:
			if micro.Bit(int32(s.A(op)) <= int32(s.R[op.X])) != negated(op) {
				goto taken
			}
		case ifOther:
			if s.Taken(op) {
				goto taken
			}
		case jump:
			goto taken
		case guardBits:
			if micro.Bit(s.R[op.A]&op.ImmA == op.ImmB) == negated(op) {
				goto variant
			}
		case guardOther:
			if !op.Cond.Holds(micro.Comparison(s.R[op.A]&op.ImmA, op.ImmB)) {
				goto variant
			}
		case dispatch:
			goto dispatch
		case poll:
			if budget <= int32(op.Cost) || s.Interrupted() {
				goto stop
			}
		case trapOnV:
			if s.Flags.V&1 != 0 {
				goto stop
			}
		case enter:
			if op.ImmA == 0 {
				goto stop
			}
			op.ImmA--
		case handBack:
			goto stop

		case floating:
			if Float(s, op) != 0 {
				goto stop
			}
		case try:
			s.R[op.D] = attempt(s, view, op)
		case calculate:
			arithmetic(s, op)

		case issue:
			if budget <= 0 {
				goto stop
			}
			if !m.Follows(op.PC) {
				goto jumpedTo
			}
			m.Begin(op.PC, op.Len)
			op.Issued().Tally[timing.FallenInto]++
			a = uint32(op.Issued().Cycles[timing.FallenInto])
			if op.Issued().Blocks&m.Absent() != 0 {
				goto fetch
			}
			budget -= int32(a)
		case atEdge:
			if budget <= 0 {
				goto stop
			}
			goto instruction
		case read, readIndexed:
			if va = s.B(op); form(op.Form) == readIndexed {
				va += index(s, op)
			}
			key := timing.KeyOf(va, op.ImmA)
			page := m.Page(key)
			if !page.Reads(key) {
				goto reference
			}
			if m.Read(); page.Absent()&timing.Block(va) != 0 {
				budget -= int32(m.Miss(s.Deadline-sbi.Cycle(budget), page, va))
			}
			budget--
		case write, writeIndexed:
			if va = s.B(op); form(op.Form) == writeIndexed {
				va += index(s, op)
			}
			key, now := timing.KeyOf(va, op.ImmA), s.Deadline-sbi.Cycle(budget)
			start := m.BusFree(now)
			if !m.Page(key).Writes(key) || !m.BeforeDMA(start) {
				goto reference
			}
			m.Write(start)
			budget -= m.Wait(start.Cycles()-now) + 1
		case observe:
			va = s.B(op) + index(s, op)
			budget = int32(s.Deadline - m.Reference(s.Deadline-sbi.Cycle(budget), va, op.ImmA, op.Attr&micro.Writes != 0, op.Cycles()))
		case charge:
			budget -= int32(s.A(op))
		}
		op = op.Next()
		continue

	jumpedTo:
		if key := timing.KeyOf(op.PC, 1); !m.Entered(key) {
			page := m.Page(key)
			if !page.Reads(key) {
				goto instruction
			}
			m.Enter(page)
		}
		m.Begin(op.PC, op.Len)
		op.Issued().Tally[timing.JumpedTo]++
		a = uint32(op.Issued().Cycles[timing.JumpedTo])
		if op.Issued().Blocks&m.Absent() != 0 {
			goto fetch
		}
		budget -= int32(a)
		op = op.Next()
		continue

	fetch: // a holds the instruction's cycles
		budget -= int32(a) + int32(m.Fetch(s.Deadline-sbi.Cycle(budget), op.Issued().Blocks, op.PC&mmu.OffsetMask+uint32(op.Len), sbi.Cycle(a)))
		op = op.Next()
		continue

	instruction:
		budget = int32(s.Deadline - m.Instruction(s.Deadline-sbi.Cycle(budget), op))
		op = op.Next()
		continue

	reference:
		budget = int32(s.Deadline - m.Reference(s.Deadline-sbi.Cycle(budget), va, op.ImmA, op.Attr&micro.Writes != 0, 1))
		op = op.Next()
		continue

	taken:
		if timed && op.Link != nil { // the next instruction checks the budget
			op = op.Link
			continue
		}
		op.Take()
		if left := budget - int32(op.Cost); op.Link != nil && (left > 0 || op.Attr&micro.Event == 0) {
			budget, op = left, op.Link
			continue
		}
		break

	variant:
		if op.Link == nil {
			break
		}
		op.Take()
		budget, op = budget-op.Spent(), op.Link
		continue

	partial:
		if next := besideCode(s, view, op); next != nil {
			op = next
			continue
		}
		break

	straddles:
		if !holdsEnds(s, view, op) {
			break
		}
		op = op.Next()
		continue

	dispatch:
		pc, left := s.B(op), budget-int32(op.Cost)
		slot := mmu.FetchSlot(pc)
		if view.Fetch[slot] != op.Key().Tag(pc) || left <= 0 && op.Attr&micro.Event != 0 {
			break
		}
		next := s.Pages[s.PSL().Current()][slot].Block(pc)
		if next == nil {
			break
		}
		budget, op = left, next
	}
stop:
	s.Budget = budget
	return op
}
