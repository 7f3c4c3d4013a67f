package step

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

// WithdrawReport takes an entry of [ReportAttached] out of a Node's status, once its disk has been detached.
type WithdrawReport struct {
	Node           finding.Object
	Driver, Handle string
}

// Spec implements [Step].
func (s WithdrawReport) Spec() Spec {
	return Spec{
		Action: "withdraw-report", Risk: finding.Safe, RBAC: editsNodeStatus,
		Target: finding.Target{Node: s.Node, Driver: s.Driver, Handle: s.Handle},
		Lock:   Lock{Object: s.Node.Ref, Part: "status"}, Guard: Guard{Subject: s.Node.Ref, APIOnly: true},
		Progress: "removing unmoor's entry from the status of " + s.Node.Arg(), Event: "ReportWithdrawn",
	}
}

func (s WithdrawReport) volume() string {
	return (&snapshot.PV{Driver: s.Driver, Handle: s.Handle}).UniqueName()
}

// Done implements [Change].
func (s WithdrawReport) Done(pass *check.Pass) bool {
	node := pass.Nodes.Get("", s.Node.Name)
	return node == nil || !slices.Contains(node.Reported, s.volume())
}

// Act reads the VolumeAttachment after the Node, so an attach that the controller has reported since is a conflict.
func (s WithdrawReport) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	node, err := getSame(ctx, e.Client.CoreV1().Nodes().Get, s.Node)
	if err != nil {
		return Result{}, err
	}
	// A VolumeAttachment whose finalizer was removed is gone while its disk is mounted.
	if slices.Contains(node.Status.VolumesInUse, corev1.UniqueVolumeName(s.volume())) {
		return Result{}, Refuse("the kubelet of %s has the volume in use", node.Name)
	}
	name := kubelet.AttachmentName(s.Handle, s.Driver, node.Name)
	if _, err := e.Client.StorageV1().VolumeAttachments().Get(ctx, name, metav1.GetOptions{}); err == nil {
		return Result{}, Refuse("the volume has a VolumeAttachment to %s again", node.Name)
	} else if !apierrors.IsNotFound(err) {
		return Result{}, Rejected(err)
	}
	own := corev1.AttachedVolume{Name: corev1.UniqueVolumeName(s.volume()), DevicePath: snapshot.OwnDevicePath}
	return wrote(e.setVolumesAttached(ctx, node,
		slices.DeleteFunc(node.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v == own })))
}
