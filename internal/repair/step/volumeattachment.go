package step

import (
	"cmp"
	"context"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

func attachmentGone(pass *check.Pass, want finding.Object) bool {
	a := pass.Attachments.Get("", want.Name)
	return a == nil || a.UID != want.UID
}

func (e *Env) patchAttachment(
	ctx context.Context, a *storagev1.VolumeAttachment, change operation, subresource ...string,
) (*storagev1.VolumeAttachment, error) {
	return patchExactly(ctx, e.Client.StorageV1().VolumeAttachments().Patch, a, []operation{change}, subresource...)
}

// deleteAttachment fails with a conflict if the VolumeAttachment has changed since it was read.
func (e *Env) deleteAttachment(ctx context.Context, a *storagev1.VolumeAttachment) (Result, error) {
	err := e.Client.StorageV1().VolumeAttachments().Delete(ctx, a.Name,
		metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &a.UID, ResourceVersion: &a.ResourceVersion}})
	if apierrors.IsNotFound(err) {
		return Result{Status: AlreadyDone}, nil
	}
	return wrote(Rejected(err))
}

// nudge has the attacher try at once.
func (e *Env) nudge(ctx context.Context, a *storagev1.VolumeAttachment) error {
	metav1.SetMetaDataAnnotation(&a.ObjectMeta, snapshot.RetriedAnnotation, e.Now().UTC().Format(time.RFC3339Nano))
	_, err := e.patchAttachment(ctx, a, set("/metadata/annotations", a.Annotations))
	return err
}

// factsOf returns what package wait goes by.
func factsOf(a *storagev1.VolumeAttachment) *snapshot.VolumeAttachment {
	failure := func(e *storagev1.VolumeError) snapshot.Failure {
		if e == nil {
			return snapshot.Failure{}
		}
		return snapshot.Failure{Message: e.Message, At: e.Time.Time}
	}
	facts := &snapshot.VolumeAttachment{
		Meta: snapshot.Meta{UID: string(a.UID), Created: a.CreationTimestamp.Time, Finalizers: a.Finalizers},
		PV:   *cmp.Or(a.Spec.Source.PersistentVolumeName, new(a.Annotations[snapshot.VolumeAnnotation])),
		Node: a.Spec.NodeName, Driver: a.Spec.Attacher, Attached: a.Status.Attached,
		AttachError: failure(a.Status.AttachError), DetachError: failure(a.Status.DetachError),
	}
	if a.DeletionTimestamp != nil {
		facts.Deleted = a.DeletionTimestamp.Time
	}
	facts.Prompted, _ = time.Parse(time.RFC3339, a.Annotations[snapshot.RetriedAnnotation]) // most have none
	return facts
}

// awaitAttach has the attacher try until the driver confirms the attach, so that a failure shows the
// driver's own error. prompted is the VolumeAttachment as it was at the caller's own prompt.
func (e *Env) awaitAttach(ctx context.Context, prompted *storagev1.VolumeAttachment, planChanged bool) error {
	w, before := e.NewAttachWait(Attempt{}), factsOf(prompted)
	w.promptsOf(before).Add(before, e.Now())
	return w.Until(ctx, e.Timeout, func(ctx context.Context) (string, error) {
		a, err := e.Client.StorageV1().VolumeAttachments().Get(ctx, prompted.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && a.Status.Attached {
			return "", nil
		} else if err != nil {
			return "", err
		}
		// After a detach, a provider can take a while to call the disk free.
		if now := factsOf(a); !planChanged && wait.Failed(now) && !now.LastError().At.Equal(before.AttachError.At) {
			return "", Refuse("the attach failed again. Ask the provider which machine has the disk: %s",
				safetext.Message(now.LastError().Message))
		}
		return w.forAttachment(ctx, a), nil
	})
}
