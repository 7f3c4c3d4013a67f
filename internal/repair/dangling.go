package repair

import (
	"context"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/kubelet"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// restartDetaches is true of any record, since a controller manager reads them all as it starts.
const restartDetaches = ". If the controller manager restarts while no pod there wants the volume, it will detach the disk"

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
	return r.commit(ctx, step, change{
		subject: t.Volume.Ref, doing: fmt.Sprintf("recording that %s is attached to %s", t.Volume.Arg(), t.Node.Name),
		done: func(s *check.Scene, t finding.Target) bool { return adopted(s, t) != nil || freed(s, t) },
		write: func(ctx context.Context, _ grounds) error {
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
		},
	})
}

func (r *Runner) releaseAttachment(ctx context.Context, step finding.Step) error {
	t := step.Target
	var own *storagev1.VolumeAttachment
	err := r.commit(ctx, step, change{
		subject: t.Volume.Ref, attachment: adoptedName(t), doing: "having the driver detach the disk from " + t.Node.Name,
		done: func(s *check.Scene, t finding.Target) bool { return s.Attachments.Get("", adoptedName(t)) == nil },
		write: func(ctx context.Context, g grounds) error {
			if adopted(g.Scene, t) == nil {
				return refuse("Kubernetes has an attachment of its own to %s now", t.Node.Name)
			}
			if own = g.attachment; own.DeletionTimestamp != nil {
				return nil
			}
			return r.deleteAttachment(ctx, own)
		},
	})
	if IsRefusal(err) {
		return r.backOut(ctx, t, err)
	} else if err != nil {
		return err
	}
	r.changed = true
	return r.until(ctx, r.Timeout, func(ctx context.Context) (string, error) {
		a, err := r.Client.StorageV1().VolumeAttachments().Get(ctx, own.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && a.UID != own.UID:
			return "", nil
		case err == nil && a.Status.DetachError != nil:
			return "the driver has yet to detach the disk: " + a.Status.DetachError.Message, nil
		}
		return "the driver is detaching the disk from " + t.Node.Name, err
	})
}

// backOut follows a release that was refused. Making the record may itself have attached the
// disk, so it is taken back only if the node is seen to use the disk, which it thus had before.
func (r *Runner) backOut(ctx context.Context, t finding.Target, refusal error) error {
	switch err := r.withdrawAttachment(ctx, finding.Step{Action: finding.WithdrawAttachment, Target: t}); {
	case err == nil:
		r.announce(ctx, finding.Step{Target: t, Summary: "unmoor gave its record up, and nothing was detached: " + refusal.Error()}, "AttachmentWithdrawn")
	case IsRefusal(err):
		r.kept = fmt.Sprintf("Nothing was detached. unmoor's volumeattachment/%s stays, as the record that %s has the disk", adoptedName(t), t.Node.Name) + restartDetaches
	case !isNeedless(err):
		return fmt.Errorf("%s; taking the record back failed too: %w", refusal.Error(), err)
	}
	r.changed = false
	return refusal
}

// withdrawAttachment deletes the record only in a state that has no finalizer, so no driver is told.
func (r *Runner) withdrawAttachment(ctx context.Context, step finding.Step) error {
	t := step.Target
	return r.commit(ctx, step, change{
		subject: t.Volume.Ref, attachment: adoptedName(t), doing: "taking the record back, without a detach",
		done: func(s *check.Scene, t finding.Target) bool { return adopted(s, t) == nil },
		write: func(ctx context.Context, g grounds) error {
			if mayBeKubernetes(g.Scene, t) {
				delete(g.attachment.Annotations, snapshot.AdoptedAnnotation)
				r.kept = fmt.Sprintf("Nothing was detached. volumeattachment/%s stays, and is Kubernetes' own from now on", adoptedName(t)) + restartDetaches
				_, err := r.patchAttachment(ctx, g.attachment, []operation{set("/metadata/annotations", g.attachment.Annotations)})
				return err
			}
			r.kept = ""
			bare, err := r.patchAttachment(ctx, g.attachment, []operation{set("/metadata/finalizers", []string{})})
			if err != nil {
				return err
			}
			return r.deleteAttachment(ctx, bare)
		},
	})
}

// mayBeKubernetes reports whether Kubernetes may count on the record, for a pod on that node.
func mayBeKubernetes(s *check.Scene, t finding.Target) bool {
	claim, volume := s.ClaimOf(t.Volume.Name), s.Volumes.Get("", t.Volume.Name)
	if claim == nil || volume == nil || !s.Listed[snapshot.KindPod] || s.Nodes.Get("", t.Node.Name) == nil {
		return true
	}
	return slices.ContainsFunc(s.NodesListing(volume), func(n *snapshot.Node) bool { return n.Name == t.Node.Name }) ||
		slices.ContainsFunc(s.UsersOfClaim(claim.Ref), func(pod *snapshot.Pod) bool { return pod.Node == t.Node.Name && !pod.Finished() })
}
