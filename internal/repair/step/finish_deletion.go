package step

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

// FinishDeletion removes the record of a deleted Pod of which nothing is left on its Node. The kubelet would
// do the same at its next try at the unmount, which can be 2m2s away.
type FinishDeletion struct{ Node, Pod finding.Object }

// Spec implements [Step].
func (s FinishDeletion) Spec() Spec {
	return Spec{
		Action: "finish-deletion", Risk: finding.Safe, Where: InClusterSeeingNode, Optional: true,
		Target: finding.Target{Node: s.Node, Pod: s.Pod}, RBAC: Need("", "pods", "get", "delete"),
		Guard:    Guard{Subject: s.Node.Ref},
		Progress: "finishing the deletion of " + s.Pod.Arg(), Event: "PodRemoved",
	}
}

// Prepare gives a kubelet that is not backing off the time to finish, or at least to report the containers ended.
func (s FinishDeletion) Prepare(ctx context.Context, e *Env) (Change, error) {
	const toFinish, toReport = time.Second / 2, 3 * time.Second
	for began := time.Now(); time.Since(began) < toReport && Sleep(ctx, pollInterval); {
		pod, err := e.Client.CoreV1().Pods(s.Pod.Namespace).Get(ctx, s.Pod.Name, metav1.GetOptions{})
		if err != nil || string(pod.UID) != s.Pod.UID ||
			pod.Status.Phase != corev1.PodRunning && time.Since(began) >= toFinish {
			break // the guard reads the pod again
		}
	}
	return s, ctx.Err()
}

// MayFollowUp always holds, since the unmount before it ends the finding. Act has the guard.
func (FinishDeletion) MayFollowUp(Attempt) bool { return true }

// Done implements [Change].
func (s FinishDeletion) Done(pass *check.Pass) bool { return RemovePod(s).Done(pass) }

// Act implements [Change].
func (s FinishDeletion) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	if left := s.whatIsLeft(attempt.Pass); left != "" {
		return Result{}, Refuse("%s", left)
	}
	return RemovePod(s).Act(ctx, e, attempt)
}

// whatIsLeft says what could still write beside a successor of the same name, or give it a broken mount.
func (s FinishDeletion) whatIsLeft(pass *check.Pass) string {
	pod, host := pass.Pods.Get(s.Pod.Namespace, s.Pod.Name), pass.HostOf(s.Node.Name)
	switch {
	case !pod.Deleting() || !pod.Finished():
		return "its kubelet has not reported that the containers of pod " + pod.Name + " have ended"
	case host == nil || !slices.Contains(host.PodUIDs, pod.UID):
		return "the directory of pod " + pod.Name + " was not seen on " + s.Node.Name
	case slices.ContainsFunc(host.Blocked, func(p snapshot.BlockedProcess) bool { return p.PodUID == pod.UID }):
		return "pod " + pod.Name + " still has a process"
	}
	for _, m := range host.Mounts {
		if m.PodUID == pod.UID && !m.Ephemeral() {
			return "pod " + pod.Name + " still has a mount at " + m.Point
		} else if m.Role == kubelet.Staging && m.Broken() {
			return "its successor might be given the broken staging mount at " + m.Point
		}
	}
	return ""
}
