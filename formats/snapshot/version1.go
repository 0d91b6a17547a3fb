package snapshot

import (
	"fmt"
	"io"
	"slices"
)

// splitVersion1 makes sections of the first format, which was one stream of
// gobs with no names: the machine's layout and then each part's state, in an
// order that the layout decides, each after a checksum of its type.
func splitVersion1(stream []byte) (sections []section, err error) {
	values, err := splitGobs(stream)
	if err != nil || len(values) < 2 {
		return nil, io.ErrUnexpectedEOF
	}
	layout, err := decode[struct{ Units []version1Unit }](values[1])
	if err != nil {
		return nil, err
	}
	parts := version1Parts(layout.Units)
	if len(values) != 2*len(parts) {
		return nil, io.ErrUnexpectedEOF
	}
	for i, names := range parts {
		for _, name := range names {
			sections = append(sections, section{name, 1, values[2*i+1]})
		}
	}
	return sections, nil
}

type version1Unit struct {
	Name struct {
		Family string
		Number int
	}
}

// version1Parts lists the sections that each value becomes. Each takes the fields that it knows.
func version1Parts(units []version1Unit) [][]string {
	parts := [][]string{{"machine", "guest", "media"}, {"memory"}, {"memory controllers"}}
	has := map[string]bool{"MASSBUS at TR8": true, "MASSBUS at TR9": true}
	for _, u := range units {
		has[map[string]string{"RA": "UDA50", "TS": "TS11"}[u.Name.Family]] = true
		if u.Name.Family == "RP" {
			parts = append(parts, []string{fmt.Sprint("RP", u.Name.Number)})
			has[map[int]string{1: "MASSBUS at TR10", 2: "MASSBUS at TR11"}[u.Name.Number/8]] = true
		}
	}
	parts = append(parts, []string{"TM03"})
	for _, name := range []string{"MASSBUS at TR8", "MASSBUS at TR9", "MASSBUS at TR10", "MASSBUS at TR11", "UDA50", "TS11"} {
		if has[name] {
			parts = append(parts, []string{name})
		}
	}
	return append(parts, [][]string{{"DZ11", "terminal lines"}, {"UNIBUS"}, {"SBI"}, {"clocks"}, {"processor"}, {"console"}}...)
}

// splitGobs makes each value in a stream a stream of its own. A message is a
// length and then a type's number, which is negative if it defines that type
// for the messages that follow. A signed number has its sign in the lowest bit.
func splitGobs(stream []byte) (values [][]byte, err error) {
	const maxValues, maxTypes = 128, 1 << 20 // far more than were ever written
	var types []byte
	for len(stream) > 0 {
		length, body := gobNumber(stream)
		if length == 0 || length > uint64(len(body)) || len(values) > maxValues || len(types) > maxTypes {
			return nil, io.ErrUnexpectedEOF
		}
		message := stream[:len(stream)-len(body)+int(length)]
		if id, _ := gobNumber(body); id&1 != 0 {
			types = append(types, message...)
		} else {
			values = append(values, slices.Concat(types, message))
		}
		stream = stream[len(message):]
	}
	return values, nil
}

// gobNumber reads a byte below 128, or a negated count and that many bytes, high first.
func gobNumber(b []byte) (n uint64, rest []byte) {
	if b[0] < 128 {
		return uint64(b[0]), b[1:]
	}
	end := min(1+256-int(b[0]), len(b))
	for _, digit := range b[1:end] {
		n = n<<8 | uint64(digit)
	}
	return n, b[end:]
}
