package rollouts

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// keepsOldPods reports whether a rollout waits for a new pod to be Ready while an old one still runs.
func keepsOldPods(w *snapshot.Workload) bool {
	return w.Rollout != nil && (w.Rollout.Keeps != "" || w.Rollout.MaxUnavailable < w.Replicas)
}

func deadlockInManifest(s *check.Pass, w *snapshot.Workload) check.Result {
	if !keepsOldPods(w) {
		return check.Result{}
	}
	volumes, unseen := trace.ExclusivesOf(s, w, causeid.RolloutDeadlock)
	if volumes = slices.DeleteFunc(volumes, func(e trace.Exclusive) bool { return e.HeldToOneNode(s, w) }); len(volumes) == 0 {
		return check.Result{Unseen: unseen}
	}
	found := aboutStrategy(w, volumes)
	found.Summary = "{object} will deadlock when it is upgraded: its new pod will wait for {storage}, which its old pod keeps"
	found.Why = "A rolling update keeps the old pod until the new one is Ready, and the new one cannot start on another node while the old one " +
		"has the volume. It passes by luck whenever both land on one node."
	if slices.ContainsFunc(volumes, func(e trace.Exclusive) bool { return e.OnePod }) {
		found.Why = "A rolling update keeps the old pod until the new one is Ready, and ReadWriteOncePod lets no second pod start, on any node."
	}
	found.Avoid = "Relabelling the PVC ReadWriteMany, which lets two nodes corrupt one filesystem. Pinning the pods to one node, where two versions write at once."
	if w.Rollout.Keeps == "" {
		found.SuggestedFix = &finding.SuggestedFix{Workload: w.Ref, APIVersion: w.APIVersion, At: w.At, MaxUnavailable: found.Fields["replicas"]}
		found.Advice = []finding.Advice{stopFirst(w)}
	}
	return check.Result{Matches: []check.Match{found}, Unseen: unseen}
}

func aboutStrategy(w *snapshot.Workload, volumes []trace.Exclusive) check.Match {
	found := trace.AboutDeclared(&w.Declared, w.Rollout.At)
	found.Fields["storage"], found.Fields["replicas"] = volumes[0].Name, "1"
	if w.MostReplicas > 1 {
		found.Fields["replicas"] = "100%"
	}
	how := fmt.Sprintf("it is updated by rolling, and maxUnavailable comes to %d of %d", w.Rollout.MaxUnavailable, w.Replicas)
	if w.Rollout.Keeps != "" {
		how = w.Rollout.Keeps + " runs both versions at once"
		found.Advice = []finding.Advice{{Text: "Two versions cannot have this volume at once. Use a Deployment that stops its old pods first."}}
	}
	found.Evidence, found.Prevent = []finding.Evidence{{Source: w.Rollout.At.String(), Text: how}}, []finding.Advice{}
	for _, e := range volumes {
		found.Evidence = append(found.Evidence, e.Evidence)
	}
	return found
}

// limitsKey is where each kind keeps the limits of its rolling update.
var limitsKey = map[snapshot.Kind]string{
	snapshot.KindDeployment: "rollingUpdate", snapshot.KindDeploymentConfig: "rollingParams", snapshot.KindRollout: "canary",
}

func stopFirst(w *snapshot.Workload) finding.Advice {
	return finding.Advice{
		Text:     "Let the old pods stop first, at the cost of a short outage in each upgrade:",
		Manifest: "spec:\n  strategy:\n    " + limitsKey[w.Kind] + ":\n      maxSurge: 0\n      maxUnavailable: {replicas}",
	}
}
