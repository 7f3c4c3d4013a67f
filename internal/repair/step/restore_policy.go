package step

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// RestorePolicy ends a rescue: PV gets its reclaim policy back, and loses unmoor's annotations.
type RestorePolicy struct{ Rescued }

// Spec implements [Step].
func (s RestorePolicy) Spec() Spec {
	return s.spec("restore-policy", patchesPV).saying("restoring the reclaim policy of "+s.PV.Arg(), "RescueFinished")
}

// Done implements [Change].
func (s RestorePolicy) Done(pass *check.Pass) bool {
	pv, _ := s.in(pass)
	return pv != nil && pv.Rescue == nil
}

// Act implements [Change].
func (s RestorePolicy) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	pv, err := s.retainedPV(ctx, e, attempt)
	if err != nil {
		return Result{}, err
	}
	seen, pvc := s.in(attempt.Pass)
	policy := corev1.PersistentVolumeReclaimRetain
	if IsBound(seen, pvc) && !deletedAtOnce(attempt.Pass, pvc) {
		if _, err := s.seenPVC(ctx, e, attempt); err != nil {
			return Result{}, err
		}
		policy = cmp.Or(corev1.PersistentVolumeReclaimPolicy(seen.Rescue.ReclaimPolicy), policy)
	}
	delete(pv.Labels, snapshot.RescueLabel)
	delete(pv.Annotations, snapshot.RescueAnnotation)
	delete(pv.Annotations, snapshot.SavedPVCAnnotation)
	return e.writePV(ctx, pv, setReclaimPolicy(policy))
}

// deletedAtOnce reports whether a GitOps tool may prune the PVC, with no pod to hold it until somebody notices.
func deletedAtOnce(pass *check.Pass, pvc *snapshot.PVC) bool {
	holds := func(pod *snapshot.Pod) bool { return pod.Node != "" && !pod.Deleting() }
	return pvc.MayBePruned() && !slices.ContainsFunc(pass.UsersOfPVC(pvc.Ref), holds)
}
