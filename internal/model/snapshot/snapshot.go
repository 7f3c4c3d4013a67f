// Package snapshot holds facts, and the indexes that follow a volume's chain.
// Sources fill a snapshot, and redact the text that they put in it. Checks only read it.
package snapshot

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/unmoor/unmoor/internal/text/safetext"
)

// Snapshot is everything that was seen, and a list of what was not.
type Snapshot struct {
	// Now is the API server's clock, or the newest time that the input records as past.
	Now time.Time
	// Live is true if the facts were just read from a cluster.
	Live bool

	Pods        Table[*Pod]
	PVCs        Table[*PVC]
	PVs         Table[*PV]
	Attachments Table[*VolumeAttachment]
	Nodes       Table[*Node]
	Leases      Table[*Lease]
	CSINodes    Table[*CSINode]
	CSIDrivers  Table[*CSIDriver]
	Classes     Table[*StorageClass]
	Deployments Table[*Deployment]
	ReplicaSets Table[*ReplicaSet]

	// Incidents are those that an agent has open.
	Incidents       Table[*Incident]
	Stats           Table[*VolumeStats]
	LonghornVolumes Table[*LonghornVolume]
	// StillIdle names the VolumeAttachments that no pod wanted, and that outlasted the time in which a detach begins.
	StillIdle []string

	// Hosts are the nodes that were inspected.
	Hosts []*Host
	// Uninspected are the nodes that should have been among Hosts, and were silent or could not be reached.
	Uninspected []string
	// NodesUnlisted is true if every node should have been visited, and their names could not be read.
	NodesUnlisted bool

	// Manifests are objects as they are written, before any cluster has them.
	Manifests Manifests

	Messages []*Message
	// RuleMessages are those of drivers' and sites' signatures. No check reads them, so they lead to no plan.
	RuleMessages []*Message
	PodRows      []*PodRow
	Mentions     []Mention
	Input        Input

	// Unseen says what could not be read.
	Unseen []string
	// Listed holds the kinds for which "not here" means "does not exist". With
	// a Focus, that goes only for what its chains refer to.
	Listed map[Kind]bool
	// Cluster names the one that was read, if any.
	Cluster ClusterName
	// Focus is the part of the cluster that was asked about.
	Focus Focus
	// Drain is set if the question is about the drain of a node.
	Drain *Drain
}

// New returns an empty snapshot.
func New() *Snapshot {
	return &Snapshot{Listed: map[Kind]bool{}}
}

// MetaOf returns what is known of a pod, PVC, PV, VolumeAttachment, node or Deployment, or nil.
func (s *Snapshot) MetaOf(ref Ref) *Meta {
	if table := s.tableOf(ref.Kind); table != nil {
		return table.metaOf(ref)
	}
	return nil
}

// Remove forgets an object of one of those kinds, which has been deleted.
func (s *Snapshot) Remove(ref Ref) {
	if table := s.tableOf(ref.Kind); table != nil {
		table.remove(ref)
	}
}

type anyTable interface {
	metaOf(Ref) *Meta
	remove(Ref)
}

func (s *Snapshot) tableOf(kind Kind) anyTable {
	switch kind {
	case KindPod:
		return &s.Pods
	case KindPVC:
		return &s.PVCs
	case KindPV:
		return &s.PVs
	case KindVolumeAttachment:
		return &s.Attachments
	case KindNode:
		return &s.Nodes
	case KindDeployment:
		return &s.Deployments
	default:
		return nil
	}
}

// AdvanceClock notes a time that is in the past.
func (s *Snapshot) AdvanceClock(past time.Time) {
	if !s.Live && past.After(s.Now) {
		s.Now = past
	}
}

// maxUnseen is more than anyone reads.
const maxUnseen = 200

// AddUnseen notes something that could not be read. It may quote the error, or the input that was bad.
func (s *Snapshot) AddUnseen(what string) {
	what = safetext.Redact(what)
	if len(s.Unseen) >= maxUnseen {
		what = "more, which are not listed"
	}
	if !slices.Contains(s.Unseen, what) {
		s.Unseen = append(s.Unseen, what)
	}
}

// Table holds the objects of one kind. The zero value is empty.
type Table[T interface{ meta() *Meta }] struct {
	byName map[[2]string]T
	// sorted is kept until the next Put. It is atomic so that several goroutines can read a finished table.
	sorted atomic.Pointer[[]T]
}

// Put adds an object, in place of any other of that name.
func (t *Table[T]) Put(object T) {
	if t.byName == nil {
		t.byName = map[[2]string]T{}
	}
	t.byName[[2]string{object.meta().Namespace, object.meta().Name}] = object
	t.sorted.Store(nil)
}

// Get returns the object of that name, or nil if it was not seen.
func (t *Table[T]) Get(namespace, name string) T {
	return t.byName[[2]string{namespace, name}]
}

func (t *Table[T]) metaOf(ref Ref) *Meta {
	if object, seen := t.byName[[2]string{ref.Namespace, ref.Name}]; seen {
		return object.meta()
	}
	return nil
}

func (t *Table[T]) remove(ref Ref) {
	delete(t.byName, [2]string{ref.Namespace, ref.Name})
	t.sorted.Store(nil)
}

// Len returns the number of objects.
func (t *Table[T]) Len() int { return len(t.byName) }

// All returns the objects, ordered by namespace and name.
func (t *Table[T]) All() []T {
	sorted := t.sorted.Load()
	if sorted == nil {
		sorted = new(slices.SortedFunc(maps.Values(t.byName), func(a, b T) int { return a.meta().Compare(b.meta().Ref) }))
		t.sorted.Store(sorted)
	}
	return slices.Clone(*sorted)
}
