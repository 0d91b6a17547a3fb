package console

import (
	"regexp"
	"slices"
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

// The forms of a word. A "!" begins a comment, except that after IF "!=" is an operator.
var (
	quotedWord    = regexp.MustCompile(`^"(?s:[^"\\]|\\.)*"`)
	plainWord     = regexp.MustCompile(`^[^\s\v\x85\pZ"!]+`)
	conditionWord = regexp.MustCompile(`^([^\s\v\x85\pZ"!]|!=)+`)
)

// split breaks a line into words, and drops its comment.
func split(line string) (words []word) {
	if len(line) > MaxLine {
		panic(incorrect(line, "a line may have %d characters", MaxLine))
	}
	for unquoted := plainWord; ; {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		if text := quotedWord.FindString(line); text != "" {
			words, line = append(words, word{text[1 : len(text)-1], true}), line[len(text):]
		} else if text := unquoted.FindString(line); text != "" {
			words, line = append(words, word{text: text}), line[len(text):]
			unquoted = pick(strings.EqualFold(text, "IF"), conditionWord, unquoted)
		} else if strings.HasPrefix(line, `"`) {
			panic(incomplete(line, "the closing quote is missing"))
		} else {
			return words
		}
	}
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

// abbreviates reports whether typed is a short form of a keyword, which is
// written with the letters that may be left out in lower case: "EXPect".
func abbreviates(typed, keyword string) bool {
	needed := len(strings.TrimRightFunc(keyword, unicode.IsLower))
	return len(typed) >= needed && len(typed) <= len(keyword) && strings.EqualFold(typed, keyword[:len(typed)])
}

// indexOf returns the index of the first keyword that typed abbreviates, or -1.
func indexOf[K ~string](typed string, keywords []K) int {
	return slices.IndexFunc(keywords, func(k K) bool { return abbreviates(typed, strings.TrimSuffix(string(k), ":")) })
}

// choose is like indexOf, but refuses the command if there is no such keyword.
func choose[K ~string](typed string, keywords []K) int {
	i := indexOf(typed, keywords)
	if i < 0 {
		panic(incorrect(typed, "expected %s", either(keywords)))
	}
	return i
}

// either lists keywords for a message, as "A, B or C".
func either[K ~string](keywords []K) string {
	text := upper(keywords[0])
	for i := 1; i < len(keywords); i++ {
		text += pick(i < len(keywords)-1, ", ", " or ") + upper(keywords[i])
	}
	return text
}

func upper[K ~string](keyword K) string { return strings.ToUpper(string(keyword)) }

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
