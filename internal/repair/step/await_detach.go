package step

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// AwaitDetach waits until a VolumeAttachment is gone, or is another pod's business.
type AwaitDetach struct{ Node, VolumeAttachment finding.Object }

// Spec implements [Step].
func (s AwaitDetach) Spec() Spec {
	return Spec{
		Action: "await-gone", Risk: finding.Safe, Where: Anywhere, Waits: true,
		Target: finding.Target{Node: s.Node, Attachment: s.VolumeAttachment},
	}
}

// Verify implements [Verifier].
func (s AwaitDetach) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	w := e.NewAttachWait(Attempt{})
	return Result{}, w.Until(ctx, e.Timeout, func(ctx context.Context) (string, error) {
		// Asked for by name, since a diagnosis that could not list them has none either.
		current, err := e.Client.StorageV1().VolumeAttachments().Get(ctx, s.VolumeAttachment.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && string(current.UID) != s.VolumeAttachment.UID {
			return "", nil
		} else if err != nil {
			return "", Rejected(err)
		}
		pass, err := e.Examine(ctx, s.Node.Ref)
		if err != nil {
			return "", err
		}
		a := pass.Attachments.Get("", s.VolumeAttachment.Name)
		if a == nil {
			return "VolumeAttachment " + s.VolumeAttachment.Name + " is still there", nil
		} else if hasOtherUser(pass, a) {
			return "", nil
		}
		Sleep(ctx, DiagnoseInterval)
		if current.DeletionTimestamp != nil {
			return w.forAttachment(ctx, current), nil
		}
		return fmt.Sprintf("PV %s is still attached to %s", a.PV, a.Node), nil
	})
}

// hasOtherUser reports whether a pod on the node wants the volume, or has a directory in which it is stuck.
func hasOtherUser(s *check.Pass, a *snapshot.VolumeAttachment) bool {
	if pvc := s.PVCOf(a.PV); pvc != nil && slices.ContainsFunc(s.UsersOfPVC(pvc.Ref), func(pod *snapshot.Pod) bool {
		return pod.Node == a.Node && (!pod.Finished() || pod.Deleting())
	}) {
		return true
	}
	host := s.HostOf(a.Node)
	return host != nil && slices.ContainsFunc(host.PodDirs, func(dir *snapshot.PodDir) bool {
		return slices.ContainsFunc(dir.Volumes, func(v snapshot.VolumeDir) bool {
			return v.Name == a.PV && blocksTeardown(v)
		})
	})
}
