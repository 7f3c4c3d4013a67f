package repair

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// firstStart follows a revision's first pods. A patient runner counts its timeout from when they were last seen
// to get on: a migration that is cut short, or followed by the old code, is worse than a longer outage.
type firstStart struct {
	last time.Time
	// pods leaves out replacements, each of which would start the clock again.
	pods map[types.UID]bool
}

func (f *firstStart) observe(r *rollout, now time.Time) {
	for _, pod := range r.pods {
		own := metav1.IsControlledBy(&pod, r.to)
		if own && len(f.pods) < int(*r.deployment.Spec.Replicas) && pod.Status.Phase != corev1.PodFailed {
			f.pods[pod.UID] = true
		}
		if at := lastStarting(&pod, r.deployment, now); (!own || f.pods[pod.UID]) && at.After(f.last) {
			f.last = at
		}
	}
}

func lastStarting(pod *corev1.Pod, deployment *appsv1.Deployment, now time.Time) (last time.Time) {
	if takesItsTime(pod, deployment, now) {
		return now
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		var at time.Time
		switch state := status.State; {
		case status.RestartCount > 0:
		case state.Running != nil:
			at = state.Running.StartedAt.Time
		case state.Terminated != nil && state.Terminated.ExitCode == 0:
			at = state.Terminated.FinishedAt.Time
		}
		// A node's clock may be ahead, and must not make the wait endless.
		if at.After(last) && !at.After(now) {
			last = at
		}
	}
	return last
}

// takesItsTime reports whether a pod is stopping or starting within a time that its own spec allows.
func takesItsTime(pod *corev1.Pod, deployment *appsv1.Deployment, now time.Time) bool {
	if pod.DeletionTimestamp != nil {
		return now.Before(pod.DeletionTimestamp.Time)
	}
	firstRun := func(s corev1.ContainerStatus) bool { return s.State.Running != nil && s.RestartCount == 0 }
	// The kubelet ends a container whose startup probe runs out.
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return firstRun(s) && s.Started != nil && !*s.Started }) {
		return true
	}
	deadline := deployment.Spec.ProgressDeadlineSeconds
	return pod.Status.Phase == corev1.PodPending && deadline != nil && slices.ContainsFunc(pod.Status.InitContainerStatuses, func(s corev1.ContainerStatus) bool {
		return firstRun(s) && now.Sub(s.State.Running.StartedAt.Time) < time.Duration(*deadline)*time.Second
	})
}
