package repair

import (
	"context"
	"fmt"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/kubelet"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// retriedAnnotation is only there to change: an attacher retries at once when anyone else writes to its object.
const retriedAnnotation = "unmoor.io/retried"

// editAttachment applies a JSON patch to that very attachment as it is now. One that is gone, or needs no operation, makes the step needless.
func (r *Runner) editAttachment(ctx context.Context, want finding.Object, edit func(*storagev1.VolumeAttachment) []operation, subresource ...string) error {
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
		_, err = r.patchAttachment(ctx, a, operations, subresource...)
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
	if _, err := r.guard(ctx, step.Target.Volume.Ref, step, underWay); err != nil {
		return err
	}
	r.Progress("asking the driver to attach the disk again")
	detached := func(*storagev1.VolumeAttachment) []operation { return []operation{set("/status/attached", false)} }
	if err := r.editAttachment(ctx, step.Target.Attachment, detached, "status"); err != nil {
		return err
	}
	r.changed = true
	if err := r.retryAttach(ctx, step); !isNeedless(err) {
		return err
	}
	return nil // the driver was quicker
}

func adoptedName(t finding.Target) string {
	return kubelet.AttachmentName(t.Handle, t.Driver, t.Node.Name)
}

// adopted returns unmoor's own attachment of the target's volume to its node, or nil.
func adopted(s *check.Scene, t finding.Target) *snapshot.Attachment {
	if a := s.Attachments.Get("", adoptedName(t)); a != nil && a.Adopted {
		return a
	}
	return nil
}

// freed reports whether the volume has got to a node that waited for it.
func freed(s *check.Scene, t finding.Target) bool {
	return adopted(s, t) == nil &&
		slices.ContainsFunc(s.AttachmentsOf(t.Volume.Name), func(a *snapshot.Attachment) bool { return a.Attached && a.Node != t.Node.Name })
}

func (r *Runner) adoptAttachment(ctx context.Context, step finding.Step) error {
	t := step.Target
	done := func(s *check.Scene, t finding.Target) bool { return adopted(s, t) != nil || freed(s, t) }
	if _, err := r.guard(ctx, t.Volume.Ref, step, done); err != nil {
		return err
	}
	r.Progress(fmt.Sprintf("recording that %s is attached to %s", t.Volume.Arg(), t.Node.Name))
	return r.retry(ctx, func(ctx context.Context) error {
		_, err := r.Client.StorageV1().VolumeAttachments().Create(ctx, &storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: adoptedName(t), Annotations: map[string]string{snapshot.AdoptedAnnotation: snapshot.AdoptedVersion}},
			Spec: storagev1.VolumeAttachmentSpec{
				Attacher: t.Driver, NodeName: t.Node.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &t.Volume.Name},
			},
		}, metav1.CreateOptions{FieldManager: fieldManager})
		if apierrors.IsAlreadyExists(err) {
			return nil // the next step goes on only if it is unmoor's
		}
		return rejected(err)
	})
}

// releaseAttachment takes the record back if its last look says no, which leaves things as they were found.
func (r *Runner) releaseAttachment(ctx context.Context, step finding.Step) error {
	t := step.Target
	done := func(s *check.Scene, t finding.Target) bool { return s.Attachments.Get("", adoptedName(t)) == nil }
	scene, err := r.guard(ctx, t.Volume.Ref, step, done)
	if err == nil && adopted(scene, t) == nil {
		return refuse("Kubernetes has an attachment of its own to %s now", t.Node.Name)
	}
	if IsRefusal(err) {
		r.Progress("taking the record back, without a detach")
		if undoErr := r.withdrawAttachment(ctx, step); undoErr != nil && !isNeedless(undoErr) {
			return fmt.Errorf("%s; taking the record back failed too: %w", err.Error(), undoErr)
		}
		r.changed = false
		r.announce(ctx, finding.Step{Target: t, Summary: "The record was taken back, and nothing was detached: " + err.Error()}, "AttachmentWithdrawn")
	}
	if err != nil {
		return err
	}
	own := finding.Object{Ref: adopted(scene, t).Ref, UID: adopted(scene, t).UID}
	if err := r.deleteAttachment(ctx, own); err != nil {
		return err
	}
	r.changed = true
	return r.until(ctx, r.Timeout, func(ctx context.Context) (string, error) {
		a, err := r.Client.StorageV1().VolumeAttachments().Get(ctx, own.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && string(a.UID) != own.UID:
			return "", nil
		case err == nil && a.Status.DetachError != nil:
			return "the driver has yet to detach the disk: " + a.Status.DetachError.Message, nil
		}
		return "the driver is detaching the disk from " + t.Node.Name, err
	})
}

func (r *Runner) deleteAttachment(ctx context.Context, a finding.Object) error {
	return r.retry(ctx, func(ctx context.Context) error {
		err := r.Client.StorageV1().VolumeAttachments().Delete(ctx, a.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(a.UID)})
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return rejected(err)
	})
}

// withdrawAttachment deletes the record only in a state that has no finalizer, so no driver is told.
func (r *Runner) withdrawAttachment(ctx context.Context, step finding.Step) error {
	t, api := step.Target, r.Client.StorageV1().VolumeAttachments()
	return r.retry(ctx, func(ctx context.Context) error {
		scene, err := r.Examine(ctx, t.Volume.Ref)
		if err != nil {
			return err
		}
		a, err := api.Get(ctx, adoptedName(t), metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && (a.Annotations[snapshot.AdoptedAnnotation] == "" || a.DeletionTimestamp != nil) {
			return permanentError{errNeedless}
		} else if err != nil {
			return err
		}
		if claim := scene.ClaimOf(t.Volume.Name); claim != nil &&
			slices.ContainsFunc(scene.UsersOfClaim(claim.Ref), func(pod *snapshot.Pod) bool { return pod.Node == t.Node.Name && !pod.Finished() }) {
			// Kubernetes has taken the record over, for a pod on that node.
			delete(a.Annotations, snapshot.AdoptedAnnotation)
			_, err = r.patchAttachment(ctx, a, []operation{set("/metadata/annotations", a.Annotations)})
			return err
		}
		if a, err = r.patchAttachment(ctx, a, []operation{set("/metadata/finalizers", []string{})}); err != nil {
			return err
		}
		return api.Delete(ctx, a.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &a.UID, ResourceVersion: &a.ResourceVersion}})
	})
}
