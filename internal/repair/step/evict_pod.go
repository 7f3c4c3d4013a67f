package step

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// EvictPod asks Pod to stop. The API server holds the eviction to the pod's PodDisruptionBudget.
type EvictPod struct {
	Node, Pod finding.Object
	// Probed is true if an earlier step has proved that a successor could start.
	Probed bool
}

// Spec implements [Step].
func (s EvictPod) Spec() Spec {
	return Spec{
		Action: "evict-pod", Risk: finding.Disruptive, Where: InClusterSeeingNode, Repairs: []Repair{Evict, Restage},
		Target: finding.Target{Node: s.Node, Pod: s.Pod},
		RBAC:   slices.Concat(probeRBAC, Need("", "pods/eviction", "create"), Need("", "persistentvolumeclaims", "get")),
		Lock:   Lock{Object: s.Node.Ref, Part: s.Pod.UID}, Guard: Guard{Subject: s.Node.Ref},
		Progress: "evicting " + s.Pod.Arg(), Event: "PodEvicted",
	}
}

// Prepare proves that a successor could start. It leaves a pod that has gone to the postcondition.
func (s EvictPod) Prepare(ctx context.Context, e *Env) (Change, error) {
	// A PodDisruptionBudget that says no should not cost a probe pod.
	if err := e.Retry(ctx, func(ctx context.Context) error {
		_, err := e.evict(ctx, s.Pod, metav1.DryRunAll)
		return err
	}); err != nil || s.Probed {
		return s, err
	}
	return s, e.checkSuccessorOf(ctx, s.Pod)
}

// Done implements [Change].
func (s EvictPod) Done(pass *check.Pass) bool {
	pod := pass.Pods.Get(s.Pod.Namespace, s.Pod.Name)
	return pod == nil || pod.UID != s.Pod.UID || pod.Deleting()
}

// Act implements [Change].
func (s EvictPod) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return e.evict(ctx, s.Pod)
}

func (e *Env) evict(ctx context.Context, pod finding.Object, dryRun ...string) (Result, error) {
	err := e.Client.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(pod.UID), DryRun: dryRun},
	})
	switch cause, budget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); {
	case budget:
		return Result{}, Refuse("pod %s may not be evicted: %s", pod.Name, cause.Message)
	case apierrors.IsNotFound(err):
		return Result{Status: AlreadyDone}, nil
	case apierrors.IsConflict(err):
		return Result{}, Refuse("%s is no longer the pod that the plan was made for", pod.Arg())
	case err != nil:
		return Result{}, fmt.Errorf("evict %s: %w", pod.Arg(), Rejected(err))
	}
	return Result{Changed: true}, nil
}

// successorOf returns the template from which a controller would make a pod in the place of this one.
func (e *Env) successorOf(ctx context.Context, pod *corev1.Pod) (*corev1.PodTemplateSpec, error) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return nil, Refuse("pod %s has lost its controller", pod.Name)
	}
	template, err := e.templateOf(ctx,
		snapshot.Ref{Kind: snapshot.Kind(owner.Kind), Namespace: pod.Namespace, Name: owner.Name})
	if apierrors.IsNotFound(err) || err == nil && (template == nil || template.replicas == 0) {
		return nil, Refuse("%s %s would not replace pod %s", owner.Kind, owner.Name, pod.Name)
	} else if err != nil {
		return nil, Rejected(err)
	}
	return template.pod, nil
}

// checkSuccessorOf probes that pod, unless its predecessor has gone.
func (e *Env) checkSuccessorOf(ctx context.Context, predecessor finding.Object) error {
	pod, err := getSame(ctx, e.Client.CoreV1().Pods(predecessor.Namespace).Get, predecessor)
	if IsRefusal(err) {
		return nil
	} else if err != nil {
		return err
	}
	model, err := e.successorOf(ctx, pod)
	if err != nil {
		return err
	}
	model.Spec.NodeName = pod.Spec.NodeName
	return e.probe(ctx, candidate{
		name: "the successor of pod " + pod.Name, namespace: pod.Namespace, label: string(pod.UID),
		spec: &model.Spec, annotations: model.Annotations,
		owner: metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	})
}
