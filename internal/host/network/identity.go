package network

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"

	"github.com/vax11/vax11/devices/deuna"
	"github.com/vax11/vax11/internal/host/control"
	"github.com/vax11/vax11/internal/host/image"
)

// An Identity is a random secret that tells this user on this computer from everyone else.
type Identity string

// OwnIdentity returns the one in the data folder, which it makes if need be. A user with no home to
// write in has a new one each time.
func OwnIdentity() Identity {
	fresh := rand.Text()
	dir, err := control.PrivateFolder(control.Folder)
	if err != nil {
		return Identity(fresh)
	}
	file := filepath.Join(dir, "network.key")
	if _, err := os.Stat(file); err != nil {
		_ = image.CreateFrom(file, false, strings.NewReader(fresh)) // another machine may get there first
	}
	if kept, _ := os.ReadFile(file); len(kept) > 0 {
		return Identity(kept)
	}
	return Identity(fresh)
}

// Sign returns what only this identity can make of some text.
func (id Identity) Sign(text string) []byte {
	mac := hmac.New(sha256.New, []byte(id))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// MAC returns the address, in DEC's range, of the machine with a name.
func (id Identity) MAC(machine string) deuna.MAC {
	serial := id.Sign("address of " + machine)
	return deuna.MAC{0x08, 0x00, 0x2B, serial[0], serial[1], serial[2]}
}
