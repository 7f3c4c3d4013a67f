package step

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// RetainPV sets the reclaim policy of PV to Retain, and begins its rescue.
type RetainPV struct {
	PV finding.Object
	// State has what the diagnosis knows of the rescue.
	State snapshot.Rescue
}

// Spec implements [Step].
func (s RetainPV) Spec() Spec {
	return Rescued{PV: s.PV}.spec("retain-pv", patchesPV).saying("retaining "+s.PV.Arg(), "PVRetained").protecting()
}

// Done implements [Change].
func (s RetainPV) Done(pass *check.Pass) bool {
	pv := pass.PVs.Get("", s.PV.Name)
	return pv != nil && pv.UID == s.PV.UID && pv.Retained() && pv.Rescue != nil
}

// MayFollowUp implements [FollowUp]. No change in the cluster makes it wrong to keep a disk.
func (RetainPV) MayFollowUp(Attempt) bool { return true }

// Act implements [Change].
func (s RetainPV) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	pv, err := s.read(ctx, e)
	if err != nil {
		return Result{}, err
	}
	if err := e.beginRescue(ctx, pv, s.State); err != nil {
		return Result{}, err
	}
	retain := setReclaimPolicy(corev1.PersistentVolumeReclaimRetain)
	result, err := e.writePV(ctx, pv, retain)
	if IsRefusal(err) { // as when the PVC's annotations are too large to copy. The disk matters more
		delete(pv.Annotations, snapshot.SavedPVCAnnotation)
		return e.writePV(ctx, pv, retain)
	}
	return result, err
}

// Verify reads the policy back, since an admission webhook or a controller may have changed it.
func (s RetainPV) Verify(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	seen := attempt.Pass.PVs.Get("", s.PV.Name)
	return Result{}, e.Retry(ctx, func(ctx context.Context) error {
		pv, err := s.read(ctx, e)
		switch {
		case IsRefusal(err) && seen != nil && seen.Deleting():
			return nil // a Terminating PV that waited only for its disk to be deleted goes once it is retained
		case err != nil:
			return err
		case !isRetained(pv):
			return refusePolicy(pv)
		}
		return nil
	})
}

func (s RetainPV) read(ctx context.Context, e *Env) (*corev1.PersistentVolume, error) {
	pv, err := e.Client.CoreV1().PersistentVolumes().Get(ctx, s.PV.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && string(pv.UID) != s.PV.UID {
		return nil, Refuse("PV %s has gone", s.PV.Name)
	}
	return pv, Rejected(err)
}
