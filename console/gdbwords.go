package console

import (
	"fmt"
	"strings"
)

// gdbWords are GDB's commands that are no command here, or are short for one of DEC's, and what does their work.
var gdbWords = map[string]string{
	"p": "PRINT", "s": "STEP", "l": "LIST", "f": "FRAME", "x": "EXAMINE",
	"si": "NEXT", "stepi": "NEXT", "where": "BT", "info": "SHOW", "delete": "CLEAR BREAK", "file": "SYMBOLS",
	"rc": "REVERSE CONTINUE", "reverse-continue": "REVERSE CONTINUE", "reverse-stepi": "REVERSE STEP",
}

// suggestForGDB adds the console's word to the error of a line that begins with one of GDB's.
func suggestForGDB(line string, err error) error {
	verb, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	verb, _, _ = strings.Cut(verb, "/")
	if ours, ok := gdbWords[verb]; ok && err != nil {
		return fmt.Errorf("%w. For GDB's %s, type %s", err, verb, ours)
	}
	return err
}
