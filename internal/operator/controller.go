package operator

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

const (
	controllerName = "controller"
	// workers is how many scopes are tended at once. A repair keeps one for as long as it waits.
	workers = 16
)

// controller tends the scopes that its watches make it suspect.
type controller struct {
	*healer
	cache client.Reader
	// referrals carry a finding to the scope that it is recorded under.
	referrals chan event.TypedGenericEvent[snapshot.Ref]
	// wanted has the scopes that are to be looked at whatever the cache says.
	wanted sync.Map
}

// RunController works until ctx ends. keep is how long a resolved incident stays.
func RunController(ctx context.Context, o Options, keep time.Duration) error {
	mgr, err := newManager(o, manager.Options{
		LeaderElection: true, LeaderElectionID: "unmoor-controller", LeaderElectionNamespace: o.Namespace, LeaderElectionReleaseOnCancel: true,
		Cache: cacheOptions(),
	})
	if err != nil {
		return err
	}
	c := &controller{cache: mgr.GetCache(), referrals: make(chan event.TypedGenericEvent[snapshot.Ref], 1024)}
	if c.healer, err = newHealer(o, mgr, controllerName); err != nil {
		return err
	}
	c.breaker.heard = map[string]time.Time{}
	c.owns, c.cannot = c.recordsHere, func(finding.Plan) *decline { return nil }
	loop, err := runtimecontroller.NewTyped("volumes", mgr, runtimecontroller.TypedOptions[snapshot.Ref]{Reconciler: c, MaxConcurrentReconciles: workers})
	if err != nil {
		return err
	}
	metrics.Registry.MustRegister(recoveries, repairs, refusals)
	if err := errors.Join(
		c.watch(ctx, mgr, loop),
		builder.ControllerManagedBy(mgr).Named("expiry").For(&v1alpha1.VolumeIncident{}).Complete(expiry(mgr.GetClient(), keep)),
		// Only the leader has a view to report.
		mgr.Add(manager.RunnableFunc(func(context.Context) error { return metrics.Registry.Register(gauges{c.cache, c.breaker}) })),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// Reconcile asks the API server nothing about a scope that the cache shows to be in order.
func (c *controller) Reconcile(ctx context.Context, scope snapshot.Ref) (reconcile.Result, error) {
	_, wanted := c.wanted.LoadAndDelete(scope)
	wait, suspect := c.suspicion(ctx, scope)
	if !wanted && (!suspect || wait > 0) {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	again, err := c.tend(ctx, scope)
	if err != nil || again > 0 {
		c.wanted.Store(scope, true)
	} else if suspect || wait > 0 {
		// A message can turn a state into a finding with no change to the object.
		again = max(wait, lookEvery)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

var watchable = []snapshot.Kind{
	snapshot.KindPod, snapshot.KindClaim, snapshot.KindVolume, snapshot.KindAttachment, snapshot.KindNode, snapshot.KindDeployment,
}

// recordsHere keeps each finding under one scope, though many chains lead to it. A
// rollout's is its Deployment, which outlasts the pods, and so the rest of a repair is found.
func (c *controller) recordsHere(scope snapshot.Ref, f finding.Finding) bool {
	home := f.Subject
	if len(f.Plan) > 0 && f.Plan[0].Handover.Deployment.Name != "" {
		home = f.Plan[0].Handover.Deployment.Ref
	}
	if home == scope || !slices.Contains(watchable, home.Kind) {
		return true
	}
	if _, already := c.wanted.LoadOrStore(home, true); !already {
		c.referrals <- event.TypedGenericEvent[snapshot.Ref]{Object: home}
	}
	return false
}

// expiry deletes the incidents that were resolved long enough ago, the agents' too.
func expiry(api client.Client, keep time.Duration) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		var incident v1alpha1.VolumeIncident
		if err := api.Get(ctx, request.NamespacedName, &incident); err != nil || !meta.IsStatusConditionTrue(incident.Status.Conditions, v1alpha1.Resolved) {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		if left := time.Until(meta.FindStatusCondition(incident.Status.Conditions, v1alpha1.Resolved).LastTransitionTime.Add(keep)); left > 0 {
			return reconcile.Result{RequeueAfter: left}, nil
		}
		return reconcile.Result{}, client.IgnoreNotFound(api.Delete(ctx, &incident, client.Preconditions{UID: &incident.UID}))
	}
}
