// Package e2e tests the built program as a whole, with real guests.
package e2e

import (
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

func TestMain(m *testing.M) { guesttest.Main(m) }
