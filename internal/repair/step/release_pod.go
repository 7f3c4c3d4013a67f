package step

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// ReleasePod removes the finalizer that [HoldPod] added.
type ReleasePod struct {
	Rescued
	Pod finding.Object
}

// Spec implements [Step].
func (s ReleasePod) Spec() Spec {
	spec := s.spec("release-pod", patchesPod).saying("letting "+s.Pod.Arg()+" go", "PodReleased")
	spec.Target.Pod, spec.Undoes = s.Pod, true
	spec.Lock = Lock{} // no Lease can be created in a namespace that is being deleted, and the pod would keep it
	return spec
}

// Done implements [Change].
func (s ReleasePod) Done(pass *check.Pass) bool {
	pod := pass.Pods.Get(s.Pod.Namespace, s.Pod.Name)
	return pod == nil || pod.UID != s.Pod.UID || !pod.HeldByRescue()
}

// Act implements [Change]. After a failure there is no diagnosis, and a pod that has been deleted stays held.
func (s ReleasePod) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	pods := e.Client.CoreV1().Pods(s.Pod.Namespace)
	pod, err := pods.Get(ctx, s.Pod.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && string(pod.UID) != s.Pod.UID {
		return Result{Status: AlreadyDone}, nil
	} else if err != nil {
		return Result{}, Rejected(err)
	}
	if attempt.Pass == nil && pod.DeletionTimestamp != nil || !slices.Contains(pod.Finalizers, snapshot.RescueFinalizer) {
		return Result{Status: AlreadyDone}, nil
	}
	return removeFinalizers(ctx, pods.Patch, pod, snapshot.RescueFinalizer)
}
