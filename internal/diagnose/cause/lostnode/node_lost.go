package lostnode

import (
	"fmt"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/holding"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	silentNodeLine = "silent node"
	// defaultToleration is how long a pod stays on a node that is not Ready.
	defaultToleration = 5 * time.Minute
	nodeHoldsVolume   = "{node} has stopped answering, and still has {volume}"
)

var bringItBack = finding.Advice{
	Text:     "If you can, bring the machine or its kubelet back: everything then clears by itself. To find the machine:",
	Commands: []string{"kubectl get node {node} -o jsonpath='{.spec.providerID}'"},
}

var nodeLost = &check.Cause{
	ID:         causeid.NodeLost,
	StopsDrain: true,
	Advice: []finding.Advice{
		bringItBack,
		{
			Text: "Otherwise power it off, and see it off in the cloud console or the BMC. Only then tell Kubernetes, which moves " +
				"its pods and disks within a minute. Remove the taint before the node returns to work.",
			Commands: []string{"kubectl taint node {node} node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"},
		},
	},
	Signatures: append(holding.HeldElsewhere(nodeHoldsVolume, heldBySilentNode),
		check.Signature{
			Pattern:    `maxWaitForUnmountDuration.{0,40}expir|force detaching`,
			With:       `volume`,
			Summary:    "{node} did not release {volume} in six minutes, so Kubernetes is taking it by force",
			Confidence: finding.Possible,
			Stage:      check.Detach,
			Refine: func(s *check.Pass, _ *check.Match) bool {
				return s.Nodes.Len() == 0 && len(s.ContextLines(wording.AttachmentGoneLine)) == 0
			},
		},
		check.Signature{
			ContextOnly: silentNodeLine,
			Pattern:     `(?:^| )(?P<node>[a-z0-9][a-z0-9.-]*) NotReady(?:,SchedulingDisabled)? (?:\S+ )?\d+[smhdy]`,
		},
		check.Signature{
			ContextOnly: silentNodeLine,
			Pattern: `Node (?P<node>\S+) (?:which was running pod \S+ is unresponsive|status is now: NodeNotReady)|` +
				`Kubelet stopped posting node status|\bNode(?:NotReady|Lost|StatusUnknown)\b|DeletionByTaintManager|` +
				`TaintManagerEviction.{0,80}Marking for deletion|(?:taint \{|^Taints: )node.(?:alpha.)?kubernetes.io/unreachable`,
		},
	),
	Pod:        podOnSilentNode,
	Attachment: leftOnSilentNode,
	PodRow:     leavingSilentNode,
}

// describeSilence starts the one finding of this node.
func describeSilence(q *trace.Silence) check.Match {
	found := check.Match{About: snapshot.About{Node: q.Name}, Key: q.Name}
	found.Subject = snapshot.Ref{Kind: snapshot.KindNode, Name: q.Name}
	found.Confidence, found.Evidence = q.Confidence, q.Evidence
	found.Summary = "{node} has stopped answering, and its pods and volumes cannot leave it"
	switch {
	case q.Node == nil:
	case q.Node.OutOfService:
		found.Outlook = finding.Wait
		found.Why = "The node is tainted out-of-service, so Kubernetes removes its pods and detaches their disks within about a minute. " +
			"A pod that tolerates the taint stays, and keeps its volumes."
		found.Advice = []finding.Advice{{
			Text:     "Keep the machine off. If this lasts, look for a pod that tolerates the taint, or a detach error:",
			Commands: []string{"kubectl get pods -A --field-selector spec.nodeName={node}", "kubectl describe volumeattachments"},
		}}
	case q.Node.Ready == "False":
		found.Summary = "{node} is not Ready, and its pods and volumes cannot leave it"
		found.Why = "The kubelet there reports a fault of its own, so the machine is probably running, and may be writing. " +
			"Its pods and their disks stay until it has stopped and unmounted them."
		found.Advice = []finding.Advice{{Text: "Fix what its conditions report:", Commands: []string{"kubectl describe node {node}"}}}
	}
	return found
}

func withFailover(s *check.Pass, q *trace.Silence, since time.Time, found check.Match) check.Result {
	planFailover(s, q, &found)
	result := trace.OnceStuck(s, since, found)
	if s.MayFence(q.Name) && len(found.Plan) > 0 {
		result = check.Found(found)
	}
	if q.Node == nil && len(result.Matches) > 0 {
		result.Unseen = append(result.Unseen, fmt.Sprintf("node %s, which would confirm that it is lost", q.Name))
	}
	return result
}

// podOnSilentNode finds a pod that keeps a disk on such a node, or that cannot finish terminating there.
func podOnSilentNode(s *check.Pass, pod *snapshot.Pod) check.Result {
	if pod.Node == "" || !pod.Deleting() && (pod.Finished() || len(pod.Volumes) == 0) {
		return check.Result{}
	}
	quiet := trace.SilenceOf(s, pod.Node, pod)
	if quiet == nil {
		return check.Result{}
	}
	found := describeSilence(quiet)
	found.Related = []snapshot.Ref{pod.Ref}
	if chain := localVolumeOf(s, pod); chain != nil && pod.Mounted {
		chain.Draw(&found, "blocked", trace.PodBranch(pod, "local", "node lost", true))
		found.Evidence = append(found.Evidence, trace.StateAt(pod.Source, time.Time{},
			"pod %s can run on no other node, since volume %s cannot leave this one", pod.Name, chain.Name))
		return withFailover(s, quiet, quiet.Since, found)
	}
	holds := false
	for _, volume := range pod.Volumes {
		link := "mounted"
		if keptBy(s, pod, volume, quiet.Node) {
			holds, link = true, "attached"
		} else if !irreplaceable(pod) {
			continue
		}
		if pvc := s.PVCs.Get(pod.Namespace, volume.PVC); pvc != nil {
			trace.ChainOfPVC(s, pvc).Draw(&found, "blocked", trace.PodBranch(pod, link, "node lost", true))
			continue
		}
		found.Relate(s.Users(pod, volume))
	}
	switch {
	case holds && pod.Deleting():
		found.About.PodUID = pod.UID // so that a pod with a disk leads the finding
		found.Evidence = append(found.Evidence, trace.StateAt(pod.Source, pod.Deleted, "pod %s is Terminating there, and keeps its disk", pod.Name))
	case holds:
		found.About.PodUID = pod.UID
		text := fmt.Sprintf("pod %s keeps its disk there", pod.Name)
		if due := quiet.Since.Add(trace.LeaseLasts + defaultToleration); due.After(s.Now) {
			text += ", and by default is marked for deletion at about " + trace.Timestamp(due)
		}
		found.Evidence = append(found.Evidence, trace.StateAt(pod.Source, time.Time{}, "%s", text))
	case irreplaceable(pod):
		found.Evidence = append(found.Evidence, trace.StateAt(pod.Source, pod.Deleted,
			"StatefulSet %s makes no new pod %s until the one there is gone, even if its volumes can be shared",
			pod.Owner.Name, pod.Name))
	case pod.Deleting():
		if young, stuck := s.Stuck(pod.Deleted); !stuck && evictedByTaint(pod, quiet.Node) {
			return young
		}
		found.Summary = "{node} is not Ready, so its pods cannot finish terminating"
		if quiet.Node != nil && quiet.Node.Ready == "True" {
			found.Summary = "{node} has stopped renewing its Lease, so its pods cannot finish terminating"
		}
		found.Evidence = append(found.Evidence, trace.StateAt(pod.Source, pod.Deleted, "pod %s is Terminating there", pod.Name))
		return withFailover(s, quiet, pod.Deleted, found)
	default:
		return check.Result{}
	}
	return withFailover(s, quiet, quiet.Since, found)
}

// evictedByTaint reports whether the pod's deletion followed the out-of-service taint. Kubernetes then removes it too.
func evictedByTaint(pod *snapshot.Pod, node *snapshot.Node) bool {
	return node != nil && !node.OutOfServiceSince.IsZero() &&
		!pod.Deleted.Add(-pod.Grace).Before(node.OutOfServiceSince)
}

// irreplaceable reports whether a pod with volumes has no successor for as long as it exists. A Deployment's gets
// one when it is evicted.
func irreplaceable(pod *snapshot.Pod) bool {
	return pod.Owner.Kind == snapshot.KindStatefulSet && len(pod.Volumes) > 0 && !pod.Finished()
}

// keptBy reports whether the pod keeps the volume from every other node.
func keptBy(s *check.Pass, pod *snapshot.Pod, volume snapshot.PodVolume, node *snapshot.Node) bool {
	pvc := s.PVCs.Get(pod.Namespace, volume.PVC)
	if pvc == nil {
		return pod.Mounted && (volume.Disk != "" || volume.PVC != "" && node != nil && len(node.InUse) > 0)
	}
	modes, driver := trace.ChainOfPVC(s, pvc).ModesAndDriver()
	if a := s.AttachmentOn(pvc.PV, pod.Node); a != nil && a.Attached {
		return modes.OneNode()
	}
	return pod.Mounted && modes.OneNode() && (modes.OnePod() || trace.Attaches(s, driver))
}

// leftOnSilentNode finds a disk whose pod was force-deleted, which starts the controller's six minutes.
func leftOnSilentNode(s *check.Pass, a *snapshot.VolumeAttachment) check.Result {
	quiet := trace.SilenceOf(s, a.Node, nil)
	if quiet == nil || a.DetachError.Message != "" {
		return check.Result{}
	}
	chain := trace.ChainOfPV(s, a.PV)
	waiter := chain.StrandedBy(s, a)
	if waiter == nil {
		return check.Result{}
	}
	found := describeSilence(quiet)
	found.About.Volume, found.Summary = a.PV, nodeHoldsVolume
	found.Evidence = append(found.Evidence,
		trace.StateAt(a.Source, a.Created, "volume %s is attached there, and no pod there wants it", a.PV),
		trace.StateAt(waiter.Source, waiter.Since, "pod %s waits for it on %s", waiter.Name, waiter.Node))
	found.Related = []snapshot.Ref{a.Ref}
	chain.Draw(&found, "blocked", trace.LeftBranch(a, "node lost"))
	if found.Outlook != finding.Wait {
		found.Outlook, found.Why = AwaitForcedDetach(s, waiter)
	}
	return trace.UnlessListed(s, snapshot.KindPod, withFailover(s, quiet, waiter.Since, found))
}

// AwaitForcedDetach says when the controller will take the disk that the pod waits for.
// The old pod's end is not recorded, but its replacement is made at about that time. waiter may be nil.
func AwaitForcedDetach(s *check.Pass, waiter *snapshot.Pod) (finding.Outlook, string) {
	const rule = "Six minutes after the old pod is gone, Kubernetes detaches a disk from a node that is missing or not Ready, " +
		"whether or not the machine still writes. "
	if waiter == nil {
		return finding.Wait, rule + "It deletes the pods of a missing node after about a minute."
	}
	if due := waiter.Created.Add(trace.ForceDetachAfter); due.After(s.Now) {
		return finding.Wait, rule + "Expect that at about " + trace.Timestamp(due) + ", and make sure that the machine is off by then."
	}
	return finding.Act, rule + "The new pod has waited longer: the old one went later, the controller has restarted, " +
		"or it runs with --disable-force-detach-on-timeout."
}
