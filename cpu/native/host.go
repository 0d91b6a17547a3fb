package native

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/vax11/vax11/cpu/native/amd64"
	"github.com/vax11/vax11/cpu/native/arm64"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/hostcode"
)

// System is the operating system that generated code runs under. Tests put their own in its place.
var System hostcode.System = hostcode.ThisHost{}

// mayCompile lets the linker leave the compiler out of a program for any other processor.
const mayCompile = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"

func thisHost() (*backend.Host, error) {
	switch {
	case runtime.GOARCH == "arm64":
		return &arm64.Host, nil
	case !mayCompile:
		return nil, fmt.Errorf("the native engine has no back end for %s", runtime.GOARCH)
	case !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2:
		return nil, errors.New("the host's processor lacks BMI2")
	}
	return &amd64.Host, nil
}

// Available returns nil if this host can run the engine, or else the reason why not.
func Available() error {
	if _, err := thisHost(); err != nil {
		return err
	}
	memory, err := hostcode.New(System, 1)
	if err == nil {
		memory.Close()
	}
	return err
}

// Proven reports whether the engine has ever been run on this kind of host.
func Proven() bool {
	return runtime.GOOS == "linux" || runtime.GOOS == "windows" && runtime.GOARCH == "amd64"
}
