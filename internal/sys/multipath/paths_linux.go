package multipath

import (
	"slices"
	"time"
)

// PathlessFor is how long a map must have no path before its writes are given up. By default
// multipathd checks a failed path every 5 s, so one that has returned shows twice in that time.
const PathlessFor = 12 * time.Second

// pathPoll is far less than the seconds for which multipathd keeps a path that has returned.
const pathPoll = 50 * time.Millisecond

// AwaitPaths returns those of the mounts that wait for a path at every look from now until the deadline.
// It returns as soon as none is left.
func AwaitPaths[Mounts ~[]M, M any](mounts Mounts, waits func(M) bool, deadline time.Time) (pathless Mounts) {
	for pathless = slices.Clone(mounts); ; time.Sleep(pathPoll) {
		last := time.Now().After(deadline)
		pathless = slices.DeleteFunc(pathless, func(m M) bool { return !waits(m) })
		if len(pathless) == 0 || last {
			return pathless
		}
	}
}
