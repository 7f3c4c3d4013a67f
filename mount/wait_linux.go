package mount

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/unmoor/unmoor/internal/sys/procfs"
)

// probeStep is the unit in which a probe's time is counted, so that a starved
// or suspended worker does not take its own absence for a mount's silence.
const probeStep = 50 * time.Millisecond

// A wait is the time that probes get, in which it watches how daemons and servers treat their other callers.
type wait struct {
	table Table
	asked []*inquiry
	// done and search are nil once every probe has been answered, and once the callers have been found.
	done   <-chan struct{}
	search chan map[Device]*traffic

	fuse map[Device]*traffic
	nfs  nfsReplies
	// daemons are looked for only once a probe of FUSE has had to wait.
	daemons     atomic.Pointer[daemons]
	findDaemons sync.Once

	began time.Time
	// waited is the time so far, and searched the part of it in which no caller was watched.
	waited, searched time.Duration
}

func newWait(table Table, targets []probeTarget, asked []*inquiry, done <-chan struct{}) *wait {
	search := make(chan map[Device]*traffic, 1)
	go func() { search <- watchTraffic(table, targets) }() // what /proc shows of others can block too
	return &wait{table: table, asked: asked, done: done, search: search, began: time.Now()}
}

// until returns when nothing is left to wait for, or the callers have been watched for the timeout.
func (w *wait) until(timeout time.Duration, tick func()) {
	steps, counts := time.NewTicker(probeStep), time.NewTicker(queueStep)
	defer steps.Stop()
	defer counts.Stop()
	unanswered := w.unanswered()
	for w.watched() < timeout && w.pending() {
		select {
		case <-w.done:
			w.done = nil
		case w.fuse = <-w.search:
			w.search, w.searched = nil, w.waited
			unanswered = w.unanswered()
		case <-counts.C:
			for _, t := range unanswered {
				t.countRequests()
			}
		case <-steps.C:
			unanswered = w.unanswered()
			w.step(unanswered, timeout)
			tick()
		}
	}
}

// step looks at the others' calls once.
func (w *wait) step(unanswered []*traffic, timeout time.Duration) {
	w.waited += probeStep
	for _, t := range w.fuse {
		t.checkCallers()
	}
	if all := w.daemons.Load(); all != nil {
		for _, t := range unanswered {
			t.checkDaemon(*all, w.table, w.began)
		}
	}
	// By now, quick replies to this probe's own calls are in, and do not count.
	if w.nfs == nil && w.done != nil && w.waited >= timeout/4 {
		w.nfs = countNFSReplies(w.table)
	}
	if w.nfs != nil && len(unanswered) > 0 {
		w.findDaemons.Do(func() {
			go func() {
				pids, _ := procfs.PIDs() // without /proc, no worker would have started
				w.daemons.Store(new(findDaemons(pids)))
			}()
		})
	}
}

// goOn tells of the silent FUSE connections at once, and then after each step until there is none.
// It counts the time before the probe too, for a daemon that has not run since longAgo.
func (w *wait) goOn(longAgo time.Duration, tell func(map[Device]Report)) {
	for {
		silent := map[Device]Report{}
		for _, q := range w.asked {
			t := w.fuse[q.Device]
			if t == nil {
				continue
			}
			if r := t.judge(q.report(), w.watched()); r.Silent > 0 {
				if longAgo > 0 && t.notRun >= longAgo {
					r.Silent = max(r.Silent, t.notRun)
				}
				silent[q.Device] = r
			}
		}
		if tell(silent); len(silent) == 0 {
			return
		}
		w.until(w.watched()+probeStep, func() {})
	}
}

func (w *wait) watched() time.Duration { return w.waited - w.searched }

func (w *wait) pending() bool {
	for _, t := range w.fuse {
		if t.stalled {
			return true
		}
	}
	return w.done != nil || w.search != nil
}

// unanswered returns the FUSE connections that still have their probe.
func (w *wait) unanswered() (found []*traffic) {
	seen := map[Device]bool{}
	for _, q := range w.asked {
		if t := w.fuse[q.Device]; t != nil && !seen[q.Device] && q.report().Health == Hung {
			seen[q.Device], found = true, append(found, t)
		}
	}
	return found
}

func (w *wait) reports() []Report {
	busyServers := w.nfs.serversThatAnswered(w.table)
	reports := make([]Report, len(w.asked))
	for i, q := range w.asked {
		r := q.report()
		if r.Health == Hung && busyServers[q.Device] {
			r = Report{Health: Unknown, Reason: "its server is slow: it answers other calls, and not yet the probe"}
		} else if t := w.fuse[q.Device]; t != nil {
			r = t.judge(r, w.watched())
		}
		reports[i] = r
	}
	return reports
}
