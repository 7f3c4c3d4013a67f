package rescue

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// Protect returns the plan that keeps every disk of the rescue from being deleted. It is empty once that is done.
func (r Rescue) Protect(s *check.Pass) (plan finding.Plan) {
	volumes := r.volumes(s)
	for _, v := range volumes {
		pv, state := v.PV, r.stateOf(s, v, volumes)
		switch {
		case v.pv != nil:
			pv.UID = v.pv.UID
		case s.Listed[snapshot.KindPV]:
			continue
		}
		if v.isWell() && !r.NamespaceGone {
			continue
		}
		// First, since a PV that waits only for its disk to be deleted goes as soon as it is retained.
		if v.pvTerminating() && v.backup == nil && (v.pv.Rescue == nil || v.pv.Rescue.Readable()) {
			plan = append(plan, step.New(step.BackUpPV{PV: pv, State: state}, finding.Step{
				Summary: fmt.Sprintf("Save the Terminating PV %s, whose disk is %s of %s, in a new PV, %s, that has no disk.",
					pv.Name, cmp.Or(v.pv.Handle, v.pv.Disk, "a volume"), v.pv.Driver, snapshot.BackupName(pv.Name)),
				ByHand: finding.Kubectl("get", arg(pv.Ref), "-o", "yaml"),
			}))
		}
		if v.pv == nil || !v.pv.Retained() || v.pv.Rescue == nil {
			plan = append(plan, step.New(step.RetainPV{PV: pv, State: state}, finding.Step{
				Summary: v.retainSummary(), ByHand: SetPolicy("Retain", pv.Name),
			}))
		}
	}
	return plan
}

func (v volume) retainSummary() string {
	words := fmt.Sprintf("Set the reclaim policy of PV %s to Retain, and read it back.", v.PV.Name)
	if v.pv != nil && v.pv.Retained() {
		words = fmt.Sprintf("Annotate PV %s, which has the reclaim policy Retain, as being rescued.", v.PV.Name)
	}
	if v.ownsPVC() {
		words += fmt.Sprintf(" Save a copy of PVC %s on it.", v.PVC.Ref)
	}
	return words
}

// stateOf returns what a later run could not find out once the pods have gone.
func (r Rescue) stateOf(s *check.Pass, v volume, all []volume) (state snapshot.Rescue) {
	for _, workload := range v.workloads(s) {
		state.Workloads = append(state.Workloads, snapshot.RescuedWorkload{Ref: workload})
	}
	for _, other := range all {
		if other.PV != v.PV && !r.NamespaceGone {
			state.With = append(state.With, other.PV.Name)
		}
	}
	return state
}

// SetPolicy returns the command that sets the reclaim policy of PVs.
func SetPolicy(policy string, pvs ...string) finding.Command {
	patch := fmt.Sprintf(`{"spec":{"persistentVolumeReclaimPolicy":%q}}`, policy)
	return finding.Kubectl(slices.Concat([]string{"patch", "pv"}, pvs, []string{"-p", patch})...)
}

// Exposed names the PVs whose disks Kubernetes would delete, or whose policy could not be read.
func (r Rescue) Exposed(s *check.Pass) (pvs []string) {
	for _, v := range r.volumes(s) {
		if v.pv == nil && !s.Listed[snapshot.KindPV] || v.pv != nil && !v.pv.Retained() && (r.NamespaceGone || !v.isWell()) {
			pvs = append(pvs, v.PV.Name)
		}
	}
	return pvs
}

// Reclaiming names the PVs whose disks a provisioner may be deleting already. Retain does not call that back.
func (r Rescue) Reclaiming(s *check.Pass) (pvs []string) {
	for _, v := range r.volumes(s) {
		if v.pv != nil && !v.pv.Retained() && (v.pv.Phase == "Released" || v.pv.Phase == "Failed") {
			pvs = append(pvs, v.PV.Name)
		}
	}
	return pvs
}
