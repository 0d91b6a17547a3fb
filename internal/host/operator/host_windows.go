package operator

import (
	"net"

	"golang.org/x/sys/windows"
	"golang.org/x/term"
)

// makeRaw makes the console raw, and has it obey a terminal's escape sequences.
func makeRaw(fd int) (restore func(), err error) {
	saved, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	// These fail, harmlessly, if the output is not the console.
	var mode uint32
	_ = windows.GetConsoleMode(windows.Stdout, &mode)
	_ = windows.SetConsoleMode(windows.Stdout, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	return func() {
		_ = windows.SetConsoleMode(windows.Stdout, mode)
		_ = term.Restore(fd, saved)
	}, nil
}

func inBackground(int) bool { return false }

// ListenPrivately makes a socket and gives access to its owner alone.
func ListenPrivately(path string) (net.Listener, error) {
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := restrictToOwner(path); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

func restrictToOwner(path string) error {
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;;GA;;;OW)")
	if err != nil {
		return err
	}
	list, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	const what = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, what, nil, nil, list, nil)
}
