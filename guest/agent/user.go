package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// User is an account in the guest.
type User struct {
	Name, Home, Shell string
	UID, GID          uint32
	groups            []uint32
}

// LookupUser reads an account from /etc/passwd. Root needs no entry there.
func (p *Process) LookupUser(name string) (User, error) {
	for _, fields := range p.records("/etc/passwd") {
		if len(fields) < 7 || fields[0] != name {
			continue
		}
		uid, uidErr := strconv.ParseInt(fields[2], 10, 32)
		gid, gidErr := strconv.ParseInt(fields[3], 10, 32)
		if uidErr != nil || gidErr != nil {
			return User{}, fmt.Errorf("the guest's /etc/passwd has no numbers for %q", name)
		}
		u := User{name, cmp.Or(fields[5], "/"), cmp.Or(fields[6], "/bin/sh"), uint32(uid), uint32(gid), []uint32{uint32(gid)}}
		const maxGroups = 8 // of 4.2BSD
		for _, group := range p.records("/etc/group") {
			if len(group) == 4 && len(u.groups) < maxGroups && slices.Contains(strings.Split(group[3], ","), name) {
				if gid, err := strconv.ParseInt(group[2], 10, 32); err == nil && uint32(gid) != u.GID {
					u.groups = append(u.groups, uint32(gid))
				}
			}
		}
		return u, nil
	}
	if name == "root" {
		return User{Name: name, Home: "/", Shell: "/bin/sh", groups: []uint32{0}}, nil
	}
	return User{}, cmp.Or(context.Cause(p.alive), fmt.Errorf("the guest has no user %q", name))
}

func (p *Process) records(file string) (records [][]string) {
	const limit = 4 << 20
	text, _ := p.ReadFile(file, limit) // one that cannot be read has none
	for line := range strings.SplitSeq(string(text), "\n") {
		records = append(records, strings.Split(line, ":"))
	}
	return records
}

// become gives the process a user's rights, for good.
func (p *Process) become(u User) error {
	if !p.system.berkeley {
		_, gidErr := p.call(v7Setgid, u.GID)
		_, uidErr := p.call(v7Setuid, u.UID)
		return cmp.Or(gidErr, uidErr)
	}
	_, groupsErr := p.callWith(longs(u.groups...), bsdSetgroups, uint32(len(u.groups)), p.buffer)
	_, gidErr := p.call(bsdSetregid, u.GID, u.GID)
	_, uidErr := p.call(bsdSetreuid, u.UID, u.UID)
	return cmp.Or(groupsErr, gidErr, uidErr)
}
