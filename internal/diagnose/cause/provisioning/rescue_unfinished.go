package provisioning

import (
	"cmp"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// A pod that cannot stop, or cannot mount the volume again, may be why a rescue has not finished.
var rescueUnfinished = &check.Cause{
	ID: causeid.RescueUnfinished, ExplainsNoFallback: true, StopsDrain: true, PV: halfRescued,
}

// halfRescued has no plan, so that neither fix nor the controller carries a rescue on: the deletion may be meant.
func halfRescued(s *check.Pass, pv *snapshot.PV) check.Result {
	if pv.Rescue == nil {
		return check.Result{}
	}
	name, pvc := pv.Name, pv.FormerPVC()
	if original := pv.BackupOf(); original != nil {
		name = original.Name
		if itself := s.PVs.Get("", name); itself != nil && itself.Rescue != nil {
			return check.Result{} // that one speaks for both
		}
	}
	chain, users := trace.ChainOfPV(s, name), s.UsersOfPVC(pvc)
	found := check.Match{About: snapshot.About{Object: pv.Ref, Volume: name}, Key: name}
	found.Fields = map[string]string{"pv": name, "pvc": pvc.Name, "namespace": pvc.Namespace}
	found.Confidence, found.Related = finding.Certain, []snapshot.Ref{{Kind: snapshot.KindPV, Name: name}, pvc}
	found.Summary = "the rescue of PV {pv} has not finished" + safetyOf(chain.PV)
	found.Relate(users)
	if !pv.Rescue.Readable() {
		found.Evidence = []finding.Evidence{trace.StateAt(pv.Source, pv.Rescue.At,
			"PV %s has the annotation %s, in a form that this release cannot read", pv.Name, snapshot.RescueAnnotation)}
		found.Advice = []finding.Advice{{
			Text: "Finish it with the release of unmoor that began it. The annotation has its format's version:",
			Run:  finding.Kubectl("get", pv.Arg(), "-o", "yaml"),
		}}
		return check.Found(found)
	}
	found.Evidence = []finding.Evidence{trace.StateAt(pv.Source, pv.Rescue.At,
		"the rescue began at %s, when the reclaim policy was %s",
		trace.Timestamp(pv.Rescue.At), pv.Rescue.ReclaimPolicy)}
	citeProgress(s, &found, pv, users)
	found.FixWith = carryOn(chain, users)
	if s.Backup(name) == nil && !slices.ContainsFunc(users, (*snapshot.Pod).HeldByRescue) {
		found.Advice = []finding.Advice{{
			Text: "If the deletion was meant after all, end the rescue. The PV keeps its present reclaim policy:",
			Run: finding.Kubectl("annotate", pv.Arg(), snapshot.RescueAnnotation+"-", snapshot.SavedPVCAnnotation+"-").
				And(finding.Kubectl("label", pv.Arg(), snapshot.RescueLabel+"-")),
		}}
	}
	return check.Found(found)
}

// safetyOf ends the summary. The PV is nil between its deletion and its return.
func safetyOf(pv *snapshot.PV) string {
	switch {
	case pv == nil:
		return "; the PV is gone, and its backup has what is needed to create it again"
	case pv.Retained() && pv.Rescue != nil && pv.Rescue.RetainedLate:
		return "; it is retained now, but its disk may have been deleted before that"
	case pv.Retained():
		return "; its data is safe, since its reclaim policy is Retain"
	}
	return "; its data is not safe, since its reclaim policy is not Retain"
}

// citeProgress says what the rescue has left as it should not stay.
func citeProgress(s *check.Pass, found *check.Match, pv *snapshot.PV, users []*snapshot.Pod) {
	cite := func(m *snapshot.Meta, format string, args ...any) {
		found.Evidence = append(found.Evidence, trace.StateAt(m.Source, m.Deleted, format, args...))
	}
	switch ref := pv.FormerPVC(); {
	case ref.Name == "":
	case s.PVCs.Get(ref.Namespace, ref.Name) != nil:
		pvc := s.PVCs.Get(ref.Namespace, ref.Name)
		state := pvc.Phase
		if pvc.Deleting() {
			state = "Terminating"
		}
		cite(&pvc.Meta, "PVC %s is %s", ref, state)
	case s.Listed[snapshot.KindPVC]:
		cite(&pv.Meta, "PVC %s does not exist", ref)
	}
	backup := s.Backup(found.About.Volume)
	if backup != nil {
		found.Related = append(found.Related, backup.Ref)
		cite(&backup.Meta, "PV %s holds a copy of the PV, and has no disk", backup.Name)
	}
	for _, workload := range cmp.Or(backup, pv).Rescue.Workloads {
		if found.Related = append(found.Related, workload.Ref); workload.Replicas > 0 {
			cite(&cmp.Or(backup, pv).Meta, "%s is to be scaled back to %d", workload.Arg(), workload.Replicas)
		}
	}
	if at := slices.IndexFunc(users, (*snapshot.Pod).HeldByRescue); at >= 0 {
		cite(&users[at].Meta, "pod %s has the finalizer %s", users[at].Name, snapshot.RescueFinalizer)
	}
}

// carryOn names the PVC only while that leads to this PV and to no other.
func carryOn(chain trace.Chain, users []*snapshot.Pod) finding.Command {
	target := snapshot.Ref{Kind: snapshot.KindPV, Name: chain.Name}
	pvDeleting, pvcDeleting := chain.PV != nil && chain.PV.Deleting(), chain.PVC != nil && chain.PVC.Deleting()
	if pvcDeleting && !pvDeleting {
		target = chain.PVC.Ref
	}
	if len(users) > 0 && (pvDeleting || pvcDeleting) {
		return planning.RescueOf(target, "--allow", string(finding.Disruptive))
	}
	return planning.RescueOf(target)
}
