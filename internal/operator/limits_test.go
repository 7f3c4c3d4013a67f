package operator

import (
	"fmt"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

func reasonOf(d *decline) string {
	if d == nil {
		return ""
	}
	return d.reason
}

func TestAPlanNeedsEachOfItsRisksAllowed(t *testing.T) {
	type risks = []finding.Risk
	const safe, disruptive, lossy, fenced = finding.Safe, finding.Disruptive, finding.Lossy, finding.Fenced
	for _, c := range []struct {
		allow, steps risks
		canFence     bool
		want         string
	}{
		{nil, risks{safe}, true, "ObserveOnly"},
		{risks{safe}, risks{safe}, false, ""},
		{risks{lossy}, risks{safe}, false, "NotAllowed"},
		{risks{safe, disruptive}, risks{lossy, safe}, false, "NotAllowed"},
		{risks{lossy}, risks{lossy, safe}, false, ""},
		{risks{safe, lossy}, risks{fenced}, true, "NotAllowed"},
		{risks{safe, disruptive, lossy}, risks{fenced, safe}, false, "NoFenceCheck"},
		{risks{disruptive}, risks{fenced, safe}, true, ""},
	} {
		var plan finding.Plan
		for _, risk := range c.steps {
			plan = append(plan, finding.Step{Risk: risk})
		}
		if got := reasonOf(Policy{Allow: c.allow}.permits(plan, c.canFence)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestBreakerOpensOnTroubleThatIsTooBig(t *testing.T) {
	for _, c := range []struct {
		nodes, silent int
		want          string
	}{{2, 0, ""}, {2, 1, ""}, {2, 2, "StaleView"}, {3, 2, "ManyNodesLost"}, {20, 4, ""}, {20, 5, "ManyNodesLost"}, {0, 0, "StaleView"}} {
		now := time.Now()
		b := newBreaker(func() time.Time { return now })
		b.heard = map[string]time.Time{}
		for node := range c.silent {
			b.hear(fmt.Sprint(node))
		}
		now = now.Add(time.Minute)
		for node := c.silent; node < c.nodes; node++ {
			b.hear(fmt.Sprint(node))
		}
		if got := reasonOf(b.open(snapshot.LeaseOverdue)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestBreakerLimitsRepairs(t *testing.T) {
	now := time.Now()
	b := newBreaker(func() time.Time { return now })
	want := func(repair, reason string) {
		t.Helper()
		if got := reasonOf(b.admit(repair)); got != reason {
			t.Errorf("%s: got %q, want %q", repair, got, reason)
		}
	}
	for range mostRepeats {
		want("db", "")
		b.made("db")
	}
	want("db", "KeepsComingBack")
	for range repairBurst - mostRepeats {
		want("other", "")
	}
	want("other", "RateLimited")
	now = now.Add(repeatWindow + time.Second)
	want("db", "")
}
