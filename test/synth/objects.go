package synth

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// healthy makes the objects of a cluster. They share whatever they have in common, so none may be changed.
type healthy struct {
	random  *rand.Rand
	objects []client.Object

	node       corev1.Node
	lease      coordinationv1.Lease
	replicaSet appsv1.ReplicaSet
	pod        corev1.Pod
	claim      corev1.PersistentVolumeClaim
	volume     corev1.PersistentVolume
	attachment storagev1.VolumeAttachment
}

// Objects returns what an API server would hold of a healthy cluster, from the same example
// as [Cluster]. For each node there are a Lease, six ReplicaSets and [PodsPerNode] pods.
// Ten of those have a claim, a volume and an attachment: two of a Deployment's, and eight of a StatefulSet's.
func Objects(example []byte, nodes int) ([]client.Object, error) {
	h := &healthy{random: rand.New(rand.NewPCG(1, 2)), node: typicalNode(), lease: typicalLease()}
	if err := h.copyFrom(example); err != nil {
		return nil, err
	}
	fillOut(&h.pod)
	for _, template := range []client.Object{&h.node, &h.lease, &h.replicaSet, &h.pod, &h.claim, &h.volume, &h.attachment} {
		if err := addManagedFields(template); err != nil {
			return nil, err
		}
	}
	for n := range nodes {
		node, namespace := h.node, fmt.Sprint("team-", n/5)
		node.Name = fmt.Sprintf("node-%d.eu-west-1.compute.internal", n)
		h.add(&node, "", node.Name)
		lease := h.lease
		lease.Spec.HolderIdentity = &node.Name
		h.add(&lease, corev1.NamespaceNodeLease, node.Name)
		for set := range 6 {
			owner := h.addReplicaSet(namespace, fmt.Sprintf("app-%d-%d", n, set))
			if set < 2 {
				h.addPod(namespace, owner.Name+"-gtv7d", owner, &node, true)
				continue
			}
			for i := range 5 {
				h.addPod(namespace, fmt.Sprint(owner.Name, "-gtv7", i), owner, &node, false)
			}
		}
		owner := h.owner("StatefulSet", fmt.Sprint("db-", n))
		for i := range 8 {
			h.addPod(namespace, fmt.Sprint(owner.Name, "-", i), owner, &node, true)
		}
	}
	return h.objects, nil
}

// copyFrom takes the last object of each kind, which in the example is the one that runs.
func (h *healthy) copyFrom(example []byte) error {
	first, _, _ := bytes.Cut(example, []byte("\n---\n"))
	var list struct{ Items []json.RawMessage }
	err := yaml.Unmarshal(first, &list)
	for kind, template := range map[string]client.Object{
		"ReplicaSet": &h.replicaSet, "Pod": &h.pod, "PersistentVolumeClaim": &h.claim, "PersistentVolume": &h.volume, "VolumeAttachment": &h.attachment,
	} {
		var last json.RawMessage
		for _, item := range list.Items {
			var is metav1.TypeMeta
			if json.Unmarshal(item, &is) == nil && is.Kind == kind {
				last = item
			}
		}
		err = errors.Join(err, json.Unmarshal(last, template))
	}
	return err
}

func (h *healthy) add(o client.Object, namespace, name string) {
	o.SetNamespace(namespace)
	o.SetName(name)
	o.SetUID(types.UID(uid(h.random)))
	o.SetResourceVersion(fmt.Sprint(100_000_000 + len(h.objects)))
	o.SetCreationTimestamp(metav1.NewTime(epoch))
	h.objects = append(h.objects, o)
}

func (h *healthy) owner(kind, name string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: name, UID: types.UID(uid(h.random)), Controller: new(true), BlockOwnerDeletion: new(true)}
}

func (h *healthy) addReplicaSet(namespace, deployment string) metav1.OwnerReference {
	set := h.replicaSet
	set.OwnerReferences = []metav1.OwnerReference{h.owner("Deployment", deployment)}
	h.add(&set, namespace, deployment+"-"+set.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	return *metav1.NewControllerRef(&set, set.GroupVersionKind())
}

func (h *healthy) addPod(namespace, name string, owner metav1.OwnerReference, node *corev1.Node, withDisk bool) {
	pod := h.pod
	pod.OwnerReferences, pod.Spec.NodeName = []metav1.OwnerReference{owner}, node.Name
	pod.Spec.Volumes = slices.Clone(pod.Spec.Volumes)
	pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	if withDisk {
		pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + name}}
		h.addDisk(namespace, "data-"+name, node)
	}
	h.add(&pod, namespace, name)
}

func (h *healthy) addDisk(namespace, name string, node *corev1.Node) {
	claim, volume, attachment, disk := h.claim, h.volume, h.attachment, *h.volume.Spec.CSI
	h.add(&claim, namespace, name)
	h.add(&volume, "", "pvc-"+string(claim.UID))
	disk.VolumeHandle = fmt.Sprintf("vol-0%016x", h.random.Uint64())
	h.add(&attachment, "", fmt.Sprintf("csi-%x", sha256.Sum256([]byte(disk.VolumeHandle+disk.Driver+node.Name))))

	claim.Spec.VolumeName, volume.Spec.CSI = volume.Name, &disk
	volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: claim.Kind, Namespace: namespace, Name: name, UID: claim.UID}
	attachment.Spec.NodeName, attachment.Spec.Source.PersistentVolumeName = node.Name, &volume.Name
	unique := corev1.UniqueVolumeName("kubernetes.io/csi/" + disk.Driver + "^" + disk.VolumeHandle)
	node.Status.VolumesInUse = append(node.Status.VolumesInUse, unique)
	node.Status.VolumesAttached = append(node.Status.VolumesAttached, corev1.AttachedVolume{Name: unique})
}
