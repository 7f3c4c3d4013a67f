package repair_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/test/fakeapi"
)

// A scenario is a stuck volume on a fake API server, and how its repair ends if nothing disturbs it.
type scenario struct {
	cluster func(testing.TB) *fakeapi.Cluster
	result  repair.Result
	// changes are the writes, less those of probe pods. serving are the pods that end up Ready.
	changes, serving, event string
}

var scenarios = map[string]scenario{
	"rollout": {fakeapi.Deadlock, repair.Done, "PATCH replicasets,PATCH replicasets", "db-new-1", "RevisionRetired"},
	"rollback": {
		func(t testing.TB) *fakeapi.Cluster {
			c := fakeapi.Deadlock(t)
			c.Crashes = true
			return c
		},
		repair.RolledBack,
		"PATCH replicasets,PATCH replicasets,PATCH deployments,PATCH deployments,PATCH replicasets,PATCH replicasets",
		"db-old-2", "RevisionRestored",
	},
	"failover": {fakeapi.LostNode, repair.Done, "PATCH nodes,DELETE pods", "db-old-2", "NodeFenced"},
	"dangling": {
		fakeapi.Dangling, repair.Done, "POST volumeattachments,DELETE volumeattachments,PATCH volumeattachments",
		"db-old-1", "AttachmentAdopted",
	},
	"report": {fakeapi.Unreported, repair.Done, "PATCH nodes", "db-old-1", "AttachReported"},
	"restage": {
		fakeapi.BrokenStaging, repair.Done, "PATCH nodes,DELETE pods,DELETE pods,PATCH nodes", "db-old-3 db-old-4",
		"SchedulingAllowed",
	},
}

func run(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func eachScenario(t *testing.T, test func(*testing.T, scenario)) {
	for name, s := range scenarios {
		run(t, name, func(t *testing.T) { test(t, s) })
	}
}

// A fixRun is one run of unmoor, which has diagnosed the cluster.
type fixRun struct {
	*repair.Runner
	t       *testing.T
	cluster *fakeapi.Cluster
	// finding is the first that has a plan.
	finding          finding.Finding
	machineOn        bool
	whileAskingFence func()
}

func (scenario) start(t *testing.T, c *fakeapi.Cluster, gate func(fakeapi.Request) error) *fixRun {
	t.Helper()
	connection, err := cluster.Connect(c.Config(gate))
	if err != nil {
		t.Fatal(err)
	}
	settings := check.Settings{StuckAfter: time.Minute, FenceCheck: true, Released: []string{"b"}}
	examiner := &examine.Examiner{Catalog: cause.Catalog(), Cluster: connection, Settings: settings, Nodes: c.Nodes}
	r := &fixRun{Runner: repair.NewRunner(examiner, nil), t: t, cluster: c, whileAskingFence: func() {}}
	r.Timeout, r.Progress = 15*time.Second, func(words string) { t.Log(words) }
	r.Fence = fakeapi.Fence(func() bool {
		r.whileAskingFence()
		return !r.machineOn
	})
	seen, err := r.Examine(t.Context(), snapshot.Ref{})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range slices.Backward(seen.Diagnose().Findings) {
		if t.Logf("%s: %s %s", f.Cause, f.Summary, f.Obstacle); len(f.Plan) > 0 {
			r.finding = f
		}
	}
	return r
}

func (r *fixRun) optOut() {
	r.CheckOptOuts = func(context.Context) (*repair.Denial, error) {
		return &repair.Denial{Message: "unmoor.io/heal"}, nil
	}
}

func (r *fixRun) vet() {
	r.t.Helper()
	if len(r.finding.Plan) == 0 {
		r.t.Fatal("no finding has a plan")
	}
	if err := r.Vet(r.t.Context(), r.finding.Plan); err != nil {
		r.t.Fatal(err)
	}
}

func (r *fixRun) fix(ctx context.Context) repair.Outcome {
	r.t.Helper()
	r.vet()
	return r.Apply(ctx, r.finding)
}

func expect(t *testing.T, got repair.Outcome, want repair.Result, says string) {
	t.Helper()
	if got.Result != want || !strings.Contains(got.Reason, says) {
		t.Errorf("got %+v, want %s with %q", got, want, says)
	}
}

func isProbe(r fakeapi.Request) bool {
	return r.Resource == "pods" && (r.Name == "" || strings.HasPrefix(r.Name, "unmoor-"))
}

func changesOf(c *fakeapi.Cluster) string {
	var changes []string
	for _, change := range c.Changes() {
		if write, name, _ := strings.Cut(change, "/"); !strings.HasPrefix(name, "unmoor-") {
			changes = append(changes, write)
		}
	}
	return strings.Join(changes, ",")
}

func (s scenario) expectServing(t *testing.T, c *fakeapi.Cluster) {
	t.Helper()
	c.Controllers()
	pods := strings.ReplaceAll(strings.Join(c.Keys("pods/"), " "), "pods/shop/", "")
	if pods != s.serving || !c.Has("pods/", `"ready":true`) {
		t.Errorf("got the pods %v, want only %s, Ready", pods, s.serving)
	}
	if attachments := c.Keys("volumeattachments/"); len(attachments) != 1 {
		t.Errorf("got the VolumeAttachments %v", attachments)
	}
	if c.Has("nodes/", "unmoor.io/restag") {
		t.Errorf("a taint or a label is left: %s", c.JSON("nodes/"))
	}
	if !c.Has("deployments/", "RollingUpdate") {
		t.Error("the Deployment has lost its strategy")
	}
}

func (s scenario) expectRepaired(t *testing.T, c *fakeapi.Cluster) {
	t.Helper()
	s.expectServing(t, c)
	if locks := slices.Concat(c.Keys("leases/shop/"), c.Keys("leases/kube-system/")); len(locks) > 0 {
		t.Errorf("the locks %v are left", locks)
	}
}
