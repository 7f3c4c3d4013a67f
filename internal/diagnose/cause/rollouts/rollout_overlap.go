package rollouts

import (
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

var rolloutOverlap = &check.Cause{
	ID:       causeid.RolloutOverlap,
	Workload: overlapInManifest,
}

// overlapInManifest passes over several replicas, which share the volume by design.
// No limit of a rolling update helps: it makes the new pod while the old one is still stopping.
func overlapInManifest(s *check.Pass, w *snapshot.Workload) check.Result {
	if w.Rollout == nil || w.MostReplicas > 1 {
		return check.Result{}
	}
	volumes, _ := trace.ExclusivesOf(s, w, causeid.RolloutOverlap)
	volumes = slices.DeleteFunc(volumes, func(e trace.Exclusive) bool { return !e.HeldToOneNode(s, w) || !trace.WritesTo(w, e.Volume) })
	if len(volumes) == 0 {
		return check.Result{}
	}
	found := aboutStrategy(w, volumes)
	found.Summary, found.Confidence = "when {object} is upgraded, its old and new pod will both write to {storage}", finding.Likely
	found.Fields["name"] = w.Name
	if w.Kind == snapshot.KindDeployment {
		found.Patch = finding.StrategyPatch(finding.RecreatePatch)
	}
	return check.Found(found)
}
