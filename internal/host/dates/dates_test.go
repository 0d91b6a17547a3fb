package dates

import (
	"testing"
	"time"

	"github.com/vax11/vax11/guest"
)

const bias, day = 1 << 28, 8640000

var bsd = guest.Family{TODRBias: bias}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func TestTODR(t *testing.T) {
	at := time.Date(1986, time.February, 1, 1, 0, 0, 0, time.FixedZone("CET", 3600))
	if got := bsd.TODR(at); got != bias+31*day {
		t.Errorf("1 February reads %d", got)
	}
	december := Battery{TODR: bias + 350*day, At: at}
	if got := december.Reading(at.Add(200 * 24 * time.Hour)); got != bias+185*day {
		t.Errorf("200 days after day 350 reads day %d", (got-bias)/day)
	}
}

func TestTheNearestYearIsChosen(t *testing.T) {
	for near, want := range map[time.Time]time.Time{
		date(1986, time.March, 1):    date(1986, time.February, 1),
		date(1986, time.December, 1): date(1987, time.February, 1),
	} {
		if got := bsd.FromTODR(bias+31*day, near); !got.Equal(want) {
			t.Errorf("near %v: got %v", near, got)
		}
	}
}

func TestAnEditIsDatedAfterTheGuestsLastWrite(t *testing.T) {
	built := time.Now().Truncate(time.Second).Add(-time.Second)
	f := NewFileTimes(built.Add(900*time.Millisecond), built, built.Add(300*time.Millisecond))
	if old := built.Add(-time.Hour); !f.ToGuest(old).Equal(old) {
		t.Errorf("an old file is dated %v", f.ToGuest(old))
	}
	if got := f.ToGuest(built.Add(600 * time.Millisecond)); got.Unix() != built.Unix()+1 {
		t.Errorf("an edit in the second of %v is dated %v", built, got)
	}
}
