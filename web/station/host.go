package station

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/machine"
)

// consoleHost is the page as the console sees it. It implements console.Host. The files that
// it reads are those that have been dropped, and those that it writes are downloaded.
type consoleHost struct {
	console.NoHost
	*Station
}

var errSavesItself = errors.New("the page saves the machine by itself, and Download gives you its disk")

func (consoleHost) Now() time.Time                 { return time.Now() }
func (consoleHost) Save(string, bool) error        { return errSavesItself }
func (consoleHost) RestoreFile(string, bool) error { return errSavesItself }

func (h consoleHost) Open(name string) (io.ReadCloser, error) {
	f, ok := h.dropped[name]
	if !ok {
		return nil, fmt.Errorf("%s: %w; drop it on the page first", name, fs.ErrNotExist)
	}
	return io.NopCloser(h.contents(f)), nil
}

func (h consoleHost) Create(name string, _ bool) (io.WriteCloser, error) {
	return h.page.Download(path.Base(name), false), nil
}

// Attach takes the name of a medium on the shelf, or of a file that has been dropped.
func (h consoleHost) Attach(unit, name string) error {
	u, err := machine.ParseUnit(unit)
	if err != nil {
		return err
	}
	var r Request
	if i := slices.IndexFunc(h.media, func(m *medium) bool { return m.Name == name }); i >= 0 {
		r.Medium = h.media[i].ID
	} else if f, ok := h.dropped[name]; ok {
		r.File = &f
	} else {
		return fmt.Errorf("%s is not on the shelf: drop it on the page first", name)
	}
	defer h.changedMachine()
	return h.withMedium(r, func(m *medium) error { return h.load(m, u) })
}

func (h consoleHost) Detach(unit string) error {
	u, err := machine.ParseUnit(unit)
	if err != nil {
		return err
	}
	m := h.mediumIn(u)
	if m == nil {
		return fmt.Errorf("%v holds no disk or tape", u)
	}
	defer h.changedMachine()
	return h.eject(m)
}

func (h consoleHost) ShowLines(w io.Writer) {
	for i, l := range h.lines.all {
		fmt.Fprintf(w, "%d\t%s on this page, %d characters\n", i, strings.ToLower(terminalName(i+1)), l.traffic)
	}
}

func (consoleHost) ClearLine(int) error {
	return errors.New("the page's lines are never kept from anyone")
}

// Quit has nowhere to go, so it leaves the machine halted at the prompt.
func (h consoleHost) Quit(exit console.Exit) {
	h.later(func() {
		h.report(exit.Err)
		h.report(h.vax.Console.Restore(h.vax.Console.Snapshot()))
		h.vax.Console.Pause()
		h.notify(Done, "The machine is halted. Close the tab to leave, or CONTINUE to go on.")
	})
}
