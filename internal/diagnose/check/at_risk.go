package check

import (
	"fmt"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// RescueCommand is the Fix of every finding whose data is at risk.
const RescueCommand = "unmoor rescue -n {namespace} pvc/{pvc}"

// warnings has, for each thing that a repair or a person might stop, what has to be done first.
type warnings map[snapshot.Ref]*finding.Advice

// warningsOf covers the PVCs whose data is at risk, their PVs and pods, and those pods' nodes.
func (s *Pass) warningsOf(groups []*findingGroup) warnings {
	all := warnings{}
	for _, t := range groups {
		if !t.DataAtRisk || t.Subject.Kind != snapshot.KindPVC {
			continue
		}
		f := s.Complete(t.cause, t.Match)
		warning := &finding.Advice{Commands: []string{f.Fix}, Text: fmt.Sprintf("PVC %s was deleted, and its data "+
			"may be deleted as soon as its pods are gone. If the data is needed, run this before anything else:",
			f.Subject)}
		for _, ref := range f.Involved() {
			all[ref] = warning
			if pod := s.Pods.Get(ref.Namespace, ref.Name); pod != nil && ref.Kind == snapshot.KindPod {
				all[snapshot.Ref{Kind: snapshot.KindNode, Name: pod.Node}] = warning
			}
		}
	}
	return all
}

// about returns the warning for another finding, or nil.
func (w warnings) about(f *finding.Finding) *finding.Advice {
	if len(w) == 0 || f.DataAtRisk {
		return nil
	}
	for _, ref := range f.Involved() {
		if warning := w[ref]; warning != nil {
			return warning
		}
	}
	return nil
}
