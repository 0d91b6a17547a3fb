package micro

import "github.com/vax11/vax11/cpu/isa"

// The flows of the absolute queue instructions. Each checks every longword that
// it will write before it writes any.
func init() {
	define(insque, isa.INSQUE)
	define(remque, isa.REMQUE)
}

// backward is the offset of an entry's second link.
const backward = 4

func insque(d *Decoder) {
	entry, predecessor := d.effective(d.operands[0].addr), d.effective(d.operands[1].addr)
	successor := d.load(LoadModify, at(predecessor), 4)
	d.probe(at(successor.plus(backward)), 4)
	d.storeAll(at(entry), []value{successor, predecessor})
	d.store(at(successor.plus(backward)), 4, entry, Checked)
	d.store(at(predecessor), 4, entry, Checked)
	d.operate(Compare, 4, Sink, successor, predecessor)
}

func remque(d *Decoder) {
	entry := d.effective(d.operands[0].addr)
	successor, predecessor := d.load(Load, at(entry), 4), d.load(Load, at(entry.plus(backward)), 4)
	empty := d.guardTest(d.calc(Xor, entry, predecessor), ^uint32(0), Eql, 0)
	if !empty {
		d.probe(at(successor.plus(backward)), 4)
		d.check(d.result())
		d.store(at(predecessor), 4, successor, 0)
		d.store(at(successor.plus(backward)), 4, predecessor, Checked)
	}
	d.put(d.result(), entry)
	d.operate(Compare, 4, Sink, successor, predecessor)
	if empty {
		d.setV()
	}
}
