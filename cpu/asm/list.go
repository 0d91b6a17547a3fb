package asm

import (
	"fmt"
	"io"
	"strings"
)

const (
	bytesPerRow = 7 // so that the text starts at a tab stop, column 32
	maxRows     = 10
)

// ListBytes writes an address, its bytes and some text, on as many rows as the
// longest instruction needs. More bytes than that are left out.
func ListBytes(w io.Writer, addr uint32, code []byte, text string) {
	for row := 0; row == 0 || len(code) > 0 && row < maxRows; row++ {
		n := min(len(code), bytesPerRow)
		fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("%08X  % -22X%s", addr, code[:n], text), " "))
		addr, code, text = addr+uint32(n), code[n:], ""
	}
	if len(code) > 0 {
		fmt.Fprintln(w, "          ...")
	}
}

// List writes the program's source, each line with its address and bytes.
func (p *Program) List(w io.Writer, source []byte) {
	spans := map[int][]Span{}
	for _, s := range p.Spans {
		list := spans[s.Line]
		if n := len(list) - 1; n >= 0 && list[n].Addr+list[n].Size == s.Addr {
			list[n].Size += s.Size
		} else {
			spans[s.Line] = append(list, s)
		}
	}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(source))) {
		number++
		line = strings.TrimSuffix(line, "\n")
		if spans[number] == nil {
			fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("%32s%s", "", line), " "))
		}
		for _, s := range spans[number] {
			start := min(int(s.Addr-p.Origin), len(p.Image))
			ListBytes(w, s.Addr, p.Image[start:min(start+int(s.Size), len(p.Image))], line)
			line = ""
		}
	}
}
