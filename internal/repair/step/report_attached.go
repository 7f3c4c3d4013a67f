package step

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// ReportAttached adds an attached volume to its Node's status.volumesAttached, for which the kubelet is waiting.
// The attach/detach controller would do so at the end of its back-off.
type ReportAttached struct{ Node, PV, VolumeAttachment finding.Object }

var editsNodeStatus = slices.Concat(ClusterWide("", "nodes", "get"), ClusterWide("", "nodes/status", "patch"),
	onVolumeAttachments("get"))

// NewReportAttached returns the step as a cause plans it, and as a wait runs it.
func NewReportAttached(node *snapshot.Node, pv *snapshot.PV, a *snapshot.VolumeAttachment) finding.Step {
	return New(ReportAttached{
		Node: finding.Object{Ref: node.Ref, UID: node.UID}, PV: finding.Object{Ref: pv.Ref, UID: pv.UID},
		VolumeAttachment: finding.Object{Ref: a.Ref, UID: a.UID},
	}, finding.Step{
		Summary: fmt.Sprintf("Add the attached volume to status.volumesAttached of node %s, so that its kubelet need not "+
			"wait for the attach/detach controller's back-off. This is skipped without the RBAC permission.", node.Name),
		// No command line could make the step's checks, and a patch by hand could drop the controller's entries.
		ByHand: finding.Kubectl("get", node.Arg(), "--watch", "-o", "jsonpath={.status.volumesAttached}"),
	})
}

// Spec implements [Step].
func (s ReportAttached) Spec() Spec {
	return Spec{
		Action: "report-attached", Risk: finding.Safe, Optional: true, RBAC: editsNodeStatus,
		Target:   finding.Target{Node: s.Node, Volume: s.PV, Attachment: s.VolumeAttachment},
		Guard:    Guard{Subject: s.PV.Ref, APIOnly: true},
		Progress: fmt.Sprintf("telling the kubelet of %s that PV %s is attached", s.Node.Name, s.PV.Name),
		Event:    "AttachReported",
	}
}

// MayFollowUp asks what the cause asks, since a wait runs the step before the volume counts as stuck.
func (s ReportAttached) MayFollowUp(attempt Attempt) bool {
	return wait.WhyNotReport(attempt.Pass.View, attempt.Pass.Attachments.Get("", s.VolumeAttachment.Name)) == ""
}

// Done holds once no pod waits for the entry.
func (s ReportAttached) Done(pass *check.Pass) bool {
	return attachmentGone(pass, s.VolumeAttachment) ||
		wait.Unreported(pass.View, pass.Attachments.Get("", s.VolumeAttachment.Name)) == nil
}

// Act writes only to a Node that has the volume in use, which keeps the controller from beginning a detach.
// The VolumeAttachment is read after the Node, to show that none began before.
func (s ReportAttached) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	volume := corev1.UniqueVolumeName(attempt.Pass.PVs.Get("", s.PV.Name).UniqueName())
	node, err := getSame(ctx, e.Client.CoreV1().Nodes().Get, s.Node)
	if err != nil {
		return Result{}, err
	}
	a, err := e.Client.StorageV1().VolumeAttachments().Get(ctx, s.VolumeAttachment.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return Result{}, Rejected(err)
	case slices.ContainsFunc(node.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == volume }):
		return Result{Status: AlreadyDone}, nil
	case !slices.Contains(node.Status.VolumesInUse, volume), !a.Status.Attached, a.DeletionTimestamp != nil:
		return Result{}, Refuse("PV %s is no longer attached to %s and wanted there", s.PV.Name, node.Name)
	}
	return wrote(e.setVolumesAttached(ctx, node,
		append(node.Status.VolumesAttached, corev1.AttachedVolume{Name: volume, DevicePath: snapshot.OwnDevicePath})))
}

// setVolumesAttached fails with a conflict if the kubelet or the controller has written since the Node was read.
func (e *Env) setVolumesAttached(ctx context.Context, node *corev1.Node, volumes []corev1.AttachedVolume) error {
	_, err := patchExactly(ctx, e.Client.CoreV1().Nodes().Patch, node,
		[]operation{set("/status/volumesAttached", volumes)}, "status")
	return err
}
