package check

import (
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// explainer is all that decides what a trouble explains, apart from its names. However many troubles there are,
// they make few of these.
type explainer struct {
	cause                   *Cause
	inState, ranked, atRisk bool
	namesPods, namesVolumes bool
}

func (t *findingGroup) explainer() explainer {
	names := func(kind snapshot.Kind) bool {
		return slices.ContainsFunc(t.named, func(ref snapshot.Ref) bool { return ref.Kind == kind })
	}
	return explainer{
		t.cause, t.Message == nil, t.rank != General, t.DataAtRisk, names(snapshot.KindPod), names(snapshot.KindPV),
	}
}

// inNamespace returns the name as it would be in another namespace.
func inNamespace(ref snapshot.Ref, namespace string) snapshot.Ref {
	ref.Namespace = namespace
	return ref
}

// absorb drops each trouble that a more specific one explains.
func absorb(groups []*findingGroup) []*findingGroup {
	const anyNamespace = "*"
	// The zero Ref has them all, for those that explain a trouble without sharing a name with it.
	byName := map[snapshot.Ref][]explainer{}
	for _, t := range groups {
		e := t.explainer()
		file := func(name snapshot.Ref) {
			if !slices.Contains(byName[name], e) {
				byName[name] = append(byName[name], e)
			}
		}
		file(snapshot.Ref{})
		for _, ref := range t.named {
			if ref.Kind == snapshot.KindPod || ref.Kind == snapshot.KindPV {
				file(ref)
				file(inNamespace(ref, anyNamespace))
			}
		}
	}
	return slices.DeleteFunc(groups, func(general *findingGroup) bool {
		// In a manifest each rule stands by itself: fixing one does not fix another. Nothing hides a risk to data.
		if general.Location != nil || general.DataAtRisk {
			return false
		}
		own := general.explainer()
		explainedUnder := func(name snapshot.Ref) bool {
			return slices.ContainsFunc(byName[name], func(e explainer) bool { return e.explains(general, own, name.Kind) })
		}
		return explainedUnder(snapshot.Ref{}) || slices.ContainsFunc(general.named, func(ref snapshot.Ref) bool {
			// Text may not show a namespace.
			if ref.Namespace == "" {
				return explainedUnder(inNamespace(ref, anyNamespace))
			}
			return explainedUnder(ref) || explainedUnder(inNamespace(ref, ""))
		})
	})
}

// explains is given the kind of the name that the two troubles share, if they share one. It gives the benefit of
// the doubt: a paste seldom names the pod on every line, so two troubles are apart only if their names show it.
func (e explainer) explains(general *findingGroup, its explainer, shared snapshot.Kind) bool {
	switch {
	case e.ranked && (len(general.Plan) > 0 || general.cause.Harming):
		return false
	case e.atRisk && general.leaving:
		return false // a Terminating PVC keeps pods from starting, and never from stopping
	case e.inState && slices.Contains(e.cause.SupersedesOnNode, general.cause.ID):
		return shared != ""
	case !slices.Contains(e.cause.Supersedes, general.cause.ID) &&
		(!general.cause.Fallback || e.cause.Fallback || e.cause.ExplainsNoFallback):
		return false
	case general.exact || e.inState && its.inState:
		return shared != ""
	case e.namesVolumes && its.namesVolumes:
		return shared == snapshot.KindPV
	default:
		return !e.namesPods || !its.namesPods || shared == snapshot.KindPod
	}
}
