package station

import (
	"testing"

	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/internal/testkit/try"
)

func TestDisksOfOneNameAreNumbered(t *testing.T) {
	v, image := arrive(t, newStore()), try.Get(demo.Disk())
	v.drops(Mount, "mine.dsk", image, `mine\.dsk is in`)
	v.drops(Mount, "mine.dsk", image, `mine-2\.dsk is in`)
	v.drops(Mount, "mine.dsk", image, `mine-3\.dsk is in`)
}
