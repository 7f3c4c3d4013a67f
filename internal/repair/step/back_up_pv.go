package step

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// backupDriver is served by nothing, so that no storage driver takes a backup for a second PV of its disk.
const backupDriver = "rescue.unmoor.io"

// BackUpPV copies a Terminating PV into the annotations of a new PV, which outlasts it.
// No finalizer can be added to an object that is being deleted.
type BackUpPV struct {
	PV    finding.Object
	State snapshot.Rescue
}

// Spec implements [Step].
func (s BackUpPV) Spec() Spec {
	return Rescued{PV: s.PV}.spec("back-up-pv", createsPV).
		saying("backing up "+s.PV.Arg(), "PVBackedUp").protecting()
}

// Done implements [Change].
func (s BackUpPV) Done(pass *check.Pass) bool { return pass.Backup(s.PV.Name) != nil }

// MayFollowUp implements [FollowUp].
func (BackUpPV) MayFollowUp(Attempt) bool { return true }

// Act implements [Change].
func (s BackUpPV) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	seen := attempt.Pass.PVs.Get("", s.PV.Name)
	pv, err := RetainPV(s).read(ctx, e)
	if err != nil {
		return Result{}, err
	} else if seen == nil {
		return Result{}, changedSinceDiagnosis(s.PV)
	}
	if err := e.beginRescue(ctx, pv, s.State); err != nil {
		return Result{}, err
	}
	name, state := snapshot.BackupName(pv.Name), snapshot.ParseRescue(pv.Annotations[snapshot.RescueAnnotation])
	state.RetainedLate = state.RetainedLate || !isRetained(pv) // if the PV goes now, nothing will say how
	state.BackupOf = &snapshot.BackedUpPV{Name: pv.Name, UID: seen.UID, Handle: seen.Handle, PVC: seen.PVC}
	backup := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: pv.Spec.AccessModes, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1")},
		// No PVC has this UID, so none can bind it.
		ClaimRef: &corev1.ObjectReference{Namespace: metav1.NamespaceSystem, Name: name, UID: pv.UID},
		PersistentVolumeSource: corev1.PersistentVolumeSource{
			CSI: &corev1.CSIPersistentVolumeSource{Driver: backupDriver, VolumeHandle: pv.Name},
		},
	}}
	metav1.SetMetaDataLabel(&backup.ObjectMeta, snapshot.RescueLabel, "1")
	original := corev1.PersistentVolume{ObjectMeta: lasting(pv.ObjectMeta), Spec: pv.Spec}
	if err := errors.Join(annotate(backup, snapshot.RescueAnnotation, state),
		annotate(backup, snapshot.SavedPVAnnotation, original)); err != nil {
		return Result{}, err
	}
	_, err = e.Client.CoreV1().PersistentVolumes().Create(ctx, backup, metav1.CreateOptions{FieldManager: fieldManager})
	if apierrors.IsAlreadyExists(err) {
		return Result{}, Refuse("there is already a PV named %s", name)
	}
	return wrote(Rejected(err))
}

// backup reads what [BackUpPV] created.
func (r Rescued) backup(ctx context.Context, e *Env) (*corev1.PersistentVolume, error) {
	backup, err := e.Client.CoreV1().PersistentVolumes().Get(ctx, snapshot.BackupName(r.PV.Name), metav1.GetOptions{})
	if err != nil {
		return nil, Rejected(err)
	}
	state := snapshot.ParseRescue(backup.Annotations[snapshot.RescueAnnotation])
	if state == nil || state.BackupOf == nil || state.BackupOf.Name != r.PV.Name {
		return nil, Refuse("PV %s is not a backup of PV %s", backup.Name, r.PV.Name)
	}
	return backup, nil
}
