package stabs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vax11/vax11/formats/debuginfo"
)

// allAt100 links every global at 100, and ends the text at 1000.
type allAt100 struct{}

func (allAt100) Global(string) (uint32, bool) { return 0x100, true }
func (allAt100) NextRoutine(uint32) uint32    { return 0x1000 }

// read takes lines of "CODE DESC VALUE TEXT", with the numbers in hexadecimal.
func read(listing string) (*debuginfo.Info, error) {
	var entries []Entry
	for line := range strings.Lines(listing) {
		var e Entry
		if n, _ := fmt.Sscanf(line, "%x %x %x", &e.Code, &e.Desc, &e.Value); n == 3 {
			_, e.Text, _ = strings.Cut(strings.TrimSuffix(line, "\n"), "|")
			entries = append(entries, e)
		}
	}
	return Read(entries, allAt100{})
}

// The forms are those of 4.3BSD's cc. The first file does not know what u_procp points to.
const fromPCC = `
64 0 50 |a.c
80 0 0 |int:t1=r1;-2147483648;2147483647;
80 0 0 |user:T2=s8u_procp:3=*4,0,32;\
80 0 0 |u_flag:1,32,3;;
20 0 0 |u:G2
24 0 50 |f:F1
40 0 b |n:r1
a0 0 4 |n:p1
44 3 58 |
44 4 58 |
80 0 fffffffc |i:1
44 6 60 |
c0 3 10 |
44 7 68 |
e0 3 18 |
64 0 80 |b.c
80 0 0 |int:t1=r1;-2147483648;2147483647;
80 0 0 |proc:T2=s4p_pid:1,0,32;;
80 0 0 |user:T3=s8u_procp:4=*2,0,32;u_flag:1,32,3;;
`

// Later builds of gcc number types by header, and count lines from the function.
const fromGCC = `
64 0 1000 |/src/
64 0 1000 |c.c
80 0 0 |long int:t(0,1)=r(0,1);-2147483648;2147483647;
82 0 7 |c.h
80 0 0 |big:t(1,1)=@s64;r(1,1);0;01777777777777777777777;
20 0 0 |v:G(0,2)=ar(0,1);0;2;(0,3)=*(0,4)=f(0,5)=k(1,1)
24 0 1000 |g:f(0,1)
44 9 0 |
44 a 5 |
24 0 20 |
`

func TestPCC(t *testing.T) {
	info, err := read(fromPCC)
	if err != nil {
		t.Fatal(err)
	}
	if line, _ := info.LineAt(0x5A); line.Number != 4 || info.FunctionAt(0x50).Body != 0x58 {
		t.Errorf("5A is in line %d, and the body begins at %X", line.Number, info.FunctionAt(0x50).Body)
	}
	if line, _ := info.FindLine(info.FilesNamed("a.c"), 5); line.Address != 0x60 {
		t.Errorf("line 5 is at %X", line.Address)
	}
	if info.ScopeAt(0x60).Variable("i") == nil || info.ScopeAt(0x68).Variable("i") != nil {
		t.Error("i is not confined to its block")
	}
	for pc, want := range map[uint32]debuginfo.Storage{0x52: debuginfo.Relative, 0x58: debuginfo.InRegister} {
		if place, _ := info.ScopeAt(pc).Variable("n").Places.At(pc); place.Storage != want {
			t.Errorf("at %X, n is in %+v", pc, place)
		}
	}
	if u := info.ScopeAt(0x58).Variable("u").Type; u.Members[0].Type.String() != "struct proc *" || u.Members[1].Bits != 3 {
		t.Errorf("struct user is %+v", u)
	}
}

func TestGCC(t *testing.T) {
	info, err := read(fromGCC)
	if err != nil {
		t.Fatal(err)
	}
	scope := info.ScopeAt(0x1006)
	if v := scope.Variable("v").Type; v.String() != "big (*[3])()" || v.Bytes() != 12 || scope.Type("big").Size != 8 {
		t.Errorf("v is %s, of %d bytes", v, v.Bytes())
	}
	if line, _ := info.LineAt(0x1006); line.Number != 10 || line.File.Path() != "/src/c.c" || info.FunctionAt(0x1020) != nil {
		t.Errorf("1006 is in %+v", line)
	}
}

func TestMalformedStabsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"x:G":                                 "a type is missing",
		"x:G1=s4a:1,0":                        `"," is missing`,
		"x:G1=s-4;":                           "not a size",
		"x:G1=r1;0;99999999999999999999;":     "too large",
		"x:G(5,1)":                            "no header number 5",
		"x:G1=Z":                              "no type of C's",
		"x:G1=" + strings.Repeat("*", 100000): "nested more than",
	} {
		if _, err := read("64 0 0 |a.c\n20 0 0 |" + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s gave %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fromPCC)
	f.Add(fromGCC)
	f.Add("64 0 0 |a.c\n20 0 0 |x:G1=2=ar1;0;9;1\n24 1 0 |old\n60 f4 0 |member\n80 ffff 4 |local")
	f.Fuzz(func(_ *testing.T, listing string) {
		info, _ := read(listing)
		if info == nil {
			return
		}
		for _, line := range info.Lines {
			for _, name := range []string{"x", "u", "n", "v"} {
				if v := info.ScopeAt(line.Address).Variable(name); v != nil {
					_, _ = v.Type.String(), v.Type.Bytes()
				}
			}
		}
	})
}
