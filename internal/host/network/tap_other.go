//go:build !linux

package network

import "errors"

func openTAP(string, func([]byte), func(error)) (link, error) {
	return nil, errors.New("TAP devices can be used only on Linux")
}
