package snapshot

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"slices"
)

// A Key is a secret to sign snapshots with. A signature covers the contents and every other section,
// so it is of no use in a snapshot that has another guest in it.
type Key []byte

const signatureSection = "signature"

func (k Key) newMAC() hash.Hash { return hmac.New(sha256.New, k) }

func isSignature(s section) bool { return s.Name == signatureSection }

func (f *File) unsigned() []section { return slices.DeleteFunc(slices.Clone(f.sections), isSignature) }

// sum finishes a signature whose hash has been given the contents. The lengths follow what
// they measure, so that no bytes can be moved between the contents and a section.
func sum(mac hash.Hash, sections []section) []byte {
	for _, s := range sections {
		label := fmt.Appendf(nil, "%q %d", s.Name, s.Version)
		mac.Write(s.Data)
		mac.Write(label)
		_ = binary.Write(mac, binary.LittleEndian, []int64{int64(len(s.Data)), int64(len(label))}) // a hash takes anything
	}
	_ = binary.Write(mac, binary.LittleEndian, int64(len(sections)))
	return mac.Sum(nil)
}

// Signed reports whether the snapshot has a signature, right or wrong.
func (f *File) Signed() bool {
	return f.contents != nil && slices.ContainsFunc(f.sections, isSignature)
}

// SignedWith reports whether the snapshot is just as it was written with a key. It reads the whole file.
func (f *File) SignedWith(key Key) bool {
	if !f.Signed() {
		return false
	}
	mac := key.newMAC()
	_, err := io.Copy(mac, io.NewSectionReader(f.contents, 0, f.contents.Size()))
	return err == nil && hmac.Equal(f.sections[slices.IndexFunc(f.sections, isSignature)].Data, sum(mac, f.unsigned()))
}
