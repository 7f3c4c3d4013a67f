package step

import (
	"context"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// ForgetAttachment removes the finalizer of a VolumeAttachment whose driver cannot find the machine.
type ForgetAttachment struct{ Node, VolumeAttachment finding.Object }

// Spec implements [Step].
func (s ForgetAttachment) Spec() Spec {
	return Spec{
		Action: "forget-attachment", Risk: finding.Fenced, Repairs: []Repair{Failover},
		Target:   finding.Target{Node: s.Node, Attachment: s.VolumeAttachment},
		RBAC:     slices.Concat(readsNodeLease, onVolumeAttachments("get", "patch")),
		Lock:     Lock{Object: s.Node.Ref},
		Guard:    Guard{Subject: s.Node.Ref, VolumeAttachment: s.VolumeAttachment.Name, Prompts: true},
		Progress: "the driver cannot find the machine; removing its finalizer from " + s.VolumeAttachment.Arg(),
		Event:    "AttachmentForgotten",
	}
}

// Done implements [Change].
func (s ForgetAttachment) Done(pass *check.Pass) bool {
	return attachmentGone(pass, s.VolumeAttachment)
}

// Act implements [Change].
func (ForgetAttachment) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	a := attempt.VolumeAttachment
	others := slices.DeleteFunc(a.Finalizers, func(f string) bool {
		return strings.HasPrefix(f, snapshot.AttacherFinalizer)
	})
	_, err := e.patchAttachment(ctx, a, set("/metadata/finalizers", others))
	return wrote(err)
}
