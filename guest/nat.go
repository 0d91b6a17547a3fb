package guest

import _ "embed"

//go:embed nat.sh
var natScript string

// NATCommand returns what root runs to put a system on NAT's network until its next boot, or nil if
// that is not known. With rootLogins, root may also log in over the network.
func (f Family) NATCommand(rootLogins bool) []string {
	if f.Name != bsd43.Name {
		return nil
	}
	terminals := "insecure"
	if rootLogins {
		terminals = "secure"
	}
	return []string{"sh", "-c", `echo "$1" >/etc/rc.nat && sh /etc/rc.nat start $2`, "sh", natScript, terminals}
}
