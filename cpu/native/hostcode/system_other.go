//go:build !unix && !windows

package hostcode

import "errors"

// PageSize implements System.
func (ThisHost) PageSize() int { return 1 }

// Map implements System.
func (ThisHost) Map(int, Access) ([]byte, error) { return nil, errors.ErrUnsupported }

// Unmap implements System.
func (ThisHost) Unmap([]byte) {}

// Protect implements System.
func (ThisHost) Protect([]byte, Access) error { return errors.ErrUnsupported }
