package step

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// podTemplate is what any kind of workload says of its pods.
type podTemplate struct {
	uid      types.UID
	replicas int32
	selector *metav1.LabelSelector
	pod      *corev1.PodTemplateSpec
}

// IsBuiltIn reports whether a workload is of one of Kubernetes' own kinds that replace their pods, and so can be read.
func IsBuiltIn(kind snapshot.Kind) bool {
	return slices.Contains([]snapshot.Kind{
		snapshot.KindDeployment, snapshot.KindReplicaSet, snapshot.KindStatefulSet, snapshot.KindDaemonSet,
		snapshot.KindReplicationController,
	}, kind)
}

// templateOf returns nil for any other kind.
func (e *Env) templateOf(ctx context.Context, w snapshot.Ref) (*podTemplate, error) {
	apps, latest := e.Client.AppsV1(), metav1.GetOptions{}
	switch w.Kind {
	case snapshot.KindDeployment:
		d, err := apps.Deployments(w.Namespace).Get(ctx, w.Name, latest)
		if err != nil {
			return nil, err
		}
		return &podTemplate{d.UID, *d.Spec.Replicas, d.Spec.Selector, &d.Spec.Template}, nil
	case snapshot.KindReplicaSet:
		s, err := apps.ReplicaSets(w.Namespace).Get(ctx, w.Name, latest)
		if err != nil {
			return nil, err
		}
		return &podTemplate{s.UID, *s.Spec.Replicas, s.Spec.Selector, &s.Spec.Template}, nil
	case snapshot.KindStatefulSet:
		s, err := apps.StatefulSets(w.Namespace).Get(ctx, w.Name, latest)
		if err != nil {
			return nil, err
		}
		return &podTemplate{s.UID, *s.Spec.Replicas, s.Spec.Selector, &s.Spec.Template}, nil
	case snapshot.KindDaemonSet:
		s, err := apps.DaemonSets(w.Namespace).Get(ctx, w.Name, latest)
		if err != nil {
			return nil, err
		}
		return &podTemplate{s.UID, s.Status.DesiredNumberScheduled, s.Spec.Selector, &s.Spec.Template}, nil
	case snapshot.KindReplicationController:
		c, err := e.Client.CoreV1().ReplicationControllers(w.Namespace).Get(ctx, w.Name, latest)
		if err != nil {
			return nil, err
		}
		return &podTemplate{
			c.UID, *c.Spec.Replicas, &metav1.LabelSelector{MatchLabels: c.Spec.Selector}, c.Spec.Template,
		}, nil
	default:
		return nil, nil
	}
}

// WorkloadUID returns nothing for a workload that cannot be read.
func (e *Env) WorkloadUID(ctx context.Context, w snapshot.Ref) string {
	if template, _ := e.templateOf(ctx, w); template != nil {
		return string(template.uid)
	}
	return ""
}
