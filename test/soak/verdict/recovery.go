package verdict

import (
	"maps"
	"slices"
	"time"
)

// Lately is the longest that a workload may go without a write, and still count as writing.
const Lately = 3 * time.Second

// Recovery reports whether every victim was writing as it should be when the fault was mended.
// took is the time until the last lost pod's successor first wrote, or 0 if no pod was lost.
func (f Fault) Recovery(acksOf func(workload string) []Ack) (took time.Duration, recovered bool) {
	for _, victim := range f.Victims {
		good := slices.DeleteFunc(slices.Clone(acksOf(victim.Workload)), func(a Ack) bool {
			return a.Began.Before(f.Injected) || a.Ended.After(f.Mended) || a.Pod == victim.Lost || victim.Revision != "" && a.Revision != victim.Revision
		})
		if !slices.ContainsFunc(good, func(a Ack) bool { return f.Mended.Sub(a.Ended) <= Lately }) {
			return 0, false
		}
		if victim.Lost != "" {
			took = max(took, slices.MinFunc(good, func(a, b Ack) int { return a.Ended.Compare(b.Ended) }).Ended.Sub(f.Injected))
		}
	}
	return took, true
}

// neverRecovered lists the kinds of fault that always outlasted unmoor. The
// schedule's own mends would otherwise hide a repair that does not work at all.
func (e Evidence) neverRecovered() []string {
	ever := map[string]bool{}
	for _, f := range e.Faults {
		if !f.Harmless {
			_, recovered := f.Recovery(e.acksOf)
			ever[f.Kind] = ever[f.Kind] || recovered
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(ever)), func(kind string) bool { return ever[kind] })
}

// interruptions lists the harmless faults that left a victim down, when no other fault had taken its pod.
func (e Evidence) interruptions() (found []Fault) {
	for _, f := range e.Faults {
		if _, recovered := f.Recovery(e.acksOf); f.Harmless && !recovered && !slices.ContainsFunc(e.Faults, f.overshadowedBy) {
			found = append(found, f)
		}
	}
	return found
}

func (f Fault) overshadowedBy(other Fault) bool {
	return other.Injected.Before(f.Mended) && f.Injected.Before(other.Mended) && slices.ContainsFunc(other.Victims, func(theirs Victim) bool {
		return theirs.Lost != "" && slices.ContainsFunc(f.Victims, func(own Victim) bool { return own.Workload == theirs.Workload })
	})
}

func (e Evidence) acksOf(workload string) []Ack {
	if at := slices.IndexFunc(e.Workloads, func(w Workload) bool { return w.Name == workload }); at >= 0 {
		return e.Workloads[at].Acks
	}
	return nil
}
