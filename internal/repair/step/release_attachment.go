package step

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// ReleaseAttachment deletes the VolumeAttachment that unmoor made, so that the driver detaches the disk.
type ReleaseAttachment struct{ Dangling }

// Spec implements [Step].
func (s ReleaseAttachment) Spec() Spec {
	return s.spec(Spec{
		Action: "release-attachment", RBAC: onVolumeAttachments("get", "patch", "delete"),
		Guard:    Guard{VolumeAttachment: s.name(), Prompts: true},
		Progress: "having the driver detach the disk from " + s.Node.Name, Event: "DiskReleased",
	})
}

// Done implements [Change].
func (s ReleaseAttachment) Done(pass *check.Pass) bool {
	return pass.Attachments.Get("", s.name()) == nil
}

// Act implements [Change].
func (s ReleaseAttachment) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	switch {
	case s.adopted(attempt.Pass) == nil:
		return Result{}, Refuse("Kubernetes has a VolumeAttachment of its own to %s now", s.Node.Name)
	case attempt.VolumeAttachment.DeletionTimestamp != nil:
		return Result{Changed: true}, nil
	}
	return e.deleteAttachment(ctx, attempt.VolumeAttachment)
}

// Verify waits for the detach.
func (s ReleaseAttachment) Verify(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	own := s.adopted(attempt.Pass)
	lastError, err := e.awaitRelease(ctx, own)
	if err != nil {
		return Result{}, err
	}
	doubt, err := e.doubtOfDetach(ctx, s.Dangling, own, lastError)
	if doubt == "" {
		return Result{}, err
	}
	// The attach that waits will show whether the disk is free.
	doubt = fmt.Sprintf("unmoor's VolumeAttachment is gone, but nothing shows that the disk has left %s: %s", s.Node.Name,
		doubt)
	e.Progress(doubt)
	return Result{Event: "DetachUnconfirmed", Reason: doubt}, nil
}

// Revert implements [Reverter]. The diagnosis says whether the VolumeAttachment should go.
func (s ReleaseAttachment) Revert(refusal error) finding.Step {
	return New(WithdrawAttachment(s), finding.Step{
		Summary: "unmoor gave up its VolumeAttachment, and nothing was detached: " + refusal.Error(),
	})
}

// Unreverted implements [Reverter].
func (s ReleaseAttachment) Unreverted(ctx context.Context, e *Env) string {
	kept := fmt.Sprintf("Nothing was detached. unmoor's volumeattachment/%s stays, to show that %s has the disk",
		s.name(), s.Node.Name)
	if a, err := e.Client.StorageV1().VolumeAttachments().Get(ctx, s.name(), metav1.GetOptions{}); err == nil {
		kept += dangerOf(a)
	}
	return kept
}

// doubtOfDetach says why the end of the VolumeAttachment does not show a detach, or nothing.
// A driver answers with success for a disk that it does not find on the machine.
func (e *Env) doubtOfDetach(
	ctx context.Context, d Dangling, own *snapshot.VolumeAttachment, lastError string,
) (string, error) {
	// After an error the next try may have worked, or someone may have removed the finalizer. Only the node can tell.
	doubt := ""
	if lastError != "" {
		doubt = "the driver's last answer was: " + lastError
	}
	switch {
	case !own.Attached:
		return "the driver never confirmed that the disk was there: " + cmp.Or(own.AttachError.Message, "it gave no answer"),
			nil
	case !own.Detaches():
		return "it had lost the attacher's finalizer, so the driver may not have been called", nil
	case e.Nodes == nil:
		return doubt, nil
	}
	const unplugTime = 10 * time.Second
	const shown = "the driver reports a detach, and the node still has the disk"
	err := e.Until(ctx, min(unplugTime, e.Timeout), func(ctx context.Context) (string, error) {
		s, err := e.Examine(ctx, d.PV.Ref)
		if err != nil {
			return "", err
		}
		host, pv := s.HostOf(d.Node.Name), s.PVs.Get("", d.PV.Name)
		if host == nil || pv == nil {
			return "", nil
		}
		_, verdict := host.Suspects(pv.AsDevice(nil))
		if verdict == device.Absent {
			doubt = ""
		}
		if verdict != device.Verified {
			return "", nil
		}
		Sleep(ctx, DiagnoseInterval)
		return shown, nil
	})
	if IsTimeout(err) {
		return shown, nil
	} else if err != nil {
		return "", err
	}
	return doubt, nil
}

// awaitRelease returns the detach error that the VolumeAttachment had when it was last seen, if any.
func (e *Env) awaitRelease(ctx context.Context, own *snapshot.VolumeAttachment) (lastError string, err error) {
	lastError = own.DetachError.Message
	w := e.NewAttachWait(Attempt{})
	err = w.Until(ctx, e.Timeout, func(ctx context.Context) (string, error) {
		a, err := e.Client.StorageV1().VolumeAttachments().Get(ctx, own.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && string(a.UID) != own.UID:
			return "", nil
		case err != nil:
			return "", err
		case a.Status.DetachError != nil:
			lastError = safetext.Message(a.Status.DetachError.Message)
		}
		return cmp.Or(w.forAttachment(ctx, a), "the detach from "+own.Node+" has yet to begin"), nil
	})
	return lastError, err
}
