package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// AwaitWorkload waits until the pods that want PVC, or else those of Workload, are Ready.
type AwaitWorkload struct{ Workload, PVC finding.Object }

// Spec implements [Step].
func (s AwaitWorkload) Spec() Spec {
	return Spec{
		Action: "await-workload", Risk: finding.Safe, Where: Anywhere, Waits: true,
		Target: finding.Target{Workload: s.Workload, Claim: s.PVC}, RBAC: Need("", "pods", "list"),
		Repairs: []Repair{AbortFUSE, UnmountFUSE, Evict, Restage, Quarantine, AbsentDisk, Rescue},
	}
}

// Verify implements [Verifier].
func (s AwaitWorkload) Verify(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	w := e.NewAttachWait(attempt)
	return Result{}, w.Until(ctx, e.Timeout, func(ctx context.Context) (string, error) {
		wanted, selector, err := e.replicasOf(ctx, s.Workload.Ref)
		if err != nil {
			return "", err
		}
		pods, err := e.Client.CoreV1().Pods(cmp.Or(s.PVC.Namespace, s.Workload.Namespace)).List(ctx, metav1.ListOptions{})
		if err != nil {
			return "", err
		}
		made, ready := 0, 0
		for _, pod := range pods.Items {
			if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
				continue
			}
			own := selector.Matches(labels.Set(pod.Labels))
			if own {
				made++
			}
			if s.PVC.Name == "" && !own || s.PVC.Name != "" && !usesPVC(&pod, s.PVC.Name) {
				continue
			}
			if isReady(&pod) {
				ready++
				continue
			}
			return cmp.Or(w.forPod(ctx, &pod), describePod(&pod)), nil
		}
		if ready == 0 && s.PVC.Name != "" && s.Workload.Name != "" && !IsBuiltIn(s.Workload.Kind) {
			return fmt.Sprintf("%s has yet to make a pod for PVC %s", s.Workload.Arg(), s.PVC.Ref), nil
		}
		// A PVC with a Ready pod is back, whatever the workload's other replicas do.
		if made < wanted && (s.PVC.Name == "" || ready == 0) {
			return fmt.Sprintf("%s has made %d of its %d pods", s.Workload.Arg(), made, wanted), nil
		}
		return "", nil
	})
}

func usesPVC(pod *corev1.Pod, pvc string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == pvc
	})
}

func awaitsVolumes(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionFalse
	})
}

// replicasOf returns how many pods a workload wants, and their labels. One that is gone wants none.
func (e *Env) replicasOf(ctx context.Context, workload snapshot.Ref) (int, labels.Selector, error) {
	template, err := e.templateOf(ctx, workload)
	if apierrors.IsNotFound(err) || err == nil && template == nil {
		return 0, labels.Nothing(), nil
	} else if err != nil {
		return 0, nil, Rejected(err)
	}
	selector, err := metav1.LabelSelectorAsSelector(template.selector)
	return int(template.replicas), selector, err
}
