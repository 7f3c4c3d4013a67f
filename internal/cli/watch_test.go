package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/test/fakeapi"
)

// screen may be read while it is written.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

// take returns what was written since it was last called.
func (s *screen) take() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.text.Reset()
	return s.text.String()
}

// watchRig is doctor --watch -o json on a deadlocked rollout. It runs in a synctest bubble.
type watchRig struct {
	*doctorWatch
	t        *testing.T
	server   *fakeapi.Cluster
	out, err screen
	down     atomic.Bool
	// reads counts the lists of the namespace's pods.
	reads atomic.Int64
}

func newWatchRig(t *testing.T, args ...string) *watchRig {
	r := &watchRig{t: t, server: fakeapi.Deadlock(t)}
	s := &session{}
	s.Catalog, s.Settings = cause.Catalog(), check.Settings{StuckAfter: check.DefaultStuckAfter}
	var aimed, connected error
	s.scope, aimed = cluster.Scope{Namespace: "shop"}.Aim(snapshot.KindPod, args...)
	s.Cluster, connected = cluster.Connect(r.server.Config(func(request fakeapi.Request) error {
		if r.down.Load() {
			return fakeapi.ErrDown
		}
		if request.Resource == "pods" && request.Namespace == "shop" && request.Name == "" {
			r.reads.Add(1)
		}
		return nil
	}))
	if err := errors.Join(aimed, connected); err != nil {
		t.Fatal(err)
	}
	r.doctorWatch = &doctorWatch{app: &app{Streams: Streams{Out: &r.out, Err: &r.err}}, session: s, format: report.JSON}
	return r
}

func (r *watchRig) start() {
	ended := make(chan error)
	go func() { ended <- r.run(r.t.Context()) }()
	r.t.Cleanup(func() {
		if err := <-ended; !errors.Is(err, context.Canceled) {
			r.t.Errorf("the watch ended with %v, before it was interrupted", err)
		}
	})
}

// shows lets time pass, and checks the changes that were printed meanwhile.
func (r *watchRig) shows(within time.Duration, want ...string) {
	r.t.Helper()
	time.Sleep(within)
	synctest.Wait()
	var got []string
	for line := range strings.Lines(r.out.take()) {
		var change report.FindingChange
		if err := json.Unmarshal([]byte(line), &change); err != nil || change.Cluster.Server == "" || change.Time.IsZero() {
			r.t.Errorf("%v: %s", err, line)
		}
		got = append(got, fmt.Sprint(change.Type, " ", change.Finding.Cause))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got %q, want %q\n%s", got, want, r.err.take())
	}
}

func TestWatchPrintsOnlyChangesAndOutlastsAnOutage(t *testing.T) {
	for _, args := range [][]string{nil, {"db-new-1"}} {
		synctest.Test(t, func(t *testing.T) {
			r := newWatchRig(t, args...)
			r.start()
			r.shows(2*time.Minute, "ADDED rollout-deadlock")
			if reads := r.reads.Load(); reads < 20 || reads > 25 {
				t.Errorf("%d looks in two minutes, want one every 5s", reads)
			}
			r.down.Store(true)
			r.shows(5 * time.Minute)
			r.down.Store(false)
			r.shows(time.Minute)
			said := strings.Join(strings.Fields(r.err.take()), " ")
			if strings.Count(said, "Still trying") != 1 || !strings.Contains(said, "can be read again") {
				t.Errorf("want one word of the outage, and one of its end: %s", said)
			}
			r.server.Remove("pods/shop/db-new-1")
			r.shows(time.Minute, "DELETED rollout-deadlock")
		})
	}
}

func TestALookThatSeesLessClearsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newWatchRig(t)
		sound, err := r.look(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		blind := sound
		blind.Findings, blind.Unseen = nil, []string{"replicasets: you are not allowed to read them"}
		for _, c := range []struct {
			look report.Diagnosis
			want []string
		}{
			{sound, []string{"ADDED rollout-deadlock"}},
			{blind, nil},
			{sound, nil},
			{blind, nil},
			{blind, []string{"DELETED rollout-deadlock"}},
		} {
			if err := r.showChanges(c.look); err != nil {
				t.Fatal(err)
			}
			r.shows(0, c.want...)
		}
	})
}

// helperCount stands for helper pods.
type helperCount struct {
	node.Access
	started, running atomic.Int64
}

func (h *helperCount) Inspect(_ context.Context, name string, _ []device.Volume) (node.State, error) {
	h.started.Add(1)
	h.running.Add(1)
	return node.State{Host: &snapshot.Host{Name: name}}, nil
}

func TestWatchSeldomStartsHelperPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newWatchRig(t, "node/a")
		var helpers helperCount
		r.Nodes, r.ReleaseNode = &helpers, func(string) { helpers.running.Add(-1) }
		r.start()
		time.Sleep(12 * time.Minute)
		if started, running := helpers.started.Load(), helpers.running.Load(); started != 3 || running != 0 {
			t.Errorf("%d helpers were started in 12 minutes and %d still run, want 3 and 0", started, running)
		}
	})
}

func TestWatchSparesALargeCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newWatchRig(t)
		r.server.Merge("pods/shop/db-new-1", fmt.Sprintf("{metadata: {annotations: {bulk: %s}}}", strings.Repeat("x", 4<<20)))
		r.start()
		r.shows(20*time.Second, "ADDED rollout-deadlock")
		if reads := r.reads.Load(); reads > 3 {
			t.Errorf("%d looks of 4 MiB in 20s", reads)
		}
	})
}
