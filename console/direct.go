package console

import (
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/sbi"
)

// This file lets a program work the console in the operator's place. Nothing here asks a question
// or reports success.

// Do carries out a command that takes no time, such as DEPOSIT or CONTINUE.
func (c *Console) Do(line string) error {
	return attempt(func() { c.execute(&source{confined: true}, line) })
}

// Say prints a line for the operator.
func (c *Console) Say(text string) { c.sayf("%s", text) }

// Pause halts the processor.
func (c *Console) Pause() {
	c.debug.Halt()
	c.terminal.release()
}

// Reset is INITIALIZE and UNJAM.
func (c *Console) Reset() {
	c.awaitTransfers()
	c.debug.Disturb(debug.AfterInitialize)
	c.initialize()
	c.bus.Unjam()
}

// Store copies data to physical memory. The processor must be halted.
func (c *Console) Store(address sbi.Addr, data []byte) error {
	return attempt(func() {
		if !c.ram.Holds(address, len(data)) {
			panic(refusef("%X bytes from %08X would pass the end of memory at %08X", len(data), uint32(address), c.ram.Size()-1))
		}
		c.awaitTransfers()
		c.debug.Disturb(debug.AfterLoad)
		c.ram.Write(address, data)
		c.debug.Symbols.MemoryChanged()
	})
}

// Launch runs the processor from PC, and treats that as a boot: the guest is given the date, and
// when it asks to be rebooted, the unit is booted. It returns the flags that Berkeley's programs take in R11.
func (c *Console) Launch(o BootOptions) (flags uint32) {
	c.restart.lastBoot, c.restart.Flags = BootChoice{Options: o, Direct: true}, Flags{Warm: true, Cold: true}
	c.findSymbols(o.Unit)
	flags = c.guests.Booting(o)
	c.resume()
	return flags
}
