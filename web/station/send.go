package station

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/vax11/vax11/guest/agent"
)

// folders are where a file is sent: the first that the guest has. The root file system, with /tmp, is small.
var folders = []string{"/usr/tmp", "/tmp"}

// send copies a file into the running guest, in the background.
func (s *Station) send(f *File) error {
	switch family := s.guest.Family(); {
	case f == nil:
		return errNoFile
	case !family.IsUNIX() || family.NoCommands:
		return fmt.Errorf("%s was not sent: this system is not a UNIX whose system calls vax11 knows; mount a tape, or paste the text", f.Name)
	case !s.vax.Console.Running() || s.vax.HasShutDown():
		return fmt.Errorf("%s was not sent: the machine is not running", f.Name)
	}
	s.changedByVisitor()
	terminals, spawner, contents := s.freeTerminals(), s.agent, s.contents(*f)
	s.notify(Working, "Sending %s…", f.Name)
	go func() {
		var sentTo string
		err := errors.New(`a terminal must be at "login:" or at root's prompt`)
		for _, terminal := range terminals {
			err = spawner.Spawn(context.Background(), terminal, func(p *agent.Process) (err error) {
				sentTo, err = copyIn(p, f.Name, contents)
				return err
			})
			if !errors.Is(err, agent.ErrNoReader) && !errors.Is(err, agent.ErrNotRoot) {
				break
			}
		}
		s.later(func() {
			if s.changedMachine(); err != nil {
				s.notify(Failed, "%s was not sent: %v", f.Name, err)
			} else {
				_ = s.save() // the page is told
				s.notify(Done, "Sent to %s", sentTo)
			}
		})
	}()
	return nil
}

// freeTerminals returns those that the agent may type on, with the least used first.
func (c *computer) freeTerminals() (free []agent.Terminal) {
	for i, l := range slices.Backward(c.lines.all) {
		if l.free() {
			free = append(free, agent.Terminal{
				Device: agent.LineDevice(i), Type: func(key byte) { l.input.Type([]byte{key}) }, Mute: func(on bool) { l.muted = on },
				Delivered: func() bool { return l.input.Len() == 0 && !c.vax.Lines[0].HasInput(i) },
			})
		}
	}
	if o := &c.operator; o.free() && o.editor == nil {
		terminal := agent.Console(c.vax)
		terminal.Mute = func(on bool) { o.muted = on }
		free = append(free, terminal)
	}
	return free
}

// copyIn makes a file in the guest, and returns its name. Any that had the name is replaced only once the copy is whole.
func copyIn(p *agent.Process, name string, contents io.Reader) (string, error) {
	folder := folders[max(0, slices.IndexFunc(folders, func(folder string) bool {
		_, err := p.Stat(folder)
		return err == nil
	}))]
	whole, partial := folder+"/"+name, folder+"/.vax11-part"
	if err := p.Format().CheckName(name, len(whole), false); err != nil {
		return "", err
	}
	file, err := p.Create(partial, 0o644)
	if err != nil {
		return "", err
	}
	_, err = io.CopyBuffer(p.Stream(file), contents, make([]byte, 1<<20))
	if err = errors.Join(err, p.Close(file)); err == nil {
		err = p.Rename(partial, whole)
	}
	if err != nil {
		_ = p.Remove(partial) // the first error says what is wrong
	}
	return whole, err
}
