package cluster

import (
	"context"
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// addDestinations adds what decides whether the pods of the target node may leave it, and where their volumes can go.
func (r *reading) addDestinations(ctx context.Context, chain map[snapshot.Ref]bool) error {
	queries := []query{{resource: nodes}, {resource: csiNodes}, {resource: attachments}}
	var owners []query
	var withVolumes bool
	for _, pod := range r.index().PodsOn(r.into.Drain.Node) {
		if len(pod.Volumes) == 0 {
			continue
		}
		withVolumes, queries = true, append(queries, query{resource: budgets, namespace: pod.Namespace})
		if pod.Owner.Kind == snapshot.KindStatefulSet {
			owners = append(owners, query{resource: statefulSets, namespace: pod.Namespace, name: pod.Owner.Name})
		}
	}
	if !withVolumes {
		return nil
	}
	if err := r.require(ctx, queries...); err != nil {
		return err
	}
	// Without its StatefulSet, a pod's budget is judged by the pods that exist.
	if err := r.load(ctx, owners...); err != nil {
		return err
	}
	whole := []snapshot.Resource{nodes, csiNodes, attachments, budgets, statefulSets}
	if r.limitsUnattached(chain) {
		whole = append(whole, pods, pvcs, pvs)
		if err := r.require(ctx, query{resource: pods}, query{resource: pvcs}, query{resource: pvs}); err != nil {
			return err
		}
	}
	for ref := range r.objects {
		if slices.Contains(whole, ref.Kind.Resource()) {
			chain[ref] = true
		}
	}
	return nil
}

// limitsUnattached reports whether a driver of the chain has a limit of volumes per node, and no VolumeAttachments to
// count them by. Only the other nodes' pods then show how many slots are taken.
func (r *reading) limitsUnattached(chain map[snapshot.Ref]bool) bool {
	view, unattached := r.index(), map[string]bool{}
	for _, pv := range view.PVs.All() {
		unattached[pv.Driver] = unattached[pv.Driver] || chain[pv.Ref]
	}
	for _, a := range view.Attachments.All() {
		delete(unattached, a.Driver)
	}
	return slices.ContainsFunc(view.CSINodes.All(), func(node *snapshot.CSINode) bool {
		return slices.ContainsFunc(node.Drivers, func(d snapshot.NodeDriver) bool {
			return d.Limit > 0 && unattached[d.Name]
		})
	})
}
