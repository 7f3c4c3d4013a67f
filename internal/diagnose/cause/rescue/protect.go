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
		// A retained PV whose name is taken may have been left so on purpose.
		if parked := v.nameTaken() && !v.wasDeleted() && v.pv != nil && v.pv.Retained(); parked || v.isWell() && !r.NamespaceGone {
			continue
		}
		retain, backUp := v.retain(pv, state), v.backUp(pv, state)
		if v.pv != nil && v.pv.Phase != "Bound" { // it may wait only for its disk to be deleted, and go once it is retained
			plan = slices.Concat(plan, backUp, retain)
		} else {
			plan = slices.Concat(plan, retain, backUp)
		}
	}
	return plan
}

func (v volume) backUp(pv finding.Object, state snapshot.Rescue) finding.Plan {
	if !v.pvTerminating() || v.backup != nil || v.pv.Rescue != nil && !v.pv.Rescue.Readable() {
		return nil
	}
	return v.plan(step.BackUpPV{PV: pv, State: state}, kubectl("get", pv.Ref, "-o", "yaml"),
		"Save the Terminating PV %s, whose disk is %s of %s, in a new PV, %s, that has no disk.",
		pv.Name, cmp.Or(v.pv.Handle, v.pv.Disk, "a volume"), v.pv.Driver, snapshot.BackupName(pv.Name))
}

func (v volume) retain(pv finding.Object, state snapshot.Rescue) finding.Plan {
	if v.pv != nil && v.pv.Retained() && v.pv.Rescue != nil {
		return nil
	}
	words := fmt.Sprintf("Set the reclaim policy of PV %s to Retain, and read it back.", v.PV.Name)
	if v.pv != nil && v.pv.Retained() {
		words = fmt.Sprintf("Annotate PV %s, which has the reclaim policy Retain, as being rescued.", v.PV.Name)
	}
	if v.ownsPVC() {
		words += fmt.Sprintf(" Save a copy of PVC %s on it.", v.PVC.Ref)
	}
	return v.plan(step.RetainPV{PV: pv, State: state}, SetPolicy("Retain", pv.Name), "%s", words)
}

// stateOf returns what a later run could not find out once the pods have gone.
func (r Rescue) stateOf(s *check.Pass, v volume, all []volume) (state snapshot.Rescue) {
	state.Undecided = r.OnlyProtect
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
