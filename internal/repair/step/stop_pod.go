package step

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// StopPod evicts Pod, and keeps its object with a finalizer. While that is there, a StatefulSet creates neither
// the next pod nor an empty PVC for it, and so need not be scaled down.
type StopPod struct {
	Rescued
	Pod finding.Object
}

// Spec implements [Step].
func (s StopPod) Spec() Spec {
	spec := s.spec("stop-pod", readsPV, Need("", "pods", "get", "patch"), Need("", "pods/eviction", "create"), listsBudgets).
		saying("evicting "+s.Pod.Arg(), "PodEvicted")
	spec.Risk, spec.Target.Pod = finding.Disruptive, s.Pod
	return spec
}

// Stops implements [Stopper], since the evictions would be refused only after some of the pods had stopped.
func (s StopPod) Stops(ctx context.Context, e *Env) ([]corev1.Pod, error) {
	pod, err := getSame(ctx, e.Client.CoreV1().Pods(s.Pod.Namespace).Get, s.Pod)
	if IsRefusal(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return []corev1.Pod{*pod}, nil
}

// Done implements [Change].
func (s StopPod) Done(pass *check.Pass) bool { return EvictPod{Pod: s.Pod}.Done(pass) }

// Act implements [Change].
func (s StopPod) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	if _, err := s.retainedPV(ctx, e, attempt); err != nil {
		return Result{}, err
	}
	pods := e.Client.CoreV1().Pods(s.Pod.Namespace)
	pod, err := getSame(ctx, pods.Get, s.Pod)
	if IsRefusal(err) {
		return Result{Status: AlreadyDone}, nil
	} else if err != nil {
		return Result{}, err
	}
	if !slices.Contains(pod.Finalizers, snapshot.RescueFinalizer) {
		hold := set("/metadata/finalizers", append(pod.Finalizers, snapshot.RescueFinalizer))
		if _, err := patchExactly(ctx, pods.Patch, pod, []operation{hold}); err != nil {
			return Result{}, err
		}
	}
	result, err := e.evict(ctx, s.Pod)
	if IsRefusal(err) {
		if _, failed := (ReleasePod(s)).Act(ctx, e, attempt); failed != nil {
			return Result{}, failed
		}
	}
	return result, err
}
