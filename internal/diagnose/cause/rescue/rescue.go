// Package rescue plans what `unmoor rescue` does. No cause offers these plans, since a deletion may be meant.
// docs/rescue.md gives the reasons for their order.
package rescue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// A Rescue is PVs that are rescued together, because the same pods use them.
type Rescue struct {
	// Subject is what the user named, or else the first PVC.
	Subject snapshot.Ref
	// Bindings has, by the name of each PV, the PVC that it is to end up with. That has no name if there is to be none.
	Bindings map[string]snapshot.Ref
	// NamespaceGone is true if the PVCs' namespace is being deleted, or does not exist.
	NamespaceGone bool
	// OnlyProtect is true if another PV could be meant.
	OnlyProtect bool
}

// Namespace returns that of the PVCs.
func (r Rescue) Namespace() (namespace string) {
	for _, pvc := range r.Bindings {
		namespace = cmp.Or(namespace, pvc.Namespace)
	}
	return namespace
}

// Roots returns the objects whose chains a plan is made from.
func (r Rescue) Roots() (roots []snapshot.Ref) {
	for _, pv := range slices.Sorted(maps.Keys(r.Bindings)) {
		roots = append(roots, pvRef(pv), r.Bindings[pv])
	}
	return roots
}

func pvRef(name string) snapshot.Ref { return snapshot.Ref{Kind: snapshot.KindPV, Name: name} }

// volume is the state of one PV of a rescue. Each pointer may be nil.
type volume struct {
	step.Rescued
	pv, backup *snapshot.PV
	// pvc has the name that the PV is to be bound to, and may be another PV's.
	pvc *snapshot.PVC
}

func volumeOf(s *check.Pass, pv string, pvc snapshot.Ref) volume {
	v := volume{pv: s.PVs.Get("", pv), backup: s.Backup(pv), pvc: s.PVCs.Get(pvc.Namespace, pvc.Name)}
	v.PV.Ref = pvRef(pv)
	if pvc.Name != "" {
		v.PVC.Ref = pvc
	}
	return v
}

// volumeBoundTo returns the volume of a PVC, which may be nil. Anybody can name a PV in a PVC, so only the PV's claimRef
// counts, unless that cannot be read.
func volumeBoundTo(s *check.Pass, pvc *snapshot.PVC) (v volume, bound bool) {
	if pvc == nil || pvc.PV == "" {
		return v, false
	}
	v = volumeOf(s, pvc.PV, pvc.Ref)
	return v, pvcOf(s, pvc.PV) == pvc.Ref || v.pv == nil && !s.Listed[snapshot.KindPV] && pvc.Phase == "Bound"
}

// pvcOf returns the PVC that a PV is or was bound to, even if only the PV's backup is left.
func pvcOf(s *check.Pass, name string) snapshot.Ref {
	if pv := s.PVs.Get("", name); pv != nil {
		return pv.PVC
	} else if backup := s.Backup(name); backup != nil {
		return backup.BackupOf().PVC
	}
	return snapshot.Ref{}
}

func (v volume) ownsPVC() bool { return v.pvc != nil && v.pvc.PV == v.PV.Name }

func (v volume) pvcTerminating() bool { return v.ownsPVC() && v.pvc.Deleting() }

func (v volume) pvTerminating() bool { return v.pv != nil && v.pv.Deleting() }

// needsNewPV reports whether the PV has yet to be created again.
func (v volume) needsNewPV() bool { return v.pvTerminating() || v.pv == nil && v.backup != nil }

// state returns what an earlier run stored, or nil.
func (v volume) state() *snapshot.Rescue {
	if holder := cmp.Or(v.backup, v.pv); holder != nil {
		return holder.Rescue
	}
	return nil
}

// wasDeleted reports whether the PVC or the PV is Terminating, or a rescue of them has begun.
func (v volume) wasDeleted() bool { return v.pvcTerminating() || v.pvTerminating() || v.state() != nil }

// isReclaimed reports whether Kubernetes has asked for the disk to be deleted. It lasts only while a pod has it.
func (v volume) isReclaimed() bool { return v.pv != nil && v.pv.Released() && !v.pv.Retained() }

// isWell reports whether there is nothing to rescue.
func (v volume) isWell() bool {
	return v.pv != nil && !v.wasDeleted() && (v.PVC.Name == "" || step.IsBound(v.pv, v.pvc))
}

// volumes returns those of the rescue, and every other that stopping their pods would lose, in order.
func (r Rescue) volumes(s *check.Pass) (all []volume) {
	seen := map[string]bool{}
	var add func(volume)
	add = func(v volume) {
		if seen[v.PV.Name] {
			return
		}
		seen[v.PV.Name], all = true, append(all, v)
		for _, other := range v.neighbours(s) {
			if _, chosen := r.Bindings[other.PV.Name]; !chosen && (other.wasDeleted() || other.isReclaimed()) {
				add(other)
			}
		}
	}
	for pv, pvc := range r.Bindings {
		add(volumeOf(s, pv, pvc))
	}
	slices.SortFunc(all, func(a, b volume) int { return a.PV.Compare(b.PV.Ref) })
	return all
}

// neighbours returns the volumes of the same pods, and those that an earlier run was rescuing with this one.
func (v volume) neighbours(s *check.Pass) (all []volume) {
	if state := v.state(); state != nil {
		for _, pv := range state.With {
			all = append(all, volumeOf(s, pv, pvcOf(s, pv)))
		}
	}
	for _, pod := range v.pods(s) {
		for _, named := range pod.Volumes {
			pvc := snapshot.Ref{Kind: snapshot.KindPVC, Namespace: pod.Namespace, Name: named.PVC}
			if other, bound := volumeBoundTo(s, s.PVCs.Get(pvc.Namespace, pvc.Name)); bound {
				all = append(all, other)
			}
			for _, pv := range s.PVsNaming(pvc) {
				if pv.Released() && slices.Contains(s.OrphanedUsers(pv), pod) {
					all = append(all, volumeOf(s, pv.Name, pvc))
				}
			}
		}
	}
	return all
}

// pods returns those that name the PVC, unless that is another PV's.
func (v volume) pods(s *check.Pass) []*snapshot.Pod {
	if v.PVC.Name == "" || v.nameTaken() {
		return nil
	}
	return s.UsersOfPVC(v.PVC.Ref)
}

func (v volume) isMounted(s *check.Pass) bool {
	return slices.ContainsFunc(v.pods(s), func(pod *snapshot.Pod) bool { return pod.Mounted && !pod.Deleting() })
}

func (v volume) nameTaken() bool { return v.pvc != nil && v.pvc.PV != "" && !v.ownsPVC() }

// mustStop returns the pods that may have the volume mounted while its PVC or PV has yet to go.
func (v volume) mustStop(s *check.Pass) []*snapshot.Pod {
	if !v.pvcTerminating() && (!v.pvTerminating() || !v.ownsPVC()) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.pods(s)), func(pod *snapshot.Pod) bool {
		// A kubelet mounts no Terminating PVC.
		tooLate := v.pvc.Deleting() && !pod.Mounted && !pod.Created.Before(v.pvc.Deleted)
		return pod.Node == "" || pod.Stopped() || tooLate
	})
}

// workloads returns those whose pods use the PVC, or did when the rescue began.
func (v volume) workloads(s *check.Pass) (all []snapshot.Ref) {
	if state := v.state(); state != nil {
		for _, workload := range state.Workloads {
			all = append(all, workload.Ref)
		}
	}
	for _, pod := range v.pods(s) {
		all = append(all, planning.WorkloadOf(s, pod))
	}
	slices.SortFunc(all, snapshot.Ref.Compare)
	return slices.DeleteFunc(slices.Compact(all), func(w snapshot.Ref) bool {
		return w.Name == "" || w.Namespace != v.PVC.Namespace
	})
}
