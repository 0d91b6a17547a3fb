package console

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/mem"
)

// A tense says what a command does when the processor is in the past.
type tense uint8

const (
	anyTime      tense = iota // it only looks, or concerns only the debugger
	presentOnly               // it would change the machine, and is refused
	presentFirst              // it returns to the present, and is done there
)

// The range of RECORD's limit, in megabytes. It must hold a copy of memory, and some more.
const minRecordRoom, maxRecordLimit = 8, 64 << 10

var reverseOptions = []command{
	{name: "Step", run: (*Console).reverseStep, max: 1},
	{name: "Continue", run: func(c *Console, r *request) { c.travel(r, c.debug.ReverseContinue()) }},
}

// keepTense refuses a command in the past, or returns to the present for it.
func (c *Console) keepTense(cmd command) {
	switch {
	case cmd.tense == presentFirst:
		c.ToPresent()
	case cmd.tense == presentOnly && c.debug.InPast():
		panic(refusef("%w; CONTINUE returns to the present and runs on, and REPLAY/ALL halts there", debug.ErrPast))
	}
}

// ToPresent ends any search of the past and returns from it, saying so. It leaves the processor halted.
func (c *Console) ToPresent() {
	c.search = nil
	if c.debug.InPast() {
		c.debug.ToPresent()
		c.listed = nil
		c.sayf("\t(BACK IN THE PRESENT)")
	}
}

// StopRecording returns to the present, and forgets the past.
func (c *Console) StopRecording() {
	c.ToPresent()
	c.debug.StopRecording()
}

// Searching reports whether a command is moving through the past.
func (c *Console) Searching() bool { return c.search != nil }

// needDevices refuses to look at a device's register in the past.
func (c *Console) needDevices() {
	if c.debug.InPast() {
		panic(refusef("only the processor and memory go back; a device's registers can be examined only in the present"))
	}
}

func (c *Console) recordCommand(r *request) {
	if r.keyword(0, switchKeywords...) != 0 {
		r.takes(1, 1)
		c.StopRecording()
		return
	}
	limit := debug.DefaultRecordLimit
	if recording := c.cpu.Recording(); recording != nil {
		_, limit = recording.Size()
	}
	if len(r.args) > 1 {
		text, least := r.args[1].text, (c.ram.Size()+1<<20-1)>>20+minRecordRoom
		megabytes, err := strconv.Atoi(strings.TrimSuffix(upper(text), "M"))
		if err != nil || megabytes < least || megabytes > maxRecordLimit {
			panic(incorrect(text, "expected a limit from %d to %d megabytes, in decimal", least, maxRecordLimit))
		}
		limit = megabytes << 20
	}
	c.debug.Record(limit)
}

func (c *Console) reverseStep(r *request) {
	c.travel(r, c.debug.ReverseStep(uint64(c.number(r.argOr(1, "1")))))
}

func (c *Console) replayCommand(r *request) {
	switch {
	case !c.debug.InPast():
		panic(refusef("the processor is in the present; CONTINUE runs it"))
	case r.has(qAll):
		c.ToPresent()
		c.halt("")
		c.showNext()
	default:
		c.travel(r, c.debug.Replay())
	}
}

// travel waits for a search, and says where it has ended.
func (c *Console) travel(r *request, s *debug.Search) {
	if errors.Is(s.Err, debug.ErrNotRecording) {
		panic(refusef("%w; RECORD ON, or --record, keeps the past from then on", s.Err))
	}
	c.search = s
	r.source.wait = &wait{busy: true, done: func() bool {
		if c.search == nil { // something has needed the present
			return true
		}
		if !s.Advance() {
			return false
		}
		c.search = nil
		check(s.Err)
		c.stopAt(s.Hits, pick(s.AtStart, "\tNOTHING EARLIER IS RECORDED\n", "")+"\t("+c.describeWhen()+")\n")
		return true
	}}
}

// cancelSearch undoes the search of a command that has been abandoned.
func (c *Console) cancelSearch() {
	if c.search != nil {
		c.search.Cancel()
		c.search = nil
	}
}

func (c *Console) describeWhen() string {
	if !c.debug.InPast() {
		return "THE PRESENT"
	}
	recording := c.cpu.Recording()
	_, present := recording.Extent()
	return instructions(uint64(present-recording.Position())) + " AGO"
}

func instructions(n uint64) string { return fmt.Sprintf("%d INSTRUCTION%s", n, pick(n == 1, "", "S")) }

// showRecording says how far back the past reaches.
func (c *Console) showRecording(*request) {
	recording := c.cpu.Recording()
	if recording == nil {
		c.sayf("\tRECORDING OFF")
		return
	}
	oldest, present := recording.Extent()
	size, limit := recording.Size()
	const megabyte = 1 << 20
	c.sayf("\tRECORDING ON,REACHING BACK %s,IN %s OF %s", instructions(uint64(present-oldest)), mem.FormatSize((size+megabyte-1)&^(megabyte-1)), mem.FormatSize(limit))
	if c.debug.InPast() {
		c.sayf("\tIN THE PAST,%s", c.describeWhen())
	}
}
