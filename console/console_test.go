package console

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/formats/aout"
)

var update = flag.Bool("update", false, "rewrite the transcripts with what the console prints")

// A transcript is a session at the console, followed by files. Lines that begin
// with a prompt are typed, and these are done:
//
//	# text          nothing
//	(^C), (^P)      the key
//	(keys TEXT)     type to the program
//	(script FILE)   as for --script
//	(cat FILE)      print a host's file
//	(sync?)         print what Disturbance says
//
// NAME.s is assembled for address 200 into NAME. A file in floppy/ goes on the
// floppy, and disk.s is the first block of RP0.
func TestTranscripts(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			r := newRig(t)
			for _, f := range archive.Files {
				r.install(t, f)
			}
			for line := range strings.Lines(string(archive.Comment)) {
				r.replay(t, strings.TrimSuffix(line, "\n"))
			}
			got := bytes.ReplaceAll(r.paper.Bytes(), []byte("\r"), nil)
			if *update {
				archive.Comment = got
				if err := os.WriteFile(name, txtar.Format(archive), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if d := diff.Diff(name, archive.Comment, "got", got); d != nil {
				t.Errorf("%s", d)
			}
		})
	}
}

func (r *rig) install(t *testing.T, f txtar.File) {
	name, isSource := strings.CutSuffix(f.Name, ".s")
	switch {
	case name == "disk":
		r.drives, r.firstBlock = []string{"RP0"}, assemble(t, f, 0).Image
		return
	case isSource:
		p := assemble(t, f, 0x200)
		var symbols []aout.Symbol
		for _, s := range p.Symbols {
			kind := map[asm.Segment]aout.Kind{asm.Text: aout.Text, asm.Data: aout.Data, asm.BSS: aout.BSS, asm.Absolute: aout.Absolute}
			symbols = append(symbols, aout.Symbol{Name: s.Name, Value: s.Value, Kind: kind[s.Segment], External: s.Global})
		}
		f.Data = aout.Marshal(p.Image[:p.TextSize], p.Image[p.TextSize:], uint32(p.BSSSize), p.Origin, symbols)
	}
	if name, onFloppy := strings.CutPrefix(name, "floppy/"); onFloppy {
		if r.floppy == nil {
			r.SetFloppy(blankDiskette(), "")
		}
		if err := r.floppy.(diskette).WriteFile(name, f.Data); err != nil {
			t.Fatal(err)
		}
		return
	}
	r.files[name] = &fstest.MapFile{Data: f.Data}
}

func assemble(t *testing.T, f txtar.File, origin uint32) *asm.Program {
	p, err := asm.Assemble(f.Name, f.Data, asm.Options{Origin: origin})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var action = regexp.MustCompile(`^(>>>|<<<|\(Y/N\) )(.*)$|^\((\^C|\^P|keys|script|cat|sync\?) ?(.*)\)$|^#|^$`)

func (r *rig) replay(t *testing.T, line string) {
	m := action.FindStringSubmatch(line)
	if m == nil {
		return
	}
	if text := r.paper.String(); text != "" && !strings.HasSuffix(text, "\n") {
		r.paper.WriteString("\n")
	}
	r.paper.WriteString(line + "\n")
	prompt, typed, verb, argument := m[1], m[2], m[3], m[4]
	switch {
	case prompt != "" && (r.Input() != CommandLine || r.Prompt() != prompt):
		t.Fatalf("the console is not at the prompt of %q:\n%s", line, &r.paper)
	case prompt != "":
		r.Line(typed)
	case verb == "^C":
		r.Interrupt()
	case verb == "^P":
		r.Escape()
	case verb == "keys":
		for _, key := range []byte(unescape(argument)) {
			r.Key(key)
		}
	case verb == "script":
		r.quit = false
		r.Script(argument, r.files[argument].Data)
	case verb == "cat":
		r.paper.Write(r.files[argument].Data)
	case verb == "sync?":
		_ = r.note("%q", r.debug.Disturbance())
	default:
		return
	}
	r.settle(300)
}

func (r *rig) say(line string) string {
	r.paper.Reset()
	r.Line(line)
	r.settle(20)
	return r.paper.String()
}

func TestCommandFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "D 200 5\t! five\n\nE 200\n"
	for name, text := range map[string]string{
		"LF":         clean,
		"CRLF":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":         strings.ReplaceAll(clean, "\n", "\r"),
		"lower case": strings.ToLower(clean),
		"BOM":        "\uFEFF" + clean,
		"no end":     strings.TrimSpace(clean),
		"RT-11":      clean + "\x1a\x00\x00junk",
	} {
		r := newRig(t)
		r.Script(name, []byte(text))
		if r.settle(1); r.paper.String() != "\tP 00000200 00000005\n" {
			t.Errorf("%s: %q", name, &r.paper)
		}
	}
}

func TestLimits(t *testing.T) {
	r := newRig(t)
	r.files["huge"] = &fstest.MapFile{Data: make([]byte, MaxCommandFile+1)}
	for i := range byte(MaxNesting + 1) {
		r.files[string('a'+i)] = &fstest.MapFile{Data: []byte{'@', 'b' + i}}
	}
	for line, want := range map[string]string{
		"@huge":                                 "larger than the limit",
		"@a":                                    "?a:1: b:1: c:1: d:1: e:1: f:1: g:1: h:1: i: command files may be nested 8 deep",
		"E " + strings.Repeat("(", 1000):        "nested more than 16 deep",
		"E " + strings.Repeat("0", MaxLine):     "a line may have 4096 characters",
		"E/N:FFFFFFFF 0":                        "at most 100000",
		"DISASSEMBLE 0 FFFFFFFF":                "from 1 to 10000",
		"WATCH/N:FFFFFFFF 0":                    "at most 10000",
		strings.Repeat("REPEAT ", 500) + "SHOW": "expected EXAMINE",
	} {
		if got := r.say(line); !strings.Contains(got, want) {
			t.Errorf("%.20s: %.200q", line, got)
		}
	}
}

func TestExpectFindsAMatchThatArrivesInPieces(t *testing.T) {
	const output = "zero\r\none\r\n\r\ntwo\r\n# "
	for pattern, want := range map[string]bool{
		`^one\r$`: true, `one\s+two`: true, `(?s)zero.*two`: true, `one\r\n\r\ntwo`: true, `e[^x]{4}t`: true, `# $`: true,
		`^ne`: false, `one.*two`: false,
	} {
		r := newRig(t)
		r.Resume()
		r.Escape()
		r.Line(`EXPECT "` + pattern + `"`)
		for _, b := range []byte(output) {
			programSide{r.Console}.Print(b)
			r.checkExpected()
		}
		if found := r.expect.pattern == nil; found != want {
			t.Errorf("%s: found is %v", pattern, found)
		}
	}
}

func TestRepeatUntilControlC(t *testing.T) {
	r := newRig(t)
	if got := r.say("R E/B"); !strings.HasPrefix(got, "\tP 00000000 00\n\tP 00000001 00\n") || r.Input() != ConsoleKeys {
		t.Errorf("got %q", got)
	}
	if r.Key(controlC); r.Input() != CommandLine {
		t.Error("control-C did not end it")
	}
}

func TestLinkedLinesStayOnTheFloppy(t *testing.T) {
	floppy := blankDiskette()
	first, second := newRig(t), newRig(t)
	first.SetFloppy(floppy, "")
	first.say("LINK")
	first.say("D R3 7")
	first.Interrupt()
	second.SetFloppy(floppy, "")
	if second.say("PERFORM"); second.cpu.Reg(3) != 7 || first.cpu.Reg(3) != 0 {
		t.Errorf("R3 is %X where the line was recorded, and %X where it was performed", first.cpu.Reg(3), second.cpu.Reg(3))
	}
}

func TestEveryCommandHasHelpAndItsExamplesParse(t *testing.T) {
	r := newRig(t)
	for _, name := range append(commandNames(), "@", "numbers") {
		if got := r.say("HELP " + name); strings.HasPrefix(got, "?") && name != "HElp" {
			t.Error(got)
		}
	}
	examples := regexp.MustCompile(`(?m)^  ([A-Z]{4}|SET|@)(\S| \S)*`).FindAllString(helpText, -1)
	for _, example := range examples {
		if _, err := parse(example); err != nil {
			t.Errorf("%s: %v", example, err)
		}
	}
	if len(examples) < 50 {
		t.Errorf("only %d examples were found", len(examples))
	}
}

func TestCompletion(t *testing.T) {
	r := newRig(t)
	r.install(t, txtar.File{Name: "floppy/HPSBOO.CMD", Data: []byte("HALT")})
	r.install(t, txtar.File{Name: "dir/prog.s", Data: []byte(".globl _namei\n_namei: halt\n")})
	r.say("SYMBOLS dir/prog")
	for line, want := range map[string]string{
		"EX":          "EXAMINE EXPECT",
		"bre":         "break",
		"SHOW RE":     "RECORDING REGISTERS",
		"SET MODE t":  "timed",
		"BOOT H":      "HPS",
		"@d":          "dir/",
		"LOAD dir/p":  "dir/prog",
		"BREAK nam":   "namei",
		"E/V _nam":    "_namei",
		"NONSENSE na": "",
	} {
		if got := strings.Join(r.Complete(line), " "); got != want {
			t.Errorf("%s: %q, want %q", line, got, want)
		}
	}
}

// FuzzLanguage checks that no line crashes the console, and that one that is
// refused has changed nothing.
func FuzzLanguage(f *testing.F) {
	for _, example := range regexp.MustCompile(`(?m)^  \S+( \S+)*`).FindAllString(helpText, -1) {
		f.Add("D 0 1010101\n" + example)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := newRig(t)
		r.files["restar.cmd"] = &fstest.MapFile{Data: []byte(text)}
		lines := strings.Split(text, "\n")
		for _, line := range lines[:min(len(lines), 8)] {
			r.Escape()
			r.Complete(line)
			memory, state, settings := slices.Clone(r.ram.Bytes()), r.cpu.Snapshot(), r.settings
			r.paper.Reset()
			r.Line(line)
			if strings.HasPrefix(r.paper.String(), "?") && !strings.Contains(r.paper.String(), "HALTED AT") &&
				(!bytes.Equal(memory, r.ram.Bytes()) || !reflect.DeepEqual(state, r.cpu.Snapshot()) || settings != r.settings) {
				t.Fatalf("%q was refused, and changed the machine: %s", line, &r.paper)
			}
			r.settle(3)
		}
		if err := r.Restore(r.Snapshot()); err != nil {
			t.Fatal(err)
		}
	})
}
