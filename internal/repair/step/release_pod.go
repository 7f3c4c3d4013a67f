package step

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// ReleasePod removes the finalizer that [StopPod] added.
type ReleasePod struct {
	Rescued
	Pod finding.Object
}

// Spec implements [Step].
func (s ReleasePod) Spec() Spec {
	spec := s.spec("release-pod", Need("", "pods", "get", "patch")).saying("letting "+s.Pod.Arg()+" go", "PodReleased")
	spec.Target.Pod = s.Pod
	return spec
}

// Done implements [Change].
func (s ReleasePod) Done(pass *check.Pass) bool {
	pod := pass.Pods.Get(s.Pod.Namespace, s.Pod.Name)
	return pod == nil || pod.UID != s.Pod.UID || !pod.HeldByRescue()
}

// Act implements [Change].
func (s ReleasePod) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	pods := e.Client.CoreV1().Pods(s.Pod.Namespace)
	pod, err := pods.Get(ctx, s.Pod.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && string(pod.UID) != s.Pod.UID {
		return Result{Status: AlreadyDone}, nil
	} else if err != nil {
		return Result{}, Rejected(err)
	}
	return removeFinalizers(ctx, pods.Patch, pod, snapshot.RescueFinalizer)
}
