package machine_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// This boots the demo system from memory, types a command and reads the answer.
func Example() {
	image, err := demo.Disk()
	if err != nil {
		log.Fatal(err)
	}
	var screen strings.Builder
	m, err := machine.New(machine.Config{
		Drives:   []machine.Drive{{Type: "rp06", Disk: disk.InMemory(image)}},
		Terminal: &screen,
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := guest.Attach(m).Boot(guest.Options{}); err != nil {
		log.Fatal(err)
	}
	m.RunFor(sbi.Second)

	screen.Reset()
	m.Console.Type("primes 1000\r")
	m.RunFor(sbi.Second)
	fmt.Println(strings.Split(screen.String(), "\r\n")[1])

	if err := m.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: 168 primes below 1000
}
