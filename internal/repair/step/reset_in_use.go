package step

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
)

// ResetInUse creates a deleted Node again for a moment, with no volume in use. The attach/detach controller goes by
// the last list that it saw, and would notice only at its next check that VolumeAttachment, of PV, has gone.
type ResetInUse struct{ Node, PV, VolumeAttachment finding.Object }

// Spec implements [Step].
func (s ResetInUse) Spec() Spec {
	return Spec{
		Action: "reset-in-use", Risk: finding.Safe, Optional: true,
		RBAC:     slices.Concat(ClusterWide("", "nodes", "create"), onVolumeAttachments("list")),
		Target:   finding.Target{Node: s.Node, Volume: s.PV},
		Guard:    Guard{Subject: s.PV.Ref, APIOnly: true},
		Progress: "telling the attach/detach controller that " + s.Node.Name + " has no volume in use",
		Event:    "VolumesInUseReset",
	}
}

// MayFollowUp holds since the detaches before it end the finding.
func (ResetInUse) MayFollowUp(Attempt) bool { return true }

// Done holds once the controller has moved on.
func (s ResetInUse) Done(pass *check.Pass) bool {
	return attachmentGone(pass, s.VolumeAttachment) && len(pass.AttachmentsOf(s.PV.Name)) > 0
}

// Act gives the Node an owner that has gone, so the garbage collector deletes it even if unmoor is killed.
func (s ResetInUse) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	all, err := e.Client.StorageV1().VolumeAttachments().List(ctx, metav1.ListOptions{})
	if err != nil {
		return Result{}, Rejected(err)
	}
	if slices.ContainsFunc(all.Items, func(a storagev1.VolumeAttachment) bool { return a.Spec.NodeName == s.Node.Name }) {
		return Result{}, Refuse("%s still has a VolumeAttachment, whose disk the controller would then detach", s.Node.Name)
	}
	_, err = e.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.Node.Name, Labels: map[string]string{corev1.LabelNodeExcludeBalancers: ""},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: s.VolumeAttachment.Kind.APIVersion(), Kind: string(s.VolumeAttachment.Kind),
				Name: s.VolumeAttachment.Name, UID: types.UID(s.VolumeAttachment.UID),
			}},
		},
		Spec: corev1.NodeSpec{Unschedulable: true},
	}, metav1.CreateOptions{FieldManager: fieldManager})
	if apierrors.IsAlreadyExists(err) {
		return Result{Status: AlreadyDone}, nil
	}
	return wrote(Rejected(err))
}
