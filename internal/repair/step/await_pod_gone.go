package step

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// AwaitPodGone waits until the kubelet has finished with Pod, and with the mount at Path. Either may be unset.
type AwaitPodGone struct {
	Node, Pod finding.Object
	Path      string
}

// Spec implements [Step].
func (s AwaitPodGone) Spec() Spec {
	return Spec{
		Action: "await-gone", Risk: finding.Safe, Where: Anywhere, Waits: true,
		Target: finding.Target{Node: s.Node, Pod: s.Pod, Path: s.Path},
	}
}

// Verify implements [Verifier].
func (s AwaitPodGone) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return Result{}, e.Until(ctx, e.Timeout, func(ctx context.Context) (string, error) {
		if s.Pod.Name != "" {
			pod, err := e.Client.CoreV1().Pods(s.Pod.Namespace).Get(ctx, s.Pod.Name, metav1.GetOptions{})
			if err != nil && !apierrors.IsNotFound(err) {
				return "", err
			}
			if err == nil && string(pod.UID) == s.Pod.UID {
				return fmt.Sprintf("pod %s is still terminating%s", pod.Name, wait.KubeletRetry(deletedAt(pod), e.Now())), nil
			}
		}
		if s.Path == "" {
			return "", nil
		}
		state, err := e.Nodes.Inspect(ctx, s.Node.Name, nil)
		if err != nil || unmounted(state.Host, s.Path) && !awaitsRemoval(state.Host, s.Path) {
			return "", err
		}
		Sleep(ctx, DiagnoseInterval)
		return fmt.Sprintf("the kubelet of %s has yet to finish with the volume, and retries within %s", s.Node.Name,
			wait.LongestBackOff), nil
	})
}

// awaitsRemoval reports whether the volume's directory is the last thing wrong in its pod's. The
// kubelet clears none of them while another is stuck, and that one has a plan of its own.
func awaitsRemoval(host *snapshot.Host, point string) bool {
	return slices.ContainsFunc(host.PodDirs, func(dir *snapshot.PodDir) bool {
		return slices.ContainsFunc(dir.Volumes, func(v snapshot.VolumeDir) bool {
			return v.Point == point && v.Damage != ""
		}) &&
			!slices.ContainsFunc(dir.Volumes, func(v snapshot.VolumeDir) bool { return v.Point != point && blocksTeardown(v) })
	})
}

// deletedAt returns when the pod's grace period began.
func deletedAt(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp == nil || pod.DeletionGracePeriodSeconds == nil {
		return pod.CreationTimestamp.Time
	}
	return pod.DeletionTimestamp.Add(-time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second)
}
