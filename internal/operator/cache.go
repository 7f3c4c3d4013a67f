package operator

import (
	"context"
	"errors"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	claimIndex      = "claims"
	attachmentIndex = "ends"
	formerPVCIndex  = "formerPVC"

	pageSize = 500
)

// cacheOptions keep only the objects that matter, and of each only what says whether it is worth a look.
func cacheOptions() cache.Options {
	return cache.Options{
		ByObject: map[client.Object]cache.ByObject{
			&coordinationv1.Lease{}: {Namespaces: map[string]cache.Config{corev1.NamespaceNodeLease: {}}},
		},
		NewInformer: newSparingInformer,
	}
}

// matters reports whether a slim object is kept. To the cache and its handlers, one that is not does not exist.
func matters(object client.Object) bool {
	switch o := object.(type) {
	case *corev1.Pod:
		return unsettled(o) || len(claimsOf(o)) > 0
	case *corev1.PersistentVolume:
		return unsettled(o) || o.Status.Phase == corev1.VolumeReleased
	case *metav1.PartialObjectMetadata:
		return len(o.Annotations) > 0
	}
	return true
}

// A filteredListWatch stands between the API server and an informer. An informer's own transform cannot
// drop an object, and runs only when the whole of a list is in memory.
type filteredListWatch struct {
	source toolscache.ListerWatcherWithContext
	store  toolscache.Store
}

func newSparingInformer(
	source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	s := &filteredListWatch{source: toolscache.ToListerWatcherWithContext(source)}
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: s.list, WatchFuncWithContext: s.watch,
	}, kind, resync, indexers)
	s.store = informer.GetStore()
	return informer
}

// sift gives back the stored copy of an object that has not changed, or a second listing would double the cache.
func (s *filteredListWatch) sift(object client.Object) (sifted runtime.Object, kept bool) {
	if stored, found, _ := s.store.Get(object); found &&
		stored.(client.Object).GetResourceVersion() == object.GetResourceVersion() {
		return stored.(client.Object), true
	}
	slim(object)
	return object, matters(object)
}

// list asks for no resourceVersion, since a server that is given one may send every pod at once.
func (s *filteredListWatch) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	var all metainternalversion.List
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		answer, err := s.source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		// Each item is copied, or one that is kept would hold its whole page.
		err = meta.EachListItemWithAlloc(answer, func(item runtime.Object) error {
			if sifted, kept := s.sift(item.(client.Object)); kept {
				all.Items = append(all.Items, sifted)
			}
			return nil
		})
		page := answer.(client.ObjectList)
		if all.ResourceVersion, options.Continue = page.GetResourceVersion(), page.GetContinue(); err != nil ||
			options.Continue == "" {
			return &all, err
		}
	}
}

func (s *filteredListWatch) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := s.source.WatchWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	return watch.Filter(events, func(e watch.Event) (watch.Event, bool) {
		object, isObject := e.Object.(client.Object)
		// A bookmark's annotation says that a streamed list is complete.
		if !isObject || e.Type == watch.Bookmark {
			return e, true
		}
		var kept bool
		if e.Object, kept = s.sift(object); !kept && e.Type == watch.Modified {
			e.Type = watch.Deleted
		}
		return e, kept || e.Type == watch.Deleted
	}), nil
}

func slim(object runtime.Object) {
	switch o := object.(type) {
	case *corev1.Pod:
		*o = corev1.Pod{
			ObjectMeta: bare(o.ObjectMeta), Spec: corev1.PodSpec{NodeName: o.Spec.NodeName, Volumes: storageOf(o)},
			Status: stateOf(o),
		}
	case *corev1.PersistentVolumeClaim:
		*o = corev1.PersistentVolumeClaim{
			ObjectMeta: bare(o.ObjectMeta), Spec: corev1.PersistentVolumeClaimSpec{AccessModes: o.Spec.AccessModes},
			Status: corev1.PersistentVolumeClaimStatus{Phase: o.Status.Phase, Conditions: o.Status.Conditions},
		}
	case *corev1.PersistentVolume:
		*o = corev1.PersistentVolume{
			ObjectMeta: bare(o.ObjectMeta), Spec: corev1.PersistentVolumeSpec{ClaimRef: o.Spec.ClaimRef},
			Status: corev1.PersistentVolumeStatus{Phase: o.Status.Phase},
		}
	case *corev1.Node:
		var own corev1.NodeStatus
		for _, volume := range o.Status.VolumesAttached {
			if volume.DevicePath == snapshot.OwnDevicePath {
				own.VolumesAttached = append(own.VolumesAttached, volume)
			}
		}
		*o = corev1.Node{ObjectMeta: bare(o.ObjectMeta), Spec: corev1.NodeSpec{Taints: o.Spec.Taints}, Status: own}
	case *storagev1.VolumeAttachment:
		spec := storagev1.VolumeAttachmentSpec{
			NodeName: o.Spec.NodeName, Source: storagev1.VolumeAttachmentSource{
				PersistentVolumeName: o.Spec.Source.PersistentVolumeName,
			},
		}
		if volume := o.Annotations[snapshot.VolumeAnnotation]; volume != "" && spec.Source.PersistentVolumeName == nil {
			spec.Source.PersistentVolumeName = &volume
		}
		*o = storagev1.VolumeAttachment{
			ObjectMeta: bare(o.ObjectMeta), Spec: spec, Status: storagev1.VolumeAttachmentStatus{Attached: o.Status.Attached},
		}
	case *coordinationv1.Lease:
		*o = coordinationv1.Lease{ObjectMeta: bare(o.ObjectMeta), Spec: coordinationv1.LeaseSpec{RenewTime: o.Spec.RenewTime}}
	case *metav1.PartialObjectMetadata:
		owners := o.OwnerReferences
		if o.ObjectMeta = bare(o.ObjectMeta); o.Annotations != nil {
			o.OwnerReferences = owners
		}
	}
}

// bare keeps unmoor's own marks.
func bare(m metav1.ObjectMeta) metav1.ObjectMeta {
	kept := metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
	}
	for _, mark := range []string{snapshot.AdoptedAnnotation, snapshot.RetirementAnnotation, snapshot.RescueAnnotation} {
		if value, marked := m.Annotations[mark]; marked {
			metav1.SetMetaDataAnnotation(&kept, mark, value)
		}
	}
	return kept
}

// storageOf leaves out what the kubelet makes by itself, and keeps of the rest only the claims' names.
func storageOf(pod *corev1.Pod) (volumes []corev1.Volume) {
	for _, v := range pod.Spec.Volumes {
		if v.Ephemeral != nil {
			v.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name + "-" + v.Name}
		}
		if v.Secret == nil && v.ConfigMap == nil && v.Projected == nil && v.DownwardAPI == nil && v.EmptyDir == nil &&
			v.HostPath == nil {
			volumes = append(volumes, corev1.Volume{
				VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: v.PersistentVolumeClaim},
			})
		}
	}
	return volumes
}

// stateOf keeps one condition, and only while it shows that the pod may be waiting for a mount.
func stateOf(pod *corev1.Pod) corev1.PodStatus {
	status := corev1.PodStatus{Phase: pod.Status.Phase}
	if slices.ContainsFunc(pod.Status.Conditions, hasNoSandbox) {
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse}}
	}
	return status
}

func hasNoSandbox(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionFalse
}

func addIndexes(ctx context.Context, store client.FieldIndexer) error {
	return errors.Join(
		store.IndexField(ctx, &corev1.Pod{}, claimIndex, claimsOf),
		store.IndexField(ctx, &corev1.PersistentVolume{}, formerPVCIndex, formerPVCOf),
		store.IndexField(ctx, &storagev1.VolumeAttachment{}, attachmentIndex, func(object client.Object) []string {
			spec := object.(*storagev1.VolumeAttachment).Spec
			ends := []string{snapshot.Ref{Kind: snapshot.KindNode, Name: spec.NodeName}.Arg()}
			if volume := spec.Source.PersistentVolumeName; volume != nil {
				ends = append(ends, snapshot.Ref{Kind: snapshot.KindPV, Name: *volume}.Arg())
			}
			return ends
		}),
	)
}

func claimsOf(object client.Object) (names []string) {
	for _, v := range object.(*corev1.Pod).Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

// attachmentsOf names those of a volume or a node.
func attachmentsOf(ctx context.Context, store client.Reader, end snapshot.Ref) (names []string) {
	var list storagev1.VolumeAttachmentList
	_ = store.List(ctx, &list, client.MatchingFields{attachmentIndex: end.Arg()}) // it fails only when the process is ending
	for _, a := range list.Items {
		names = append(names, a.Name)
	}
	return names
}

func formerPVCOf(object client.Object) []string {
	pv := snapshot.PV{Rescue: rescueOf(object)}
	if ref := object.(*corev1.PersistentVolume).Spec.ClaimRef; ref != nil {
		pv.PVC = snapshot.Ref{Namespace: ref.Namespace, Name: ref.Name}
	}
	return []string{pv.FormerPVC().String()}
}

// formerPVsOf names the PVs of a PVC that the cache keeps.
func formerPVsOf(ctx context.Context, store client.Reader, pvc snapshot.Ref) (names []string) {
	var list corev1.PersistentVolumeList
	_ = store.List(ctx, &list, client.MatchingFields{formerPVCIndex: pvc.String()}) // as for attachmentsOf
	for _, pv := range list.Items {
		names = append(names, pv.Name)
	}
	return names
}
