package step

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// CreatePVC creates the PVC that PV is reserved for.
type CreatePVC struct{ Rescued }

var createsPVC = Need("", "persistentvolumeclaims", "get", "create")

// Spec implements [Step].
func (s CreatePVC) Spec() Spec {
	return s.spec("create-pvc", readsPV, createsPVC).saying("creating "+s.PVC.Arg(), "PVCCreated")
}

// Done implements [Change].
func (s CreatePVC) Done(pass *check.Pass) bool {
	_, pvc := s.in(pass)
	return pvc != nil && !pvc.Deleting()
}

// Act implements [Change].
func (s CreatePVC) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	pv, err := s.retainedPV(ctx, e, attempt)
	if err != nil {
		return Result{}, err
	}
	err = e.createPVC(ctx, pv, s.PVC.Ref)
	if isOverQuota(err) { // the old PVC is subtracted a moment after it has gone
		return Result{Status: Busy, Reason: err.Error()}, nil
	}
	return wrote(err)
}

func (e *Env) createPVC(ctx context.Context, pv *corev1.PersistentVolume, name snapshot.Ref, dryRun ...string) error {
	pvc, err := e.pvcFor(ctx, pv, name)
	if err != nil {
		return err
	}
	_, err = e.Client.CoreV1().PersistentVolumeClaims(pvc.Namespace).Create(ctx, pvc,
		metav1.CreateOptions{FieldManager: fieldManager, DryRun: dryRun})
	return Rejected(err)
}

func isOverQuota(err error) bool {
	return IsRefusal(err) && strings.Contains(err.Error(), "exceeded quota")
}
