package teardown

import (
	"errors"
	"time"

	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/sys/multipath"
	"github.com/unmoor/unmoor/mount"
)

// queueing returns a multipath map beneath m that has no path and makes I/O wait, or nil.
func (e *engine) queueing(s *mountState, m mount.Mount) *blockdev.Layer {
	e.watch.Advance()
	for _, l := range blockdev.Stack(s.disks[m.Device]).QueueingMaps() {
		if !e.unqueued[l.Number] {
			return l
		}
	}
	return nil
}

// withQueueing adds the disks whose flush and unmount would wait for a path. No signal ends that wait.
func (e *engine) withQueueing(s *mountState, blockers []blocker) []blocker {
	seen := map[mount.Device]bool{}
	for _, b := range blockers {
		seen[b.Device] = true
	}
	for _, m := range s.targets {
		if seen[m.Device] || !e.mustFlush(s, m) {
			continue
		}
		seen[m.Device] = true
		if l := e.queueing(s, m); l != nil && !hasOption(m.SuperOptions, "ro") {
			blockers = append(blockers, blocker{Mount: m, queueing: l})
		}
	}
	return blockers
}

// awaitPaths marks as Hung, and returns, the blockers whose maps have no path from now until the deadline.
func (e *engine) awaitPaths(s *mountState, blockers []blocker, deadline time.Time) (pathless []blocker) {
	defer e.watch.Excuse()()
	var unprobed []*blocker
	for i := range blockers {
		if blockers[i].health == "" {
			unprobed = append(unprobed, &blockers[i])
		}
	}
	waitsFor := map[*blocker]*blockdev.Layer{}
	waits := func(b *blocker) bool {
		waitsFor[b] = e.queueing(s, b.Mount)
		return waitsFor[b] != nil
	}
	for _, b := range multipath.AwaitPaths(unprobed, waits, deadline) {
		b.health, b.queueing = mount.Hung, waitsFor[b]
		pathless = append(pathless, *b)
	}
	return pathless
}

// hasRecovered reports whether b was in the way only for want of a path, which has returned.
func (b blocker) hasRecovered() bool { return b.queueing != nil && b.health != mount.Hung }

// An unqueueing is a map that is to fail its I/O for the rest of the run.
type unqueueing struct {
	dm     mount.Device
	points []string
	killed []mount.Holder
}

func (e *engine) planUnqueueing(s *mountState, b blocker, v *verdict) {
	if dm := b.queueing.Number; !e.unqueued[dm] {
		e.unqueued[dm] = true
		e.toUnqueue = append(e.toUnqueue, unqueueing{dm, s.pointsOf(b.Device), v.killed})
	}
}

// withoutQueueing does the rest of the run while the next map fails its I/O, which an unmount makes too.
func (e *engine) withoutQueueing(rest func() error) error {
	next := e.toUnqueue[0]
	e.toUnqueue = e.toUnqueue[1:]
	var outcome error
	done := e.watch.Excuse()
	err := multipath.WithoutQueueing(multipath.Records, next.dm, func() error {
		done()
		for _, point := range next.points {
			e.report(message{Forced: point})
		}
		if len(e.toUnqueue) == 0 {
			e.awaitExits(next.killed)
		}
		outcome = rest()
		done = e.watch.Excuse()
		return nil
	})
	done()
	if errors.Is(err, multipath.ErrHasPath) {
		return rest()
	} else if err != nil {
		return err // above all, that the setting was not restored
	}
	return outcome
}

// restoreQueueing finishes for a run that was killed. A map that cannot be restored need not be this tree's.
func (e *engine) restoreQueueing() {
	_ = e.watch.Run(0, func(func()) error { return multipath.Restore(multipath.Records) })
}
