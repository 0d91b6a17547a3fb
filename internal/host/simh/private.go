package simh

import (
	"fmt"
	"path/filepath"
)

// What a guest is given, it can send out. So a file that gives it anything of the user's own may not
// also give it a network. Programs for the VAX, and images that are near the file, are not counted.

// programName fits names such as boot, boot42, vmunix and VMB.EXE.
var programName = pattern(`(?i)^(\w*boot\w*|\w*unix|netbsd|vmb\w*)(\.(\d[\w.]*|bsd\w*))?$|\.(exe|bin|boot|rom|out)$`)

// placeVariable fits the variables that only say who and where the user is.
var placeVariable = pattern(`(?i)^(home|userprofile|user|username|pwd|te?mp|tmpdir|os)$`)

func (r *reader) givePrivate(what string) {
	if r.private == "" {
		r.private = fmt.Sprintf("%v uses %s", r.at, what)
	}
}

// giveFile notes that the guest can read a file.
func (r *reader) giveFile(path string) {
	near, hidden := r.where(path)
	isProgram := programName().MatchString(filepath.Base(realPath(path)))
	if hidden || checkRegular(path) != nil || !isProgram && (!near || !namedAsImage(path) && !isImage(path)) {
		r.givePrivate(path)
	}
}

// checkLeak is for when the whole file has been read.
func (r *reader) checkLeak() {
	if link := r.file.Flags["net"]; link != nil && r.private != "" && !r.Force {
		r.refusals = append(r.refusals, fmt.Errorf("%v: the guest would have a network, and %s, which may be private; "+
			"--net %s or --force allows that, and --net off starts it without one", r.networkAt, r.private, link[0]))
	}
}
