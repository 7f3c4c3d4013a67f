package step

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Rescued is a PV and the PVC that it is to end up with. They have no UIDs, since a rescue may create either anew.
type Rescued struct{ PV, PVC finding.Object }

var (
	readsPV   = ClusterWide("", "persistentvolumes", "get")
	patchesPV = ClusterWide("", "persistentvolumes", "get", "patch")
)

// spec returns what the steps of a rescue have in common.
func (r Rescued) spec(action finding.Action, rbac ...[]Permission) Spec {
	return Spec{
		Action: action, Risk: finding.Safe, Repairs: []Repair{Rescue}, RBAC: slices.Concat(rbac...),
		Target: finding.Target{Volume: r.PV, Claim: r.PVC},
		Lock:   Lock{Object: cmp.Or(r.PVC, r.PV).Ref},
		// A diagnosis reads the PV and the PVC apart, and the PV controller may bind them in between.
		Guard: Guard{Subject: r.PV.Ref, APIOnly: true, LongTimeout: true, Rechecks: 3},
	}
}

func (s Spec) saying(progress, event string) Spec {
	s.Progress, s.Event = progress, event
	return s
}

// protecting marks a step that only makes the data safer, and so must wait for no lock.
func (s Spec) protecting() Spec {
	s.Lock, s.Protects = Lock{}, true
	return s
}

// checking marks a step that only proves something, and so needs no guard.
func (s Spec) checking() Spec {
	s.Guard, s.Probes = Guard{}, true
	return s
}

// changedSinceDiagnosis has the loop diagnose again.
func changedSinceDiagnosis(object finding.Object) error {
	return fmt.Errorf("%s has changed since it was diagnosed", object.Arg())
}

// in returns the PV and the PVC as a diagnosis has them. Either may be nil.
func (r Rescued) in(pass *check.Pass) (*snapshot.PV, *snapshot.PVC) {
	return pass.PVs.Get("", r.PV.Name), pass.PVCs.Get(r.PVC.Namespace, r.PVC.Name)
}

// IsBound reports whether a PV and a PVC name each other, and neither is being deleted.
func IsBound(pv *snapshot.PV, pvc *snapshot.PVC) bool {
	return pv != nil && pvc != nil && !pv.Deleting() && !pvc.Deleting() && pv.PVCUID == pvc.UID && pvc.PV == pv.Name &&
		pv.Phase == string(corev1.VolumeBound) && pvc.Phase == string(corev1.ClaimBound)
}

// retainedPV reads the PV that the guard has just seen, and refuses if its disk could be deleted.
func (r Rescued) retainedPV(ctx context.Context, e *Env, attempt Attempt) (*corev1.PersistentVolume, error) {
	pv, err := e.Client.CoreV1().PersistentVolumes().Get(ctx, r.PV.Name, metav1.GetOptions{})
	seen, _ := r.in(attempt.Pass)
	switch {
	case apierrors.IsNotFound(err):
		return nil, err // the next diagnosis says what that means
	case err != nil:
		return nil, Rejected(err)
	case seen == nil || seen.UID != string(pv.UID) || seen.PVCUID != pvcUIDOf(pv):
		return nil, changedSinceDiagnosis(r.PV)
	case !isRetained(pv):
		return nil, refusePolicy(pv)
	}
	return pv, nil
}

func refusePolicy(pv *corev1.PersistentVolume) error {
	return Refuse("something has set PV %s back to the reclaim policy %s", pv.Name, pv.Spec.PersistentVolumeReclaimPolicy)
}

func isRetained(pv *corev1.PersistentVolume) bool {
	return pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
}

func pvcUIDOf(pv *corev1.PersistentVolume) string {
	if pv.Spec.ClaimRef == nil {
		return ""
	}
	return string(pv.Spec.ClaimRef.UID)
}

// annotate stores a value as JSON in an annotation of a PV that is yet to be written.
func annotate[T any](pv *corev1.PersistentVolume, key string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return Permanent(err)
	}
	metav1.SetMetaDataAnnotation(&pv.ObjectMeta, key, string(encoded))
	return nil
}

// saved reads what annotate stored. It returns nil if there is no such annotation.
func saved[T any](pv *corev1.PersistentVolume, key string) (value *T, _ error) {
	text, present := pv.Annotations[key]
	if !present {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, Refuse("the annotation %s of PV %s is damaged: %v", key, pv.Name, err)
	}
	return value, nil
}

// writePV stores the labels and annotations of a PV that was read, and makes the other changes in the same write.
func (e *Env) writePV(ctx context.Context, pv *corev1.PersistentVolume, changes ...operation) (Result, error) {
	changes = append(changes, set("/metadata/annotations", pv.Annotations), set("/metadata/labels", pv.Labels))
	_, err := patchExactly(ctx, e.Client.CoreV1().PersistentVolumes().Patch, pv, changes)
	return wrote(err)
}

func setReclaimPolicy(policy corev1.PersistentVolumeReclaimPolicy) operation {
	return set("/spec/persistentVolumeReclaimPolicy", policy)
}

// removeFinalizers fails with a conflict if the object has changed since it was read.
func removeFinalizers[T metav1.Object](ctx context.Context, patch patcher[T], object T, names ...string) (Result, error) {
	kept := slices.DeleteFunc(append([]string{}, object.GetFinalizers()...), func(finalizer string) bool {
		return slices.Contains(names, finalizer)
	})
	_, err := patchExactly(ctx, patch, object, []operation{set("/metadata/finalizers", kept)})
	return wrote(err)
}

// seenPVC reads the PVC that the guard has just seen.
func (r Rescued) seenPVC(ctx context.Context, e *Env, attempt Attempt) (*corev1.PersistentVolumeClaim, error) {
	pvc, err := e.Client.CoreV1().PersistentVolumeClaims(r.PVC.Namespace).Get(ctx, r.PVC.Name, metav1.GetOptions{})
	if err != nil {
		return nil, Rejected(err)
	}
	_, seen := r.in(attempt.Pass)
	if seen == nil || seen.UID != string(pvc.UID) || seen.PV != pvc.Spec.VolumeName ||
		seen.Deleting() != (pvc.DeletionTimestamp != nil) {
		return nil, changedSinceDiagnosis(r.PVC)
	}
	return pvc, nil
}
