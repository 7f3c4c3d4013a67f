package step

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// AwaitStopped waits until the containers of Pod have ended. A finalizer may keep its object.
type AwaitStopped struct {
	Pod finding.Object
	// Reserve are later steps that cannot wait if a pod is not held, since its Terminating PVC goes when it does.
	Reserve finding.Plan
}

// Spec implements [Step].
func (s AwaitStopped) Spec() Spec {
	return Spec{
		Action: "await-stopped", Risk: finding.Safe, Where: Anywhere, Waits: true, Repairs: []Repair{Rescue},
		Target: finding.Target{Pod: s.Pod}, RBAC: Need("", "pods", "get"),
	}
}

// Verify implements [Verifier].
func (s AwaitStopped) Verify(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	pod, err := e.Client.CoreV1().Pods(s.Pod.Namespace).Get(ctx, s.Pod.Name, metav1.GetOptions{})
	if err != nil || !slices.Contains(pod.Finalizers, snapshot.RescueFinalizer) {
		for _, reserve := range s.Reserve {
			attempt.Run(ctx, reserve)
		}
	}
	var grace time.Duration
	limit := func() time.Duration { return e.LongTimeout() + grace }
	return Result{}, e.untilLimit(ctx, limit, func(ctx context.Context) (string, error) {
		pod, err := e.Client.CoreV1().Pods(s.Pod.Namespace).Get(ctx, s.Pod.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && string(pod.UID) != s.Pod.UID {
			return "", nil
		} else if err != nil {
			return "", Rejected(err)
		}
		if left := pod.DeletionGracePeriodSeconds; left != nil {
			grace = time.Duration(*left) * time.Second
		}
		// As in [snapshot.Pod.Stopped].
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed ||
			pod.DeletionTimestamp != nil && grace == 0 {
			return "", nil
		}
		return "pod " + pod.Name + " has yet to stop", nil
	})
}
