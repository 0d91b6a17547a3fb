package guest

import (
	"cmp"
	"strings"

	"github.com/vax11/vax11/debug"
)

// sysentTable is a kernel's table of system calls. A call is named after the routine that
// the table gives for it, so one that has been added to a kernel has its name too.
type sysentTable struct {
	kernelView
	sysent, length uint32
	names          uint32 // of syscallnames
	exit           uint32 // the routine of the first call
	errors         []string
}

func newSysentTable(k kernelView) sysentTable {
	t := sysentTable{kernelView: k, sysent: k.symbol("sysent"), length: k.extent("sysent"), names: k.symbol("syscallnames"), exit: k.symbol("rexit")}
	if t.errors = strings.Fields(v7Errors); k.has("socreate") {
		t.errors = append(t.errors, strings.Fields(berkeleyErrors)...)
	}
	if len(t.errors) >= 35 && (k.has("pgrphash") || k.has("alllwp")) { // POSIX wanted EAGAIN to be EWOULDBLOCK
		t.errors[11-1], t.errors[35-1] = "EDEADLK", "EAGAIN"
	}
	return t
}

// Call implements debug.System.
func (t *sysentTable) Call(number uint32) (debug.Call, bool) {
	entrySize := uint32(8)                              // a count of arguments, and a routine
	if t.long(t.sysent+12+4) == t.exit && t.exit != 0 { // Ultrix adds a longword
		entrySize = 12
	}
	if number == 0 {
		return debug.Call{Name: "syscall", Indirect: true, Result: debug.Decimal}, true
	}
	if number >= t.length/entrySize {
		return debug.Call{}, false
	}
	entry := t.sysent + number*entrySize
	routine, offset := t.kernel.Symbols.Name(t.long(entry + 4))
	name := strings.TrimPrefix(routine, "_")
	if offset != 0 || name == "" || name == "nosys" || name == "nullsys" {
		return debug.Call{}, false
	}
	return describeCall(cmp.Or(callNames[name], name), t.long(entry)&0xFF), true
}

// ErrorName implements debug.System.
func (t *sysentTable) ErrorName(number uint32) string {
	if number-1 < uint32(len(t.errors)) {
		return t.errors[number-1]
	}
	return ""
}

// describeCall shows in hexadecimal any argument that callForms does not know.
func describeCall(name string, arguments uint32) debug.Call {
	const most = 12
	forms, result, _ := strings.Cut(callForms[name], "=")
	forms += strings.Repeat("x", most)
	return debug.Call{Name: name, Arguments: []debug.Form(forms[:min(arguments, most)]), Result: debug.Form(cmp.Or(result, "d")[0])}
}

// callNames has the manual's name for each routine that has another.
var callNames = map[string]string{
	"rexit": "exit", "exec": "execv", "exece": "execve", "gtime": "time", "sbreak": "brk", "obreak": "brk", "seek": "lseek",
	"smount": "mount", "sumount": "umount", "saccess": "access", "ssig": "signal", "ossig": "signal", "sysacct": "acct",
	"sysphys": "phys", "syslock": "lock", "mpxchan": "mpx", "smmap": "mmap", "ovadvise": "vadvise", "qquota": "quota",
	"owait": "wait", "ocreat": "creat",
}

// callForms gives a debug.Form for each argument of a call and, after "=", for a result that is not decimal.
var callForms = func() map[string]string {
	forms := map[string]string{}
	for form, names := range map[string]string{
		"d=n": "exit", "x=n": "sigreturn setcontext", "svx=e": "execv execve", "=p": "pipe", "o=o": "umask",
		"x=x": "sigblock sigsetmask", "dx=x": "signal", "xdxxd=x": "mmap",
		"drd": "read recv recvfrom pread", "dwd": "write send sendto pwrite", "srd": "readlink", "wd": "sethostname",
		"sxo": "open", "so": "creat chmod mkdir mkfifo access", "sox": "mknod", "sdd": "chown lchown truncate",
		"ss": "link symlink rename mount", "do": "fchmod",
		"s": "unlink chdir chroot rmdir umount unmount acct swapon stat lstat ostat utime utimes statfs revoke",
		"d": "close fstat ioctl fsync fchdir setuid setgid seteuid setegid alarm nice getpgrp stty gtty select wait4 " +
			"sigvec sigaction sigprocmask setitimer getitimer getrusage getrlimit setrlimit getgroups setgroups accept sendmsg recvmsg",
		"dd":  "dup dup2 kill killpg setpgrp setpgid setreuid setregid listen shutdown flock ftruncate getpriority fcntl ptrace",
		"ddd": "lseek socket socketpair fchown setpriority", "dxd": "connect bind readv writev getdirentries getdents",
	} {
		for _, name := range strings.Fields(names) {
			forms[name] = form
		}
	}
	return forms
}()

// The names of errors, from 1.
const (
	v7Errors = `EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT ENOTBLK EBUSY EEXIST
		EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM ERANGE`
	berkeleyErrors = `EWOULDBLOCK EINPROGRESS EALREADY ENOTSOCK EDESTADDRREQ EMSGSIZE EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT
		ESOCKTNOSUPPORT EOPNOTSUPP EPFNOSUPPORT EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL ENETDOWN ENETUNREACH ENETRESET ECONNABORTED
		ECONNRESET ENOBUFS EISCONN ENOTCONN ESHUTDOWN ETOOMANYREFS ETIMEDOUT ECONNREFUSED ELOOP ENAMETOOLONG EHOSTDOWN EHOSTUNREACH
		ENOTEMPTY EPROCLIM EUSERS EDQUOT`
)
