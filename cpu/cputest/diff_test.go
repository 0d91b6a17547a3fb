package cputest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
)

// maxMemoryDiffs keeps the report of a wrong string short.
const maxMemoryDiffs = 12

// Diff lists, as a case would write them, the items in which got is not want.
func Diff(got, want *State) (diffs []string) {
	differ := func(name, got, want string) {
		if got != want {
			diffs = append(diffs, fmt.Sprintf("%s=%s, want %s", name, got, want))
		}
	}
	number := func(name string, got, want uint32) {
		if got != want {
			differ(name, fmt.Sprintf("%x", got), fmt.Sprintf("%x", want))
		}
	}
	differ("took", tookText(got.Took), tookText(want.Took))
	number("halt", got.Halt, want.Halt)
	number("handler", uint32(got.Handler), uint32(want.Handler))
	number("pc", got.PC, want.PC)
	differ("cc", codesText(got.PSL), codesText(want.PSL))
	number("psl", uint32(got.PSL&^isa.PSLCC), uint32(want.PSL&^isa.PSLCC))
	for r := range got.R {
		number(strings.ToLower(isa.Reg(r).String()), got.R[r], want.R[r])
	}
	for _, r := range iprs {
		number(iprName(r), got.IPR[r], want.IPR[r])
	}
	if bytes.Equal(got.Memory, want.Memory) {
		return diffs
	}
	for pa, most := uint32(0), len(diffs)+maxMemoryDiffs; pa < MemorySize && len(diffs) < most; pa += 4 {
		if got.Long(pa) != want.Long(pa) {
			number(fmt.Sprintf("@%x", pa), got.Long(pa), want.Long(pa))
		}
	}
	return diffs
}

const codeLetters = "CVZN" // from bit 0

func codesText(psl isa.PSL) string {
	text := ""
	for bit, letter := range slices.Backward([]byte(codeLetters)) {
		if psl>>bit&1 != 0 {
			text += string(letter)
		}
	}
	if text == "" {
		return "-"
	}
	return text
}

func tookText(took []uint32) string {
	if took == nil {
		return "nothing"
	}
	words := make([]string, len(took))
	for i, v := range took {
		words[i] = fmt.Sprintf("%x", v)
	}
	if v, ok := vectors[took[0]]; ok {
		words[0] = v.name
	}
	return strings.Join(words, ",")
}
