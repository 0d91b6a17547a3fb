// Command vax11 is a VAX-11/780 emulator.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/printable"
	"github.com/vax11/vax11/internal/version"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "vax11",
		Short: "A VAX-11/780 that runs UNIX/32V and the BSDs",
		Long: `vax11 is a VAX-11/780 that runs UNIX/32V and the BSDs.

"vax11 boot" starts a machine with this terminal as its console, and
"vax11 attach" opens another terminal on it. The other commands look after
systems, images and programs.`,
		Version: version.String(),

		// An error is one line, which main prints.
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
	}
	for _, newCommand := range []func() *cobra.Command{
		// One line for each command, in alphabetical order.
		newAsmCommand,
		newAttachCommand,
		newBootCommand,
		newCopyCommand,
		newDisasmCommand,
		newDiskCommand,
		newELFCommand,
		newExecCommand,
		newFSCommand,
		newManCommand,
		newPSCommand,
		newRunCommand,
		newStartCommand,
		newStopCommand,
		newSystemCommand,
		newTapeCommand,
	} {
		root.AddCommand(newCommand())
	}
	return root
}

// exitError ends the program with a status of its own. err, which may be nil, is printed first.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint("status ", e.status) }

// tuneCollector allows for a heap that is nearly all memory and decoded code, which last.
func tuneCollector() {
	// The first collection comes at this percentage of 4 MB. Any before that would find little, and
	// would take a quarter of the time of starting.
	debug.SetGCPercent(600)
	// After it, Go's usual allowance for garbage would double the heap to no purpose.
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 25)
}

func main() {
	tuneCollector()
	// The machine keeps one of Go's processors, and a goroutine that waits in a
	// system call keeps another for up to 10 ms. Keys must not queue behind them.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 4))
	err := newRootCommand().Execute()
	exit, ok := errors.AsType[exitError](err)
	if status, quit := errors.AsType[host.ExitStatus](err); quit {
		exit = exitError{status: int(status)}
	} else if !ok && err != nil {
		exit = exitError{1, err}
	}
	if exit.err != nil {
		fmt.Fprintln(os.Stderr, "vax11:", printable.Text(exit.err.Error()))
	}
	os.Exit(exit.status)
}
