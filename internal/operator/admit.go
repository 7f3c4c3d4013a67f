package operator

import (
	"context"
	"slices"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/fence"
	"github.com/unmoor/unmoor/internal/repair"
)

// admit says why the finding's plan does not go ahead now, or nothing if it may.
func (r *reconciler) admit(
	ctx context.Context, pass *check.Pass, incident *v1alpha1.VolumeIncident, f finding.Finding,
) (*repair.Denial, error) {
	switch {
	case len(f.Plan) == 0 && f.Obstacle != "":
		return repair.Deny(v1alpha1.ReasonUnsafe, "%s", f.Obstacle), nil
	case f.DataAtRisk, f.Cause == causeid.RescueUnfinished:
		return repair.Deny(v1alpha1.ReasonNeedsAPerson,
			"unmoor never rescues unasked, since the deletion may be meant. If it was a mistake, run status.fix."), nil
	case len(f.Plan) == 0:
		return repair.Deny(v1alpha1.ReasonNoRepair,
			"There is no safe repair that unmoor can make by itself. unmoor causes %s says what to do.", f.Cause), nil
	case disturbsRescue(pass, f):
		return repair.Deny(v1alpha1.ReasonNeedsAPerson, "A rescue of this volume has not finished."), nil
	}
	if why := r.Policy.Check(f.Plan, pass.MayFence); why != nil {
		return why, nil
	}
	if why := r.breaker.open(); why != nil && !isHalfDone(f) {
		return why, nil
	}
	if why, err := r.Policy.CheckOptOuts(ctx, r.api, pass, f); why != nil || err != nil {
		return why, err
	}
	if why, err := r.role.passOn(ctx, incident, f.Plan); why != nil || err != nil {
		return why, err
	}
	if left, last := r.retries.left(keyOf(incident)); left > 0 {
		last.RetryAfter = left
		return &last, nil
	}
	// The repair asks again. This spares it the lock, every few seconds, for a node that is only cut off.
	for _, node := range f.Plan.Fences() {
		if r.breaker.undecided(node) {
			return repair.DenyForNow(v1alpha1.ReasonUndecided, "Other nodes may be about to miss their renewals too."), nil
		}
		if status := fence.NodeStatus(ctx, r.Fence, pass.View, node); !status.Off() {
			return repair.DenyForNow(v1alpha1.ReasonNotFenced, "Nothing shows that %s is off: %s.", node, status.Reason), nil
		}
	}
	return nil, nil
}

// disturbsRescue reports whether a repair would touch a volume that a person is rescuing. A lost node's other
// volumes must not wait for that, and a repair that is half done must not stay so.
func disturbsRescue(pass *check.Pass, f finding.Finding) bool {
	rescued := func(ref snapshot.Ref) bool {
		pv := pass.PVs.Get("", ref.Name)
		return ref.Kind == snapshot.KindPVC && trace.BeingRescued(pass, ref) ||
			ref.Kind == snapshot.KindPV && (pv != nil && pv.Rescue != nil || pass.Backup(ref.Name) != nil)
	}
	return f.Subject.Kind != snapshot.KindNode && !isHalfDone(f) && slices.ContainsFunc(f.Involved(), rescued)
}
