package lower

import (
	"testing"

	"github.com/vax11/vax11/cpu/native/ssa"
)

func TestPlacesSurvivePacking(t *testing.T) {
	for _, at := range []ssa.Location{0, 31, 127, 128, 255, 256, 16383, ssa.Nowhere} {
		for _, plus := range []uint32{0, 1, 0x7FFF, 0x8000, 0xFFFF, 0x10000, 0x7FFF8000, 0x80000000, 0xFFFF7FFF, 0xFFFF8000, 0xFFFFFFFF} {
			var room [3]packed
			want := ssa.Place{Name: 14, At: at, Plus: plus}
			end := room[0].pack(want)
			small := (at < 128 || at == ssa.Nowhere) && plus+0x8000 < 0x10000
			if got, next := room[0].unpack(); got != want || next != end || small != (end == &room[1]) {
				t.Errorf("%+v is packed as %+v, and comes back as %+v", want, room, got)
			}
		}
	}
}
