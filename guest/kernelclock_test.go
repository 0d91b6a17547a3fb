package guest

import (
	"slices"
	"testing"
	"time"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

func TestSettingTheClockLeavesRightSecondsAlone(t *testing.T) {
	clock, date := kernelClock{ram: mem.NewRAM(512), at: 16, size: 8}, time.Unix(500_000_000, 30_000_000)
	clock.set(date)
	var written []sbi.Addr
	clock.ram.Watch(func(pa sbi.Addr, _ int) { written = append(written, pa) })
	date = date.Add(-10 * time.Millisecond)
	if clock.set(date); !clock.get().Equal(date) || !slices.Equal(written, []sbi.Addr{20}) {
		t.Errorf("the clock is %v after writes at %v, want %v after one at 20", clock.get(), written, date)
	}
}
