package node

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/internal/fusectl"
	"github.com/unmoor/unmoor/internal/procfs"
	"github.com/unmoor/unmoor/mount"
)

// awaitSilence tells a hung daemon from a slow one, for which it refuses. A request can
// go unanswered only because others are ahead of it, so those are watched too. With
// neither hung nor an error, the connection has died by itself.
func (r *run) awaitSilence(m sighting, connection *fusectl.Connection, callers []int) (hung bool, err error) {
	waiters := waitingThreads(callers)
	var shrank bool
	var watching errgroup.Group
	watching.Go(func() (err error) {
		shrank, err = queueShrinks(connection, r.HungAfter)
		return err
	})

	switch health, err := r.probe(m, r.HungAfter); {
	case err != nil || health == mount.Dead:
		return false, err
	case health == mount.Healthy:
		return false, refuse("%s is not hung: its daemon answered within %v", r.Path, r.HungAfter)
	case health != mount.Hung:
		return false, refuse("%s cannot be asked whether it is hung: it is hidden, or closed to root", r.Path)
	}
	if err := watching.Wait(); err != nil {
		return false, err
	}
	if shrank || waiters.anyMovedOn() {
		// A caller that was killed looks the same, so another try may get through.
		return false, refusal(true, "%s may only be slow: other requests to its daemon ended during the wait", r.Path)
	}
	return true, nil
}

// queueShrinks reports whether the number of unanswered requests falls within the span.
// The span ends before the probe's, which begins later, and whose request is then withdrawn.
func queueShrinks(connection *fusectl.Connection, span time.Duration) (bool, error) {
	const interval = 5 * time.Millisecond
	most := 0
	for end := time.Now().Add(span); ; time.Sleep(interval) {
		now, err := connection.Waiting()
		if err != nil || time.Now().After(end) {
			return false, err
		} else if now < most {
			return true, nil
		}
		most = now
	}
}

// waiters gives, by its folder in /proc, how often each thread had gone to sleep. They
// show the progress of a queue whose callers ask again at once, and so keep its length.
type waiters map[string]string

const sleeps = "voluntary_ctxt_switches"

func waitingThreads(pids []int) waiters {
	found := waiters{}
	for _, pid := range pids {
		threads, _ := filepath.Glob(procfs.Path(pid, "task/*")) // the pattern is valid
		for _, thread := range threads {
			if where, _ := os.ReadFile(thread + "/wchan"); strings.Contains(string(where), "request_wait_answer") {
				found[thread] = readStatus(thread).field(sleeps)
			}
		}
	}
	return found
}

func (w waiters) anyMovedOn() bool {
	for thread, before := range w {
		// A signal wakes a thread too, and stays pending while it waits on.
		if now := readStatus(thread); now.field(sleeps) != before && now.pending() == 0 {
			return true
		}
	}
	return false
}
