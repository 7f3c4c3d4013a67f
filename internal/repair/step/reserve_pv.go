package step

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// boundByController lets the PV controller clear the whole claimRef, which would offer the PV to any PVC.
const boundByController = "pv.kubernetes.io/bound-by-controller"

// ReservePV leaves only the namespace and name of PVC in the claimRef of PV. Whoever creates that PVC then gets
// the data, and never an empty disk.
type ReservePV struct{ Rescued }

// Spec implements [Step].
func (s ReservePV) Spec() Spec {
	return s.spec("reserve-pv", patchesPV).saying("reserving "+s.PV.Arg()+" for "+s.PVC.Arg(), "PVReserved")
}

// Done implements [Change].
func (s ReservePV) Done(pass *check.Pass) bool {
	pv, pvc := s.in(pass)
	return pv != nil && IsReserved(pv, s.PVC.Ref, pvc)
}

// IsReserved reports whether a PV is kept for a name, or for the PVC of that name that stays. pvc may be nil.
func IsReserved(pv *snapshot.PV, name snapshot.Ref, pvc *snapshot.PVC) bool {
	return pv.PVC == name && (pv.PVCUID == "" || pvc != nil && !pvc.Deleting() && pv.PVCUID == pvc.UID)
}

// Act implements [Change].
func (s ReservePV) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	pv, err := s.retainedPV(ctx, e, attempt)
	if err != nil {
		return Result{}, err
	}
	// The PVC may have been edited since the PV was retained.
	if err := e.savePVC(ctx, pv); err != nil {
		return Result{}, err
	}
	return s.reserve(ctx, e, pv, "")
}

func (r Rescued) reserve(ctx context.Context, e *Env, pv *corev1.PersistentVolume, uid types.UID) (Result, error) {
	delete(pv.Annotations, boundByController)
	return e.writePV(ctx, pv, set("/spec/claimRef", corev1.ObjectReference{
		APIVersion: r.PVC.Kind.APIVersion(), Kind: string(r.PVC.Kind), Namespace: r.PVC.Namespace, Name: r.PVC.Name, UID: uid,
	}))
}
