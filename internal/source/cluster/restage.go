package cluster

import (
	"context"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// addRestaging adds each node that has the taint of one of the chain's PVs. The user need not be able to list nodes.
func (r *reading) addRestaging(ctx context.Context, chain map[snapshot.Ref]bool) error {
	if r.scope.Only(snapshot.KindNode) || r.index().PVs.Len() == 0 {
		return nil
	}
	if err := r.load(ctx, query{resource: nodes, labels: snapshot.RestageLabel}); err != nil {
		return err
	}
	view := r.index()
	for _, node := range view.Nodes.All() {
		for _, pv := range view.PVs.All() {
			if _, tainted := node.RestageOf(pv.Name); tainted && chain[pv.Ref] {
				chain[node.Ref] = true
			}
		}
	}
	return nil
}
