package console

import (
	"encoding/binary"

	"github.com/vax11/vax11/debug"
)

// maxFound is how many matches SEARCH lists. It counts the rest.
const maxFound = 0x40

// searchCommand is "SEARCH value [first [last]]", where the value may be text in quotes.
func (c *Console) searchCommand(r *request) {
	pattern := []byte(unescape(r.args[0].text))
	if !r.args[0].quoted {
		size := r.size(c.settings.Size)
		pattern = binary.LittleEndian.AppendUint64(nil, c.datum(r.args[0].text, size))[:size]
	} else if len(pattern) == 0 {
		panic(incomplete(r.line, "there is nothing to search for"))
	}

	given, within := r.oneOf(spaceQualifiers[:General]), debug.Everywhere
	if given < 0 && r.has(qProcess) {
		given = int(Virtual)
	}
	first := c.locate(r.argOr(1, "0"), given)
	if !first.space.isMemory() {
		panic(incorrect(r.line, "only memory can be searched; SP+0 is the address that SP holds"))
	}
	if within.First = first.address; len(r.args) > 2 {
		if within.Last = c.locate(r.args[2].text, int(first.space)).address; within.Last < within.First {
			panic(incorrect(r.args[2].text, "the last address comes before the first"))
		}
	}

	found := 0
	for address := range c.debug.Find(pattern, within, first.space == Virtual) {
		if found++; found <= maxFound {
			at := location{first.space, address, c.settings.Size}
			c.sayf("\t%c %s%s", "PV"[at.space], c.format(uint64(address), 4), c.annotate(at, 0))
			c.last.location = at
		}
	}
	if found > maxFound {
		c.sayf("\t%d FOUND, OF WHICH THE FIRST %d ARE SHOWN", found, maxFound)
	} else {
		c.sayf("\t%d FOUND", found)
	}
}
