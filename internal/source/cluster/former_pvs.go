package cluster

import (
	"context"
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// formerPVs returns the PVs that name something of the scope which no longer names them: those that are Released,
// and those of a rescue. No selector finds them, and a user who may not list PVs goes without.
func (r *reading) formerPVs(ctx context.Context, chain map[snapshot.Ref]bool) (found []snapshot.Ref, err error) {
	view := r.index()
	var bereft []snapshot.Ref
	hasPods := false
	for ref := range chain {
		hasPods = hasPods || ref.Kind == snapshot.KindPod
		pvc := view.PVCs.Get(ref.Namespace, ref.Name)
		older := func(pod *snapshot.Pod) bool { return pod.Predates(pvc) }
		if ref.Kind == snapshot.KindPVC &&
			(pvc == nil || pvc.Phase == "Pending" || pvc.Phase == "Lost" || slices.ContainsFunc(view.UsersOfPVC(ref), older)) {
			bereft = append(bereft, ref)
		}
	}
	// A rescue may have scaled a workload to 0, and in a namespace it may have left nothing at all.
	namespace := r.into.Focus.Namespace
	isWorkload := func(target snapshot.Ref) bool { return slices.Contains(workloads, target.Kind.Resource()) }
	scaledDown := (!hasPods || len(r.scope.Targets) > 1) && slices.ContainsFunc(r.scope.Targets, isWorkload)
	if err := r.loadPVsNaming(ctx, bereft, scaledDown || namespace != ""); err != nil {
		return nil, err
	}
	for _, pv := range r.index().PVs.All() {
		pvc := pv.FormerPVC()
		if pv.Released() && chain[pvc] || pv.Rescue != nil && (chain[pvc] ||
			namespace != "" && pvc.Namespace == namespace ||
			slices.ContainsFunc(pv.Rescue.Workloads, func(w snapshot.RescuedWorkload) bool { return r.isTarget(w.Ref) })) {
			found = append(found, pv.Ref)
		}
	}
	return found, nil
}

// loadPVsNaming loads the PVs that name the PVCs, and with rescues set, those of every rescue.
func (r *reading) loadPVsNaming(ctx context.Context, pvcs []snapshot.Ref, rescues bool) error {
	var queries []query
	switch {
	case r.namedPVs != nil:
		for _, pvc := range pvcs {
			for _, name := range r.namedPVs(pvc) {
				queries = append(queries, query{resource: pvs, name: name})
			}
		}
	case len(pvcs) > 0:
		queries = []query{{resource: pvs}}
	case rescues:
		queries = []query{{resource: pvs, labels: snapshot.RescueLabel}}
	}
	return r.load(ctx, queries...)
}

// findHalfRescued accepts a PVC or PV that is gone if a rescue is to bring it back.
func (r *reading) findHalfRescued(ctx context.Context, target snapshot.Ref) error {
	if target.Kind == snapshot.KindPV {
		if err := r.load(ctx, query{resource: pvs, name: snapshot.BackupName(target.Name)}); err != nil {
			return err
		}
		if backup := r.index().Backup(target.Name); backup != nil {
			r.into.Focus.Roots = append(r.into.Focus.Roots, backup.Ref)
			return nil
		}
	} else if err := r.loadPVsNaming(ctx, []snapshot.Ref{target}, false); err != nil {
		return err
	}
	if slices.ContainsFunc(r.index().PVsNaming(target), func(pv *snapshot.PV) bool { return pv.Rescue != nil }) {
		return nil
	}
	return &NotFoundError{target}
}
