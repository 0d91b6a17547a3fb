package simh

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// This file takes lines apart.

// splitLines returns a file's lines without the space round them. Editors for DOS end a file with control-Z.
func splitLines(text []byte) []string {
	body, _, _ := strings.Cut(string(text), "\x1a")
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimFunc(line, func(c rune) bool { return unicode.IsSpace(c) || c == '\uFEFF' })
	}
	return lines
}

func isComment(line string) bool { return line == "" || strings.ContainsAny(line[:1], ";#:") }

func isQuoted(text string) bool { return strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") }

// cutWord returns the first word, and what follows the space after it.
func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// cutName is cutWord for a file's name or an argument, which may be in quotes.
func cutName(text string) (name, rest string) {
	if isQuoted(text) {
		if name, rest, closed := strings.Cut(text[1:], text[:1]); closed {
			return name, strings.TrimSpace(rest)
		}
	}
	return cutWord(text)
}

// wholeName returns a file's name that takes up the rest of a line, and so may hold spaces.
func wholeName(text string) string {
	if name, rest := cutName(text); rest == "" {
		return name
	}
	return text
}

// switches are the letters of words such as -rq, in lower case.
type switches string

func (s switches) has(letters string) bool { return strings.ContainsAny(string(s), letters) }

// only refuses any but the given switches.
func (s switches) only(letters string) error {
	if other := strings.Trim(string(s), letters); other != "" {
		return fmt.Errorf("the switch -%c is not supported", other[0])
	}
	return nil
}

var switchWord = pattern(`^-[[:alnum:]]+$`)

func cutSwitches(text string) (s switches, rest string) {
	for {
		word, rest := cutWord(text)
		if !switchWord().MatchString(word) {
			return s, text
		}
		s, text = s+switches(strings.ToLower(word[1:])), rest
	}
}

// indexUnquoted returns the first place outside quotes for which found is true, or -1.
func indexUnquoted(text string, found func(i int) bool) int {
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == 0 && found(i):
			return i
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == '\\':
			i++
		case c == quote:
			quote = 0
		}
	}
	return -1
}

// trimComment drops a remark that follows a command's arguments.
func trimComment(text string) string {
	i := indexUnquoted(text, func(i int) bool {
		return (text[i] == ';' || text[i] == '#') && (i == 0 || text[i-1] == ' ' || text[i-1] == '\t')
	})
	if i < 0 {
		return text
	}
	return strings.TrimSpace(text[:i])
}

// splitActions divides the commands that follow an IF or an EXPECT.
func splitActions(text string) (actions []string) {
	for {
		i := indexUnquoted(text, func(i int) bool { return text[i] == ';' })
		if i < 0 {
			return append(actions, strings.TrimSpace(text))
		}
		actions, text = append(actions, strings.TrimSpace(text[:i])), text[i+1:]
	}
}

var quotedString = pattern(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`)

// cutQuoted returns what is between a pair of quotes, with its escapes still in it.
func cutQuoted(text string) (quoted, rest string, err error) {
	found := quotedString().FindString(text)
	if found == "" {
		return "", "", errors.New("expected text between a pair of quotes")
	}
	return found[1 : len(found)-1], strings.TrimSpace(text[len(found):]), nil
}

var escape = pattern(`\\([0-7]{1,3}|x[[:xdigit:]]{1,2}|.)`)

// cutString is cutQuoted for text with escapes such as \r.
func cutString(text string) (decoded, rest string, err error) {
	quoted, rest, err := cutQuoted(text)
	decoded = escape().ReplaceAllStringFunc(quoted, func(e string) string {
		if i := strings.IndexByte(`rnftvbe\'"?`, e[1]); i >= 0 {
			return "\r\n\f\t\v\b\x1b\\'\"?"[i : i+1]
		}
		n, bad := strconv.ParseUint("0"+e[1:], 0, 8)
		if bad != nil {
			err = fmt.Errorf("%s is not one of SIMH's escapes", e)
		}
		return string([]byte{byte(n)})
	})
	return decoded, rest, err
}

// abbreviated returns the first of the space-separated keywords that begins with word, or "".
func abbreviated(word, keywords string) string {
	word = strings.ToLower(word)
	for keyword := range strings.FieldsSeq(keywords) {
		if word != "" && strings.HasPrefix(keyword, word) {
			return keyword
		}
	}
	return ""
}

// among reports whether word is one of the space-separated keywords, in any case.
func among(word, keywords string) bool {
	return slices.Contains(strings.Fields(keywords), strings.ToLower(word))
}

// fields splits a list of options.
func fields(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// number reads a number of so many bits. SIMH's VAX is hexadecimal unless told otherwise.
func number(text string, radix, bits int) (uint32, error) {
	digits := strings.ToLower(text)
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, radix = hex, 16
	}
	n, err := strconv.ParseUint(digits, radix, bits)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number of %d bits in base %d", text, bits, radix)
	}
	return uint32(n), nil
}
