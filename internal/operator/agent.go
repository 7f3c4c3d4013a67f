package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/unmoor/unmoor/internal/cause"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/snapshot"
)

const (
	// patrolEvery is the time between looks at a node on which all is well.
	patrolEvery = time.Minute
	// lingering is how long past its grace period a pod may take to go before the node is looked at.
	lingering = 2 * time.Second
)

// ownNode are the actions that change nothing but the node that they run on. An agent has the rights for no others.
var ownNode = []finding.Action{
	finding.AbortConnection, finding.ReleaseMount, finding.QuarantineFiles, finding.RebuildRecord, finding.AwaitGone, finding.AwaitWorkload,
}

type agent struct {
	*healer
	// troubled is false while the last look found nothing, and left no incident open.
	troubled bool
}

// RunAgent works on the machine that it runs on, which is the named node, until ctx ends.
func RunAgent(ctx context.Context, o Options, name string, local node.Local) error {
	options := cacheOptions()
	options.ByObject = map[client.Object]cache.ByObject{&corev1.Pod{}: {Field: fields.OneTermEqualSelector("spec.nodeName", name)}}
	mgr, err := newManager(o, manager.Options{Cache: options})
	if err != nil {
		return err
	}
	a := &agent{troubled: true} // an earlier agent may have left an incident open
	if a.healer, err = newHealer(o, mgr, "agent"); err != nil {
		return err
	}
	a.examiner.Nodes = local
	a.examiner.Settings.Helper = a.examiner.Settings.HelperFlags()
	// The controller records what the cluster's half shows.
	a.owns = func(_ snapshot.Ref, f finding.Finding) bool { return f.OnHost }
	a.cannot = func(plan finding.Plan) *decline {
		if slices.ContainsFunc(plan, func(s finding.Step) bool { return !slices.Contains(ownNode, s.Action) }) {
			return declined("BeyondTheNode", "The plan changes objects of the cluster, which an agent may not do.")
		}
		return nil
	}
	loop, err := runtimecontroller.NewTyped("node", mgr, runtimecontroller.TypedOptions[snapshot.Ref]{Reconciler: a})
	if err != nil {
		return err
	}
	scope := snapshot.Ref{Kind: snapshot.KindNode, Name: name}
	deleted := func(pod *corev1.Pod, q queue) {
		if pod.DeletionTimestamp != nil && len(pod.Spec.Volumes) > 0 {
			time.AfterFunc(time.Until(pod.DeletionTimestamp.Add(lingering)), func() {
				// The queue keeps only a scope's earliest time, and each pod has its own.
				if mgr.GetCache().Get(ctx, client.ObjectKeyFromObject(pod), &corev1.Pod{}) == nil {
					q.Add(scope)
				}
			})
		}
	}
	metrics.Registry.MustRegister(recoveries, repairs, refusals)
	if err := errors.Join(
		loop.Watch(source.TypedKind(mgr.GetCache(), &corev1.Pod{}, changes(deleted, func(*corev1.Pod, queue) {}))),
		loop.Watch(source.TypedFunc[snapshot.Ref](func(_ context.Context, q queue) error {
			q.Add(scope)
			return nil
		})),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// Reconcile asks the API server nothing while the node's own half is in order.
func (a *agent) Reconcile(ctx context.Context, scope snapshot.Ref) (reconcile.Result, error) {
	if !a.troubled {
		sight, err := a.examiner.Nodes.Look(ctx, scope.Name, nil)
		if err != nil {
			return reconcile.Result{}, err
		}
		facts := snapshot.New()
		facts.Live, facts.Now, facts.Hosts = true, time.Now(), []*snapshot.Host{sight.Host}
		if a.troubled = len(cause.Catalog().Scene(facts, a.examiner.Settings).Diagnose().Findings) > 0; !a.troubled {
			return reconcile.Result{RequeueAfter: patrolEvery}, nil
		}
	}
	again, err := a.tend(ctx, scope)
	if a.troubled = err != nil || again > 0; err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: min(cmp.Or(again, patrolEvery), patrolEvery)}, nil
}
