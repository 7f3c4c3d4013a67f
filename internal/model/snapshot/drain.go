package snapshot

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// DrainPhase says which question about a drain is asked.
type DrainPhase string

// The phases.
const (
	// BeforeDrain asks whether a drain would strand or lose a volume.
	BeforeDrain DrainPhase = "before"
	// AfterDrain asks whether the machine still holds one.
	AfterDrain DrainPhase = "after"
)

// Drain is the drain that a snapshot was taken for, with the facts that nothing else needs.
type Drain struct {
	Node    string
	Phase   DrainPhase
	Budgets Table[*Budget]
	// Replicas is how many pods each ReplicaSet and StatefulSet should have.
	Replicas map[Ref]int32
}

// Budget is a PodDisruptionBudget.
type Budget struct {
	Meta
	Spec   policyv1.PodDisruptionBudgetSpec
	Status policyv1.PodDisruptionBudgetStatus
}

// Stale reports whether the status is that of an earlier spec.
func (b *Budget) Stale() bool { return b.Status.ObservedGeneration < b.Placement.Generation }

// Placement is what kubectl drain and the scheduler go by. Each kind has its own part of it.
type Placement struct {
	Labels map[string]string
	// Generation counts the changes of its spec.
	Generation int64
	// OwnerPod is the pod that is the object's only owner, if there is one.
	OwnerPod string

	// OfDaemonSet is true of a pod whose controller is Kubernetes' own DaemonSet, and no other kind of that name.
	OfDaemonSet  bool
	NodeSelector map[string]string
	Affinity     *corev1.Affinity
	Tolerations  []corev1.Toleration
	// Ephemeral has the type of each of a pod's volumes that goes with the pod, by the volume's name.
	Ephemeral map[string]EphemeralType

	// Taints are a node's, and NodeAffinity is a PV's.
	Taints       []corev1.Taint
	NodeAffinity *corev1.NodeSelector
}

// EphemeralType is the field of a pod's volume that makes it ephemeral.
type EphemeralType string

// The types whose data is the pod's own.
const (
	EmptyDir         EphemeralType = "emptyDir"
	GenericEphemeral EphemeralType = "ephemeral"
	InlineCSI        EphemeralType = "csi"
)
