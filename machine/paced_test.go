package machine_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// This is the loop of a machine whose clocks keep the host's time. It sleeps
// while the guest has nothing to do.
func ExampleMachine_Run() {
	image, _ := demo.Disk()
	var screen strings.Builder
	start := time.Now()
	m, _ := machine.New(machine.Config{
		Drives:   []machine.Drive{{Type: "rp06", Disk: disk.InMemory(image)}},
		Terminal: &screen,
		Elapsed:  func() time.Duration { return time.Since(start) },
	})
	defer m.Close() //nolint:errcheck // there is no trace to finish
	system := guest.Attach(m)
	_ = system.Boot(guest.Options{})

	m.Console.Type("primes 100\r")
	for !strings.Contains(screen.String(), "below 100") {
		m.Poll()
		switch stop := m.Run(sbi.Millisecond); {
		case !stop.Resting(), system.Hurry():
		case stop.Next != sbi.Never:
			m.SkipTo(stop.Next)
		default:
			time.Sleep(min(stop.Sleep, 10*time.Millisecond)) // or until there is input
		}
	}
	fmt.Println(strings.Contains(screen.String(), "25 primes"))
	// Output: true
}
