package cluster

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/message"
	"github.com/unmoor/unmoor/internal/source/object"
)

// follow walks from the focus to everything that a check may look up, and returns it.
//
// The result is closed: each PVC in it has all its pods, in whatever
// namespace, each volume its PVC and VolumeAttachments, each pod its PVCs and
// node. That is what makes Listed true of a part of the cluster.
func (r *reading) follow(ctx context.Context) (map[snapshot.Ref]bool, error) {
	chain := map[snapshot.Ref]bool{}
	next := slices.Clone(r.into.Focus.Roots)
	if r.into.Focus.Namespace != "" {
		next = r.found()
	}
	next = append(next, r.hostLinks()...)
	for _, name := range r.nodes {
		next = append(next, nodes.Ref("", name))
	}
	if err := r.walk(ctx, chain, next); err != nil {
		return nil, err
	}
	if r.scope.Drain == snapshot.AfterDrain {
		return chain, nil
	}
	former, err := r.formerPVs(ctx, chain)
	if err != nil {
		return nil, err
	}
	if err := r.walk(ctx, chain, former); err != nil {
		return nil, err
	}
	if r.scope.Drain == snapshot.BeforeDrain {
		return chain, r.addDestinations(ctx, chain)
	}
	if err := r.addPlugins(ctx, chain); err != nil {
		return nil, err
	}
	if err := r.addRestaging(ctx, chain); err != nil {
		return nil, err
	}
	if err := r.addEvents(ctx, chain); err != nil {
		return nil, err
	}
	return chain, r.addPossibleHolders(ctx, chain)
}

// walk adds the objects to the chain, with all that they lead to.
func (r *reading) walk(ctx context.Context, chain map[snapshot.Ref]bool, next []snapshot.Ref) error {
	for len(next) > 0 {
		var reached []snapshot.Ref
		var queries []query
		for _, ref := range next {
			if ref.Name != "" && !chain[ref] {
				chain[ref] = true
				reached = append(reached, ref)
				queries = append(queries, r.queriesFor(ref)...)
			}
		}
		if err := r.require(ctx, queries...); err != nil {
			return err
		}
		view := r.index()
		next = nil
		for _, ref := range reached {
			next = append(next, r.links(view, ref)...)
		}
	}
	return nil
}

// addPlugins adds the drivers' own pods on each node where a pod waits for its
// volumes. They are in other namespaces, which the user need not be able to read.
func (r *reading) addPlugins(ctx context.Context, chain map[snapshot.Ref]bool) error {
	waiting := map[string]bool{}
	var queries []query
	for _, pod := range r.index().Pods.All() {
		if chain[pod.Ref] && pod.Node != "" && len(pod.Volumes) > 0 && (pod.Starting() || pod.Deleting()) {
			waiting[pod.Node] = true
			queries = append(queries, podsOn(pod.Node))
		}
	}
	if err := r.load(ctx, queries...); err != nil {
		return err
	}
	for _, pod := range r.index().Pods.All() {
		if pod.Plugin != "" && waiting[pod.Node] {
			chain[pod.Ref] = true
		}
	}
	return nil
}

// addEvents adds the events about the chain's pods and storage.
func (r *reading) addEvents(ctx context.Context, chain map[snapshot.Ref]bool) error {
	var queries []query
	for ref := range chain {
		_, exists := r.objects[ref]
		speaks := exists && slices.Contains([]snapshot.Kind{snapshot.KindPod, snapshot.KindPVC, snapshot.KindPV}, ref.Kind)
		if speaks || r.isTarget(ref) && !r.scope.Deleted {
			about := fields.AndSelectors(fields.OneTermEqualSelector("involvedObject.kind", string(ref.Kind)),
				fields.OneTermEqualSelector("involvedObject.name", ref.Name))
			// Events about what has no namespace are kept in the default one.
			queries = append(queries, query{resource: events, namespace: cmp.Or(ref.Namespace, metav1.NamespaceDefault), fields: about.String()})
		}
	}
	if err := r.require(ctx, queries...); err != nil {
		return err
	}
	for ref, one := range r.objects {
		if about, _ := one.Event(); chain[about] && about.Name != "" {
			chain[ref] = true
		}
	}
	return nil
}

// index returns the pool as facts, to find the way by.
func (r *reading) index() *snapshot.View {
	if r.view != nil && len(r.fresh) == 0 {
		return r.view
	}
	known := snapshot.New()
	if r.view != nil {
		known = r.view.Snapshot
	}
	decoder := object.NewDecoder(known, message.NewCollector(known, nopMatcher{}))
	for _, one := range r.fresh {
		if one.Ref().Kind != snapshot.KindEvent {
			decoder.Add(one, "")
		}
	}
	r.fresh, r.view = nil, known.Index()
	return r.view
}

// nopMatcher is a matcher with no signatures.
type nopMatcher struct{}

func (nopMatcher) Match(string) []message.Hit   { return nil }
func (nopMatcher) Glance([]byte) message.Glance { return message.Glance{} }
