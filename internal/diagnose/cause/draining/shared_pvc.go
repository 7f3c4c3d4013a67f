package draining

import (
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

var sharedPVC = &check.Cause{
	ID: "drain-shared-pvc",
	BeforeDrain: func(s *check.Pass, drain *snapshot.Drain) (result check.Result) {
		for _, pod := range moving(s) {
			for _, chain := range lastingChains(s, pod) {
				if modes, _ := chain.ModesAndDriver(); !modes.OneNode() {
					continue
				}
				for _, other := range chain.Users {
					if other.Node == drain.Node && stays(other) && !other.Finished() {
						result.Matches = append(result.Matches, heldBy(other, pod, chain))
					}
				}
			}
		}
		return result
	},
}

func heldBy(holder, pod *snapshot.Pod, chain trace.Chain) check.Match {
	found := about(pod, chain)
	found.Summary = "PVC {pvc} cannot follow {pod}, because pod {holder} stays on {node} and uses it too"
	found.Fields["holder"], found.Related = holder.Name, []snapshot.Ref{holder.Ref}
	reason := "is a static pod"
	remedy := finding.Advice{Text: "Before the drain, move the manifest of pod {holder} out of the kubelet's " +
		"static pod directory on {node}. Put it back afterwards."}
	if holder.Mirrors == "" {
		reason, found.Fields["daemonset"] = "belongs to DaemonSet "+holder.Owner.Name, holder.Owner.Name
		remedy = finding.Advice{
			Text: "Before the drain, take {node} out of the nodeSelector or node affinity of DaemonSet {daemonset}. " +
				"If its pod is only deleted, it comes back at once, even on a cordoned node:",
			Commands: []string{"kubectl -n {namespace} edit daemonset {daemonset}"},
		}
	}
	found.Advice = []finding.Advice{remedy}
	found.Evidence = []finding.Evidence{
		trace.StateAt(holder.Source, holder.Since, "pod %s %s, so kubectl drain leaves it", holder.Name, reason),
	}
	found.Chain = &finding.Chain{Links: chain.Links(), Branches: []finding.Branch{
		trace.PodBranch(holder, "in use", "stays", false), trace.PodBranch(pod, "in use", "is evicted", false),
	}}
	return found
}
