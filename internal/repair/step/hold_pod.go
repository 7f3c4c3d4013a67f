package step

import (
	"context"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// HoldPod adds a finalizer that keeps the object of Pod once it has stopped. While that is there, a StatefulSet
// creates neither the next pod nor an empty PVC for it, and so need not be scaled down.
type HoldPod struct {
	Rescued
	Pod finding.Object
}

var patchesPod = Need("", "pods", "get", "patch")

// Spec implements [Step].
func (s HoldPod) Spec() Spec {
	spec := s.spec("hold-pod", patchesPod).saying("adding a finalizer to "+s.Pod.Arg(), "PodHeld")
	spec.Target.Pod = s.Pod
	return spec
}

// Done implements [Change]. No finalizer can be added to a pod that has been deleted.
func (s HoldPod) Done(pass *check.Pass) bool {
	return StopPod(s).Done(pass) || pass.Pods.Get(s.Pod.Namespace, s.Pod.Name).HeldByRescue()
}

// Act implements [Change].
func (s HoldPod) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	pods := e.Client.CoreV1().Pods(s.Pod.Namespace)
	pod, err := getSame(ctx, pods.Get, s.Pod)
	if IsRefusal(err) {
		return Result{Status: AlreadyDone}, nil
	} else if err != nil {
		return Result{}, err
	}
	hold := set("/metadata/finalizers", append(pod.Finalizers, snapshot.RescueFinalizer))
	_, err = patchExactly(ctx, pods.Patch, pod, []operation{hold})
	return wrote(err)
}
