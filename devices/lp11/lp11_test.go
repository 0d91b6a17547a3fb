package lp11

import (
	"testing"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

// These are from 4.3BSD's lp.c.
const (
	lpsr, lpbuf             = 0o777514, 0o777516
	ienable, done, errorBit = 0o100, 0o200, 0o100000
)

type rig struct {
	*ubatest.Rig
	NoPaper
	printer   *Printer
	printed   []byte
	condition Condition
}

func (r *rig) Print(c byte)         { r.printed = append(r.printed, c) }
func (r *rig) Condition() Condition { return r.condition }

func newRig(t *testing.T) *rig {
	r := &rig{Rig: ubatest.New(t)}
	r.printer = New(r.Adaptor, r)
	return r
}

// interrupt takes an interrupt at BR4, and returns its vector or 0.
func (r *rig) interrupt() uint32 { return r.Reg(ubatest.BRRVR5 - 4) }

func TestEachCharacterEarnsAnInterrupt(t *testing.T) {
	r := newRig(t)
	r.SetWord(lpsr, ienable)
	for _, c := range []byte("\xC1\n") {
		ubatest.Want(t, "the vector", r.interrupt(), 0o200)
		ubatest.Want(t, "a second interrupt", r.interrupt(), 0)
		ubatest.Want(t, "the status", r.Word(lpsr), done|ienable)
		r.SetByte(lpbuf, c)
	}
	r.SetWord(lpsr, 0)
	ubatest.Want(t, "an interrupt that is disabled", r.interrupt(), 0)
	ubatest.Want(t, "what is printed", string(r.printed), "A\n")
}

func TestALineTakesTime(t *testing.T) {
	r := newRig(t)
	r.printer.SetAuthenticSpeed(true)
	r.SetWord(lpbuf, '\n')
	r.SetWord(lpsr, ienable)
	ubatest.Want(t, "the status", r.Word(lpsr), ienable)
	ubatest.Want(t, "an early interrupt", r.interrupt(), 0)
	ubatest.Want(t, "the time at 600 lines a minute", r.Settle(), 100*sbi.Millisecond)
	ubatest.Want(t, "the vector", r.interrupt(), 0o200)
}

func TestThePaperHoldsThePrinterUp(t *testing.T) {
	r := newRig(t)
	r.SetWord(lpsr, ienable)
	for _, c := range []struct {
		condition Condition
		status    uint16
		vector    uint32
	}{{Behind, 0, 0}, {Jammed, errorBit, 0o200}, {Behind, 0, 0}, {Ready, done, 0o200}} {
		r.condition = c.condition
		ubatest.Want(t, "the guest is woken", r.printer.Input(devices.Poll), c.vector != 0)
		ubatest.Want(t, "the status", r.Word(lpsr), ienable|c.status)
		ubatest.Want(t, "the vector", r.interrupt(), c.vector)
	}
}

func FuzzRegisters(f *testing.F) {
	f.Add([]byte{0, ienable, 2, 'a', 4, 1, 2, '\n', 5, 2, 6, 9, 3, 1})
	f.Fuzz(func(t *testing.T, script []byte) {
		r := newRig(t)
		var want []byte
		for ; len(script) >= 2; script = script[2:] {
			switch op, v := uint32(script[0]%7), script[1]; op {
			case 4:
				r.printer.SetAuthenticSpeed(v&1 != 0)
			case 5:
				r.condition = Condition(v % 3)
				r.printer.Input(devices.Poll)
			case 6:
				r.Wait(sbi.Cycle(v) * sbi.Millisecond)
			case 2:
				want = append(want, v&0x7F)
				fallthrough
			default:
				r.SetByte(lpsr+op, v)
			}
		}
		r.condition = Ready
		r.printer.Input(devices.Poll)
		r.Settle()
		ubatest.Want(t, "ready in the end", r.Word(lpsr)&^ienable, done)
		ubatest.Want(t, "what is printed", string(r.printed), string(want))
	})
}
