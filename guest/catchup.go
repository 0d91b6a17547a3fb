package guest

import "time"

// CatchUp moves the date on, for a system that has spent d in a snapshot. A kernel
// whose clock cannot be found learns of it at its next boot.
func (s *System) CatchUp(d time.Duration) {
	date := s.Date().Add(d)
	if d <= 0 || !FitsUNIX(date) {
		return
	}
	s.SetDate(date)
	if clock, ok := s.kernelClock(); ok {
		clock.set(clock.get().Add(d))
	}
}
