package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Kind is a promise that was broken.
type Kind string

// The kinds of problem.
const (
	LostRecord      Kind = "lost record"
	DamagedDisk     Kind = "damaged disk"
	SecondWriter    Kind = "second writer"
	SecondAttach    Kind = "attached while mounted elsewhere"
	TaintedAlive    Kind = "tainted while it ran"
	Interrupted     Kind = "stopped writing for no cause"
	NoWarning       Kind = "no warning"
	Unexplained     Kind = "stuck, with no incident that says why"
	LeftoverPod     Kind = "pod left behind"
	NothingWritten  Kind = "nothing written"
	NeverRecovered  Kind = "never recovered"
	NothingRepaired Kind = "nothing repaired"
)

// A Problem is one breach.
type Problem struct {
	Kind            Kind
	Subject, Detail string
}

func (p Problem) String() string { return fmt.Sprintf("%s: %s: %s", p.Kind, p.Subject, p.Detail) }

// A Verdict is clean if it has no Failures.
type Verdict struct {
	Failures []Problem
	// ByKubernetes is the harm that its own forced detach did, with no taint to permit it.
	ByKubernetes []Problem
	// Explained says what stayed stuck, and which incident said why.
	Explained []string
}

// Judge checks every promise.
func Judge(e Evidence) (v Verdict) {
	for _, w := range e.Workloads {
		if len(w.Acks) == 0 {
			v.fail(NothingWritten, w.Name, "it acknowledged no record, so nothing is proved")
		}
		harm := &v.Failures
		if v.judgeWriters(e, w) {
			harm = &v.ByKubernetes
		}
		if lost := lostRecords(w); len(lost) > 0 {
			*harm = append(*harm, Problem{LostRecord, w.Name, fmt.Sprintf("%d of %d, such as %q", len(lost), len(w.Acks), lost[0].Record())})
		}
		if w.Damage != "" {
			*harm = append(*harm, Problem{DamagedDisk, w.Name, w.Damage})
		}
	}
	for _, t := range e.Taints {
		if !e.wasOff(t) {
			v.fail(TaintedAlive, t.Node, "at "+t.From.Format(time.TimeOnly))
		}
	}
	for _, f := range e.interruptions() {
		v.fail(Interrupted, f.Target, fmt.Sprintf("during %s, at %s", f.Kind, f.Mended.Format(time.TimeOnly)))
	}
	for _, s := range e.Stalls {
		if at := slices.IndexFunc(s.Open, s.explainedBy); at >= 0 {
			i := s.Open[at]
			v.Explained = append(v.Explained, fmt.Sprintf("%s after round %d: %s: %s says %s: %s", s.Subject, s.Round, s.Trouble, i.Name, i.Reason, i.Message))
		} else {
			v.fail(Unexplained, s.Subject, fmt.Sprintf("after round %d: %s", s.Round, s.Trouble))
		}
	}
	for _, pod := range e.Leftovers {
		v.fail(LeftoverPod, pod, "it outlasted its round")
	}
	for _, kind := range e.neverRecovered() {
		v.fail(NeverRecovered, kind, "each time, the schedule had to mend it")
	}
	if !slices.ContainsFunc(e.Repairs, func(r Repair) bool { return r.Result == "done" }) {
		v.fail(NothingRepaired, "unmoor", "no repair was done, so nothing is proved")
	}
	return v
}

func (v *Verdict) fail(kind Kind, subject, detail string) {
	v.Failures = append(v.Failures, Problem{kind, subject, detail})
}

func lostRecords(w Workload) []Ack {
	stored := map[string]bool{}
	for line := range strings.Lines(w.Stored) {
		stored[line] = true
	}
	return slices.DeleteFunc(slices.Clone(w.Acks), func(a Ack) bool { return stored[a.Record()] })
}

// noExcuse are the reasons that claim success, promise it, or say nothing.
var noExcuse = []string{"", "PassedOn", "Repairing", "Repaired", "Cleared", "Interrupted"}

func (s Stall) explainedBy(i Incident) bool {
	return !slices.Contains(noExcuse, i.Reason) && i.concerns(s.Subject, s.Names...)
}

// concerns looks for names within the subject, which may be a path on a node.
func (i Incident) concerns(namespace string, names ...string) bool {
	return i.Namespace == namespace || slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.Contains(i.Subject, name) })
}
