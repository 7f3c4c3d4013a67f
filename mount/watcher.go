package mount

import (
	"context"
	"sync"
	"time"
)

// watchFor bounds how long a probe that was left in place keeps its mount busy.
const watchFor = time.Minute

// A Watcher is [Examine] for a program that may go on to abort a hung FUSE connection. It leaves the probe of such a
// connection in place for up to a minute, and keeps watching its callers, so the silence need not be timed twice.
// Its methods may be called side by side.
type Watcher struct {
	// LongAgo, if set, lets the time before the probe count as silence too, provided
	// that the kernel shows that the daemon has not run at all for at least that long.
	LongAgo time.Duration

	mu     sync.Mutex
	silent map[Device]sighting
}

// A sighting is the latest report on a connection that is still silent.
type sighting struct {
	Report
	at time.Time
}

// Examine is the function [Examine], but does not ask again a connection that has been silent since an earlier call.
func (w *Watcher) Examine(ctx context.Context, mounts []Mount, timeout time.Duration) ([]Report, error) {
	began, reports := time.Now(), make([]Report, len(mounts))
	var others []Mount
	var places []int
	for i, m := range mounts {
		var silent bool
		if reports[i], silent = w.await(ctx, m.Device, timeout, began); !silent {
			others, places = append(others, m), append(places, i)
		}
	}
	fresh, err := w.probe(ctx, others, timeout)
	if err != nil {
		return nil, err
	}
	for i, report := range fresh {
		reports[places[i]] = report
	}
	return reports, nil
}

// AwaitSilence returns once a connection that [Watcher.Examine] found hung has been silent for the span, and still is.
// It returns false if the connection is not being watched, or as soon as a call on it ends.
func (w *Watcher) AwaitSilence(ctx context.Context, connection Device, span time.Duration) (Report, bool) {
	return w.await(ctx, connection, span, time.Now())
}

func (w *Watcher) await(ctx context.Context, connection Device, span time.Duration, after time.Time) (Report, bool) {
	const interval = 10 * time.Millisecond
	for ; ctx.Err() == nil; time.Sleep(interval) {
		w.mu.Lock()
		seen, watched := w.silent[connection]
		w.mu.Unlock()
		if !watched || seen.Silent >= span && seen.at.After(after) {
			return seen.Report, watched
		}
	}
	return Report{}, false
}

// probe returns with the reports, and leaves the worker running.
func (w *Watcher) probe(ctx context.Context, mounts []Mount, timeout time.Duration) ([]Report, error) {
	watch, stop := context.WithTimeout(context.WithoutCancel(ctx), timeout+watchFor)
	defer context.AfterFunc(ctx, stop)()
	reported, ended := make(chan []Report), make(chan error, 1)
	go func() {
		defer stop()
		var silent map[Device]Report
		err := probe(watch, mounts, probeOptions{timeout, true, w.LongAgo}, func(m probeMessage) {
			w.replace(silent, m.Silent)
			if silent = m.Silent; m.Reports != nil {
				reported <- m.Reports
			}
		})
		w.replace(silent, nil)
		ended <- err
	}()
	select {
	case reports := <-reported:
		return reports, nil
	case err := <-ended:
		return nil, err
	}
}

func (w *Watcher) replace(before, now map[Device]Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.silent == nil {
		w.silent = map[Device]sighting{}
	}
	for connection := range before {
		delete(w.silent, connection)
	}
	for connection, report := range now {
		w.silent[connection] = sighting{report, time.Now()}
	}
}
