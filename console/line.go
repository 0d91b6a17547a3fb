package console

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// MaxLine is the length of the longest command, in bytes.
const MaxLine = 4096

// A word is one of a command's arguments.
type word struct {
	text   string
	quoted bool
}

// A qualifier is /NAME or /NAME:value.
type qualifier struct {
	name, value string
	hasValue    bool
}

func (q qualifier) String() string {
	if q.hasValue {
		return "/" + q.name + ":" + q.value
	}
	return "/" + q.name
}

// A syntaxError is a complaint about one piece of a command.
type syntaxError struct{ text, verdict, reason string }

func (e *syntaxError) Error() string {
	const most = 60
	text := e.text
	if len(text) > most {
		text = text[:most] + "..."
	}
	return fmt.Sprintf("'%s' IS %s: %s", text, e.verdict, e.reason)
}

func incorrect(text, format string, args ...any) error {
	return &syntaxError{text, "INCORRECT", fmt.Sprintf(format, args...)}
}

func incomplete(text, format string, args ...any) error {
	return &syntaxError{text, "INCOMPLETE", fmt.Sprintf(format, args...)}
}

// split breaks a line into words, and drops its comment.
func split(line string) ([]word, error) {
	if len(line) > MaxLine {
		return nil, incorrect(line, "a line may have %d characters", MaxLine)
	}
	var words []word
	condition := false // after IF, != is an operator
	comment := func(s string) bool { return s[0] == '!' && (!condition || !strings.HasPrefix(s, "!=")) }
	for {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		if line == "" || comment(line) {
			return words, nil
		}
		if line[0] == '"' {
			end := closingQuote(line)
			if end < 0 {
				return nil, incomplete(line, "the closing quote is missing")
			}
			words, line = append(words, word{line[1:end], true}), line[end+1:]
			continue
		}
		end := len(line)
		for i, r := range line {
			if unicode.IsSpace(r) || r == '"' || comment(line[i:]) {
				end = i
				break
			}
		}
		condition = condition || strings.EqualFold(line[:end], "IF")
		words, line = append(words, word{text: line[:end]}), line[end:]
	}
}

func closingQuote(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

// cutVerb divides a line's first word, since nothing need come between a verb
// and what follows it: D+, E/G, @FILE.
func cutVerb(s string) (verb, rest string) {
	if strings.HasPrefix(s, "@") {
		return "@", s[1:]
	}
	end := strings.IndexAny(s, "/+-*@")
	if end <= 0 {
		return s, ""
	}
	return s[:end], s[end:]
}

// cutQualifiers divides "200/G/N:3".
func cutQualifiers(s string) (string, []qualifier) {
	parts := strings.Split(s, "/")
	var qualifiers []qualifier
	for _, part := range parts[1:] {
		name, value, hasValue := strings.Cut(part, ":")
		qualifiers = append(qualifiers, qualifier{name, value, hasValue})
	}
	return parts[0], qualifiers
}

// abbreviates reports whether typed is a short form of a keyword, which is
// written with the letters that may be left out in lower case: "EXPect".
func abbreviates(typed, keyword string) bool {
	needed := len(strings.TrimRightFunc(keyword, unicode.IsLower))
	return len(typed) >= needed && len(typed) <= len(keyword) && strings.EqualFold(typed, keyword[:len(typed)])
}

// choose returns the keyword that typed abbreviates, in upper case.
func choose(typed string, keywords ...string) (string, error) {
	for _, k := range keywords {
		if abbreviates(typed, k) {
			return strings.ToUpper(k), nil
		}
	}
	return "", incorrect(typed, "expected %s", either(keywords))
}

// either lists keywords for a message.
func either(keywords []string) string {
	last := len(keywords) - 1
	if last == 0 {
		return strings.ToUpper(keywords[0])
	}
	return strings.ToUpper(strings.Join(keywords[:last], ", ")) + " or " + strings.ToUpper(keywords[last])
}

var escapes = regexp.MustCompile(`\\([0-3][0-7]{2}|[0-7]{1,2}|x[[:xdigit:]]{2}|[abefnrtv\\"])`)

// unescape gives SEND's text its control characters. A backslash that begins
// no escape stays, since it is probably meant for the guest.
func unescape(s string) string {
	return escapes.ReplaceAllStringFunc(s, func(e string) string {
		if i := strings.IndexByte(`abefnrtv\"`, e[1]); i >= 0 {
			return "\a\b\x1b\f\n\r\t\v\\\""[i : i+1]
		}
		digits, radix := e[1:], 8
		if e[1] == 'x' {
			digits, radix = e[2:], 16
		}
		n, _ := strconv.ParseUint(digits, radix, 8) // the pattern admits nothing larger
		return string([]byte{byte(n)})
	})
}
