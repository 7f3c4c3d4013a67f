package step

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// lasting returns the metadata that an object keeps when it is created again.
func lasting(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, Labels: m.Labels, Annotations: maps.Clone(m.Annotations),
		OwnerReferences: m.OwnerReferences,
	}
}

// beginRescue annotates a PV that is yet to be written. It keeps what an earlier run stored.
func (e *Env) beginRescue(ctx context.Context, pv *corev1.PersistentVolume, state snapshot.Rescue) error {
	switch begun := snapshot.ParseRescue(pv.Annotations[snapshot.RescueAnnotation]); {
	case begun == nil:
		state.Version, state.At = snapshot.RescueVersion, e.Now().UTC()
		state.ReclaimPolicy = string(pv.Spec.PersistentVolumeReclaimPolicy)
		if err := e.savePVC(ctx, pv); err != nil {
			return err
		}
	case !begun.Readable():
		return nil
	default:
		state = *begun
	}
	metav1.SetMetaDataLabel(&pv.ObjectMeta, snapshot.RescueLabel, "1")
	released := pv.Status.Phase == corev1.VolumeReleased || pv.Status.Phase == corev1.VolumeFailed
	state.RetainedLate = state.RetainedLate || released && !isRetained(pv)
	return annotate(pv, snapshot.RescueAnnotation, state)
}

// savePVC copies the PVC that a PV is bound to into its annotation, if that PVC is still there and may be read.
func (e *Env) savePVC(ctx context.Context, pv *corev1.PersistentVolume) error {
	if pvcUIDOf(pv) == "" {
		return nil
	}
	bound := pv.Spec.ClaimRef
	pvc, err := e.Client.CoreV1().PersistentVolumeClaims(bound.Namespace).Get(ctx, bound.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || err == nil && pvc.UID != bound.UID {
		return nil
	} else if err != nil {
		return err
	}
	return annotate(pv, snapshot.SavedPVCAnnotation,
		corev1.PersistentVolumeClaim{ObjectMeta: lasting(pvc.ObjectMeta), Spec: pvc.Spec})
}

// pvcFor returns the PVC to create for a PV: the one that was saved or, failing that, one that fits the PV.
func (e *Env) pvcFor(
	ctx context.Context, pv *corev1.PersistentVolume, name snapshot.Ref,
) (*corev1.PersistentVolumeClaim, error) {
	pvc, err := saved[corev1.PersistentVolumeClaim](pv, snapshot.SavedPVCAnnotation)
	if err != nil {
		return nil, err
	}
	if pvc == nil {
		pvc = &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: pv.Spec.AccessModes, VolumeMode: pv.Spec.VolumeMode,
			VolumeAttributesClassName: pv.Spec.VolumeAttributesClassName,
			Resources:                 corev1.VolumeResourceRequirements{Requests: pv.Spec.Capacity},
		}}
	}
	if pvc.Namespace != name.Namespace || pvc.Name != name.Name {
		pvc.OwnerReferences = nil // they own the PVC of the old name
	}
	pvc.Namespace, pvc.Name, pvc.Spec.VolumeName = name.Namespace, name.Name, pv.Name
	// With no class it would be given the default one.
	pvc.Spec.StorageClassName = cmp.Or(pvc.Spec.StorageClassName, &pv.Spec.StorageClassName)
	// These say that the PVC has been bound, and a new PVC that has them is Lost.
	maps.DeleteFunc(pvc.Annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, "pv.kubernetes.io/") || key == "volume.kubernetes.io/selected-node"
	})
	pvc.OwnerReferences, err = e.livingOwners(ctx, pvc.ObjectMeta)
	return pvc, err
}

// livingOwners leaves out an owner that is gone, going, or may not be read: it could get the object deleted again.
func (e *Env) livingOwners(ctx context.Context, of metav1.ObjectMeta) (living []metav1.OwnerReference, _ error) {
	for _, reference := range of.OwnerReferences {
		owner, err := e.readOwner(ctx, of.Namespace, reference)
		switch {
		case err == nil && owner.UID == reference.UID && owner.DeletionTimestamp == nil:
			living = append(living, reference)
		case err == nil, apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			e.Progress("leaving out the owner reference to " + reference.Kind + " " + reference.Name +
				", which is gone or cannot be read")
		default:
			return nil, err
		}
	}
	return living, nil
}

// readOwner returns an empty object for a kind that the API server no longer has.
func (e *Env) readOwner(
	ctx context.Context, namespace string, owner metav1.OwnerReference,
) (object metav1.PartialObjectMetadata, _ error) {
	// Whoever may edit the object wrote these, and they must not steer the request.
	if at := "/" + owner.APIVersion + "/" + owner.Name; path.Clean(at) != at || strings.Count(at, "/") > 3 ||
		strings.Contains(owner.Name, "/") {
		return object, nil
	}
	at := path.Join("/apis", owner.APIVersion)
	if !strings.Contains(owner.APIVersion, "/") {
		at = path.Join("/api", owner.APIVersion)
	}
	var served metav1.APIResourceList
	if err := e.getJSON(ctx, at, &served); err != nil {
		return object, err
	}
	found := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool {
		return r.Kind == owner.Kind && !strings.Contains(r.Name, "/")
	})
	if found < 0 {
		return object, nil
	}
	if served.APIResources[found].Namespaced {
		at = path.Join(at, "namespaces", namespace)
	}
	err := e.getJSON(ctx, path.Join(at, served.APIResources[found].Name, owner.Name), &object)
	return object, err
}

func (e *Env) getJSON(ctx context.Context, at string, into runtime.Object) error {
	raw, err := e.Client.Discovery().RESTClient().Get().AbsPath(at).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, into)
}
