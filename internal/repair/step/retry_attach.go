package step

import (
	"context"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
)

// RetryAttach cuts the attacher's back-off on a VolumeAttachment short.
type RetryAttach struct {
	PV, VolumeAttachment finding.Object
	// TakesDisk is true if the driver may take the disk from another machine. Only then is any node inspected again.
	TakesDisk bool
}

// Spec implements [Step].
func (s RetryAttach) Spec() Spec {
	return Spec{
		Action: "retry-attach", Risk: finding.Safe, Repairs: []Repair{DanglingDisk},
		Target: finding.Target{Volume: s.PV, Attachment: s.VolumeAttachment}, RBAC: onVolumeAttachments("get", "patch"),
		Lock:     Lock{Object: s.PV.Ref},
		Guard:    Guard{Subject: s.PV.Ref, VolumeAttachment: s.VolumeAttachment.Name, APIOnly: !s.TakesDisk},
		Progress: "having the attacher try again at once", Event: "AttachRetried",
	}
}

// MayFollowUp holds after a detach, which ends the finding, and for a driver that takes no disk from another machine.
// The attacher would make the same call by itself within minutes.
func (RetryAttach) MayFollowUp(attempt Attempt) bool {
	return attempt.PlanChanged || !attempt.Planned.TakesDisk
}

// Done implements [Change].
func (s RetryAttach) Done(pass *check.Pass) bool {
	return attachmentGone(pass, s.VolumeAttachment) || pass.Attachments.Get("", s.VolumeAttachment.Name).Attached
}

// Act reports no change: an attach that fails again leaves all as it was.
func (RetryAttach) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	return Result{}, e.nudge(ctx, attempt.VolumeAttachment)
}

// Verify implements [Verifier].
func (RetryAttach) Verify(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	return Result{}, e.awaitAttach(ctx, attempt.VolumeAttachment, attempt.PlanChanged)
}
