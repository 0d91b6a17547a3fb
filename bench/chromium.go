package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// chromium is the web page, which web/tools/terminal.ts makes look like a program on a terminal.
// The benchmark is then run from the top of the checkout, after "make web".
func chromium(site string) emulator {
	return emulator{name: "chromium", program: "node", site: site}
}

func (e emulator) inBrowser() bool { return e.site != "" }

// canRun reports whether e has a suite's devices. The page has no printer, and writes no tapes.
func (e emulator) canRun(s suite) bool { return !e.inBrowser() || !s.devices && !s.cartridges }

func (e emulator) browserCommand(dir string, s suite, address string) (*exec.Cmd, error) {
	site, err := filepath.Abs(e.site)
	if err == nil {
		_, err = os.Stat(site)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: make web builds the site", err)
	}
	cmd := exec.Command(e.program, "--import", "tsx", "tools/terminal.ts",
		site, filepath.Join(dir, "bsd.dsk"), filepath.Join(dir, "workloads.tar"), fmt.Sprint(s.megabytes), address)
	cmd.Dir = "web"
	return cmd, nil
}

// closeBrowser lets the driver end the browser and remove its files, which killing it would not.
func (p *process) closeBrowser() {
	if p.cmd.Process.Signal(os.Interrupt) == nil {
		_ = p.cmd.Wait()
	}
}
