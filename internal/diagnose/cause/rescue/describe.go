package rescue

import (
	"fmt"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/text/andmore"
)

// Finding returns a plan of the rescue, with the state that calls for it.
func (r Rescue) Finding(s *check.Pass, plan finding.Plan) finding.Finding {
	f := finding.Finding{
		Cause: causeid.RescueUnfinished, Subject: r.Subject, Link: finding.LinkPVC, Plan: append(finding.Plan{}, plan...),
		Severity: finding.Error, Confidence: finding.Certain, Outlook: finding.Act, Evidence: []finding.Evidence{},
		Why:   "Kubernetes cannot undo a deletion. The disk can be kept, and given to a new object of the same name.",
		Avoid: "Stopping a pod, or removing a finalizer, before the PV has the reclaim policy Retain.",
	}
	var states []string
	for _, v := range r.volumes(s) {
		states = append(states, v.String())
		if v.state() == nil {
			f.Cause = causeid.DeletionBlocked
		}
		if v.pv != nil {
			f.Evidence = append(f.Evidence, trace.StateAt(v.pv.Source, v.pv.PhaseSince, "PV %s is %s, with the reclaim policy %s",
				v.pv.Name, v.pv.Phase, v.pv.Reclaim))
		}
	}
	const shown = 3
	f.Summary = andmore.Join(states, shown)
	for i := range f.Plan {
		f.Plan[i].Command = s.CommandLine(f.Plan[i].ByHand)
	}
	return f
}

func (v volume) String() string {
	switch {
	case v.pvcTerminating() && v.pvTerminating():
		return fmt.Sprintf("PVC %s and its PV, %s, are Terminating", v.PVC.Ref, v.PV.Name)
	case v.pvcTerminating():
		return fmt.Sprintf("PVC %s is Terminating", v.PVC.Ref)
	case v.pvTerminating():
		return fmt.Sprintf("PV %s is Terminating", v.PV.Name)
	case v.state() != nil:
		return fmt.Sprintf("the rescue of PV %s has not finished", v.PV.Name)
	case v.pv == nil:
		return fmt.Sprintf("PV %s could not be read", v.PV.Name)
	case step.IsBound(v.pv, v.pvc):
		return fmt.Sprintf("PVC %s is about to be deleted", v.PVC.Ref)
	}
	return fmt.Sprintf("PV %s has lost its PVC", v.PV.Name)
}

// Result says how each volume stands after the rescue, given how it stood before. done is false unless all are well.
func (r Rescue) Result(before, after *check.Pass) (words string, done bool) {
	var sentences []string
	done = true
	for _, v := range r.volumes(after) {
		if !v.isWell() {
			sentences, done = append(sentences, v.String()+"."), false
			continue
		}
		if v.pvc == nil {
			sentences = append(sentences, fmt.Sprintf("PV %s is not being deleted.", v.PV.Name))
		} else {
			sentences = append(sentences, fmt.Sprintf("PVC %s is bound to PV %s, and neither is being deleted.", v.PVC.Ref, v.PV.Name))
		}
		state := volumeOf(before, v.PV.Name, v.PVC.Ref).state()
		sentences = append(sentences, v.policyAfter(state))
		if state != nil && state.RetainedLate && !v.isMounted(after) {
			sentences = append(sentences, fmt.Sprintf(mayBeDeleted, v.PV.Name))
		}
	}
	return strings.Join(sentences, " "), done
}

// Unproved names the PVs that were created again for disks that may have gone, and that no pod has mounted since.
func (r Rescue) Unproved(before, after *check.Pass) []string {
	return r.names(after, func(v volume) bool {
		backup := before.Backup(v.PV.Name)
		return backup != nil && backup.Rescue.RetainedLate && !v.isMounted(after)
	})
}

func (v volume) policyAfter(state *snapshot.Rescue) string {
	switch {
	case !v.pv.Retained():
		return fmt.Sprintf("The reclaim policy is restored to %s, so deleting the PVC again would delete the data.", v.pv.Reclaim)
	case state != nil && state.ReclaimPolicy != v.pv.Reclaim && v.pvc != nil:
		return fmt.Sprintf("The reclaim policy stays Retain, and is not restored to %s: a GitOps tool may delete the PVC "+
			"again, and no pod would hold it.", state.ReclaimPolicy)
	}
	return "The reclaim policy stays Retain."
}
