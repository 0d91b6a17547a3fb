package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/vax11/vax11/debug"
)

func (c *Console) showProcesses(*request) {
	list := must(c.debug.Processes())
	current, _ := c.debug.Current()
	c.showTable(func(w io.Writer) {
		fmt.Fprintln(w, "\t  PID\t PPID\tNAME\tSTATE\tENTRY\tSLEEPS ON")
		for _, p := range list {
			state := upper(p.State)
			if p.State == debug.Runnable && p.Entry == current.Entry {
				state = "RUNNING"
			} else if p.PCB == 0 && p.State != debug.Zombie {
				state += ",SWAPPED"
			}
			row := fmt.Sprintf("%s\t%5d\t%5d\t%s\t%s\t%08X", pick(p.Entry == current.Entry, "*", ""), p.PID, p.Parent, cmp.Or(p.Name, "?"), state, p.Entry)
			if p.Channel != 0 {
				row += "\t" + c.debug.Symbols.Place(p.Channel) + pick(p.Reason == "", "", " ("+p.Reason+")")
			}
			fmt.Fprintln(w, row)
		}
	})
}

// selector reads /PROCESS for something that waits. The process, and the system, may have yet to start.
func (c *Console) selector(r *request) debug.Selector {
	if r.has(qProcess) {
		c.needSystem()
	}
	return debug.Selector(r.given[qProcess])
}

// needSystem refuses a command if a system is running whose tables are not known.
func (c *Console) needSystem() {
	if _, err := c.debug.System(); !errors.Is(err, debug.ErrNoSystem) {
		check(err)
	}
}

// callNames reads a list of system calls, and refuses one that the running kernel lacks.
func (c *Console) callNames(text string) []string {
	if c.needSystem(); text == "" {
		return nil
	}
	names := strings.Split(text, ",")
	system, err := c.debug.System()
	if err != nil {
		return names
	}
	const mostCalls = 1024
	known := map[string]bool{}
	for n := range uint32(mostCalls) {
		call, ok := system.Call(n)
		known[upper(call.Name)] = ok
	}
	for _, name := range names {
		if !known[upper(name)] {
			panic(incorrect(name, "this kernel has no system call of that name"))
		}
	}
	return names
}

// inProcess lets a command that only looks take /PROCESS, and see what that process does.
func inProcess(run func(*Console, *request)) func(*Console, *request) {
	return func(c *Console, r *request) {
		if !r.has(qProcess) {
			run(c, r)
			return
		}
		list := must(c.debug.Choose(debug.Selector(r.given[qProcess])))
		for _, p := range list {
			if len(list) > 1 {
				c.sayf("\t%s", describeProcess(p))
			}
			err := attempt(func() {
				defer must(c.debug.Visit(p))()
				run(c, r)
			})
			if len(list) == 1 {
				check(err)
			} else if err != nil {
				c.sayf("\t(%v)", err)
			}
		}
	}
}

func describeProcess(p debug.Process) string {
	return strings.TrimSpace("PROCESS " + strconv.Itoa(p.PID) + " " + p.Name)
}
