package machine

import (
	"maps"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/machine/stats"
)

// Statistics is the work that a machine has done since they were last cleared.
type Statistics struct {
	Instructions uint64 `json:"instructions"`
	// Report is nil unless time has been modelled.
	*stats.Report
}

// meter is what the statistics need beyond the processor's own counts.
type meter struct {
	Cleared uint64                 // the count of instructions when they were last cleared
	Counted map[string]drive.Usage // what each drive has done while time was modelled
	seen    map[string]drive.Usage // its own counts, when they were last read
}

// Statistics returns the counts since ClearStats.
func (m *Machine) Statistics() Statistics {
	s := Statistics{Instructions: m.CPU.Instructions() - min(m.meter.Cleared, m.CPU.Instructions())}
	counts, usage := m.CPU.Statistics()
	if m.Mode() == Fast && counts.Instructions == 0 {
		return s
	}
	s.Report = stats.New(&counts, &usage, m.config.Timing)
	m.meterDrives()
	for _, u := range m.units {
		s.AddDrive(u.Unit.String(), m.meter.Counted[u.Unit.String()])
	}
	return s
}

// ClearStats starts the statistics afresh.
func (m *Machine) ClearStats() {
	m.Console.ToPresent()
	m.CPU.ClearStatistics()
	m.meterDrives()
	m.meter.Cleared, m.meter.Counted = m.CPU.Instructions(), nil
	if m.OnClearStats != nil {
		m.OnClearStats()
	}
}

// meterDrives brings the counts up to date. It is called before the mode changes.
func (m *Machine) meterDrives() {
	d := &m.meter
	counted, seen := map[string]drive.Usage{}, map[string]drive.Usage{}
	maps.Copy(counted, d.Counted)
	for _, u := range m.units {
		name, now := u.Unit.String(), u.mechanism.Usage()
		seen[name] = now
		if m.Mode() != Fast && d.seen != nil {
			counted[name] = addChange(counted[name], d.seen[name], now)
		}
	}
	d.Counted, d.seen = counted, seen
}

func addChange(sum, from, to drive.Usage) drive.Usage {
	return drive.Usage{
		Reads: sum.Reads + to.Reads - from.Reads, BytesRead: sum.BytesRead + to.BytesRead - from.BytesRead,
		Writes: sum.Writes + to.Writes - from.Writes, BytesWritten: sum.BytesWritten + to.BytesWritten - from.BytesWritten,
		Seeks: sum.Seeks + to.Seeks - from.Seeks, Busy: sum.Busy + to.Busy - from.Busy,
	}
}
