package terminal

import (
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/devices/serial"
)

func text(chars []serial.Char) string {
	var b strings.Builder
	for _, c := range chars {
		if c == serial.Break {
			b.WriteString("<break>")
		} else {
			b.WriteByte(byte(c))
		}
	}
	return b.String()
}

func decodeInPieces(t *telnet, p []byte, size int) (data string, reply []byte) {
	for piece := range slices.Chunk(p, size) {
		chars, r := t.decode(piece)
		data, reply = data+text(chars), append(reply, r...)
	}
	return data, reply
}

func TestTelnet(t *testing.T) {
	for _, c := range []struct {
		name, in, data, reply string
		eightBit              bool
	}{
		{name: "line ends", in: "a\r\x00b\r\nc\r\rd\n\x00", data: "a\rb\rc\r\rd\n\x00"},
		{name: "doubled FF", in: "\xff\xffa", data: "\xffa"},
		{name: "break and interrupt", in: "a\xff\xf3\xff\xf4\xff\xf1b", data: "a<break><break>b"},
		{name: "agreement", in: "\xff\xfd\x01\xff\xfd\x03\xff\xfb\x03"},
		{name: "refusal", in: "\xff\xfe\x01\xff\xfc\x03"},
		{name: "other options, asked twice", in: "\xff\xfb\x22\xff\xfd\x05\xff\xfb\x22", reply: "\xff\xfe\x22\xff\xfc\x05\xff\xfe\x22"},
		{name: "every timing mark", in: "\xff\xfd\x06\xff\xfd\x06\xff\xfe\x06", reply: "\xff\xfc\x06\xff\xfc\x06"},
		{name: "echo off, once, and on", in: "\xff\xfd\x01\xff\xfe\x01\xff\xfe\x01\xff\xfd\x01\xff\xfd\x01", reply: "\xff\xfc\x01\xff\xfb\x01"},
		{name: "refused, then asked for", in: "\xff\xfc\x03\xff\xfb\x03\xff\xfc\x03", reply: "\xff\xfd\x03\xff\xfe\x03"},
		{name: "off already", in: "\xff\xfe\x22\xff\xfc\x22"},
		{name: "binary ended", in: "\xff\xfb\x00\xff\xfc\x00\r\x00", data: "\r", reply: "\xff\xfe\x00", eightBit: true},
		{name: "are you there", in: "\xff\xf6", reply: "\r\nvax11: yes\r\n"},
		{name: "subnegotiation with no end", in: "\xff\xfa\x1fab\xff\xfd\x06c", data: "c", reply: "\xff\xfc\x06"},
		{name: "subnegotiation", in: "a\xff\xfa\x1f\x00\xff\xff\xf0\x18\xff\xf0b", data: "ab"},
		{name: "command inside a line end", in: "\r\xff\xf1\x00", data: "\r"},
		{name: "binary refused", in: "\xff\xfb\x00\r\x00", data: "\r", reply: "\xff\xfe\x00"},
		{name: "binary agreed", in: "\xff\xfb\x00\r\x00\r\n", data: "\r\x00\r\n", eightBit: true},
	} {
		for _, size := range []int{1, 2, 100} {
			server, _ := newTelnetServer(c.eightBit)
			if data, reply := decodeInPieces(server, []byte(c.in), size); data != c.data || string(reply) != c.reply {
				t.Errorf("%s, %d bytes at a time: data %q and reply %q, want %q and %q", c.name, size, data, reply, c.data, c.reply)
			}
		}
	}
}

func printed(p []byte) (stream []byte) {
	for i, b := range p {
		stream = appendData(stream, b, i > 0 && p[i-1] == '\r')
	}
	return stream
}

func FuzzTelnet(f *testing.F) {
	f.Add([]byte("a\r\x00\xff\xfb\x00\xff\xfa\x1f\xff\xff\xff\xf0\xff\xf3\r\n"), uint8(1), true)
	f.Add([]byte("GET / HTTP/1.1\r\n"), uint8(3), false)
	f.Fuzz(func(t *testing.T, p []byte, size uint8, eightBit bool) {
		server := func() *telnet { s, _ := newTelnetServer(eightBit); return s }
		data, reply := decodeInPieces(server(), p, len(p)+1)
		if d, r := decodeInPieces(server(), p, int(size)+1); d != data || !slices.Equal(r, reply) {
			t.Fatal("the packets' boundaries changed the meaning")
		}
		if len(reply) > 8*len(p) {
			t.Fatalf("%d bytes of replies", len(reply))
		}
		if keys, _ := decodeInPieces(server(), escapeKeys(p), int(size)+1); keys != string(p) {
			t.Fatalf("typed %q, and the line got %q", p, keys)
		}
		if shown, _ := decodeInPieces(newTelnetClient(), printed(p), int(size)+1); shown != string(p) {
			t.Fatalf("printed %q, and the screen got %q", p, shown)
		}
		fromBrowser(p)
		if e, err := ParseEndpoint(string(p)); err == nil && (e.Line >= MaxLines || e.Lines > MaxLines) {
			t.Fatalf("%q is accepted as %+v", p, e)
		}
	})
}

func TestParseEndpoint(t *testing.T) {
	for flag, want := range map[string]Endpoint{
		"2400":                    {Addr: "127.0.0.1:2400"},
		":2400":                   {Addr: "127.0.0.1:2400"},
		"[::1]:0, Baud":           {Addr: "[::1]:0", Speed: SpeedAuthentic},
		"OFF,lines=32":            {Off: true, Lines: 32},
		"lines=16,8bit":           {Lines: 16, EightBit: true},
		"0.0.0.0:2400,raw,line=0": {Addr: "0.0.0.0:2400", Raw: true, EightBit: true, Dedicated: true},
	} {
		if got, err := ParseEndpoint(flag); err != nil || got != want {
			t.Errorf("%q is %#v, %v; want %#v", flag, got, err, want)
		}
	}
	for flag, cause := range map[string]string{
		"nowhere": "HOST:PORT", "70000": "port must be", "2300,lines=33": "1 to 32", "line=": "0 to 31",
		"2300,fast": `unknown option "fast"`, "2300,raw=1": "unknown option",
	} {
		if _, err := ParseEndpoint(flag); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, want an error about %q", flag, err, cause)
		}
	}
}
