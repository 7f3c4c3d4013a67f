package operator

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A repair that was needed mostRepeats times within repeatWindow does not last, and a person should look.
	mostRepeats  = 3
	repeatWindow = time.Hour

	repairEvery = 20 * time.Second
	repairBurst = 10

	// staleAfter is twice the time in which every live node renews its Lease.
	staleAfter = 20 * time.Second
	// mostLostPercent of the nodes may look lost at once, and always one.
	mostLostPercent = 20
)

// A breaker stops repairs when the trouble looks bigger than they are for.
type breaker struct {
	now     func() time.Time
	limiter *rate.Limiter

	mu      sync.Mutex
	repairs map[string][]time.Time
	// heard has, by node, when its Lease was last seen to change. It is nil for the agent, which does not watch them.
	heard map[string]time.Time
}

func newBreaker(now func() time.Time) *breaker {
	return &breaker{now: now, limiter: rate.NewLimiter(rate.Every(repairEvery), repairBurst), repairs: map[string][]time.Time{}}
}

func (b *breaker) hear(node string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.heard[node] = b.now()
}

func (b *breaker) forget(node string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.heard, node)
}

// silentFor is zero for a node that has no Lease.
func (b *breaker) silentFor(node string) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last, known := b.heard[node]; known {
		return b.now().Sub(last)
	}
	return 0
}

// open says why no repair at all may begin.
func (b *breaker) open(overdue time.Duration) *decline {
	b.mu.Lock()
	defer b.mu.Unlock()
	lost, fresh := 0, false
	for _, last := range b.heard {
		if b.now().Sub(last) >= overdue {
			lost++
		}
		fresh = fresh || b.now().Sub(last) < staleAfter
	}
	switch {
	case b.heard == nil:
	case !fresh:
		return declined("StaleView", "No node's Lease has been seen to change for %s, so unmoor's own view of the cluster may be stale.", staleAfter)
	case lost > max(1, len(b.heard)*mostLostPercent/100):
		return declined("ManyNodesLost", "%d of %d nodes look lost at once, which is more likely a fault of the network.", lost, len(b.heard))
	}
	return nil
}

// admit says why this repair may not begin now. If it may, that counts against the rate.
func (b *breaker) admit(repair string) *decline {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, times := range b.repairs {
		if b.repairs[key] = slices.DeleteFunc(times, func(at time.Time) bool { return b.now().Sub(at) > repeatWindow }); len(b.repairs[key]) == 0 {
			delete(b.repairs, key)
		}
	}
	if len(b.repairs[repair]) >= mostRepeats {
		return declined("KeepsComingBack", "This repair has been made %d times within %s.", mostRepeats, repeatWindow)
	}
	if !b.limiter.AllowN(b.now(), 1) {
		return declined("RateLimited", "Many repairs have just been begun. This one waits its turn.")
	}
	return nil
}

// made counts a repair that changed something.
func (b *breaker) made(repair string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.repairs[repair] = append(b.repairs[repair], b.now())
}
