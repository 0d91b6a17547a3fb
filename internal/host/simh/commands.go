package simh

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A command is given the rest of its line.
type command struct {
	names string
	do    func(r *reader, text string) error
	// verbatim says that a semicolon in its line does not begin a remark.
	verbatim bool
}

// commands are in SIMH's order, since an abbreviation means the first that it fits.
var commands []command

func init() {
	hostFiles := refused("a SIMH file may not change the host's files; do that first, yourself")
	hostCommand := refused("a SIMH file may not run the host's commands; do that first, yourself")
	debugger := refused("SIMH's debugger is not supported; the console has its own, which --script can drive")
	commands = []command{
		{names: "boot", do: (*reader).boot},
		{names: "fload", do: (*reader).loadFromFloppy},
		{names: "reset", do: (*reader).reset},
		{names: "examine", do: passOver},
		{names: "iexamine", do: debugger},
		{names: "deposit", do: (*reader).deposit},
		{names: "ideposit", do: debugger},
		{names: "evaluate", do: passOver},
		{names: "run", do: func(r *reader, text string) error { return r.run(text, true) }},
		{names: "go", do: func(r *reader, text string) error { return r.run(text, false) }},
		{names: "step next", do: debugger},
		{names: "continue", do: func(r *reader, _ string) error { return r.run("", false) }},
		{names: "break", do: debugger},
		{names: "nobreak debug nodebug", do: passOver},
		{names: "attach", do: (*reader).attach},
		{names: "detach", do: (*reader).detach},
		{names: "assign deassign", do: refused("logical names are not supported; use the device's own")},
		{names: "save restore get", do: refused("SIMH's saved states are not supported; the console's SAVE makes a snapshot")},
		{names: "load", do: (*reader).load},
		{names: "dump", do: hostFiles},
		{names: "exit quit bye", do: (*reader).exit},
		{names: "cd", do: (*reader).changeFolder},
		{names: "pwd dir ls type cat", do: passOver},
		{names: "delete rm copy cp rename move mv mkdir rmdir", do: hostFiles},
		{names: "set", do: (*reader).set},
		{names: "show", do: passOver},
		{names: "do", do: (*reader).do},
		{names: "goto", do: (*reader).goTo},
		{names: "return", do: (*reader).returnFrom},
		{names: "shift", do: (*reader).shift},
		{names: "call", do: (*reader).call},
		{names: "on", do: passOver}, // it handles errors, and a file that has any is refused
		{names: "if", do: (*reader).ifThen, verbatim: true},
		{names: "else", do: (*reader).orElse, verbatim: true},
		{names: "proceed ignore", do: passOver},
		{names: "echo", do: (*reader).echo, verbatim: true},
		{names: "echof", do: (*reader).echoFormatted, verbatim: true},
		{names: "assert", do: (*reader).assert},
		{names: "send", do: (*reader).send},
		{names: "nosend", do: (*reader).noSend},
		{names: "expect", do: (*reader).expect, verbatim: true},
		{names: "noexpect", do: (*reader).noExpect},
		{names: "sleep", do: passOver}, // the processor is stopped meanwhile, so the guest cannot tell
		{names: "!", do: hostCommand},
		{names: "help", do: passOver},
		{names: "screenshot", do: hostFiles},
		{names: "tar curl", do: hostCommand},
		{names: "runlimit", do: (*reader).runLimit},
		{names: "norunlimit diskinfo", do: passOver},
		{names: "zaptype", do: hostFiles},
	}
}

func findCommand(verb string) *command {
	if strings.HasPrefix(verb, "!") {
		verb = "!"
	}
	for i := range commands {
		if abbreviated(verb, commands[i].names) != "" {
			return &commands[i]
		}
	}
	return nil
}

func passOver(*reader, string) error { return nil }

func refused(why string) func(*reader, string) error {
	return func(*reader, string) error { return errors.New(why) }
}

// execute follows one command, whose variables have been put in.
func (r *reader) execute(line string) {
	if r.commands++; r.commands > maxCommands {
		r.refuse(line, fmt.Errorf("the file has not ended after %d commands; does it loop?", maxCommands))
		r.ended = true
	}
	if r.ended || isComment(line) {
		return
	}
	r.empty = false
	verb, text := cutWord(line)
	c := findCommand(verb)
	if c == nil {
		r.refuse(line, errors.New("SIMH has no such command"))
		return
	}
	if !c.verbatim {
		text = trimComment(text)
	}
	if err := c.do(r, text); err != nil {
		r.refuse(line, err)
	}
}

func (r *reader) echo(text string) error {
	r.add(func(p *Player) error { p.machine.Print(text); return nil })
	return nil
}

func (r *reader) echoFormatted(text string) (err error) {
	if _, text = cutSwitches(text); isQuoted(text) {
		text, _, err = cutString(text)
	}
	return cmp.Or(err, r.echo(strings.TrimSuffix(strings.ReplaceAll(text, "\r", ""), "\n")))
}

func (r *reader) exit(text string) error {
	_, text = cutSwitches(text)
	status, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 8)
	if err != nil && !among(text, "ok scpe_ok") { // the name of one of SIMH's errors
		status = 1
	}
	r.add(func(p *Player) error { p.quit(int(status)); return nil })
	r.ended = r.ended || !r.inAction()
	return nil
}

func (r *reader) runLimit(string) error {
	r.notef("there is no limit on the run; \"vax11 run\" has --timeout")
	return nil
}
