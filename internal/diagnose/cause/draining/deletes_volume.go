package draining

import (
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

var deletesVolume = &check.Cause{
	ID: "drain-deletes-volume",
	BeforeDrain: func(s *check.Pass, drain *snapshot.Drain) (result check.Result) {
		for _, pod := range s.PodsOn(drain.Node) {
			result.Matches = append(result.Matches, outlivedBy(s, pod)...)
			for _, chain := range lastingChains(s, pod) {
				found := about(pod, chain)
				switch {
				case stays(pod) && chain.DataAtRisk(s):
					describeTerminatingPVC(s, &found, chain)
					found.Summary = "PVC {pvc} is Terminating, and could go with its data when {node} is shut down"
					found.Why = "A drain leaves {pod}, which keeps the PVC. But a graceful shutdown of the node ends " +
						"the pod, and so does deleting the Node. The PVC and its disk are then deleted."
				case stays(pod), pod.Deleting() && !chain.DataAtRisk(s):
					continue
				case chain.PVC.Deleting():
					describeTerminatingPVC(s, &found, chain)
				case chain.PVC.Placement.OwnerPod == pod.Name:
					describeOwnedPVC(&found, chain)
				case chain.PV != nil && chain.PV.Deleting():
					describeTerminatingPV(&found, chain.PV)
				default:
					continue
				}
				found.Evidence = append(found.Evidence, citeUser(pod))
				result.Matches = append(result.Matches, found)
			}
		}
		return result
	},
}

func citeUser(pod *snapshot.Pod) finding.Evidence {
	return trace.StateAt(pod.Source, pod.Since, "pod %s is %s on %s, and names the PVC", pod.Name, pod.Status, pod.Node)
}

// outlivedBy finds the volumes that a pod has mounted though their PVC or PV is gone, as when a finalizer was removed.
func outlivedBy(s *check.Pass, pod *snapshot.Pod) (matches []check.Match) {
	if !pod.Mounted || pod.Finished() || !s.Listed[snapshot.KindPVC] {
		return nil
	}
	for _, volume := range pod.Volumes {
		if volume.PVC == "" || pod.Placement.Ephemeral[volume.Name] != "" {
			continue
		}
		ref := snapshot.Ref{Kind: snapshot.KindPVC, Namespace: pod.Namespace, Name: volume.PVC}
		pvc, chain := s.PVCs.Get(ref.Namespace, ref.Name), trace.Chain{PVC: &snapshot.PVC{Meta: snapshot.Meta{Ref: ref}}}
		// Another PVC may have taken the name.
		for _, pv := range s.PVsNaming(ref) {
			attached := s.AttachmentOn(pv.Name, pod.Node) != nil
			if pv.Released() && (attached || chain.PV == nil && slices.Contains(s.OrphanedUsers(pv), pod)) {
				chain.Name, chain.PV = pv.Name, pv
			}
		}
		found := about(pod, chain)
		found.FixWith = planning.RescueOf(ref)
		switch {
		case pvc == nil || chain.PV != nil:
			found.Summary = "PVC {pvc} has gone while in use, and only {pod} still has its volume"
			found.DataAtRisk = chain.PV == nil || !chain.PV.Retained()
			found.Why = "A PVC goes before its pods only if its finalizer is removed. No later pod can get the volume. " +
				"Unless the PV has the reclaim policy Retain, the disk is deleted as soon as it is detached."
		case pvc.Phase == "Lost":
			found.Summary = "PVC {pvc} has lost its PV, and only {pod} still has its volume"
			found.Why = "A PV goes before its PVC only if its finalizer is removed. No later pod can get the volume."
		default:
			continue
		}
		found.Advice = []finding.Advice{{Text: "If the volume cannot be rescued, copy the data out while the pod runs."}}
		found.Evidence = []finding.Evidence{citeUser(pod)}
		if found.DataAtRisk || !stays(pod) && !pod.Deleting() {
			matches = append(matches, found)
		}
	}
	return matches
}

func describeTerminatingPVC(s *check.Pass, found *check.Match, chain trace.Chain) {
	pvc := chain.PVC
	found.Evidence = []finding.Evidence{trace.StateAt(pvc.Source, pvc.Deleted, "PVC %s was deleted at %s. %s",
		pvc.Name, trace.Timestamp(pvc.Deleted), trace.FateOfData(chain))}
	found.DataAtRisk, found.FixWith = chain.DataAtRisk(s), planning.RescueOf(pvc.Ref)
	found.Prevent = trace.DeletesAgain(pvc)
	found.Summary = "PVC {pvc} is Terminating, and the drain would let it go"
	if found.DataAtRisk {
		found.Summary += ", with its data"
	}
	for _, other := range chain.Users {
		if other.Ref != found.About.Pod && other.Node != "" && !other.Deleting() &&
			(other.Node != s.Drain.Node || stays(other)) {
			found.Summary = "PVC {pvc} is Terminating, so no pod could take the place of {pod}"
			found.Evidence = append(found.Evidence,
				trace.StateAt(other.Source, other.Since, "pod %s is not evicted, and keeps the PVC for now", other.Name))
			break
		}
	}
}

func describeOwnedPVC(found *check.Match, chain trace.Chain) {
	found.Summary = "PVC {pvc} is owned by {pod}, and would be deleted with it"
	found.Evidence = []finding.Evidence{{
		Source: chain.PVC.Source, Text: "the pod is its only owner. " + trace.FateOfData(chain),
	}}
	found.Why = "The garbage collector deletes an object once its owners are gone. The pod does not declare this " +
		"volume as ephemeral, so its data may be meant to last."
	found.Advice = []finding.Advice{{
		Text: "To keep the PVC, remove its owner reference:",
		Commands: []string{
			`kubectl -n {namespace} patch pvc {pvc} --type merge -p '{"metadata":{"ownerReferences":null}}'`,
		},
	}, {Text: "If the data is not needed, delete the pod before the drain."}}
}

func describeTerminatingPV(found *check.Match, pv *snapshot.PV) {
	found.Summary = "PV " + pv.Name + " of PVC {pvc} is Terminating, so {pod} might not get it back"
	found.Evidence = []finding.Evidence{trace.StateAt(pv.Source, pv.Deleted,
		"PV %s was deleted at %s, and has the reclaim policy %s", pv.Name, trace.Timestamp(pv.Deleted), pv.Reclaim)}
	found.Link, found.Related = finding.LinkPV, []snapshot.Ref{pv.Ref}
	found.FixWith = planning.RescueOf(pv.Ref)
	found.Why = "A CSI attacher refuses to attach a PV that is being deleted, so once the disk is detached no node " +
		"gets it again. The PV goes as soon as its PVC does. Kubernetes cannot undo a deletion: unmoor rescue puts " +
		"the disk under a PV that is not being deleted."
}
