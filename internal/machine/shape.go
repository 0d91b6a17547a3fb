package machine

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"reflect"
)

// gob passes over fields that it does not know, and leaves missing ones zero. A
// machine resumed like that would run wild on its disks. So each value follows
// a checksum of its type's shape, and no one need remember to change the version.

var errShape = errors.New("it was saved by a release that keeps different state")

func encode[T any](e *gob.Encoder, value T) error {
	return cmp.Or(e.Encode(shapeOf[T]()), e.Encode(value))
}

func decode[T any](d *gob.Decoder) (value T, err error) {
	var shape uint32
	if err := d.Decode(&shape); err != nil {
		return value, err
	}
	if shape != shapeOf[T]() {
		return value, errShape
	}
	err = d.Decode(&value)
	return value, err
}

func shapeOf[T any]() uint32 {
	sum := crc32.NewIEEE()
	describe(sum, reflect.TypeFor[T]())
	return sum.Sum32()
}

// describe writes out a type, which must not contain itself.
func describe(w io.Writer, t reflect.Type) {
	fmt.Fprint(w, t.Kind(), "(")
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				fmt.Fprint(w, field.Name, " ")
				describe(w, field.Type)
			}
		}
	case reflect.Array:
		fmt.Fprint(w, t.Len())
		describe(w, t.Elem())
	case reflect.Map:
		describe(w, t.Key())
		describe(w, t.Elem())
	case reflect.Slice, reflect.Pointer:
		describe(w, t.Elem())
	}
	fmt.Fprint(w, ")")
}
