package console

// injectOptions are the hardware faults that INJECT can cause.
var injectOptions = []command{
	{name: "MEMory", run: (*Console).injectMemoryError, max: 1},
	{name: "DISk", run: func(c *Console, r *request) { check(c.machine.DiskError(upper(r.argOr(1, "RP0")))) }, max: 1},
	{name: "POWer", run: (*Console).failPower},
}

func (c *Console) injectMemoryError(r *request) {
	text := r.argOr(1, "0")
	l := c.locate(text, -1)
	addresses, device := c.physical(location{l.space, l.address, 1})
	if device || !l.space.isMemory() {
		panic(incorrect(text, "it is not in memory"))
	}
	check(c.machine.MemoryError(addresses[0]))
}

// failPower gives the processor the power-fail interrupt, and stops it a little later.
func (c *Console) failPower(*request) {
	if !c.Running() {
		panic(refusef("the processor is halted, and would not notice"))
	}
	c.restart.powerLow.Set(true)
	c.restart.powerOff.After(holdUpTime)
	c.terminal.giveToProgram()
}
