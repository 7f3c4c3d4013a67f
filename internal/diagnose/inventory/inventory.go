// Package inventory lists the volumes of a snapshot, each with what the checks found against it.
package inventory

import (
	"math"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Inventory is the volumes that were asked for.
type Inventory struct {
	// Now is what ages count from.
	Now     time.Time `json:"-"`
	Volumes []*Volume `json:"volumes"`
	// Idle and Released add up the volumes in those states. Each is nil if it could not be counted.
	Idle     *Total `json:"idle,omitempty"`
	Released *Total `json:"released,omitempty"`
	// Unknown are the columns that could not be filled for some volume.
	Unknown []Column         `json:"unknown"`
	Checked snapshot.Checked `json:"checked"`
	Unseen  []string         `json:"unseen"`
}

// Total adds volumes up.
type Total struct {
	Volumes int   `json:"volumes"`
	Bytes   int64 `json:"bytes"`
}

// Choice narrows an inventory further than the snapshot's focus does. Each part may be empty.
type Choice struct {
	Namespace, Node string
	// Named are the PVCs and PVs whose chains are to be drawn.
	Named []snapshot.Ref
}

// Take lists the volumes of the pass's focus. The PVCs come first, by namespace and name.
func Take(pass *check.Pass, choice Choice) Inventory {
	diagnosis := pass.Diagnose()
	t := taker{Pass: pass, sight: sightOf(pass.View), troubles: troublesOf(pass, diagnosis.Findings)}
	t.boundDisks = boundDisks(pass)
	all := Inventory{Now: pass.Now, Checked: diagnosis.Checked, Unseen: diagnosis.Unseen}
	inFocus := focusOf(pass.View)
	for _, chain := range chains(pass) {
		v := t.describe(chain)
		if !inFocus(v) || choice.Namespace != "" && v.Namespace != choice.Namespace ||
			choice.Node != "" && !slices.Contains(v.Nodes, choice.Node) {
			continue
		}
		if slices.ContainsFunc(choice.Named, v.Is) {
			v.Chain = t.draw(chain, v)
		}
		all.Volumes = append(all.Volumes, v)
	}
	all.sumUp(t.sight)
	return all
}

// chains returns one for each PVC, and for each PV that none of them is bound to.
func chains(s *check.Pass) []trace.Chain {
	var all []trace.Chain
	taken := map[*snapshot.PV]bool{}
	for _, pvc := range s.PVCs.All() {
		chain := trace.ChainOfPVC(s, pvc)
		// A PVC may name a PV that belongs to another, or to an earlier PVC of its name.
		if pv := chain.PV; pv != nil && pvc.Phase != "Bound" &&
			(pv.PVC != pvc.Ref || !snapshot.Compatible(pv.PVCUID, pvc.UID)) {
			chain.PV, chain.Name = nil, ""
		}
		taken[chain.PV] = true
		all = append(all, chain)
	}
	for _, pv := range s.PVs.All() {
		if !taken[pv] && pv.BackupOf() == nil {
			chain := trace.Chain{Name: pv.Name, PV: pv}
			if pv.Phase != "Available" {
				chain.Users = s.OrphanedUsers(pv)
			}
			all = append(all, chain)
		}
	}
	return all
}

// boundDisks counts the Bound PVs of each CSI volume. A disk that was imported again has two PVs.
func boundDisks(s *check.Pass) map[string]int {
	counts := map[string]int{}
	for _, pv := range s.PVs.All() {
		if pv.Phase == "Bound" && pv.Handle != "" {
			counts[pv.UniqueName()]++
		}
	}
	return counts
}

// focusOf returns a test of whether a volume was asked for. The snapshot also has its neighbours, such as the other
// PVCs of its pods.
func focusOf(view *snapshot.View) func(*Volume) bool {
	if len(view.Focus.Roots) == 0 {
		return func(v *Volume) bool { return view.Focus.Whole() || v.Namespace == view.Focus.Namespace }
	}
	named := map[snapshot.Ref]bool{}
	var users snapshot.Focus
	for _, root := range view.Focus.Roots {
		if root.Kind == snapshot.KindPVC || root.Kind == snapshot.KindPV || root.Kind == snapshot.KindNode {
			named[root] = true
		} else {
			users.Roots = append(users.Roots, root)
		}
	}
	reach := view.ReachOf(users)
	isNamed := func(node string) bool { return named[snapshot.Ref{Kind: snapshot.KindNode, Name: node}] }
	return func(v *Volume) bool {
		pv := snapshot.Ref{Kind: snapshot.KindPV, Name: v.PV}
		return named[v.Ref()] || named[pv] || slices.ContainsFunc(v.Nodes, isNamed) ||
			!users.Whole() && (reach.Covers([]snapshot.Ref{v.Ref()}) || reach.Covers([]snapshot.Ref{pv}))
	}
}

func (i *Inventory) sumUp(seen sight) {
	totals := map[State]*Total{Idle: {}, Released: {}}
	for _, v := range i.Volumes {
		if v.State == Bound && v.Lacks(ColumnPods) {
			delete(totals, Idle)
		} else if v.Lacks(ColumnSize) {
			delete(totals, v.State)
		} else if total := totals[v.State]; total != nil {
			total.Volumes++
			total.Bytes += min(v.SizeBytes, math.MaxInt64-total.Bytes)
		}
		for _, column := range v.Unknown {
			if !slices.Contains(i.Unknown, column) {
				i.Unknown = append(i.Unknown, column)
			}
		}
	}
	slices.SortFunc(i.Unknown, func(a, b Column) int { return slices.Index(Columns, a) - slices.Index(Columns, b) })
	i.Idle = totals[Idle]
	if seen.released {
		i.Released = totals[Released]
	}
	if !seen.live && i.Idle != nil && i.Idle.Volumes > 0 {
		i.Unseen = append(i.Unseen, "any pod that the input leaves out: idle means that no pod in it uses the volume")
	}
	if !seen.live && slices.Contains(i.Unknown, ColumnUsed) {
		i.Unseen = append(i.Unseen,
			"how full the volumes are: only a live cluster, or a bundle, has the kubelets' statistics")
	}
}
