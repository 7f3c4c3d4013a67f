//go:build linux

package soak

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab"
)

// The chart's components. Each names its pods' container too.
const (
	componentLabel = "app.kubernetes.io/component"
	controller     = "controller"
	agent          = "agent"

	leaderLease   = "unmoor-controller"
	reporterLabel = "unmoor.io/reporter"
)

// killRepairer kills whichever process is in the middle of a repair.
func (r *run) killRepairer(ctx context.Context, f fault) (b blow, err error) {
	if _, err := r.observer.underRepair(); err != nil {
		return b, err
	}
	sleep(ctx, f.hold/2) // so that it is not always the first step that is cut short
	incident, err := r.observer.underRepair()
	if err != nil {
		return b, err
	}
	if incident.Labels[reporterLabel] == agent {
		b, err = r.killAgent(ctx, incident.Spec.Scope.Name)
	} else {
		b, err = r.killLeader(ctx)
	}
	b.target += ", during " + incident.Spec.Cause
	return b, err
}

func (r *run) killLeader(ctx context.Context) (blow, error) {
	lease, err := r.cluster.Client.CoordinationV1().Leases(lab.ChartNamespace).Get(ctx, leaderLease, metav1.GetOptions{})
	if err != nil {
		return blow{}, err
	}
	return r.kill(ctx, controller, func(pod corev1.Pod) bool {
		return lease.Spec.HolderIdentity != nil && strings.HasPrefix(*lease.Spec.HolderIdentity, pod.Name)
	})
}

func (r *run) killAgent(ctx context.Context, node string) (blow, error) {
	return r.kill(ctx, agent, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node })
}

func (r *run) kill(ctx context.Context, component string, wanted func(corev1.Pod) bool) (blow, error) {
	pods, err := r.cluster.Client.CoreV1().Pods(lab.ChartNamespace).List(ctx, metav1.ListOptions{LabelSelector: componentLabel + "=" + component})
	if err != nil {
		return blow{}, err
	}
	r.power.RLock()
	defer r.power.RUnlock()
	for _, pod := range pods.Items {
		if node := pod.Spec.NodeName; node != "" && wanted(pod) {
			return blow{target: component + " on " + node}, r.cluster.Node(node).KillContainer(ctx, pod.UID, component)
		}
	}
	return blow{}, fmt.Errorf("there is no such %s", component)
}
