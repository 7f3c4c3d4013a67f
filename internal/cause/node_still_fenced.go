package cause

import (
	"fmt"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

var _ = register(check.Cause{
	ID:       "node-still-fenced",
	Title:    "a node that unmoor declared out of service is running again",
	Link:     finding.LinkAttachment,
	Severity: finding.Warning,
	Why: "The taint keeps pods off the node, and lets Kubernetes detach any disk from it without waiting for an unmount. " +
		"It can go once the node shows no mount of the pods that were taken from it.",
	Advice: []finding.Advice{
		{Text: "On the node, check that no volume is left mounted. If one is, restart the machine:", Commands: []string{scanCommand + " --list"}},
		{Text: "Then remove the taint:", Commands: []string{"kubectl taint node {node} " + snapshot.OutOfServiceTaint + "-"}},
	},
	Avoid: "Removing the taint while an old mount is left. The kubelet may hand that mount to a new pod, after its disk has been elsewhere.",
	Node:  backInService,
})

func backInService(s *check.Scene, node *snapshot.Node) check.Verdict {
	lease := s.Leases.Get("", node.Name)
	// A node that has just lost its power is still Ready.
	if !node.Fenced || node.Ready != "True" || lease != nil && s.Now.Sub(lease.Renewed) >= renewalMissed {
		return check.Verdict{}
	}
	found := check.Case{About: snapshot.About{Node: node.Name}, Key: node.Name}
	found.Subject, found.Confidence = node.Ref, finding.Certain
	found.Summary = "{node} is back, and still has unmoor's out-of-service taint"
	found.Evidence = []finding.Evidence{stateAt(node.Source, node.ReadySince, "it is Ready, and tainted %s=%s", snapshot.OutOfServiceTaint, snapshot.OwnTaint)}
	if s.Live {
		found.Fix = fixOf(s, node.Ref, s.HelperFlags()...)
		found.Obstacle = notClean(s, node)
	}
	if s.Live && found.Obstacle == "" {
		found.Plan = finding.Plan{{
			Action: finding.UntaintNode, Risk: finding.Safe, Target: finding.Target{Node: objectOf(&node.Meta)},
			Summary: fmt.Sprintf("Remove unmoor's taint from %s, which shows no mount of the pods that were taken from it.", node.Name),
			Command: s.Kubectl("taint", "node", node.Name, snapshot.OutOfServiceTaint+"="+snapshot.OwnTaint+":NoExecute-"),
		}}
	}
	return check.Found(found)
}

// notClean says what keeps the node from being shown clean.
func notClean(s *check.Scene, node *snapshot.Node) string {
	there := *s
	if there.Host = s.HostOf(node.Name); there.Host == nil || !there.Host.Residents || len(there.Host.Kubelets) == 0 {
		return "The node's mounts were not seen, so it is not shown to be clean."
	}
	for _, m := range there.Host.Mounts {
		fate := tenantOf(&there, m.PodUID).fate
		if !m.Ephemeral() && (m.PodUID == "" && !m.InUse || m.PodUID != "" && fate != wanted && fate != static) {
			return fmt.Sprintf("The node still has %s mounted, for a pod that was taken from it.", m.Point)
		}
	}
	return ""
}
