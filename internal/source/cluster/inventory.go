package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// findVolumes is findAll and findSelected for [Options.Inventory].
func (r *reading) findVolumes(ctx context.Context) error {
	namespace, selector := r.scope.Namespace, r.scope.Selector
	claims := query{resource: pvcs, namespace: namespace, labels: selector}
	var err error
	if selector == "" {
		err = r.findAll(ctx)
	} else {
		err = r.requirePods(ctx, query{resource: pods, namespace: namespace, labels: selector}, claims)
	}
	if err != nil {
		return err
	}
	if refusal := r.refusal(claims); refusal != nil && !errors.Is(refusal, errEndless) {
		return r.explain(pvcs.Plural, refusal)
	}
	if err := r.require(ctx, query{resource: pvs, labels: selector}); err != nil || selector == "" {
		return err
	}
	if r.into.Focus.Roots = r.found(); len(r.into.Focus.Roots) == 0 {
		clear(r.objects) // with no roots, the snapshot is the whole pool
	}
	return nil
}

// found returns what the first queries have put in the pool. No selector finds the PVs of one namespace, so those of
// the others are left out here, unless they name the same disk.
func (r *reading) found() []snapshot.Ref {
	view, namespace := r.index(), r.scope.Namespace
	isOwn := func(pv *snapshot.PV) bool { return namespace == "" || pv.FormerPVC().Namespace == namespace }
	disks := map[string]bool{}
	for _, pv := range view.PVs.All() {
		if isOwn(pv) && pv.Handle != "" {
			disks[pv.UniqueName()] = true
		}
	}
	all := slices.SortedFunc(maps.Keys(r.objects), snapshot.Ref.Compare)
	return slices.DeleteFunc(all, func(ref snapshot.Ref) bool {
		pv := view.PVs.Get("", ref.Name)
		return ref.Kind == snapshot.KindPV && !isOwn(pv) && !disks[pv.UniqueName()]
	})
}
