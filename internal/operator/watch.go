package operator

import (
	"context"
	"errors"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/snapshot"
)

const claimIndex = "claims"

type queue = workqueue.TypedRateLimitingInterface[snapshot.Ref]

// cacheOptions keep of each object only what says whether it is worth a look.
func cacheOptions() cache.Options {
	return cache.Options{
		DefaultTransform: func(object any) (any, error) { return slim(object), nil },
		ByObject:         map[client.Object]cache.ByObject{&coordinationv1.Lease{}: {Namespaces: map[string]cache.Config{corev1.NamespaceNodeLease: {}}}},
	}
}

func slim(object any) any {
	bare := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion,
			CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
		}
	}
	switch o := object.(type) {
	case *corev1.Pod:
		pod := &corev1.Pod{ObjectMeta: bare(o.ObjectMeta), Status: corev1.PodStatus{Phase: o.Status.Phase}}
		for _, v := range o.Spec.Volumes {
			if v.Secret == nil && v.ConfigMap == nil && v.Projected == nil && v.DownwardAPI == nil && v.EmptyDir == nil && v.HostPath == nil {
				pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: v.PersistentVolumeClaim}})
			}
		}
		return pod
	case *corev1.Node:
		return &corev1.Node{ObjectMeta: bare(o.ObjectMeta), Spec: corev1.NodeSpec{Taints: o.Spec.Taints}}
	case *storagev1.VolumeAttachment:
		return &storagev1.VolumeAttachment{ObjectMeta: bare(o.ObjectMeta), Status: storagev1.VolumeAttachmentStatus{Attached: o.Status.Attached}}
	case *coordinationv1.Lease:
		return &coordinationv1.Lease{ObjectMeta: bare(o.ObjectMeta)}
	}
	return object
}

func claimsOf(object client.Object) (names []string) {
	for _, v := range object.(*corev1.Pod).Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

// changes calls seen with each object that appears or changes, and gone with each that goes.
func changes[T client.Object](seen, gone func(T, queue)) handler.TypedFuncs[T, snapshot.Ref] {
	return handler.TypedFuncs[T, snapshot.Ref]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[T], q queue) { seen(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], q queue) {
			if e.ObjectOld.GetResourceVersion() != e.ObjectNew.GetResourceVersion() {
				seen(e.ObjectNew, q)
			}
		},
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[T], q queue) { gone(e.Object, q) },
	}
}

// asScope queues each object as the scope of its own name.
func asScope[T client.Object](kind snapshot.Kind) handler.TypedFuncs[T, snapshot.Ref] {
	add := func(o T, q queue) { q.Add(snapshot.Ref{Kind: kind, Namespace: o.GetNamespace(), Name: o.GetName()}) }
	return changes(add, add)
}

func (c *controller) watch(ctx context.Context, mgr manager.Manager, loop runtimecontroller.TypedController[snapshot.Ref]) error {
	store := mgr.GetCache()
	renewed := func(lease *coordinationv1.Lease, q queue) {
		c.breaker.hear(lease.Name)
		q.AddAfter(snapshot.Ref{Kind: snapshot.KindNode, Name: lease.Name}, snapshot.LeaseOverdue)
	}
	// An incident that an earlier leader left open says only where to look.
	resumed := handler.TypedFuncs[*v1alpha1.VolumeIncident, snapshot.Ref]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*v1alpha1.VolumeIncident], q queue) {
			if scope := refOf(e.Object.Spec.Scope); e.IsInInitialList && e.Object.Labels[scopeLabel] == c.incidents.scopeKey(scope) && slices.Contains(watchable, scope.Kind) {
				c.wanted.Store(scope, true)
				q.Add(scope)
			}
		},
	}
	referred := handler.TypedFuncs[snapshot.Ref, snapshot.Ref]{
		GenericFunc: func(_ context.Context, e event.TypedGenericEvent[snapshot.Ref], q queue) { q.Add(e.Object) },
	}
	return errors.Join(
		store.IndexField(ctx, &corev1.Pod{}, claimIndex, claimsOf),
		loop.Watch(source.TypedKind(store, &corev1.Pod{}, asScope[*corev1.Pod](snapshot.KindPod))),
		loop.Watch(source.TypedKind(store, &storagev1.VolumeAttachment{}, asScope[*storagev1.VolumeAttachment](snapshot.KindAttachment))),
		loop.Watch(source.TypedKind(store, &corev1.Node{}, asScope[*corev1.Node](snapshot.KindNode))),
		loop.Watch(source.TypedKind(store, &coordinationv1.Lease{}, changes(renewed, func(lease *coordinationv1.Lease, _ queue) { c.breaker.forget(lease.Name) }))),
		loop.Watch(source.TypedKind(store, &v1alpha1.VolumeIncident{}, resumed)),
		loop.Watch(source.TypedChannel(c.referrals, referred)),
	)
}

// suspicion says, from the cache alone, whether a scope may be in trouble, and how long that is too early to tell.
func (c *controller) suspicion(ctx context.Context, scope snapshot.Ref) (wait time.Duration, suspect bool) {
	key := client.ObjectKey{Namespace: scope.Namespace, Name: scope.Name}
	stuckIn := func(o client.Object) time.Duration {
		since := o.GetCreationTimestamp()
		if deleted := o.GetDeletionTimestamp(); deleted != nil {
			since = *deleted
		}
		return max(time.Until(since.Add(c.StuckAfter)), 0)
	}
	switch scope.Kind {
	case snapshot.KindPod:
		var pod corev1.Pod
		if c.cache.Get(ctx, key, &pod) != nil || len(pod.Spec.Volumes) == 0 || pod.Status.Phase != corev1.PodPending && pod.DeletionTimestamp == nil {
			return 0, false
		}
		// A deadlock is certain from its first moment.
		if pod.DeletionTimestamp == nil && c.sharesAClaim(ctx, &pod) {
			return 0, true
		}
		return stuckIn(&pod), true
	case snapshot.KindAttachment:
		var a storagev1.VolumeAttachment
		if c.cache.Get(ctx, key, &a) != nil || a.Status.Attached && a.DeletionTimestamp == nil {
			return 0, false
		}
		return stuckIn(&a), true
	case snapshot.KindNode:
		var node corev1.Node
		if c.cache.Get(ctx, key, &node) != nil {
			return 0, false
		}
		if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == snapshot.OutOfServiceTaint && t.Value == snapshot.OwnTaint }) {
			return 0, true
		}
		// The checks read the Lease by the server's clock, which is in whole seconds.
		return max(snapshot.LeaseOverdue+time.Second-c.breaker.silentFor(scope.Name), 0), true
	default:
		return 0, false
	}
}

func (c *controller) sharesAClaim(ctx context.Context, pod *corev1.Pod) bool {
	return slices.ContainsFunc(claimsOf(pod), func(claim string) bool {
		var users corev1.PodList
		err := c.cache.List(ctx, &users, client.InNamespace(pod.Namespace), client.MatchingFields{claimIndex: claim}, client.Limit(2))
		return err == nil && len(users.Items) > 1
	})
}
