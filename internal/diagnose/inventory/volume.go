package inventory

import (
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// State says what a volume is doing.
type State string

// The states.
const (
	InUse State = "in-use"
	Idle  State = "idle"
	// Bound is for a volume that no pod is seen to use, and that may be in use all the same.
	Bound       State = "bound"
	Pending     State = "pending"
	Released    State = "released"
	Terminating State = "terminating"
	Stuck       State = "stuck"
)

// States has them in the order in which they are sorted and counted, from the harmless to the urgent.
var States = []State{InUse, Bound, Idle, Released, Pending, Terminating, Stuck}

// Column names a part of a [Volume] that may be unknown, or that volumes are sorted by.
type Column string

// The columns.
const (
	ColumnNamespace Column = "namespace"
	ColumnName      Column = "name"
	ColumnState     Column = "state"
	ColumnSize      Column = "size"
	ColumnUsed      Column = "used"
	ColumnUse       Column = "use%"
	ColumnAccess    Column = "access"
	ColumnDriver    Column = "driver"
	ColumnNode      Column = "node"
	ColumnPods      Column = "pods"
	ColumnAge       Column = "age"
	ColumnCause     Column = "cause"
	ColumnPV        Column = "pv"
	ColumnClass     Column = "class"
	ColumnReclaim   Column = "reclaim"
	ColumnClaim     Column = "claim"
)

// Volume is a PVC with its PV, or a PV that has no PVC.
type Volume struct {
	// Namespace is that of the PVC, or else of the Claim.
	Namespace string `json:"namespace"`
	PVC       string `json:"pvc"`
	PV        string `json:"pv"`
	// Claim is the PVC that a PV without one was bound to, or is reserved for.
	Claim string `json:"claim,omitempty"`
	State State  `json:"state"`
	// Phase is Kubernetes' word for the PVC, or else for the PV.
	Phase     string   `json:"phase,omitempty"`
	Size      string   `json:"size,omitempty"`
	SizeBytes int64    `json:"sizeBytes,omitempty"`
	Use       *Use     `json:"use,omitempty"`
	Modes     []string `json:"accessModes,omitempty"`
	Driver    string   `json:"driver,omitempty"`
	Class     string   `json:"storageClass,omitempty"`
	Reclaim   string   `json:"reclaimPolicy,omitempty"`
	// Nodes are those of its Pods and its VolumeAttachments.
	Nodes []string `json:"nodes"`
	// Pods leaves out those that have finished.
	Pods    []string  `json:"pods"`
	Created time.Time `json:"created,omitzero"`
	// Cause and Summary are those of the first finding that is about it.
	Cause   string `json:"cause,omitempty"`
	Summary string `json:"summary,omitempty"`
	// DataAtRisk is true if its disk may be deleted unless it is rescued.
	DataAtRisk bool `json:"dataAtRisk,omitempty"`
	// Unknown are the columns that could not be filled. An empty field that is not among them means "none".
	Unknown []Column `json:"unknown,omitempty"`
	// Chain is drawn for a volume that was asked for by name.
	Chain *finding.Chain `json:"chain,omitempty"`
}

// Use is what a kubelet last measured of a volume's filesystem.
type Use struct {
	UsedBytes      uint64 `json:"usedBytes"`
	AvailableBytes uint64 `json:"availableBytes"`
	// Percent is rounded up, and leaves out the reserved blocks, as df does.
	Percent int `json:"percent"`
}

// Ref names the PVC, or else the PV.
func (v *Volume) Ref() snapshot.Ref {
	if v.PVC == "" {
		return snapshot.Ref{Kind: snapshot.KindPV, Name: v.PV}
	}
	return snapshot.Ref{Kind: snapshot.KindPVC, Namespace: v.Namespace, Name: v.PVC}
}

// Lacks reports whether the column could not be filled.
func (v *Volume) Lacks(column Column) bool { return slices.Contains(v.Unknown, column) }

// Is reports whether the reference names its PVC or its PV.
func (v *Volume) Is(ref snapshot.Ref) bool {
	return ref == v.Ref() || ref.Kind == snapshot.KindPV && ref.Name == v.PV
}
