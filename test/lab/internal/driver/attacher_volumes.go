//go:build linux

package driver

import (
	"context"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// The attacher's finalizer on a PV keeps it for as long as a detach may need its handle.

// volumeOf returns the name of the attachment's PV, or "" for an inline volume.
func volumeOf(attachment *storagev1.VolumeAttachment) string {
	if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
		return *name
	}
	return ""
}

// nodesOf lists the nodes for which the PV has a VolumeAttachment.
func (a Attacher) nodesOf(volume string) (nodes []string) {
	for _, item := range a.attachments.List() {
		if attachment := item.(*storagev1.VolumeAttachment); volumeOf(attachment) == volume {
			nodes = append(nodes, attachment.Spec.NodeName)
		}
	}
	return nodes
}

// holdVolume adds the finalizer, and refuses a PV that is being deleted.
func (a Attacher) holdVolume(ctx context.Context, attachment *storagev1.VolumeAttachment) error {
	name, finalizer := volumeOf(attachment), finalizerOf(attachment.Spec.Attacher)
	if name == "" {
		return nil
	}
	volumes := a.Client.CoreV1().PersistentVolumes()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		volume, err := volumes.Get(ctx, name, metav1.GetOptions{})
		switch {
		case err != nil:
		case volume.DeletionTimestamp != nil:
			err = fmt.Errorf("PersistentVolume %q is marked for deletion", name)
		case !slices.Contains(volume.Finalizers, finalizer):
			volume.Finalizers = append(volume.Finalizers, finalizer)
			_, err = volumes.Update(ctx, volume, metav1.UpdateOptions{})
		}
		return err
	})
}

// releaseVolume removes the finalizer from a PV that is being deleted, once it has no VolumeAttachment.
func (a Attacher) releaseVolume(ctx context.Context, name string) error {
	volumes := a.Client.CoreV1().PersistentVolumes()
	volume, err := volumes.Get(ctx, name, metav1.GetOptions{})
	if err == nil && volume.DeletionTimestamp != nil && volume.Spec.CSI != nil && len(a.nodesOf(name)) == 0 {
		volume.Finalizers = without(volume.Finalizers, finalizerOf(volume.Spec.CSI.Driver))
		_, err = volumes.Update(ctx, volume, metav1.UpdateOptions{})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
