package operator

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// unsettled reports whether an object is in a state that should pass. Only the checks say whether that is a trouble.
func unsettled(object client.Object) bool {
	if object.GetDeletionTimestamp() != nil {
		return true
	}
	switch o := object.(type) {
	case *corev1.Pod:
		return o.Status.Phase == corev1.PodPending &&
			(len(o.Spec.Volumes) > 0 || slices.ContainsFunc(o.Status.Conditions, hasNoSandbox))
	case *corev1.PersistentVolumeClaim:
		return o.Status.Phase != corev1.ClaimBound || len(o.Status.Conditions) > 0
	case *corev1.PersistentVolume:
		return o.Status.Phase == corev1.VolumeFailed || rescueOf(o) != nil
	case *storagev1.VolumeAttachment:
		return !o.Status.Attached || markedByUnmoor(o)
	case *corev1.Node:
		// The cache keeps only unmoor's own entries of volumesAttached.
		return markedByUnmoor(o) || len(o.Status.VolumesAttached) > 0 ||
			slices.ContainsFunc(o.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
	}
	return false
}

// markedByUnmoor reports whether a node has unmoor's taint, or a VolumeAttachment its annotation.
func markedByUnmoor(object client.Object) bool {
	if node, ok := object.(*corev1.Node); ok {
		return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == snapshot.OutOfServiceTaint && t.Value == snapshot.OwnTaint || step.IsRestageTaint(t)
		})
	}
	return object.GetAnnotations()[snapshot.AdoptedAnnotation] != ""
}

// needsDiagnosis says, from the cache alone, whether a scope may be in trouble, and from when on that is worth a look.
func (c *controller) needsDiagnosis(ctx context.Context, scope snapshot.Ref) (due time.Time, suspect bool) {
	var object client.Object
	switch scope.Kind {
	case snapshot.KindPod:
		object = &corev1.Pod{}
	case snapshot.KindPVC:
		object = &corev1.PersistentVolumeClaim{}
	case snapshot.KindPV:
		object = &corev1.PersistentVolume{}
	case snapshot.KindVolumeAttachment:
		object = &storagev1.VolumeAttachment{}
	case snapshot.KindNode:
		object = &corev1.Node{}
	default:
		return due, false
	}
	found := c.cache.Get(ctx, client.ObjectKey{Namespace: scope.Namespace, Name: scope.Name}, object) == nil
	if heard, hasLease := c.breaker.lastHeard(scope.Name); scope.Kind == snapshot.KindNode && hasLease {
		switch due := heard.Add(snapshot.LeaseOverdue); {
		case time.Now().Before(due) && markedByUnmoor(object):
			return heard, true // it is back
		case time.Now().Before(due):
		case c.breaker.undecided(scope.Name):
			return time.Now().Add(time.Second), true
		default:
			return due, true
		}
	}
	if !found || !unsettled(object) {
		return due, false
	}
	since := object.GetCreationTimestamp().Time
	if deleted := object.GetDeletionTimestamp(); deleted != nil {
		if since = deleted.Time; scope.Kind == snapshot.KindPVC && c.podStays(ctx, scope) {
			return since.Add(min(c.StuckAfter, deletedTogether)), true // its data may go at any moment
		}
	} else if rescue := rescueOf(object); rescue != nil {
		since = rescue.At
	} else if pod, ok := object.(*corev1.Pod); ok && c.contends(ctx, pod) || markedByUnmoor(object) {
		return since, true // a deadlock is certain from its first moment
	}
	return since.Add(c.StuckAfter), true
}

// deletedTogether is how long the pods of a workload that is deleted with its PVC may take to be marked too.
const deletedTogether = 5 * time.Second

// podStays reports whether a pod that is not being deleted names the PVC.
func (c *controller) podStays(ctx context.Context, pvc snapshot.Ref) bool {
	var users corev1.PodList
	err := c.cache.List(ctx, &users, client.InNamespace(pvc.Namespace), client.MatchingFields{claimIndex: pvc.Name})
	return err == nil &&
		slices.ContainsFunc(users.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil })
}

func rescueOf(object client.Object) *snapshot.Rescue {
	return snapshot.ParseRescue(object.GetAnnotations()[snapshot.RescueAnnotation])
}

// contends reports whether another pod wants one of this pod's PVCs, which is for one node.
func (c *controller) contends(ctx context.Context, pod *corev1.Pod) bool {
	return slices.ContainsFunc(claimsOf(pod), func(name string) bool {
		var pvc corev1.PersistentVolumeClaim
		if c.cache.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, &pvc) != nil ||
			slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteMany) ||
			slices.Contains(pvc.Spec.AccessModes, corev1.ReadOnlyMany) {
			return false
		}
		var users corev1.PodList
		err := c.cache.List(ctx, &users, client.InNamespace(pod.Namespace), client.MatchingFields{claimIndex: name},
			client.Limit(2))
		return err == nil && len(users.Items) > 1
	})
}
