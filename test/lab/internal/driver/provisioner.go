//go:build linux

package driver

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

const (
	provisionerAnnotation   = "volume.kubernetes.io/storage-provisioner"
	selectedNodeAnnotation  = "volume.kubernetes.io/selected-node"
	provisionedByAnnotation = "pv.kubernetes.io/provisioned-by"
	provisionerFinalizer    = "external-provisioner.volume.kubernetes.io/finalizer"
)

// A Provisioner makes ext4 disks for PVCs, and destroys those of released PVs. It stands in for the
// external-provisioner sidecar, and like that one decides from its cache, which may be behind.
type Provisioner struct {
	Client kubernetes.Interface
	Cloud  *Cloud
	Log    *log.Logger
	// Mkfs is the path of mkfs.ext4.
	Mkfs string
}

// Run works until ctx ends.
func (p Provisioner) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { follow(ctx, p, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, p.provision) })
	follow(ctx, p, "persistentvolumes", &corev1.PersistentVolume{}, p.reclaim)
	group.Wait()
}

// follow calls sync with the cached copy of each object that appears or changes.
func follow[T runtime.Object](
	ctx context.Context, p Provisioner, resource string, kind T, sync func(context.Context, T) error,
) {
	q := newQueue(ctx)
	enqueue := func(object any) { q.Add(cache.MetaObjectToName(object.(metav1.Object)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: watchAll(p.Client.CoreV1().RESTClient(), resource),
		ObjectType:    kind,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: enqueue, UpdateFunc: func(_, updated any) { enqueue(updated) },
		},
	})
	go informer.RunWithContext(ctx)
	work(ctx, p.Log, q, func(ctx context.Context, key string) error {
		object, exists, err := store.GetByKey(key)
		if !exists {
			return err
		}
		return sync(ctx, object.(T))
	})
}

func (p Provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	driver := claim.Annotations[provisionerAnnotation]
	if claim.Spec.VolumeName != "" || !Attaches(driver) {
		return nil
	}
	class, err := p.Client.StorageV1().StorageClasses().Get(ctx, *claim.Spec.StorageClassName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	waits := *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	if waits && claim.Annotations[selectedNodeAnnotation] == "" {
		return nil
	}
	if claim.Spec.Selector != nil {
		return errors.New("a PVC with a selector gets no new disk")
	}
	name, disk := "pvc-"+string(claim.UID), Handle(driver, string(claim.UID))
	if !p.Cloud.Exists(disk) {
		if err := p.Cloud.store.Create(ctx, disk, Spec{Driver: driver}, p.Mkfs); err != nil {
			return err
		}
		p.Log.Printf("created %s for %s/%s", disk, claim.Namespace, claim.Name)
	}
	_, err = p.Client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Annotations: map[string]string{provisionedByAnnotation: driver},
			Finalizers:  []string{provisionerFinalizer},
		},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes,
			Capacity:    claim.Spec.Resources.Requests,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name,
				UID: claim.UID, ResourceVersion: claim.ResourceVersion,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: disk, FSType: "ext4"},
			},
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			StorageClassName:              class.Name,
			VolumeMode:                    claim.Spec.VolumeMode,
		},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// reclaim keeps a finalizer on each PV whose policy is Delete, so that its disk goes even if the PV is deleted first.
func (p Provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	if volume.Spec.CSI == nil || !Attaches(volume.Spec.CSI.Driver) {
		return nil
	}
	held, deleted := slices.Contains(volume.Finalizers, provisionerFinalizer), volume.DeletionTimestamp != nil
	deletes := volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	switch phase := volume.Status.Phase; {
	case !deletes && held:
		return p.patchFinalizer(ctx, volume.Name, removeFromList)
	case deletes && phase == corev1.VolumeBound && !held && !deleted:
		return p.patchFinalizer(ctx, volume.Name, addToList)
	case deletes && phase == corev1.VolumeReleased && (held || !deleted):
		return p.destroy(ctx, volume)
	}
	return nil
}

func (p Provisioner) destroy(ctx context.Context, volume *corev1.PersistentVolume) error {
	if err := p.Cloud.Destroy(volume.Spec.CSI.VolumeHandle); err != nil {
		return err
	}
	p.Log.Printf("destroyed the disk of %s/%s", volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name)
	err := p.Client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	return p.patchFinalizer(ctx, volume.Name, removeFromList)
}

// The keys of a strategic merge patch.
const (
	addToList      = "finalizers"
	removeFromList = "$deleteFromPrimitiveList/finalizers"
)

func (p Provisioner) patchFinalizer(ctx context.Context, volume, key string) error {
	patch := fmt.Appendf(nil, `{"metadata": {%q: [%q]}}`, key, provisionerFinalizer)
	_, err := p.Client.CoreV1().PersistentVolumes().
		Patch(ctx, volume, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
