package guesttest

import (
	"context"
	"os/exec"
	"strings"
	"time"
)

// RunSIMH runs Open SIMH on a script in the working folder, and returns what it
// printed. It skips the test unless SIMH is set.
func (h *Home) RunSIMH(script string) string {
	h.t.Helper()
	program, path := Need(h.t, "SIMH"), h.Write("peer.ini", script+"quit\n")
	ctx, cancel := context.WithTimeout(h.t.Context(), 10*time.Minute)
	defer cancel()
	for {
		cmd := exec.CommandContext(ctx, program, path)
		cmd.Dir = h.Dir
		output, err := cmd.CombinedOutput()
		switch {
		case err == nil:
			return string(output)
		case !strings.Contains(string(output), "determine host system clock"):
			h.t.Fatalf("SIMH: %v\n%s", err, output[max(0, len(output)-2000):])
		}
		// On a busy host it can fail to measure the clock, and die before it reads the script.
	}
}
