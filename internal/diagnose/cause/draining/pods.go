package draining

import (
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// stays reports whether a pod is still on its node after kubectl drain --ignore-daemonsets --force.
func stays(pod *snapshot.Pod) bool {
	return !pod.Deleting() && (pod.Mirrors != "" || pod.Placement.OfDaemonSet && !pod.Finished())
}

// leaving returns the node's other pods, which include those that have finished or are already being deleted.
func leaving(s *check.Pass) []*snapshot.Pod {
	return slices.DeleteFunc(slices.Clone(s.PodsOn(s.Drain.Node)), stays)
}

// moving returns the pods that the drain stops, and that have a volume which outlasts them.
func moving(s *check.Pass) []*snapshot.Pod {
	return slices.DeleteFunc(leaving(s), func(pod *snapshot.Pod) bool {
		return pod.Finished() || pod.Deleting() || !slices.ContainsFunc(pod.Volumes, func(v snapshot.PodVolume) bool {
			return pod.Placement.Ephemeral[v.Name] == ""
		})
	})
}

// lastingChains leaves out the PVCs of the pod's ephemeral volumes.
func lastingChains(s *check.Pass, pod *snapshot.Pod) (chains []trace.Chain) {
	for _, volume := range pod.Volumes {
		if pvc := s.PVCs.Get(pod.Namespace, volume.PVC); pvc != nil && pod.Placement.Ephemeral[volume.Name] == "" {
			chains = append(chains, trace.ChainOfPVC(s, pvc))
		}
	}
	return chains
}

// about starts a match on a PVC of a pod of the node.
func about(pod *snapshot.Pod, chain trace.Chain) check.Match {
	found := trace.PVCMatch(chain.PVC)
	found.Subject, found.Key, found.Confidence = chain.PVC.Ref, chain.PVC.String(), finding.Certain
	found.About.Pod, found.About.Node = pod.Ref, pod.Node
	return found
}

// hasStorage leaves out a pod whose only volumes are inline CSI volumes, which mostly hold secrets or sockets.
func hasStorage(pod *snapshot.Pod) bool {
	return slices.ContainsFunc(pod.Volumes, func(v snapshot.PodVolume) bool {
		return pod.Placement.Ephemeral[v.Name] != snapshot.InlineCSI
	})
}
