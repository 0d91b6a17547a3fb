package transfer

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/internal/host/dates"
)

// maxBackdating is how much earlier than on the host a file may be dated, to keep its place in the order.
const maxBackdating = time.Minute

// guestTimes chooses the times of the copy's plain files.
//
// make cares only for their order, but the guest counts in seconds, and a source
// can be edited, built and edited again within one. Rather than wait for the next
// second, we date files a little earlier than they are: each before those that
// follow it on the host, and all before the guest's present second. Whatever the
// command writes is then newer than all of them, which is also how it is noticed.
func (w *Workdir) guestTimes(g remote) (map[string]time.Time, error) {
	now, err := g.Date()
	if err != nil {
		return nil, err
	}
	// The conversion is kept while it holds, or every file would be dated again when it was rounded the other way.
	if c := w.copy; c.times == nil || c.times.ToGuest(time.Now()).Sub(now).Abs() > guest.Slack {
		c.times = dates.NewFileTimes(now, time.Time{}, time.Time{})
	}
	w.started = now.Truncate(time.Second)
	files := slices.DeleteFunc(slices.Clone(w.files), func(f hostFile) bool { return !f.Mode().IsRegular() })
	slices.SortFunc(files, func(a, b hostFile) int { return b.ModTime().Compare(a.ModTime()) })
	times, t := make(map[string]time.Time, len(files)), w.started
	for i, f := range files {
		if i == 0 || !f.ModTime().Equal(files[i-1].ModTime()) {
			own := earliest(w.copy.times.ToGuest(f.ModTime()).Truncate(time.Second), w.started.Add(-time.Second))
			t = dates.Latest(earliest(own, t.Add(-time.Second)), own.Add(-maxBackdating))
		}
		times[f.name] = dates.Latest(t, time.Unix(0, 0))
	}
	return times, nil
}

// hostTick is the most that the clock by which a host dates files lags behind time.Now.
const hostTick = 16 * time.Millisecond

// hostTimes chooses the host's time for each of the guest's seconds in which files have changed.
//
// What the command has written keeps its order. It is dated after all that was
// sent, and before any edit that was made on the host meanwhile or that follows.
func (w *Workdir) hostTimes(g remote, changes []change) (map[int64]time.Time, error) {
	now, err := g.Date()
	if err != nil {
		return nil, err
	}
	convert, times := dates.NewFileTimes(now, time.Time{}, time.Time{}), map[int64]time.Time{}
	var written []int64
	for _, c := range changes {
		times[c.Modified.Unix()] = convert.ToHost(c.Modified)
	}
	for _, second := range slices.Sorted(maps.Keys(times)) {
		if second >= w.started.Unix() && second <= now.Unix() {
			written = append(written, second)
		}
	}
	limit := w.firstEdit(g.ctx)
	for i, second := range written {
		const step = time.Microsecond
		t := earliest(times[second], limit.Add(time.Duration(i-len(written))*step))
		times[second] = dates.Latest(t, w.began.Add(time.Duration(i)*step))
	}
	return times, nil
}

// firstEdit returns the earliest time that an edit since the scan has, or can yet be given.
func (w *Workdir) firstEdit(ctx context.Context) time.Time {
	first := time.Now().Add(-hostTick)
	if first.Sub(w.began) < time.Second { // too close to be worth a second scan
		return w.began
	}
	files, err := w.scan(ctx, ".")
	if err != nil {
		return w.began
	}
	for _, f := range files {
		if !f.IsDir() && f.ModTime().After(w.began.Add(-hostTick)) {
			first = earliest(first, f.ModTime())
		}
	}
	return first
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
