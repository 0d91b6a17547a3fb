//go:build !linux

package main

import (
	"errors"
	"time"
)

const canTimeProcessor = false

func processorTime(int) (time.Duration, error) { return 0, errors.New("-cpu needs Linux") }

// peakResident returns 0, for unknown.
func peakResident(int) float64 { return 0 }
