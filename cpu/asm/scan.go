package asm

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota // of a statement
	nameToken                    // movl, .word, _main
	numberToken                  // 12, 0x1f, and the references 1b and 1f
	floatToken                   // 0f1.5; text is what follows the prefix
	charToken                    // 'a; text is the byte
	stringToken                  // text is the bytes
	markToken                    // b^ or b`; text is the letter, in lower case
	punctToken
)

type token struct {
	kind tokenKind
	text string
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end of the statement"
	}
	return fmt.Sprintf("%.40q", t.text)
}

// A scanner splits source into statements, and those into tokens.
type scanner struct {
	src  string // what is left
	line int    // of the start of src
}

// statement appends the tokens of the next statement to tokens, and returns
// the line on which they start. After an error it skips the rest of the line.
func (s *scanner) statement(tokens []token) (_ []token, line int, err error) {
	for {
		if len(tokens) == 0 {
			line = s.line
		}
		if s.src == "" {
			return tokens, line, nil
		}
		switch c := s.src[0]; {
		case c == '\n' || c == '\r' && !strings.HasPrefix(s.src, "\r\n"):
			s.line++
			fallthrough
		case c == ';':
			s.take(1)
			return tokens, line, nil
		case c == ' ' || c == '\t' || c == '\r' || c == '\f':
			s.take(1)
		case c == '#':
			s.skipLine()
		case strings.HasPrefix(s.src, "/*"):
			comment, rest, ok := strings.Cut(s.src[2:], "*/")
			if s.src = rest; !ok {
				return nil, s.line, errors.New("comment has no end")
			}
			s.line += strings.Count(comment, "\n")
		default:
			t, err := s.token()
			if err != nil {
				s.skipLine()
				return nil, s.line, err
			}
			tokens = append(tokens, t)
		}
	}
}

func (s *scanner) take(n int) (text string) {
	text, s.src = s.src[:n], s.src[n:]
	return text
}

// span returns the end of the run of bytes from i that satisfy in.
func (s *scanner) span(i int, in func(byte) bool) int {
	for i < len(s.src) && in(s.src[i]) {
		i++
	}
	return i
}

func (s *scanner) skipLine() { s.take(s.span(0, func(c byte) bool { return c != '\n' && c != '\r' })) }

// has reports whether the byte at i is one of set.
func (s *scanner) has(i int, set string) bool {
	return i < len(s.src) && strings.IndexByte(set, s.src[i]) >= 0
}

const digits = "0123456789"

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '.' }
func inName(c byte) bool   { return isLetter(c) || isDigit(c) || c == '$' }

func (s *scanner) token() (token, error) {
	switch c := s.src[0]; {
	case s.has(0, "bwlisBWLIS") && s.has(1, "^`"):
		return token{markToken, strings.ToLower(s.take(2)[:1])}, nil
	case isLetter(c):
		return token{nameToken, s.take(s.span(0, inName))}, nil
	case s.atFloat():
		return s.float(), nil
	case isDigit(c):
		return token{numberToken, s.take(s.span(0, inName))}, nil
	case c == '"':
		return s.quoted()
	case c == '\'':
		return s.character()
	case strings.HasPrefix(s.src, "<<") || strings.HasPrefix(s.src, ">>"):
		return token{punctToken, s.take(2)[:1]}, nil
	case s.has(0, ",:=$()[]+-*/%<>|&^!~"):
		return token{punctToken, s.take(1)}, nil
	}
	r, _ := utf8.DecodeRuneInString(s.src)
	return token{}, fmt.Errorf("unexpected character %+q", r)
}

// atFloat reports whether a number such as 0f1.5 or 0f-2 is next. A bare 0f refers to the next label 0.
func (s *scanner) atFloat() bool {
	i := 2
	if s.has(i, "+-") {
		i++
	}
	return s.has(0, "0") && s.has(1, "fdghFDGH") && s.has(i, digits+".")
}

func (s *scanner) float() token {
	s.take(2)
	i := s.span(1, func(c byte) bool { return isDigit(c) || c == '.' })
	if s.has(i, "eE") {
		if i++; s.has(i, "+-") {
			i++
		}
	}
	return token{floatToken, s.take(s.span(i, inName))}
}

var errOpenQuote = errors.New("quotation has no end")

// character takes 'a or 'a'. The UNIX assembler has no escapes here, so a
// backslash that starts none stands for itself.
func (s *scanner) character() (token, error) {
	if s.take(1); s.src == "" {
		return token{}, errOpenQuote
	}
	b, ok := s.escape()
	if !ok {
		b = s.plain()
	}
	if s.has(0, "'") {
		s.take(1)
	}
	return token{charToken, string([]byte{b})}, nil
}

func (s *scanner) quoted() (token, error) {
	var text []byte
	for s.take(1); !s.has(0, `"`); {
		if s.src == "" || s.src == `\` || s.has(0, "\r\n") {
			return token{}, errOpenQuote
		}
		b, ok := s.escape()
		if !ok {
			s.src = strings.TrimPrefix(s.src, `\`) // before anything else, it is dropped
			b = s.plain()
		}
		text = append(text, b)
	}
	s.take(1)
	return token{stringToken, string(text)}, nil
}

// plain takes one byte. The end of a line, however it is written, is a newline.
func (s *scanner) plain() byte {
	b := s.take(1)[0]
	if b == '\r' {
		s.src, b = strings.TrimPrefix(s.src, "\n"), '\n'
	}
	if b == '\n' {
		s.line++
	}
	return b
}

// escape takes a backslash and what follows it, if they are one of C's escapes.
func (s *scanner) escape() (b byte, ok bool) {
	switch {
	case !s.has(0, `\`):
		return 0, false
	case s.has(1, `\"'`):
		return s.take(2)[1], true
	case s.has(1, "abtnvfr"):
		return byte('\a' + strings.IndexByte("abtnvfr", s.take(2)[1])), true
	}
	start, base, set := 1, 8, digits[:8]
	if s.has(1, "x") {
		start, base, set = 2, 16, digits+"abcdefABCDEF"
	}
	end := start
	for end < len(`\377`) && s.has(end, set) {
		end++
	}
	n, err := strconv.ParseUint(s.src[start:end], base, 16)
	if err == nil {
		s.take(end)
	}
	return byte(n), err == nil
}
