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
		s.take(1)
		b, err := s.char()
		if s.has(0, "'") {
			s.take(1)
		}
		return token{charToken, string([]byte{b})}, err
	case strings.HasPrefix(s.src, "<<") || strings.HasPrefix(s.src, ">>"):
		return token{punctToken, s.take(2)[:1]}, nil
	case s.has(0, ",:=$()[]+-*/%<>|&^!~"):
		return token{punctToken, s.take(1)}, nil
	}
	r, _ := utf8.DecodeRuneInString(s.src)
	return token{}, fmt.Errorf("unexpected character %+q", r)
}

// atFloat tells 0f1.5 and 0f-2 from 0f, the next label 0.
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

func (s *scanner) quoted() (token, error) {
	var text []byte
	for s.take(1); !s.has(0, `"`); {
		b, err := s.char()
		if err != nil {
			return token{}, err
		}
		text = append(text, b)
	}
	s.take(1)
	return token{stringToken, string(text)}, nil
}

// char takes one byte of a string or a character constant.
func (s *scanner) char() (byte, error) {
	escaped := s.has(0, `\`)
	if escaped {
		s.take(1)
	}
	switch {
	case s.src == "" || s.has(0, "\r\n"):
		return 0, errors.New("quotation has no end")
	case !escaped || s.has(0, `\"'`):
		return s.take(1)[0], nil
	case s.has(0, "abtnvfr"):
		return byte('\a' + strings.Index("abtnvfr", s.take(1))), nil
	}
	start, base, set, most := 0, 8, digits[:8], 3
	if s.has(0, "x") {
		start, base, set = 1, 16, digits+"abcdefABCDEF"
	}
	end := start
	for end < most && s.has(end, set) {
		end++
	}
	b, err := strconv.ParseUint(s.src[start:end], base, 8)
	if err != nil {
		return 0, fmt.Errorf("bad escape %+q after a backslash", s.src[:max(end, 1)])
	}
	s.take(end)
	return byte(b), nil
}
