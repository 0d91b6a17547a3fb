package machine

import "github.com/vax11/vax11/cpu/timing"

// Timing returns the sizes of the cache and the processor's other buffers.
func (m *Machine) Timing() timing.Config { return m.config.Timing }

// SetTiming changes those sizes between runs, and clears the statistics.
func (m *Machine) SetTiming(config timing.Config) error {
	if err := config.Check(); err != nil {
		return err
	}
	m.Console.ToPresent()
	m.config.Timing = config
	m.CPU.SetTiming(config)
	m.ClearStats()
	return nil
}
