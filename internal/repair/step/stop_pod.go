package step

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
)

// StopPod evicts Pod, once its PV is retained.
type StopPod struct {
	Rescued
	Pod finding.Object
}

// Spec implements [Step].
func (s StopPod) Spec() Spec {
	spec := s.spec("stop-pod", readsPV, Need("", "pods", "get"), Need("", "pods/eviction", "create"), listsBudgets).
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
	return e.evict(ctx, s.Pod)
}
