package cputest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// eachFile runs a subtest for each file of cases.
func eachFile(t *testing.T, test func(*testing.T, []*Case)) {
	files, _ := filepath.Glob("../testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			test(t, readCases(t, file))
		})
	}
}

func readCases(t *testing.T, file string) []*Case {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := Parse(filepath.Base(file), string(text))
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func start(t *testing.T, c *Case) *State {
	s, err := c.Start()
	if err != nil {
		t.Fatalf("%s: %v", c.Name, err)
	}
	return s
}

func mustRun(t *testing.T, engine Engine, s *State) *State {
	end, err := engine.Run(s)
	if err != nil {
		t.Fatalf("%s: %v", engine.Name, err)
	}
	return end
}

func check(t *testing.T, c *Case, engine string, got *State) {
	if diffs, err := c.Check(got); err != nil {
		t.Errorf("%s: %v", c.Name, err)
	} else if diffs != nil {
		t.Errorf("%s (%s): %s", c.Name, engine, strings.Join(diffs, "; "))
	}
}

// blockEnd returns where a BPT can go without being run, given how the case ends. The native
// engine does not compile a block that is mostly HALTs, as one that runs on through zeros is.
func blockEnd(c *Case, end *State) uint32 {
	halt := CodeAddr + uint32(len(c.program.Image))
	if pc := end.PC % MemorySize; pc > halt && pc < halt+16 {
		halt = pc
	}
	if end.PSL&isa.PSLCM != 0 {
		return halt + 2
	}
	return halt + 1
}

// runCase checks a case on every engine, and reports whether any generated code ran.
func runCase(t *testing.T, c *Case) (compiled bool) {
	s := start(t, c)
	var last *State // unwound by its check
	for _, engine := range Engines() {
		var bpt uint32
		if engine.Config.Engine == cpu.Native && last != nil {
			if at := blockEnd(c, last); s.Memory[at] == 0 && last.Memory[at] == 0 {
				bpt, s = at, s.Clone()
				s.Memory[bpt] = byte(isa.BPT)
			}
		}
		got, err := engine.Run(s)
		if err != nil {
			t.Errorf("%s (%s): %v", c.Name, engine.Name, err)
			continue
		}
		if bpt != 0 {
			got.Memory[bpt] ^= byte(isa.BPT)
		}
		check(t, c, engine.Name, got)
		last, compiled = got, compiled || got.Compiled
	}
	return compiled
}

func TestCases(t *testing.T) {
	eachFile(t, func(t *testing.T, cases []*Case) {
		compiled := 0
		for _, c := range cases {
			if runCase(t, c) {
				compiled++
			}
		}
		t.Logf("%d cases, of which %d ran generated code", len(cases), compiled)
		// An instruction that is traced or resumed is never compiled, nor is a block that is all routines.
		if cpu.NativeAvailable() && compiled < len(cases)*7/10 {
			t.Error("that is too few to test the native engine")
		}
	})
}

// TestUnnamedChangeFails checks the checker: each case leaves one change unsaid.
func TestUnnamedChangeFails(t *testing.T) {
	for code, want := range map[string]string{
		"movl $1,r3":          "r3=1, want a3a3a3a3",
		"movb $1,*$0x1ffff":   "@1fffc=1000000, want 0",
		"tstl $0":             "cc=Z, want -",
		"bispsw $0x20":        "psl=20, want 0",
		"mtpr $4,$USP":        "usp=4, want 5000",
		"movab 4(sp),sp":      "ksp=8004, want 8000",
		"brb .+3":             "pc=1003, want 1002",
		"chmk $1":             "took=chmk,1, want nothing",
		"bpt\nwant pc=1000 ":  "took=breakpoint, want nothing",
		"nop\nwant took=xfc ": "took=nothing, want xfc",
	} {
		cases, err := Parse("test", "case one\n"+code+"\n")
		if err != nil {
			t.Fatal(err)
		}
		got := mustRun(t, Engines()[0], start(t, cases[0]))
		if diffs, err := cases[0].Check(got); err != nil || strings.Join(diffs, "; ") != want {
			t.Errorf("%s: got %q, %v; want %q", code, diffs, err, want)
		}
	}
}

func TestNoAccelerator(t *testing.T) {
	cases, err := Parse("test", "case ACCS reads as zero\nmfpr $ACCS,r0\nwant r0=0 cc=Z")
	if err != nil {
		t.Fatal(err)
	}
	check(t, cases[0], "portable", mustRun(t, Engine{}, start(t, cases[0])))
}

// An adaptor writes memory behind the processor's back, which no case can do.
func TestDMAOverwritesCode(t *testing.T) {
	cases, err := Parse("test", "case loop\n1: incl r1; sobgtr r0,1b\ngiven r0=1000 r1=0")
	if err != nil {
		t.Fatal(err)
	}
	for _, engine := range Engines() {
		s, ram := start(t, cases[0]), mem.NewRAM(MemorySize)
		ram.Write(0, s.Memory)
		c := cpu.New(engine.Config, sbi.New(), ram)
		c.SetTimed(engine.Timed)
		for _, want := range []int32{0x1000, -0x1000} {
			if err := load(c, s); err != nil {
				t.Fatal(err)
			}
			if c.Run(timeLimit); int32(c.Reg(isa.R1)) != want {
				t.Errorf("%s: r1=%x, want %x", engine.Name, int32(c.Reg(isa.R1)), want)
			}
			ram.Write(CodeAddr, []byte{byte(isa.DECL)})
		}
		c.Close()
	}
}
