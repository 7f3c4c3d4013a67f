package step

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
)

// BindPVC has a PVC bound to the PV that is reserved for it, and verifies that from both sides.
type BindPVC struct{ Rescued }

// Spec implements [Step].
func (s BindPVC) Spec() Spec {
	return s.spec("bind-pvc", patchesPV, patchesPVC).saying("binding "+s.PVC.Arg()+" to "+s.PV.Arg(), "PVCBound")
}

// Done implements [Change].
func (s BindPVC) Done(pass *check.Pass) bool { return IsBound(s.in(pass)) }

// Act implements [Change].
func (s BindPVC) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	pv, err := s.retainedPV(ctx, e, attempt)
	if err != nil {
		return Result{}, err
	}
	pvc, err := s.seenPVC(ctx, e, attempt)
	switch {
	case err != nil:
		return Result{}, err
	case pvc.Spec.VolumeName == "":
		// Without it, a PVC that asks for more than the PV has would get an empty disk.
		_, err := patchExactly(ctx, e.Client.CoreV1().PersistentVolumeClaims(pvc.Namespace).Patch, pvc,
			[]operation{set("/spec/volumeName", pv.Name)})
		return wrote(err)
	case pvc.Status.Phase != corev1.ClaimPending && pvcUIDOf(pv) == "":
		// The PV controller binds a PVC that has been bound before only by its UID.
		return s.reserve(ctx, e, pv, pvc.UID)
	}
	return Result{}, nil
}

// Verify implements [Verifier].
func (s BindPVC) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return Result{}, e.Until(ctx, e.LongTimeout(), func(ctx context.Context) (string, error) {
		pass, err := e.Read(ctx, s.PV.Ref)
		if err != nil {
			return "", err
		}
		switch pv, pvc := s.in(pass); {
		case IsBound(pv, pvc):
			return "", nil
		case pv == nil || pv.Deleting():
			return "", Refuse("PV %s has been deleted", s.PV.Name)
		case pvc == nil || pvc.Deleting():
			return "", Refuse("PVC %s has been deleted again", s.PVC.Ref)
		default:
			return fmt.Sprintf("PVC %s is %s", pvc.Ref, pvc.Phase), nil
		}
	})
}
