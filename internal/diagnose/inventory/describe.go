package inventory

import (
	"cmp"
	"math"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// taker makes a volume of each chain.
type taker struct {
	*check.Pass
	sight      sight
	troubles   troubles
	boundDisks map[string]int
}

func (t taker) describe(c trace.Chain) *Volume {
	v := &Volume{PV: c.Name, Nodes: []string{}, Pods: []string{}}
	v.Modes, v.Driver = c.ModesAndDriver()
	if pv := c.PV; pv != nil {
		v.Namespace, v.Claim, v.Phase, v.Created = pv.PVC.Namespace, pv.PVC.Name, pv.Phase, pv.Created
		v.Size, v.Class, v.Reclaim = pv.Size, pv.Class, pv.Reclaim
	}
	if pvc := c.PVC; pvc != nil {
		v.Namespace, v.PVC, v.Claim, v.Phase, v.Created = pvc.Namespace, pvc.Name, "", pvc.Phase, pvc.Created
		v.Size, v.Class, v.Use = cmp.Or(pvc.Size, v.Size), pvc.Class, useOf(t.Stats.Get(pvc.Namespace, pvc.Name))
	}
	v.SizeBytes, _ = snapshot.ParseSize(v.Size)
	v.Created = v.Created.UTC()
	for _, pod := range running(c) {
		v.Pods, v.Nodes = append(v.Pods, pod.Name), append(v.Nodes, pod.Node)
	}
	for _, a := range t.AttachmentsOf(c.Name) {
		v.Nodes = append(v.Nodes, a.Node)
	}
	slices.Sort(v.Nodes)
	v.Nodes = slices.DeleteFunc(slices.Compact(v.Nodes), func(node string) bool { return node == "" })

	v.State = t.stateOf(c, v)
	if f := t.troubles.about(v); f != nil {
		v.Cause, v.Summary, v.DataAtRisk = f.Cause, f.Summary, f.DataAtRisk
		if f.Severity == finding.Error {
			v.State = Stuck
		}
	}
	// That it is being deleted matters more than what holds the deletion up.
	if c.PVC != nil && c.PVC.Deleting() || c.PV != nil && c.PV.Deleting() {
		v.State = Terminating
	}
	v.Unknown = t.unknown(c, v)
	return v
}

// running returns the pods that use the volume, or wait for it.
func running(c trace.Chain) []*snapshot.Pod {
	return slices.DeleteFunc(slices.Clone(c.Users), (*snapshot.Pod).Finished)
}

// stateOf goes by the objects alone.
func (t taker) stateOf(c trace.Chain, v *Volume) State {
	released := v.Phase == "Released" || v.Phase == "Failed"
	switch {
	case !released && v.Phase != "Bound" && v.Phase != "Available":
		return Pending
	case len(v.Pods) > 0:
		return InUse
	case t.mayBeInUse(c), v.Phase == "Bound" && !t.seesPods(c):
		return Bound
	case released:
		return Released
	default:
		return Idle
	}
}

// mayBeInUse reports whether something other than a running pod of its own may have the disk.
func (t taker) mayBeInUse(c trace.Chain) bool {
	if pv := c.PV; pv != nil {
		if bound := t.boundDisks[pv.UniqueName()]; bound > 1 || bound == 1 && pv.Phase != "Bound" {
			return true
		}
	}
	// A pod that was deleted by force goes on writing on a node that is cut off.
	onLostNode := func(a *snapshot.VolumeAttachment) bool {
		node := t.Nodes.Get("", a.Node)
		return node == nil || node.Lost()
	}
	return slices.ContainsFunc(t.AttachmentsOf(c.Name), onLostNode) ||
		slices.ContainsFunc(c.Users, (*snapshot.Pod).Deleting)
}

// seesPods reports whether all the volume's pods are known.
func (t taker) seesPods(c trace.Chain) bool {
	if c.PVC != nil {
		return t.sight.pods(c.PVC.Namespace)
	}
	return c.PV.Phase != "Bound" && (c.PV.PVC.Name == "" || t.sight.pods(c.PV.PVC.Namespace))
}

func (t taker) unknown(c trace.Chain, v *Volume) (columns []Column) {
	add := func(unknown bool, more ...Column) {
		if unknown {
			columns = append(columns, more...)
		}
	}
	pods := running(c)
	noPods, noPV := !t.seesPods(c), c.Name != "" && c.PV == nil && !t.Listed[snapshot.KindPV]
	noAttachments := c.Name != "" && !t.sight.attachments
	mounted := (c.PVC == nil || !c.PVC.Block) &&
		slices.ContainsFunc(pods, func(p *snapshot.Pod) bool { return p.Mounted })
	// Pods that run are proof enough that their volume is not stuck.
	unsettled := v.State == Pending || v.State == Terminating ||
		slices.ContainsFunc(pods, func(p *snapshot.Pod) bool { return p.Starting() || p.Deleting() || p.Unreachable })

	add(v.Size == "", ColumnSize)
	add(v.Use == nil && (mounted || noPods), ColumnUsed, ColumnUse)
	add(v.Driver == "" && noPV, ColumnDriver)
	add(len(v.Nodes) == 0 && (noPods || noAttachments), ColumnNode)
	add(noPods, ColumnPods)
	add(v.Cause == "" && (noPods || unsettled && (noAttachments || !t.sight.causes)), ColumnCause)
	add(noPV, ColumnReclaim)
	return columns
}

func useOf(stats *snapshot.VolumeStats) *Use {
	if stats == nil || stats.UsedBytes == 0 {
		return nil
	}
	used, free := float64(stats.UsedBytes), float64(stats.FreeBytes)
	return &Use{stats.UsedBytes, stats.FreeBytes, int(math.Ceil(100 * used / (used + free)))}
}
