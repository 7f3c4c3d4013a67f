package verdict

import (
	"fmt"
	"slices"
	"time"
)

// consequence is the longest from a detach to the first write on the next node: the kubelet's longest back-off, and some.
const consequence = 3 * time.Minute

// A tenure is the time from a writer's first write to its last, for all of which its node had the volume mounted.
type tenure struct {
	Writer
	from, until time.Time
}

func tenures(acks []Ack) (all []tenure) {
	index := map[Writer]int{}
	for _, a := range slices.SortedFunc(slices.Values(acks), func(a, b Ack) int { return a.Began.Compare(b.Began) }) {
		if _, known := index[a.Writer]; !known {
			index[a.Writer], all = len(all), append(all, tenure{Writer: a.Writer, from: a.Began})
		}
		all[index[a.Writer]].until = a.Ended
	}
	return all
}

// A Clash is a disk being used on a second node before the first had let go.
type Clash struct {
	Kind          Kind
	First, Second string
	At            time.Time
	For           time.Duration
}

// SecondWriters finds every two writers on different nodes whose times overlap.
func SecondWriters(acks []Ack) (found []Clash) {
	all := tenures(acks)
	for i, first := range all {
		for _, second := range all[i+1:] {
			if second.Node != first.Node && second.from.Before(first.until) {
				both := min(first.until.Sub(second.from), second.until.Sub(second.from))
				found = append(found, Clash{SecondWriter, first.Node, second.Node, second.from, both})
			}
		}
	}
	return found
}

func (c Clash) problem(workload string) Problem {
	detail := fmt.Sprintf("%s joined %s at %s", c.Second, c.First, c.At.Format(time.TimeOnly))
	if c.Kind == SecondWriter {
		detail += fmt.Sprintf(", and both wrote for %s", c.For.Round(10*time.Millisecond))
	}
	return Problem{c.Kind, workload, detail}
}

// judgeWriters reports whether two nodes had the disk, and only ever by Kubernetes' doing.
func (v *Verdict) judgeWriters(e Evidence, w Workload) (kubernetesAlone bool) {
	if w.Disk == "" {
		return false
	}
	clashes := SecondWriters(w.Acks)
	for _, d := range e.DoubleAttaches {
		if d.Disk == w.Disk {
			clashes = append(clashes, Clash{Kind: SecondAttach, First: d.MountedOn, Second: d.AttachedTo, At: d.At})
		}
	}
	kubernetesAlone = len(clashes) > 0
	for _, c := range clashes {
		problem := c.problem(w.Name)
		forced := slices.IndexFunc(e.ForcedDetaches, func(d ForcedDetach) bool {
			return d.Disk == w.Disk && d.Node == c.First && c.follows(d.At, d.At)
		})
		tainted := slices.ContainsFunc(e.Taints, func(t Taint) bool { return t.Node == c.First && c.follows(t.From, t.Until) })
		if tainted {
			problem.Detail += ", after " + c.First + " was tainted out-of-service"
		}
		if tainted || forced < 0 {
			v.Failures, kubernetesAlone = append(v.Failures, problem), false
			continue
		}
		detached := e.ForcedDetaches[forced].At
		problem.Detail += ", after a forced detach at " + detached.Format(time.TimeOnly)
		v.ByKubernetes = append(v.ByKubernetes, problem)
		if !slices.ContainsFunc(e.Warnings, func(warning Warning) bool {
			return warning.concerns(w.Name, c.First) && warning.From.Before(detached) && detached.Sub(warning.Until) < consequence
		}) {
			v.fail(NoWarning, w.Name, "no incident warned of the forced detach at "+detached.Format(time.TimeOnly))
		}
	}
	return kubernetesAlone
}

// follows reports whether something that lasted from one time until another can have led to the clash.
func (c Clash) follows(from, until time.Time) bool {
	// A taint is seen up to a second late, and the writers' clock is in hundredths.
	const slack = 2 * time.Second
	return from.Before(c.At.Add(slack)) && c.At.Sub(until) < consequence
}

// wasOff reports whether the node had no power when the taint came.
func (e Evidence) wasOff(t Taint) bool {
	// A fault is dated once it has taken effect, and the observer is blind while the API server restarts.
	const early, late = 5 * time.Second, 20 * time.Second
	return slices.ContainsFunc(e.Faults, func(f Fault) bool {
		return f.Off && f.Target == t.Node && t.From.After(f.Injected.Add(-early)) && t.From.Before(f.Mended.Add(late))
	})
}
