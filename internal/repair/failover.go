package repair

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

func isOwnTaint(t corev1.Taint) bool {
	return t.Key == snapshot.OutOfServiceTaint && t.Value == snapshot.OwnTaint
}

func (r *Runner) taintNode(ctx context.Context, step finding.Step) error {
	tainted := func(s *check.Scene, t finding.Target) bool {
		node := s.Nodes.Get("", t.Node.Name)
		return node != nil && node.OutOfService
	}
	if err := r.fenced(ctx, step, tainted); err != nil {
		return err
	}
	r.Progress(fmt.Sprintf("tainting %s out-of-service", step.Target.Node.Arg()))
	return r.editTaints(ctx, step.Target.Node, func(ctx context.Context, taints []corev1.Taint) ([]corev1.Taint, error) {
		if slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == snapshot.OutOfServiceTaint }) {
			return taints, nil
		}
		own := corev1.Taint{Key: snapshot.OutOfServiceTaint, Value: snapshot.OwnTaint, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.NewTime(r.Now()))}
		// A try may come long after the guard, if the API server was away.
		return append(taints, own), r.AwaitSilence(ctx, step.Target.Node.Name)
	})
}

func (r *Runner) untaintNode(ctx context.Context, step finding.Step) error {
	untainted := func(s *check.Scene, t finding.Target) bool {
		node := s.Nodes.Get("", t.Node.Name)
		return node == nil || !node.Fenced
	}
	if _, err := r.guard(ctx, step.Target.Node.Ref, step, untainted); err != nil {
		return err
	}
	r.Progress("removing the taint from " + step.Target.Node.Arg())
	return r.editTaints(ctx, step.Target.Node, func(_ context.Context, taints []corev1.Taint) ([]corev1.Taint, error) {
		return slices.DeleteFunc(taints, isOwnTaint), nil
	})
}

// editTaints writes nothing but the taints, and only to the Node as it was read.
func (r *Runner) editTaints(ctx context.Context, want finding.Object, edit func(context.Context, []corev1.Taint) ([]corev1.Taint, error)) error {
	nodes := r.Client.CoreV1().Nodes()
	return r.retry(ctx, func(ctx context.Context) error {
		node, err := getSame(ctx, nodes.Get, want)
		if err != nil {
			return err
		}
		taints, err := edit(ctx, node.Spec.Taints)
		if err != nil {
			return err
		}
		_, err = patchExactly(ctx, nodes.Patch, node, []operation{set("/spec/taints", taints)})
		return err
	})
}

func (r *Runner) removePod(ctx context.Context, step finding.Step) error {
	want := step.Target.Pod
	removed := func(s *check.Scene, _ finding.Target) bool {
		pod := s.Pods.Get(want.Namespace, want.Name)
		return pod == nil || pod.UID != want.UID
	}
	if err := r.fenced(ctx, step, removed); err != nil {
		return err
	}
	r.Progress("removing " + want.Arg())
	return r.retry(ctx, func(ctx context.Context) error {
		if err := r.AwaitSilence(ctx, step.Target.Node.Name); err != nil {
			return err
		}
		err := r.Client.CoreV1().Pods(want.Namespace).Delete(ctx, want.Name,
			metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(want.UID)})
		// A conflict is a successor of the same name.
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return permanentError{errNeedless}
		}
		return rejected(err)
	})
}

func attachmentGone(s *check.Scene, t finding.Target) bool {
	a := s.Attachments.Get("", t.Attachment.Name)
	return a == nil || a.UID != t.Attachment.UID
}

func (r *Runner) clearAttachment(ctx context.Context, step finding.Step) error {
	going := func(s *check.Scene, t finding.Target) bool {
		return attachmentGone(s, t) || s.Attachments.Get("", t.Attachment.Name).Deleting()
	}
	if err := r.fenced(ctx, step, going); err != nil {
		return err
	}
	r.Progress("having the driver detach " + step.Target.Attachment.Arg())
	return r.deleteAttachment(ctx, step.Target.Attachment)
}

func (r *Runner) forgetAttachment(ctx context.Context, step finding.Step) error {
	if err := r.fenced(ctx, step, attachmentGone); err != nil {
		return err
	}
	r.Progress("the driver cannot find the machine; removing its finalizer from " + step.Target.Attachment.Arg())
	return r.editAttachment(ctx, step.Target.Attachment, func(a *storagev1.VolumeAttachment) []operation {
		others := slices.DeleteFunc(a.Finalizers, func(f string) bool { return strings.HasPrefix(f, "external-attacher/") })
		return []operation{set("/metadata/finalizers", others)}
	})
}
