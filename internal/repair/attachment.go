package repair

import (
	"context"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
)

// retriedAnnotation is only there to change: an attacher retries at once when anyone else writes to its object.
const retriedAnnotation = "unmoor.io/retried"

// editAttachment applies a JSON patch to that very attachment as it is now. One that is gone, or needs no operation, makes the step needless.
func (r *Runner) editAttachment(ctx context.Context, want finding.Object, edit func(*storagev1.VolumeAttachment) []operation) error {
	return r.retry(ctx, func(ctx context.Context) error {
		a, err := r.Client.StorageV1().VolumeAttachments().Get(ctx, want.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && string(a.UID) != want.UID {
			return permanentError{errNeedless}
		} else if err != nil {
			return err
		}
		operations := edit(a)
		if len(operations) == 0 {
			return permanentError{errNeedless}
		}
		_, err = r.patchAttachment(ctx, a, operations)
		return err
	})
}

func (r *Runner) patchAttachment(ctx context.Context, a *storagev1.VolumeAttachment, operations []operation, subresource ...string) (*storagev1.VolumeAttachment, error) {
	return patchExactly(ctx, r.Client.StorageV1().VolumeAttachments().Patch, a, operations, subresource...)
}

// retryAttach waits for the driver's answer, unless an earlier step has seen to the reason for its last one.
func (r *Runner) retryAttach(ctx context.Context, step finding.Step) error {
	var before *storagev1.VolumeError
	err := r.editAttachment(ctx, step.Target.Attachment, func(a *storagev1.VolumeAttachment) []operation {
		if a.Status.Attached {
			return nil
		}
		before = a.Status.AttachError
		metav1.SetMetaDataAnnotation(&a.ObjectMeta, retriedAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
		return []operation{set("/metadata/annotations", a.Annotations)}
	})
	if err != nil || r.changed {
		return err
	}
	return r.until(ctx, r.Timeout, func(ctx context.Context) (string, error) {
		a, err := r.Client.StorageV1().VolumeAttachments().Get(ctx, step.Target.Attachment.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && a.Status.Attached:
			return "", nil
		case err == nil && a.Status.AttachError != nil && (before == nil || !before.Time.Equal(&a.Status.AttachError.Time)):
			return "", refuse("the attach failed again. Ask the provider which machine has the disk: %s", a.Status.AttachError.Message)
		}
		return "the driver is trying the attach again", err
	})
}

func (r *Runner) reattach(ctx context.Context, step finding.Step) error {
	underWay := func(s *check.Scene, t finding.Target) bool {
		a, volume := s.Attachments.Get("", t.Attachment.Name), s.Volumes.Get("", t.Volume.Name)
		if attachmentGone(s, t) || !a.Attached {
			return true
		} else if volume == nil || s.HostOf(a.Node) == nil {
			return false
		}
		_, verdict := s.HostOf(a.Node).Suspects(volume.AsDevice(a))
		return verdict == device.Verified || verdict == device.Slot
	}
	err := r.commit(ctx, step, change{
		subject: step.Target.Volume.Ref, done: underWay, attachment: step.Target.Attachment.Name, doing: "asking the driver to attach the disk again",
		write: func(ctx context.Context, g grounds) error {
			_, err := r.patchAttachment(ctx, g.attachment, []operation{set("/status/attached", false)}, "status")
			return err
		},
	})
	if err != nil {
		return err
	}
	r.changed = true
	if err := r.retryAttach(ctx, step); !isNeedless(err) {
		return err
	}
	return nil // the driver was quicker
}

// deleteAttachment fails with a conflict if the attachment has changed since it was read.
func (r *Runner) deleteAttachment(ctx context.Context, a *storagev1.VolumeAttachment) error {
	err := r.Client.StorageV1().VolumeAttachments().Delete(ctx, a.Name,
		metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &a.UID, ResourceVersion: &a.ResourceVersion}})
	if apierrors.IsNotFound(err) {
		return permanentError{errNeedless}
	}
	return rejected(err)
}
