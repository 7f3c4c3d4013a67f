package lostnode

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// localVolumeOf returns a volume that keeps the pod's successors to its node, or nil.
// One that is deleted with the pod does not, since a successor gets a new one.
func localVolumeOf(s *check.Pass, pod *snapshot.Pod) *trace.Chain {
	for _, chain := range trace.ChainsOfPod(s, pod) {
		if chain.StaysOn(pod.Node) && !trace.GoesWithPod(chain.PVC) {
			return &chain
		}
	}
	return nil
}

// podsThatStay returns the node's pods that no failover could start elsewhere.
func podsThatStay(s *check.Pass, node string) []*snapshot.Pod {
	return slices.DeleteFunc(slices.Clone(s.PodsOn(node)), func(pod *snapshot.Pod) bool {
		return pod.Finished() || localVolumeOf(s, pod) == nil
	})
}

// holdsMovable reports whether a failover would let any pod with a volume start elsewhere.
func holdsMovable(s *check.Pass, node string) bool {
	return slices.ContainsFunc(s.PodsOn(node), func(pod *snapshot.Pod) bool {
		return !pod.Finished() && !ofItsNode(pod) && localVolumeOf(s, pod) == nil &&
			slices.ContainsFunc(pod.Volumes, func(v snapshot.PodVolume) bool { return v.PVC != "" || v.Disk != "" })
	})
}

// fateOfStaying says what the taint does to such pods, in a sentence to append.
func fateOfStaying(pods []*snapshot.Pod) string {
	if len(pods) == 0 {
		return ""
	}
	who := fmt.Sprintf("Pod %s has a volume that cannot leave the node, and", pods[0].Ref)
	if len(pods) > 1 {
		who = fmt.Sprintf("Pod %s and %d more have volumes that cannot leave the node, and each", pods[0].Ref, len(pods)-1)
	}
	return " " + who + " stays down until the node is back and the taint is removed."
}

func adviseWithoutFailover(c *check.Match) {
	c.Summary = "{node} has stopped answering, and these pods' volumes can be used on no other node"
	c.Why = "These volumes are on the node's own storage, or their PVs' node affinity admits only that node. " +
		"Their pods cannot start anywhere else, so a failover would not bring them back."
	c.Advice = []finding.Advice{bringItBack, {
		Text: "If the machine is lost for good, set the PV's reclaim policy to Retain. Then delete the Node, the PVC " +
			"and the pod, and fill the new volume from a replica or a backup.",
	}, {
		Text:     "Pods in other namespaces may have disks that can move. To see the whole node:",
		Commands: []string{"unmoor doctor node/{node}"},
	}}
	c.Avoid = "Tainting the node out-of-service, which keeps the pods off their only node until the taint is removed. " +
		"Deleting the PVC while the machine may return with the only copy of the data."
}
