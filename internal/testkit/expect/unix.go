package expect

import (
	"fmt"
	"regexp"
	"strings"
)

// Prompt is the shell's prompt after Login or TakeShell.
const Prompt = "guest# "

// Login logs root in to a UNIX guest, and does as TakeShell.
func (s *Session) Login() error {
	if err := s.Answer(`login: ?`, "root\r"); err != nil {
		return err
	}
	return s.TakeShell()
}

// TakeShell waits for root's prompt, and makes the shell the Bourne shell, with
// a prompt that no output is mistaken for.
func (s *Session) TakeShell() error {
	// The quotes keep the echo of each line from matching what it prints.
	if err := s.Answer(`# `, "exec /bin/sh\r"); err != nil {
		return err
	}
	if err := s.Answer(`# `, "PS1=guest'# '; PATH=/etc:/bin:/usr/bin:/usr/ucb:.; export PATH\r"); err != nil {
		return err
	}
	_, err := s.Expect(Prompt)
	return err
}

// Shell runs one line of under 256 characters, and returns its output.
func (s *Session) Shell(line string) (string, error) {
	if err := s.Send(line + "\r"); err != nil {
		return "", err
	}
	m, err := s.Expect(Prompt)
	return Reply(chatter.ReplaceAllString(m.Before, "")), err
}

// chatter is what BSD's syslogd puts on root's terminals, whenever it gets to it.
var chatter = regexp.MustCompile(`\w{3} [ \d]\d [\d:]{8} \S+ (login|syslogd|date): [^\n]*\n`)

// Reply returns what follows the echo of a line, with plain line ends and no
// padding or surrounding space.
func Reply(text string) string {
	_, text, _ = strings.Cut(text, "\n")
	return strings.TrimSpace(strings.NewReplacer("\r", "", "\x00", "", "\x7f", "").Replace(text))
}

// cleanFsck is all that BSD's fsck prints when it has no complaint.
var cleanFsck = regexp.MustCompile(`^(\*\* [^\n]*\n)+\d+ files, \d+ used, \d+ free[^\n]*$`)

// Fsck checks a BSD file system that is unmounted or quiet.
func (s *Session) Fsck(device string) error {
	out, err := s.Shell("sync; /etc/fsck -n " + device)
	if err == nil && !cleanFsck.MatchString(out) {
		err = fmt.Errorf("fsck of %s:\n%s", device, out)
	}
	return err
}
