package fakeapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The keys of the PV and the PVC that every cluster has.
const (
	PV  = "persistentvolumes//pv"
	PVC = "persistentvolumeclaims/shop/data"
)

const podGrace = 5 * time.Second

// Storage stands in for the PV controller, the protection controllers, a provisioner and a workload's controller.
type Storage struct {
	*Cluster
	// Losses says what went wrong for the data: a deleted disk, an empty PVC, or a PV that any PVC could bind.
	Losses []string

	kind string
	made int
	// seen is the state that the controllers last acted on.
	seen state
}

type state struct {
	version, objects int
	now              time.Time
}

// InUse is db in shop, a Deployment or a StatefulSet, whose pod has PVC data. Its PV has the reclaim policy Delete.
func InUse(t testing.TB, kind string) *Storage {
	s := &Storage{kind: kind}
	workload := []string{deployment("db-old"), replicaSet("db-old", 1)}
	if kind == "StatefulSet" {
		workload = []string{"{kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {" + workloadSpec("db") + "}}"}
	}
	s.Cluster = newCluster(t, func(*Cluster) { s.run() }, workload...)
	s.Merge(PV, "{spec: {persistentVolumeReclaimPolicy: Delete, capacity: {storage: 2Gi}}, "+
		"metadata: {finalizers: [kubernetes.io/pv-protection]}}")
	s.Merge(PVC, "{metadata: {labels: {app: db}, finalizers: [kubernetes.io/pvc-protection]}}")
	s.run()
	return s
}

// Delete marks an object as deleted, and lets the controllers act.
func (s *Storage) Delete(key string) {
	s.Merge(key, fmt.Sprintf("{metadata: {deletionTimestamp: %q}}", time.Now().UTC().Format(time.RFC3339)))
	s.run()
}

// Get returns a stored object, or nil.
func Get[T any](s *Server, key string) (object *T) {
	if slices.Contains(s.Keys(key), key) { // and so the first with that prefix
		s.must(json.NewDecoder(strings.NewReader(s.JSON(key))).Decode(&object))
	}
	return object
}

func (s *Storage) lose(what string) {
	if !slices.Contains(s.Losses, what) {
		s.Losses = append(s.Losses, what)
	}
}

func (s *Storage) run() {
	s.mu.Lock()
	now := state{s.version, len(s.objects), time.Now()}
	s.mu.Unlock()
	if now == s.seen {
		return
	}
	s.seen = now
	finishProbes(s.Cluster)
	s.runPods()
	if pvc := Get[corev1.PersistentVolumeClaim](s.Server, PVC); pvc != nil && pvc.DeletionTimestamp != nil &&
		!s.Has("pods/shop/db-", `"nodeName":"a"`) {
		s.dropFinalizer(PVC, pvc.ObjectMeta, "kubernetes.io/pvc-protection")
	}
	s.runVolume()
	s.runWorkload()
}

func (s *Storage) dropFinalizer(key string, object metav1.ObjectMeta, name string) {
	kept := slices.DeleteFunc(object.Finalizers, func(finalizer string) bool { return finalizer == name })
	s.Merge(key, "{metadata: {finalizers: ["+strings.Join(kept, ", ")+"]}}")
}

func (s *Storage) runPods() {
	const kubelet = "kubelet" // the fake server has no grace periods, so a finalizer stands for them
	for _, key := range s.Keys("pods/shop/db-") {
		switch pod := Get[corev1.Pod](s.Server, key); {
		case pod.DeletionTimestamp == nil && pod.Spec.NodeName == "" && s.Has(PVC, `"phase":"Bound"`) &&
			!s.Has(PVC, "deletionTimestamp"):
			s.Merge(key, "{metadata: {finalizers: ["+kubelet+"]}, spec: {nodeName: a}, status: "+ready+"}")
		case pod.DeletionTimestamp == nil:
		case time.Since(pod.DeletionTimestamp.Time) < podGrace:
			s.Merge(key, fmt.Sprintf("{metadata: {deletionGracePeriodSeconds: %.0f}}", podGrace.Seconds()))
		default:
			s.Merge(key, "{metadata: {deletionGracePeriodSeconds: 0}, status: {phase: Succeeded}}")
			s.dropFinalizer(key, pod.ObjectMeta, kubelet)
		}
	}
}

func (s *Storage) runVolume() {
	pv, own := Get[corev1.PersistentVolume](s.Server, PV), Get[corev1.PersistentVolumeClaim](s.Server, PVC)
	if (pv == nil || own == nil) && s.Has("pods/shop/db-", `"phase":"Running"`) {
		s.lose("the PV or the PVC has gone from beneath a running pod")
	}
	if own != nil && own.Spec.VolumeName == "pv" && own.Status.Phase == corev1.ClaimBound &&
		(pv == nil || pv.Spec.ClaimRef.UID != own.UID) {
		s.Merge(PVC, "{status: {phase: Lost}}")
	}
	if pv == nil {
		return
	}
	if pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.Name == "" {
		s.lose("the PV is open to any PVC")
		return
	}
	key, phase := "persistentvolumeclaims/"+pv.Spec.ClaimRef.Namespace+"/"+pv.Spec.ClaimRef.Name, "Released"
	switch pvc, uid := Get[corev1.PersistentVolumeClaim](s.Server, key), pv.Spec.ClaimRef.UID; {
	case pvc != nil && (pvc.UID == uid || uid == "" && pvc.Status.Phase != corev1.ClaimLost && pvc.Spec.VolumeName == "pv"):
		phase = "Bound"
		s.Merge(PV, fmt.Sprintf("{spec: {claimRef: {uid: %s}}}", pvc.UID))
		s.Merge(key, "{status: {phase: Bound}}")
	case uid == "":
		phase = "Available"
	case pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		s.lose("the disk is deleted")
		s.Remove(PV)
	}
	if s.Merge(PV, "{status: {phase: "+phase+"}}"); phase != "Bound" && pv.DeletionTimestamp != nil {
		s.dropFinalizer(PV, pv.ObjectMeta, "kubernetes.io/pv-protection")
	}
}

func (s *Storage) runWorkload() {
	pods := s.Keys("pods/shop/db-")
	kind, owner, replicas := s.kind, "db", int32(0)
	if set := Get[appsv1.StatefulSet](s.Server, "statefulsets/shop/db"); set != nil {
		replicas = *set.Spec.Replicas
	} else if d := Get[appsv1.Deployment](s.Server, "deployments/shop/db"); d != nil {
		kind, owner, replicas = "ReplicaSet", "db-old", *d.Spec.Replicas
		pods = slices.DeleteFunc(pods, func(key string) bool { return s.Has(key, "deletionTimestamp") })
	}
	switch {
	case replicas == 0 && len(pods) > 0 && !s.Has(pods[0], "deletionTimestamp"):
		s.Delete(pods[0])
	case replicas > 0 && len(pods) == 0:
		if kind == "StatefulSet" && len(s.Keys(PVC)) == 0 && !s.Has(PV, `"phase":"Available"`) {
			s.lose("the StatefulSet has made an empty PVC")
		}
		s.made++
		s.Add(fmt.Sprintf("{kind: Pod, metadata: {name: db-%d, %s}, spec: %s, status: {phase: Pending}}",
			s.made, owned(kind, owner), PodSpec("db", "")))
		s.runPods()
	}
}
