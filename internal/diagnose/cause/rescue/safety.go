package rescue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const mayBeDeleted = "Kubernetes may have asked for the disk of PV %s to be deleted before that PV was retained: " +
	"check that the storage still has it."

// Exposed names the PVs whose disks Kubernetes would delete, or whose policy could not be read.
func (r Rescue) Exposed(s *check.Pass) []string {
	return r.names(s, func(v volume) bool {
		return v.pv == nil && !s.Listed[snapshot.KindPV] || v.pv != nil && !v.pv.Retained() && (r.NamespaceGone || !v.isWell())
	})
}

// inDoubt names the PVs that were retained only after Kubernetes may have asked for their disks to be deleted.
func (r Rescue) inDoubt(s *check.Pass) []string {
	return r.names(s, func(v volume) bool { return v.state() != nil && v.state().RetainedLate })
}

func (r Rescue) names(s *check.Pass, of func(volume) bool) (pvs []string) {
	for _, v := range r.volumes(s) {
		if of(v) {
			pvs = append(pvs, v.PV.Name)
		}
	}
	return pvs
}

// Safety says how the data and the workload stand. Nothing else may call the data safe.
func (r Rescue) Safety(s *check.Pass) string {
	var sentences []string
	say := func(pvs []string, format string) {
		if len(pvs) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, strings.Join(pvs, ", ")))
		}
	}
	say(r.Exposed(s), "The data is NOT safe until PV %s has the reclaim policy Retain. Do not stop, restart or drain its "+
		"pods, and do not remove a finalizer: the disk would be deleted.")
	say(r.names(s, func(v volume) bool { return v.pv == nil && v.backup == nil && s.Listed[snapshot.KindPV] }),
		"PV %s has gone. Unless it had the reclaim policy Retain by then, so has its disk.")
	say(r.inDoubt(s), mayBeDeleted)
	if len(sentences) == 0 {
		sentences = []string{"The data is safe: with the reclaim policy Retain, Kubernetes keeps the disk."}
	}
	say(r.names(s, func(v volume) bool { return v.pv != nil && v.pv.Managers.GitOps() != "" && v.wasNotRetained() }),
		"A GitOps tool manages PV %s, and may set its policy back: set Retain in Git too.")
	say(r.names(s, func(v volume) bool { return v.isDown(s) }), "The workload of PV %s is down until the rescue is finished.")
	ofStatefulSet := func(pod *snapshot.Pod) bool { return pod.Owner.Kind == snapshot.KindStatefulSet && !pod.HeldByRescue() }
	if !r.NamespaceGone {
		say(r.names(s, func(v volume) bool { return v.pvcTerminating() && slices.ContainsFunc(v.mustStop(s), ofStatefulSet) }),
			"Leave the pod of PV %s running until the rescue has finished, or its StatefulSet starts the next on an empty disk.")
	}
	return strings.Join(sentences, " ")
}

func (v volume) wasNotRetained() bool { return v.state() != nil && v.state().ReclaimPolicy != "Retain" }

// isDown reports whether the rescue keeps a pod from being replaced, or a Deployment at 0.
func (v volume) isDown(s *check.Pass) bool {
	held := func(pod *snapshot.Pod) bool { return pod.HeldByRescue() && pod.Deleting() }
	scaled := func(d *snapshot.Deployment) bool { return d.Replicas == 0 && s.ScaledDown(v.PV.Name, d.Ref) > 0 }
	return slices.ContainsFunc(v.pods(s), held) || slices.ContainsFunc(s.Deployments.All(), scaled)
}

// Warnings says what would delete the PVCs again, and what prevents that.
func (r Rescue) Warnings(s *check.Pass) (all []finding.Advice) {
	for _, v := range r.volumes(s) {
		if v.pvc != nil && !v.nameTaken() {
			all = append(all, trace.DeletesAgain(v.pvc)...)
		}
	}
	return all
}
