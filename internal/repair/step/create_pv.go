package step

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// CreatePV creates a PV again from its backup, with the same name, disk and claimRef, and retained.
type CreatePV struct{ Rescued }

var createsPV = ClusterWide("", "persistentvolumes", "get", "create")

// Spec implements [Step].
func (s CreatePV) Spec() Spec {
	return s.spec("create-pv", createsPV).saying("creating "+s.PV.Arg()+" again", "PVCreated")
}

// Done implements [Change].
func (s CreatePV) Done(pass *check.Pass) bool {
	pv, _ := s.in(pass)
	return pv != nil && !pv.Deleting()
}

// Act implements [Change].
func (s CreatePV) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return wrote(s.createPV(ctx, e))
}

func (r Rescued) createPV(ctx context.Context, e *Env, dryRun ...string) error {
	backup, err := r.backup(ctx, e)
	if err != nil {
		return err
	}
	pv, err := saved[corev1.PersistentVolume](backup, snapshot.SavedPVAnnotation)
	if err != nil {
		return err
	} else if pv == nil {
		return Refuse("PV %s has lost its annotation %s", backup.Name, snapshot.SavedPVAnnotation)
	}
	pv.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	if pv.OwnerReferences, err = e.livingOwners(ctx, pv.ObjectMeta); err != nil {
		return err
	}
	_, err = e.Client.CoreV1().PersistentVolumes().Create(ctx, pv,
		metav1.CreateOptions{FieldManager: fieldManager, DryRun: dryRun})
	return Rejected(err)
}
