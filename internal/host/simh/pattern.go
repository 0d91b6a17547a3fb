package simh

import (
	"regexp"
	"sync"
)

// pattern compiles an expression when it is first used, so that the program starts without waiting for it.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
