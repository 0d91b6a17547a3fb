package drive

import (
	"testing"

	"github.com/vax11/vax11/sbi"
)

func TestTableAgreesWithItself(t *testing.T) {
	if RP06.Size() != 174_423_040 || DiskNamed("Rp06") != RP06 || DiskNamed("te16") != nil || TapeNamed("ts11") != TS04 {
		t.Error("wrong size or name")
	}
	for _, d := range Disks() {
		if d.Cylinder(d.Blocks-1) != d.Cylinders-1 {
			t.Errorf("%s: %d blocks do not end on its last cylinder", d, d.Blocks)
		}
	}
}

func TestSeekCurveMeetsItsThreePoints(t *testing.T) {
	for _, d := range Disks() {
		var sum, pairs, last sbi.Cycle
		for distance := 1; distance < d.Cylinders; distance++ {
			now := d.SeekTime(distance, 0)
			if now < last {
				t.Fatalf("%s: %d cylinders are quicker than fewer", d, distance)
			}
			last = now
			sum += now * sbi.Cycle(d.Cylinders-distance)
			pairs += sbi.Cycle(d.Cylinders - distance)
		}
		mean := sum / pairs
		if d.SeekTime(7, 8) != d.SeekMin || last != d.SeekLimit || mean < d.SeekMean*99/100 || mean > d.SeekMean*101/100 {
			t.Errorf("%s: %d, %d and %d cycles", d, d.SeekTime(7, 8), mean, last)
		}
	}
}

func TestChangingCylinderLosesATurn(t *testing.T) {
	within, end := RP06.Access(0, 0, 396, 22)
	across, further := RP06.Access(0, 0, 396, 44)
	if within != 0 || across != 0 || end != RP06.Turn() || further != 3*RP06.Turn() {
		t.Errorf("got %d to %d, and %d to %d", within, end, across, further)
	}
}
