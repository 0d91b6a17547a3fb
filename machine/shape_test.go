package machine

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/internal/testkit/try"
)

var update = flag.Bool("update", false, "add new fields and versions to the record of what snapshots hold")

// A gob ignores a field that it does not know and leaves a missing one zero, so
// renaming one would quietly spoil old snapshots. The record lists every field
// of every version of every section, and a version may only gain fields.
func TestSavedFieldsAreNeverLost(t *testing.T) {
	const file = "../testdata/snapshots/fields.txt"
	m := try.Get(New(Config{Printer: lp11.NoPaper{}, Ethernet: Ethernet{MAC: [6]byte{8}}, Drives: []Drive{{Type: "rp06"}, {Type: "ra81"}, {Type: "rk07"}, {Type: "rl02"}, {Type: "ts11"}, {Type: "tu81"}}}))
	defer m.CPU.Close()
	recorded := strings.FieldsFunc(string(try.Get(os.ReadFile(file))), func(r rune) bool { return r == '\n' })
	for _, s := range m.sections() {
		prefix := fmt.Sprintf("%s, version %d: ", s.name, s.state.Version())
		now := fields(prefix, s.state.Type)
		for _, field := range recorded {
			if strings.HasPrefix(field, prefix) && !slices.Contains(now, field) {
				t.Errorf("%s has gone or changed, so the section needs a snapshot.Upgrade", field)
			}
		}
		for _, field := range now {
			if !slices.Contains(recorded, field) {
				if recorded = append(recorded, field); !*update {
					t.Errorf("%s is new: if zero is right for old snapshots, run this test with -update", field)
				}
			}
		}
	}
	if slices.Sort(recorded); *update {
		if err := os.WriteFile(file, []byte(strings.Join(recorded, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func fields(path string, t reflect.Type) (list []string) {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				list = append(list, fields(path+"."+field.Name, field.Type)...)
			}
		}
		return list
	case reflect.Array:
		return fields(fmt.Sprintf("%s[%d]", path, t.Len()), t.Elem())
	case reflect.Slice, reflect.Map:
		return fields(path+"[]", t.Elem())
	case reflect.Pointer:
		return fields(path, t.Elem())
	}
	return []string{fmt.Sprint(path, " ", t.Kind())}
}
