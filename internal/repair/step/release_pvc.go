package step

import (
	"context"

	"github.com/unmoor/unmoor/internal/diagnose/check"
)

const pvcProtection = "kubernetes.io/pvc-protection"

// ReleasePVC lets a Terminating PVC go, once its PV is retained and reserved and its pods have stopped.
// Kubernetes would wait for the objects of those pods to go too, and [HoldPod] keeps them.
type ReleasePVC struct{ Rescued }

var patchesPVC = Need("", "persistentvolumeclaims", "get", "patch")

// Spec implements [Step].
func (s ReleasePVC) Spec() Spec {
	return s.spec("release-pvc", readsPV, patchesPVC).saying("letting the Terminating "+s.PVC.Arg()+" go", "PVCReleased")
}

// Done implements [Change].
func (s ReleasePVC) Done(pass *check.Pass) bool {
	_, pvc := s.in(pass)
	return pvc == nil || !pvc.Deleting()
}

// Act implements [Change].
func (s ReleasePVC) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	if _, err := s.retainedPV(ctx, e, attempt); err != nil {
		return Result{}, err
	}
	pvc, err := s.seenPVC(ctx, e, attempt)
	if err != nil {
		return Result{}, err
	}
	return removeFinalizers(ctx, e.Client.CoreV1().PersistentVolumeClaims(pvc.Namespace).Patch, pvc, pvcProtection)
}
