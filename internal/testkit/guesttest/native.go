package guesttest

import (
	"reflect"

	"github.com/vax11/vax11/cpu"
)

// RanGeneratedCode reports whether a processor has run any. Only generated code
// writes the state's Exit, which no program but a test has reason to ask about.
func RanGeneratedCode(c *cpu.CPU) bool {
	return !reflect.ValueOf(c).Elem().FieldByName("s").FieldByName("Exit").IsZero()
}
