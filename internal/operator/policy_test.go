package operator

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/finding"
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

func TestOnlyTheRevisionThatWasUndoneCountsAsSuch(t *testing.T) {
	for mark, want := range map[string]bool{
		`{"version":1,"uid":"own"}`: true, `{"version":1,"uid":"copied"}`: false, `{"version":2}`: true, `damaged`: true,
	} {
		if got := wasUndone(&metav1.ObjectMeta{UID: "own", Annotations: map[string]string{undoneAnnotation: mark}}); got != want {
			t.Errorf("%s: got %t", mark, got)
		}
	}
	if wasUndone(&metav1.ObjectMeta{UID: "own"}) {
		t.Error("a revision with no mark counts as undone")
	}
}
