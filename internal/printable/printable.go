// Package printable keeps text from files and guests from acting on a terminal.
package printable

import (
	"strings"
	"unicode"
)

// Text returns s with a question mark for each character that is not printed,
// such as the one that begins an escape sequence. Newlines and tabs stay.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, s)
}
