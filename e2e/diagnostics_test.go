package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// DEC's diagnostics, from the folder that VAX11_DIAGS names: see docs/processor.md.

// eachProcessor runs a test with a flag for each engine, and for modelled time.
func eachProcessor(t *testing.T, test func(t *testing.T, flag string)) {
	guesttest.EachEngine(t, func(t *testing.T, engine string) { test(t, "--engine="+engine) })
	t.Run("timed", func(t *testing.T) {
		t.Parallel()
		test(t, "--mode=timed")
	})
}

// startDiagnostic loads one of DEC's programs at an address, and starts at 200.
func startDiagnostic(t *testing.T, processor, program, address, deposits string, flags ...string) *guesttest.Process {
	h := guesttest.NewHome(t)
	load := fmt.Sprintf("LOAD/START:%s %q\n", address, guesttest.Need(t, "VAX11_DIAGS", program))
	script := h.Write("start.cmd", load+deposits+"START 200\n")
	flags = append(flags, "--halted", "--script", script, "--dz", "off", processor)
	return h.Start(append([]string{"boot"}, flags...)...)
}

func TestDiagnosticEVKAA(t *testing.T) {
	eachProcessor(t, func(t *testing.T, processor string) {
		m := startDiagnostic(t, processor, "evkaa.exe", "0", "")
		m.Answer("Hit any key to continue", "\r")
		for range 2 {
			if m.Expect(`done!|HALT INST`); strings.Contains(m.Transcript(), "HALT INST") {
				t.Fatal(m.Transcript())
			}
		}
	})
}

func TestDiagnosticSupervisor(t *testing.T) {
	eachProcessor(t, func(t *testing.T, processor string) {
		// VMB is told: a MASSBUS disk, at TR8, unit 0, and boot the supervisor.
		const registers = "D R0 0\nD R1 8\nD R2 0\nD R3 0\nD R4 0\nD R5 10\nD SP 200\n"
		disk := guesttest.Need(t, "VAX11_DIAGS", "VAX_MINIMUM_DIAGS.dsk")
		m := startDiagnostic(t, processor, "vmb.exe", "200", registers, "--disk", disk+",type=rp06", "--scratch")
		m.Expect("DS> ")
		command := func(line string) string {
			before := len(m.Transcript())
			m.Send(line + "\r")
			m.Expect("DS> ")
			return m.Transcript()[before:]
		}
		for _, line := range []string{"ATTACH KA780 SBI KA0 yes yes 0 1", "ATTACH RH780 SBI RH0 8 5", "ATTACH RP06 RH0 DBA0",
			"SET LOAD DBA0:[SYSMAINT]", "SELECT KA0", "SET TRACE"} {
			command(line)
		}
		for _, program := range []struct {
			name  string
			tests int
		}{{"EVKAB", 161}, {"EVKAC", 98}, {"EVKAD", 4}, {"EVKAE", 11}} {
			report := command("RUN " + program.name)
			if !strings.Contains(report, fmt.Sprintf("Test %d:", program.tests)) ||
				!strings.Contains(report, "End of run, 0 errors detected, pass count is 1") {
				t.Errorf("%s did not pass:\n%s", program.name, report)
				continue
			}
			t.Logf("%s: %d tests, 0 errors", program.name, program.tests)
		}
	})
}
