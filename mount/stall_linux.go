package mount

import (
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/procfs"
)

// traffic is how a FUSE daemon treats its other callers while it is probed, since the probe alone can mislead both
// ways. A daemon may answer it from memory, as rclone does, while every read and write waits for its server.
// And a probe can go unanswered only because other requests are ahead of it.
type traffic struct {
	control *fusectl.Control
	device  Device
	callers []caller
	daemons daemons

	// stalled is true while it has callers that are sure, none of them has woken, and its daemon moves no data.
	stalled bool
	// answered is true once a caller has been, and shrank once the count of requests has fallen.
	answered, shrank bool
	// most is the highest count of requests so far.
	most int
	// notRun is for how long its daemon was last found not to have run, and ran is true once it may have.
	notRun time.Duration
	ran    bool
}

// watchTraffic finds the callers of each FUSE connection among the targets.
func watchTraffic(table Table, targets []probeTarget) map[Device]*traffic {
	all := map[Device]*traffic{}
	if !slices.ContainsFunc(targets, func(t probeTarget) bool { return t.kind().IsFUSE() }) {
		return all
	}
	control, _ := fusectl.OpenControl() // without it, no count of requests is known
	anyRequest := false
	for _, t := range targets {
		if t.kind().IsFUSE() && all[t.Device] == nil {
			all[t.Device] = &traffic{control: control, device: t.Device}
			anyRequest = anyRequest || mayHaveRequests(control, t.Device)
		}
	}
	if !anyRequest {
		return all
	}
	pids, _ := procfs.PIDs() // without /proc, no worker would have started
	var servers *daemons
	for device, callers := range findCallers(pids, table, control) {
		t := all[device]
		if t == nil {
			continue
		}
		t.callers, t.stalled = callers, slices.ContainsFunc(callers, func(c caller) bool { return c.sure })
		if t.stalled {
			if servers == nil {
				servers = new(findDaemons(pids))
			}
			t.daemons = servers.of(device, table)
		}
	}
	return all
}

// queueStep is how often requests are counted, since a caller that is answered may ask again at once.
const queueStep = 5 * time.Millisecond

func (t *traffic) countRequests() {
	if requests, known := t.control.Waiting(t.device); known {
		t.shrank, t.most = t.shrank || requests < t.most, max(t.most, requests)
	}
}

// checkCallers shows the progress of a queue whose callers ask again at once, and so keep its length.
// A connection that has no request left was not what its threads wait for: that may be a mount which was detached.
func (t *traffic) checkCallers() {
	t.stalled = t.stalled && mayHaveRequests(t.control, t.device) && (!t.daemons.sure || !t.daemons.movedData())
	for _, c := range t.callers {
		now := procfs.ReadStatus(c.tid)
		t.answered = t.answered || c.wasAnswered(now)
		t.stalled = t.stalled && (!c.sure || now.Sleeps() == c.before.Sleeps())
	}
}

// checkDaemon starts afresh if calls have ended though the daemon has not run since the probe began.
// Those were withdrawn, as another run's probe is, and not answered.
func (t *traffic) checkDaemon(all daemons, table Table, began time.Time) {
	if t.ran {
		return
	}
	// These are read first, so that an answer cannot fall between the check and the fresh start.
	requests, _ := t.control.Waiting(t.device)
	callers := slices.Clone(t.callers)
	for i, c := range callers {
		callers[i].before = procfs.ReadStatus(c.tid)
	}
	if t.notRun = all.notRunFor(t.device, table); t.notRun < time.Since(began) {
		t.notRun, t.ran = 0, true
		return
	}
	t.answered, t.shrank, t.most, t.callers = false, false, requests, callers
}

// judge corrects the report of the probe, after a watch of that length.
func (t *traffic) judge(r Report, watched time.Duration) Report {
	switch probeAnswered := r.Health == Healthy || r.Health == Unknown && r.Errno != 0; {
	case r.Health == Hung && !t.shrank && t.most > 0:
	case !probeAnswered || !t.stalled:
		return r
	case t.daemons.movedData():
		return Report{
			Health: Unknown, Reason: "a call on it gets no answer, and a daemon that may be its own is moving data",
		}
	default:
		// It answers statfs from its memory, so the count of requests shows no progress.
		r = Report{Health: Hung}
		for _, c := range t.callers {
			if c.sure {
				r.Stalled = append(r.Stalled, c.tid)
			}
		}
		slices.Sort(r.Stalled)
	}
	if !t.answered {
		r.Silent = watched
	}
	return r
}
