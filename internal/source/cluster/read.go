package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/message"
	"github.com/unmoor/unmoor/internal/source/object"
)

// Options are the caller's part in a read.
type Options struct {
	Matcher message.Matcher
	// Progress, if set, is told of each object that arrives. Calls may overlap.
	Progress func(objects int64, kind string)
	// Keep, if set, is handed each object of the snapshot in order, and whether
	// a signature matched a message in it.
	Keep func(object object.Parsed, matched bool)
	// Hosts were looked at just now. They join the snapshot, with the objects that their mounts stand for.
	Hosts []*snapshot.Host
	// Nodes join the snapshot, though no chain may lead to them.
	Nodes []string
	// Attachments, if set, names those of a volume or a node, and so saves listing all
	// of them. It may be behind, so a snapshot that is taken with it is no ground for a change.
	Attachments func(of snapshot.Ref) []string
	// PVs, if set, names the Released and half-rescued ones of a PVC, and so saves listing all of them.
	PVs func(pvc snapshot.Ref) []string
	// Thorough adds what takes longer or needs more RBAC, and leads to no repair: the kubelets' statistics, the
	// agents' incidents, Longhorn's Volumes, and a second look at idle VolumeAttachments.
	Thorough bool
	// Inventory reads for a list of volumes. It is the PVCs, and not the pods, that must be readable, a selector
	// also finds PVs and may find nothing, and a namespace has the PVs that its PVCs have left behind. Thorough then
	// measures the PVCs that are only read too, asks no kubelet but those of Nodes if any are given, and takes no
	// second look.
	Inventory bool
}

// reading is one pass over a cluster.
type reading struct {
	*pool
	scope     Scope
	matcher   message.Matcher
	nodes     []string
	inventory bool
	named     func(snapshot.Ref) []string
	namedPVs  func(snapshot.Ref) []string
	into      *snapshot.Snapshot
	// needed holds the queries without which the snapshot is incomplete.
	needed []query
	view   *snapshot.View
}

// Read takes a snapshot of the scope, and of what its chains lead to. A kind
// that the user may not read, or the server does not have, goes under Unseen.
// Only one of the targets, or the pods of a scope that has none, must be readable.
func (c *Cluster) Read(ctx context.Context, scope Scope, options Options) (*snapshot.Snapshot, error) {
	if err := scope.validate(); err != nil {
		return nil, err
	}
	r := &reading{scope: scope, matcher: options.Matcher, named: options.Attachments, into: snapshot.New(), pool: &pool{
		Cluster: c, progress: options.Progress, objects: map[snapshot.Ref]object.Parsed{}, answers: map[query]error{},
	}}
	r.into.Hosts, r.nodes, r.takesParts, r.namedPVs = options.Hosts, options.Nodes, options.Thorough, options.PVs
	if r.forDrain = scope.Drain != ""; r.forDrain {
		r.into.Drain = &snapshot.Drain{Node: scope.Targets[0].Name, Phase: scope.Drain, Replicas: map[snapshot.Ref]int32{}}
	}
	r.inventory = options.Inventory
	if r.progress == nil {
		r.progress = func(int64, string) {}
	}
	start := time.Now()
	chosen, err := r.gather(ctx)
	if err != nil {
		return nil, err
	}
	r.into.Live, r.into.Now, r.into.Cluster = true, c.Now(), c.Name
	r.account()
	r.notePodListComplete(chosen)

	messages := message.NewCollector(r.into, options.Matcher)
	decoder := object.NewDecoder(r.into, messages)
	add := func(one object.Parsed) {
		matched := messages.Weigh(1, func() { decoder.Add(one, "") }).Interest
		if options.Keep != nil {
			options.Keep(one, matched != message.None)
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(chosen), snapshot.Ref.Compare) {
		if one, exists := r.objects[ref]; exists {
			add(one)
		}
	}
	if options.Thorough {
		for _, one := range r.lookFurther(ctx, time.Since(start)) {
			if !chosen[one.Ref()] {
				chosen[one.Ref()] = true
				add(one)
			}
		}
	}
	return r.into, ctx.Err()
}

// gather fills the pool, and returns what belongs in the snapshot.
func (r *reading) gather(ctx context.Context) (map[snapshot.Ref]bool, error) {
	var err error
	switch {
	case r.scope.Deleted:
		err = r.findDeleted(ctx)
	case r.scope.Named():
		err = r.findTargets(ctx)
	case r.inventory:
		err = r.findVolumes(ctx)
	case r.scope.Selector != "":
		err = r.findSelected(ctx)
	default:
		err = r.findAll(ctx)
	}
	if err != nil {
		return nil, err
	}
	if !r.into.Focus.Whole() && !r.scope.Alone {
		return r.follow(ctx)
	}
	all := make(map[snapshot.Ref]bool, len(r.objects))
	for ref := range r.objects {
		all[ref] = true
	}
	return all, nil
}

func (r *reading) require(ctx context.Context, queries ...query) error {
	r.needed = append(r.needed, queries...)
	return r.need(ctx, queries...)
}

// requirePods is require for a scope that is nothing without its pods, which come first.
func (r *reading) requirePods(ctx context.Context, queries ...query) error {
	if err := r.require(ctx, queries[0]); err != nil {
		return err
	}
	if refusal := r.refusal(queries[0]); refusal != nil && !errors.Is(refusal, errEndless) && !r.inventory {
		return r.explain(pods.Plural, refusal)
	}
	// What a pod refers to is read after the pod, so that nothing new seems to be missing.
	return r.require(ctx, queries[1:]...)
}

func (r *reading) findAll(ctx context.Context) error {
	namespace := r.scope.Namespace
	r.into.Focus.Namespace = namespace
	var queries []query
	for _, kind := range facts {
		switch {
		case kind == leases && namespace == "":
			queries = append(queries, query{resource: leases, namespace: leaseNamespace})
		case kind != leases && (kind.Namespaced || namespace == ""):
			queries = append(queries, query{resource: kind, namespace: namespace})
		}
	}
	if err := r.requirePods(ctx, queries...); err != nil || namespace == "" || len(r.objects) > 0 {
		return err
	}
	// A misspelt namespace has empty lists, and must not look healthy.
	switch _, err := request[struct{}](ctx, r.Cluster, query{resource: namespaces, name: namespace}, ""); {
	case isAbsent(err):
		return emptyScopeError(fmt.Sprintf("namespace %q was not found", namespace))
	case apierrors.IsForbidden(err):
		r.into.AddUnseen(fmt.Sprintf("whether namespace %s exists: you are not allowed to read namespaces, "+
			"so check its spelling", namespace))
	case err != nil:
		r.into.AddUnseen(fmt.Sprintf("whether namespace %s exists: %v", namespace, err))
	}
	return nil
}

func (r *reading) findSelected(ctx context.Context) error {
	selected := func(kind snapshot.Resource) query {
		return query{resource: kind, namespace: r.scope.Namespace, labels: r.scope.Selector}
	}
	if err := r.requirePods(ctx, selected(pods), selected(pvcs)); err != nil {
		return err
	}
	r.into.Focus.Roots = slices.SortedFunc(maps.Keys(r.objects), snapshot.Ref.Compare)
	if len(r.objects) == 0 {
		return emptyScopeError("no pod or PVC was found by " + r.scope.String())
	}
	return nil
}

const notAllowed = "you are not allowed to read them"

// account says which kinds were seen in full, and why the others were not.
func (r *reading) account() {
	asked, refusals := map[snapshot.Resource]bool{}, map[snapshot.Resource]error{}
	for _, q := range r.needed {
		asked[q.resource] = true
		if refusal := r.refusal(q); refusal != nil {
			refusals[q.resource] = refusal
		}
	}
	var forbidden, unserved, endless []string
	for _, kind := range append(slices.Clip(facts), budgets) {
		switch refusal := refusals[kind]; {
		case apierrors.IsForbidden(refusal):
			forbidden = append(forbidden, kind.Plural)
		case errors.Is(refusal, errEndless):
			endless = append(endless, kind.Plural)
		case refusal != nil:
			unserved = append(unserved, kind.Plural)
		case asked[kind]:
			r.into.Listed[kind.Kind] = true
		}
	}
	if len(forbidden) > 0 {
		r.into.AddUnseen(strings.Join(forbidden, ", ") + ": " + notAllowed)
	}
	if len(unserved) > 0 {
		r.into.AddUnseen(strings.Join(unserved, ", ") + ": the API server does not serve them")
	}
	if len(endless) > 0 {
		r.into.AddUnseen(strings.Join(endless, ", ") + ": " + errEndless.Error())
	}
}
