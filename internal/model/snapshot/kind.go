package snapshot

import (
	"path"
	"slices"
	"strings"
)

// Kind is the kind of thing that a fact is about.
type Kind string

// The Kubernetes kinds that unmoor reads. Each has a row in resources.
const (
	KindPod              Kind = "Pod"
	KindPVC              Kind = "PersistentVolumeClaim"
	KindPV               Kind = "PersistentVolume"
	KindVolumeAttachment Kind = "VolumeAttachment"
	KindNode             Kind = "Node"
	KindLease            Kind = "Lease"
	KindNamespace        Kind = "Namespace"
	KindEvent            Kind = "Event"
	KindDeployment       Kind = "Deployment"
	KindReplicaSet       Kind = "ReplicaSet"

	KindStatefulSet           Kind = "StatefulSet"
	KindDaemonSet             Kind = "DaemonSet"
	KindJob                   Kind = "Job"
	KindCronJob               Kind = "CronJob"
	KindReplicationController Kind = "ReplicationController"
	KindBudget                Kind = "PodDisruptionBudget"
	KindAutoscaler            Kind = "HorizontalPodAutoscaler"

	KindDeploymentConfig Kind = "DeploymentConfig"
	KindRollout          Kind = "Rollout"
	KindScaledObject     Kind = "ScaledObject"

	KindCSINode      Kind = "CSINode"
	KindCSIDriver    Kind = "CSIDriver"
	KindStorageClass Kind = "StorageClass"

	KindVolumeSnapshot        Kind = "VolumeSnapshot"
	KindVolumeSnapshotContent Kind = "VolumeSnapshotContent"

	KindIncident       Kind = "VolumeIncident"
	KindLonghornVolume Kind = "Volume"
	// KindVolumeStats is one PVC's part of a kubelet's statistics. Only a bundle has it as an object.
	KindVolumeStats Kind = "VolumeStats"
)

// Subjects that are not Kubernetes objects.
const (
	// KindPath is a file, directory or mount point on a node.
	KindPath Kind = "Path"
	// KindInput is one of the user's files, for a message that names nothing else.
	KindInput Kind = "Input"
)

// Resource is a kind as the API server serves it.
type Resource struct {
	Kind Kind
	// Group is empty for the core group. Version is empty for a kind that unmoor reads only from files.
	Group, Version string
	// Short is the abbreviation that a TYPE/NAME may use.
	Plural, Short string
	Namespaced    bool
}

const namespaced, clusterScoped = true, false

var resources = []Resource{
	{KindPod, "", "v1", "pods", "po", namespaced},
	{KindPVC, "", "v1", "persistentvolumeclaims", "pvc", namespaced},
	{KindPV, "", "v1", "persistentvolumes", "pv", clusterScoped},
	{KindNode, "", "v1", "nodes", "no", clusterScoped},
	{KindNamespace, "", "v1", "namespaces", "ns", clusterScoped},
	{KindEvent, "", "v1", "events", "ev", namespaced},
	{KindReplicationController, "", "v1", "replicationcontrollers", "rc", namespaced},
	{KindDeployment, "apps", "v1", "deployments", "deploy", namespaced},
	{KindReplicaSet, "apps", "v1", "replicasets", "rs", namespaced},
	{KindStatefulSet, "apps", "v1", "statefulsets", "sts", namespaced},
	{KindDaemonSet, "apps", "v1", "daemonsets", "ds", namespaced},
	{KindJob, "batch", "v1", "jobs", "", namespaced},
	{KindCronJob, "batch", "v1", "cronjobs", "cj", namespaced},
	{KindBudget, "policy", "v1", "poddisruptionbudgets", "pdb", namespaced},
	{KindLease, "coordination.k8s.io", "v1", "leases", "", namespaced},
	{KindVolumeAttachment, "storage.k8s.io", "v1", "volumeattachments", "va", clusterScoped},
	{KindCSINode, "storage.k8s.io", "v1", "csinodes", "", clusterScoped},
	{KindCSIDriver, "storage.k8s.io", "v1", "csidrivers", "", clusterScoped},
	{KindStorageClass, "storage.k8s.io", "v1", "storageclasses", "sc", clusterScoped},
	{KindVolumeSnapshot, "snapshot.storage.k8s.io", "v1", "volumesnapshots", "", namespaced},
	{KindVolumeSnapshotContent, "snapshot.storage.k8s.io", "v1", "volumesnapshotcontents", "", clusterScoped},
	{KindIncident, "unmoor.io", "v1alpha1", "volumeincidents", "", namespaced},
	{KindLonghornVolume, "longhorn.io", "v1beta2", "volumes", "", namespaced},
	{KindVolumeStats, "unmoor.io", "", "volumestats", "", namespaced},
	{KindAutoscaler, "autoscaling", "", "horizontalpodautoscalers", "hpa", namespaced},
	{KindScaledObject, "keda.sh", "", "scaledobjects", "", namespaced},
	{KindDeploymentConfig, "apps.openshift.io", "", "deploymentconfigs", "dc", namespaced},
	{KindRollout, "argoproj.io", "", "rollouts", "", namespaced},
}

func findResource(matches func(Resource) bool) Resource {
	if at := slices.IndexFunc(resources, matches); at >= 0 {
		return resources[at]
	}
	return Resource{}
}

// Resource returns the zero value for a kind that unmoor does not read.
func (k Kind) Resource() Resource {
	return findResource(func(r Resource) bool { return r.Kind == k })
}

// ResourceNamed takes a lowercase singular, plural or abbreviation, and returns the zero value for any other word.
func ResourceNamed(word string) Resource {
	return findResource(func(r Resource) bool {
		return word != "" && (word == r.Plural || word == r.Short || strings.EqualFold(word, string(r.Kind)))
	})
}

// APIVersion returns the group and version of a kind that unmoor can ask a cluster for, and nothing for any other.
func (k Kind) APIVersion() string {
	if r := k.Resource(); r.Version != "" {
		return path.Join(r.Group, r.Version)
	}
	return ""
}

// IsKnown reports whether an object with this kind and apiVersion is one that unmoor reads, since other API groups
// reuse these kinds' names. An object that states no group gets the benefit of the doubt.
func (k Kind) IsKnown(apiVersion string) bool {
	r := k.Resource()
	group, _, grouped := strings.Cut(apiVersion, "/")
	return r.Kind != "" && (!grouped || group == r.Group || k == KindEvent && group == "events.k8s.io")
}

// Singular is the kind as kubectl spells it in a TYPE/NAME.
func (r Resource) Singular() string { return strings.ToLower(string(r.Kind)) }

// Ref names an object. A cluster-scoped object has no namespace, whatever is passed.
func (r Resource) Ref(namespace, name string) Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return Ref{Kind: r.Kind, Namespace: namespace, Name: name}
}
