package snapshot

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"reflect"
)

// State connects a part to its section. The zero value is that of a part with nothing to save.
type State struct {
	// Type is the type of the value that is saved.
	Type reflect.Type
	// Keep copies the state as it is now, and returns what puts it back.
	Keep func() (putBack func() error)

	upgrades []Upgrade
	save     func() ([]byte, error)
	load     func([]byte) error
}

// Of returns the State of a part that is saved as a T, which must be plain data
// in exported fields. get returns a copy, and set must refuse one that is impossible.
//
// Fields are matched by name, so one can be added freely if zero is right for old
// snapshots. Any other change needs an Upgrade at the end of the list, which makes a new version.
func Of[T any](get func() T, set func(T) error, upgrades ...Upgrade) State {
	return State{
		Type: reflect.TypeFor[T](), upgrades: upgrades,
		Keep: func() func() error {
			kept := get()
			return func() error { return set(kept) }
		},
		save: func() ([]byte, error) { return encode(get()) },
		load: func(data []byte) error {
			value, err := decode[T](data)
			if err != nil {
				return err
			}
			return set(value)
		},
	}
}

// Variable returns the State of a part that is just a variable.
func Variable[T any](v *T, upgrades ...Upgrade) State {
	s := Of(func() T { return *v }, func(value T) error { *v = value; return nil }, upgrades...)
	s.Keep = func() func() error { // an assignment would share its slices and maps
		data, err := s.save()
		return func() error { return cmp.Or(err, s.load(data)) }
	}
	return s
}

// An Upgrade turns one version of a section into the next.
type Upgrade func([]byte) ([]byte, error)

// By returns the Upgrade that f does.
func By[Old, New any](f func(Old) New) Upgrade {
	return func(data []byte) ([]byte, error) {
		old, err := decode[Old](data)
		if err != nil {
			return nil, err
		}
		return encode(f(old))
	}
}

// Version returns the version of the section that is written.
func (s State) Version() int { return 1 + len(s.upgrades) }

func (s State) restore(from section) (err error) {
	if from.Version < 1 || from.Version > s.Version() {
		return fmt.Errorf("it is of version %d, and this program reads up to version %d", from.Version, s.Version())
	}
	data := from.Data
	for _, upgrade := range s.upgrades[from.Version-1:] {
		if data, err = upgrade(data); err != nil {
			return err
		}
	}
	return s.load(data)
}

func encode[T any](value T) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(value)
	return data.Bytes(), err
}

func decode[T any](data []byte) (value T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	return value, err
}
