package step

import (
	"context"
	"fmt"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
)

// Reattach has the driver attach a VolumeAttachment's disk again. Some drivers first take it from another machine.
type Reattach struct{ PV, VolumeAttachment finding.Object }

// Spec implements [Step].
func (s Reattach) Spec() Spec {
	return Spec{
		Action: "reattach", Risk: finding.Safe, Where: InClusterSeeingNode, Repairs: []Repair{AbsentDisk},
		Target: finding.Target{Volume: s.PV, Attachment: s.VolumeAttachment},
		RBAC: slices.Concat(onVolumeAttachments("get", "patch"),
			ClusterWide("storage.k8s.io", "volumeattachments/status", "patch")),
		Lock: Lock{Object: s.PV.Ref}, Guard: Guard{Subject: s.PV.Ref, VolumeAttachment: s.VolumeAttachment.Name},
		Progress: "asking the driver to attach the disk again", Event: "AttachRepeated",
	}
}

// Done holds once an attach is under way, or the node has the disk.
func (s Reattach) Done(pass *check.Pass) bool {
	if attachmentGone(pass, s.VolumeAttachment) || !pass.Attachments.Get("", s.VolumeAttachment.Name).Attached {
		return true
	}
	verdict := s.verdict(pass)
	return verdict == device.Verified || verdict == device.Slot
}

// verdict is what the VolumeAttachment's node shows of the disk. It is empty if the node was not seen.
func (s Reattach) verdict(pass *check.Pass) (verdict device.Verdict) {
	a, pv := pass.Attachments.Get("", s.VolumeAttachment.Name), pass.PVs.Get("", s.PV.Name)
	if host := pass.HostOf(a.Node); pv != nil && host != nil {
		_, verdict = host.Suspects(pv.AsDevice(a))
	}
	return verdict
}

// Act implements [Change].
func (Reattach) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	_, err := e.patchAttachment(ctx, attempt.VolumeAttachment, set("/status/attached", false), "status")
	return wrote(err)
}

// Verify has the attacher call the driver, and waits for the attach and for the disk.
func (s Reattach) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	var a *storagev1.VolumeAttachment
	err := e.Retry(ctx, func(ctx context.Context) (err error) {
		a, err = e.Client.StorageV1().VolumeAttachments().Get(ctx, s.VolumeAttachment.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && (a.Status.Attached || string(a.UID) != s.VolumeAttachment.UID):
			a = nil // the driver was quicker
			return nil
		case err != nil:
			return err
		}
		return e.nudge(ctx, a)
	})
	if err == nil && a != nil {
		err = e.awaitAttach(ctx, a, true)
	}
	if err != nil {
		return Result{}, err
	}
	return Result{}, s.awaitDisk(ctx, e)
}

// awaitDisk does not take the driver's word: most report success, and do nothing, if the cloud believes the disk
// attached.
func (s Reattach) awaitDisk(ctx context.Context, e *Env) error {
	const plugTime = 20 * time.Second
	err := e.Until(ctx, min(plugTime, e.Timeout), func(ctx context.Context) (string, error) {
		pass, err := e.Examine(ctx, s.PV.Ref)
		if err != nil || attachmentGone(pass, s.VolumeAttachment) || s.verdict(pass) != device.Absent {
			return "", err
		}
		Sleep(ctx, DiagnoseInterval)
		return "the driver reports the attach, and the node has yet to show the disk", nil
	})
	if IsTimeout(err) {
		return fmt.Errorf("the driver reports success, but the node still has no such disk. The provider believes it "+
			"attached, so only a detach will help. Run kubectl delete %s, and Kubernetes attaches the disk again "+
			"within a minute", s.VolumeAttachment.Arg())
	}
	return err
}
