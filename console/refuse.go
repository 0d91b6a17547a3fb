package console

import "fmt"

// A refusal is why a command cannot be done. Nearly every step of a command can
// find one, so the step panics with it, and attempt turns it back into an error.
// No such panic leaves the package. A command checks everything before it changes
// anything, so a refusal leaves the machine as it was.
type refusal struct{ error }

// attempt calls do, and returns its refusal if there is one. Other panics are bugs, and go on.
func attempt(do func()) (err error) {
	defer func() {
		p := recover()
		if r, ok := p.(refusal); ok {
			err = r.error
		} else if p != nil {
			panic(p)
		}
	}()
	do()
	return nil
}

// check refuses the command if err is not nil.
func check(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

// must returns v, or refuses the command if err is not nil.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func refusef(format string, args ...any) refusal { return refusal{fmt.Errorf(format, args...)} }

// incorrect and incomplete blame one piece of a command, in DEC's words.
func incorrect(text, format string, args ...any) refusal {
	return refusef("'%s' IS INCORRECT: %s", shorten(text), fmt.Sprintf(format, args...))
}

func incomplete(text, format string, args ...any) refusal {
	return refusef("'%s' IS INCOMPLETE: %s", shorten(text), fmt.Sprintf(format, args...))
}

func shorten(text string) string {
	const most = 60
	if len(text) > most {
		return text[:most] + "..."
	}
	return text
}
