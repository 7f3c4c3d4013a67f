package operator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/test/fakeapi"
)

var (
	deploymentScope = snapshot.Ref{Kind: snapshot.KindDeployment, Namespace: "shop", Name: "db"}
	nodeScope       = snapshot.Ref{Kind: snapshot.KindNode, Name: "a"}
)

// newTestController has no watches: the test says when to reconcile.
func newTestController(
	t *testing.T, cluster *fakeapi.Cluster, gate func(fakeapi.Request) error, edit func(*Options),
) *controller {
	t.Helper()
	o := Options{
		Catalog: cause.Catalog(),
		Config:  cluster.Config(gate), Log: logr.Discard(), Namespace: "unmoor", StuckAfter: time.Minute,
		Timeout: 15 * time.Second,
		Limits:  Limits{MaxRepeats: 3, RepairsPerMinute: 3, MaxLostPercent: 20},
	}
	o.Policy.Allow, o.Policy.Namespaces = []finding.Risk{finding.Disruptive}, labels.Everything()
	if edit != nil {
		edit(&o)
	}
	c, err := newController(o)
	if err != nil {
		t.Fatal(err)
	}
	c.enqueue = func(snapshot.Ref) {}
	return c
}

// reconcileOnce also waits for the repairs that it starts.
func reconcileOnce(ctx context.Context, t *testing.T, c *controller, scope snapshot.Ref) {
	t.Helper()
	if _, err := c.reconcileScope(ctx, scope); err != nil {
		t.Fatal(err)
	}
	c.inProgress.wait()
}

func expectIncident(t *testing.T, cluster *fakeapi.Cluster, reasons ...string) {
	t.Helper()
	for _, reason := range reasons {
		if !cluster.Has("volumeincidents/", `"reason":"`+reason+`"`) {
			t.Errorf("no incident has the reason %s: %s", reason, cluster.JSON("volumeincidents/"))
		}
	}
}

func withFence(off bool) func(*Options) {
	return func(o *Options) { o.Fence = fakeapi.Fence(func() bool { return off }) }
}

func TestAnIncidentIsOpenedRepairedAndResolved(t *testing.T) {
	for scope, stuck := range map[snapshot.Ref]func(testing.TB) *fakeapi.Cluster{
		deploymentScope: fakeapi.Deadlock, nodeScope: fakeapi.LostNode,
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster := stuck(t)
			c := newTestController(t, cluster, nil, withFence(true))
			reconcileOnce(t.Context(), t, c, scope)
			expectIncident(t, cluster, v1alpha1.ReasonRepaired, v1alpha1.ReasonStuck)
			reconcileOnce(t.Context(), t, c, scope)
			expectIncident(t, cluster, v1alpha1.ReasonRepaired, v1alpha1.ReasonGone)
			if !cluster.Has("events/", "VolumeStuck") || len(cluster.Keys("pods/shop/db-old-1")) > 0 {
				t.Errorf("%s: got the changes %v", scope, cluster.Changes())
			}
		})
	}
}

func TestADeniedPlanChangesNothingAndSaysWhy(t *testing.T) {
	const optOut = `{metadata: {annotations: {unmoor.io/heal: "false"}}}`
	allow := func(risks ...finding.Risk) func(*Options) { return func(o *Options) { o.Policy.Allow = risks } }
	for _, c := range []struct {
		want, key, patch, denied string
		lostNode                 bool
		options                  func(*Options)
	}{
		{want: v1alpha1.ReasonObserveOnly, options: allow()},
		{want: v1alpha1.ReasonNotAllowed, options: allow(finding.Safe, finding.Lossy)},
		{want: v1alpha1.ReasonNotSelected, options: func(o *Options) { o.Policy.Namespaces = labels.Nothing() }},
		{want: v1alpha1.ReasonOptedOut, key: "namespaces//shop", patch: optOut},
		{want: v1alpha1.ReasonOptedOut, key: "pods/shop/db-old-1", patch: optOut},
		{want: v1alpha1.ReasonNeedsAPerson, key: "deployments/shop/db", patch: "{spec: {paused: true}}"},
		{want: v1alpha1.ReasonRefused, denied: "patch replicasets"},
		{want: v1alpha1.ReasonNoFenceCheck, lostNode: true},
		{want: v1alpha1.ReasonNotFenced, lostNode: true, options: withFence(false)},
		{want: v1alpha1.ReasonOptedOut, lostNode: true, options: withFence(true), key: "persistentvolumes//pv", patch: optOut},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster, scope := fakeapi.Deadlock(t), deploymentScope
			if c.lostNode {
				cluster, scope = fakeapi.LostNode(t), nodeScope
			}
			cluster.Merge(c.key, c.patch)
			cluster.Denied = c.denied
			reconcileOnce(t.Context(), t, newTestController(t, cluster, nil, c.options), scope)
			expectIncident(t, cluster, c.want)
			if changes := cluster.Changes(); len(changes) > 0 {
				t.Errorf("%s: it made the changes %v", c.want, changes)
			}
		})
	}
}

func TestAnOptOutDuringTheProbesStopsARollout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fakeapi.Deadlock(t)
		cluster.After = func(r fakeapi.Request) error {
			if r.Changes() {
				cluster.Merge("deployments/shop/db", `{metadata: {annotations: {unmoor.io/heal: "false"}}}`)
			}
			return nil
		}
		reconcileOnce(t.Context(), t, newTestController(t, cluster, nil, nil), deploymentScope)
		expectIncident(t, cluster, v1alpha1.ReasonRefused)
		if cluster.Has("replicasets/", `"replicas":0`) {
			t.Error("a ReplicaSet was scaled to zero")
		}
	})
}

func TestARefusedRepairBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, start := fakeapi.Deadlock(t), time.Now()
		var tries []time.Duration
		cluster.Before = func(r fakeapi.Request) error {
			if r.Resource != "pods" || !r.Changes() {
				return nil
			}
			tries = append(tries, time.Since(start).Truncate(10*time.Second))
			return errors.New("no probe pod is admitted")
		}
		c := newTestController(t, cluster, nil, nil)
		for range 8 {
			reconcileOnce(t.Context(), t, c, deploymentScope)
			time.Sleep(10 * time.Second)
		}
		tries = slices.Compact(tries) // a try has a probe pod for each revision
		if want := []time.Duration{0, 10 * time.Second, 30 * time.Second, 70 * time.Second}; !slices.Equal(tries, want) {
			t.Errorf("it was tried after %v, want %v", tries, want)
		}
	})
}

func TestANewLeaderFinishesTheRollbackOfOneThatWasKilled(t *testing.T) {
	for _, last := range []string{"PATCH replicasets", "PATCH deployments"} {
		synctest.Test(t, func(t *testing.T) {
			cluster := fakeapi.Deadlock(t)
			cluster.Crashes = true
			ctx, kill := context.WithCancel(t.Context())
			defer kill()
			reconcileOnce(ctx, t, newTestController(t, cluster, func(fakeapi.Request) error {
				if strings.Contains(strings.Join(cluster.Changes(), " "), last) {
					kill()
				}
				return ctx.Err()
			}, nil), deploymentScope)

			next := newTestController(t, cluster, nil, nil)
			for range 2 {
				reconcileOnce(t.Context(), t, next, deploymentScope)
			}
			expectIncident(t, cluster, v1alpha1.ReasonInterrupted, v1alpha1.ReasonRolledBack)
			for _, text := range []string{`"image":"db-old"`, "RollingUpdate", "unmoor.io/undone"} {
				if !cluster.Has("deployments/", text) {
					t.Errorf("killed after %s: the Deployment lacks %s", last, text)
				}
			}
		})
	}
}

func TestAnOutageResolvesNoIncident(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fakeapi.Deadlock(t)
		c := newTestController(t, cluster, nil, func(o *Options) { o.Policy.Allow = nil })
		reconcileOnce(t.Context(), t, c, deploymentScope)
		cluster.Before = func(r fakeapi.Request) error {
			if r.Resource == "volumeincidents" {
				return nil
			}
			return fakeapi.ErrDown
		}
		if _, err := c.reconcileScope(t.Context(), deploymentScope); err == nil || cluster.Has("volumeincidents/", v1alpha1.ReasonGone+`"`) {
			t.Errorf("got %v, and %s", err, cluster.JSON("volumeincidents/"))
		}
	})
}
