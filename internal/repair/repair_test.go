package repair

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

func TestAnOutageIsNoSilence(t *testing.T) {
	const back, renewal = 14 * time.Second, 21 * time.Second
	for _, hangs := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			r := &Runner{Env: step.Env{Progress: func(string) {}}, Heartbeat: func(context.Context, string) (cluster.Heartbeat, error) {
				beat := cluster.Heartbeat{Version: fmt.Sprint(time.Since(start) > renewal), Stored: start, RenewWithin: snapshot.LeaseOverdue}
				if since := time.Since(start); since > 0 && since < back {
					if !hangs {
						return beat, errors.New("connection refused")
					}
					time.Sleep(back)
				}
				return beat, nil
			}}
			if _, err := r.AwaitLeasesExpired(t.Context(), "a"); !step.IsRefusal(err) {
				t.Errorf("reads hang: %v; a live node is taken for silent after %s: %v", hangs, time.Since(start), err)
			}
		})
	}
}

func TestAFailedWritePassesTheGuardAgain(t *testing.T) {
	w := newWorld(t)
	planned := w.step(t, "release-attachment")
	before := w.version
	w.interfere = func() int {
		if len(w.writes) > 1 {
			return 0
		}
		w.listOnB()
		return http.StatusServiceUnavailable
	}
	if _, err := w.run(t.Context(), planned); !step.IsRefusal(err) {
		t.Errorf("got %v, want a refusal", err)
	}
	if !strings.Contains(w.writes[0], fmt.Sprintf(`"resourceVersion":"%d"`, before)) {
		t.Errorf("the delete does not require the version from before the look: %s", w.writes[0])
	}
	if slices.ContainsFunc(w.writes[1:], func(write string) bool { return strings.HasPrefix(write, "DELETE") }) {
		t.Errorf("a disk in use was detached: %q", w.writes)
	}
}

func TestARefusedReleaseDropsOnlyARecordThatNobodyNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		change       func(*world)
		writes, kept string
	}{
		"mounted by hand":       {(*world).mountOnB, "finalizers DELETE", ""},
		"the kubelet lists it":  {(*world).listOnB, "annotations", "Kubernetes' own"},
		"a pod there wants it":  {func(w *world) { w.facts.Pods.Get("shop", "db").Node = "b" }, "annotations", "Kubernetes' own"},
		"the claim is unseen":   {func(w *world) { w.mountOnB(); w.facts.PVCs = snapshot.Table[*snapshot.PVC]{} }, "", "show that b has the disk"},
		"the pods are unseen":   {func(w *world) { w.mountOnB(); w.facts.Listed[snapshot.KindPod] = false }, "", "show that b has the disk"},
		"the proof is gone":     {func(w *world) { w.facts.Hosts, w.settings.Released = nil, nil }, "", "show that b has the disk"},
		"only the word is left": {func(w *world) { w.facts.Hosts = nil }, "", "show that b has the disk"},
	} {
		w := newWorld(t)
		w.showIdle()
		planned := w.step(t, "release-attachment")
		c.change(w)
		_, err := w.run(t.Context(), planned)
		var writes []string
		for _, write := range w.writes {
			for _, word := range []string{"finalizers", "annotations", "DELETE"} {
				if strings.Contains(write, word) {
					writes = append(writes, word)
				}
			}
		}
		if !step.IsRefusal(err) || strings.Join(writes, " ") != c.writes || !strings.Contains(w.kept, c.kept) || c.kept == "" && w.kept != "" {
			t.Errorf("%s: got %v, the writes %q, and kept %q", name, err, writes, w.kept)
		}
	}
}

func TestAnOperatorsClaimNeedsAReadyPod(t *testing.T) {
	w := newWorld(t)
	await := step.AwaitWorkload{PVC: finding.Object{Ref: w.facts.PVCs.All()[0].Ref}}
	if _, err := await.Verify(t.Context(), &w.Env, step.Attempt{}); err != nil {
		t.Errorf("a pod that nothing replaces is awaited: %v", err)
	}
	await.Workload.Ref = snapshot.Ref{Kind: "Cluster", Namespace: "shop", Name: "db"}
	if _, err := await.Verify(t.Context(), &w.Env, step.Attempt{}); err == nil {
		t.Error("the workload is back, with no pod")
	}
}

func TestAPodThatIsStartingIsNotBackYet(t *testing.T) {
	w := newWorld(t)
	w.facts.Attachments = snapshot.Table[*snapshot.VolumeAttachment]{}
	pod := w.facts.Pods.All()[0]
	synctest.Test(t, func(t *testing.T) {
		if _, err := w.awaitSettled(t.Context(), pod.Ref); err == nil || !strings.Contains(err.Error(), "db has yet to start") {
			t.Errorf("got %v, want the time to run out", err)
		}
		start := time.Now()
		w.Timeout, w.Examine = time.Minute, func(context.Context, snapshot.Ref) (*check.Pass, error) {
			pod.Phase, pod.Mounted, pod.Ready = "Running", true, time.Since(start) > 10*time.Second
			return w.scene(), nil
		}
		if _, err := w.awaitSettled(t.Context(), pod.Ref); err != nil || !pod.Ready {
			t.Errorf("got %v, with the pod Ready: %v", err, pod.Ready)
		}
	})
}

func TestPreflightAsksForWhatAPlanReads(t *testing.T) {
	all, err := newWorld(t).Preflight(t.Context(), "shop", "")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []struct{ id, right string }{
		{"evict", "get persistentvolumeclaims in namespace shop"},
		{"rebuild-record", "get persistentvolumeclaims across the cluster"},
		{"rebuild-record", "list csidrivers across the cluster"},
	} {
		at := slices.IndexFunc(all, func(r Readiness) bool { return r.ID == want.id })
		if !slices.Contains(all[at].Missing, "RBAC permission to "+want.right) {
			t.Errorf("%s does not lack RBAC permission to %s, only %q", want.id, want.right, all[at].Missing)
		}
	}
}

func TestAPlanKeepsItsLockAsItAdvances(t *testing.T) {
	const directory = "/k/pods/uid/volumes/kubernetes.io~csi/pv/"
	a := finding.Object{Ref: snapshot.Ref{Kind: snapshot.KindNode, Name: "a"}}
	unmount := step.ReleaseMount{Node: a, Path: directory + "mount", Device: "0:70"}
	unstage := step.ReleaseMount{Node: a, Path: "/k/plugins/kubernetes.io/csi/d/1/globalmount", Device: "0:70"}
	move := func(path string) step.Step { return step.QuarantineFiles{Node: a, Path: directory + path} }
	for _, c := range []struct {
		plan finding.Plan
		want string
	}{
		{planOf(step.EvictPod{Node: a}, unmount), "node/a device 0:70"},
		{planOf(unstage, unmount), "node/a device 0:70"},
		{planOf(unstage, unmount, move("vol_data.json")), "node/a uid"},
		{planOf(move("mount"), move("../other/mount")), "node/a uid"},
		{planOf(step.TaintNode{Node: a}, step.RemovePod{Node: a, Pod: finding.Object{UID: "uid"}}), "node/a"},
	} {
		for i := range c.plan {
			if got := lockOf(c.plan[i:]).subject; got != c.want {
				t.Errorf("from step %d on, the lock on %q is one on %q", i, c.want, got)
			}
		}
	}
}

func planOf(steps ...step.Step) (plan finding.Plan) {
	for _, s := range steps {
		plan = append(plan, step.New(s, finding.Step{}))
	}
	return plan
}

func (w *world) awaitSettled(ctx context.Context, target snapshot.Ref) (*check.Pass, error) {
	look := func(ctx context.Context, targets []snapshot.Ref) (*check.Pass, error) {
		return w.Examine(ctx, targets[0])
	}
	return w.AwaitSettled(ctx, []snapshot.Ref{target}, w.scene(), look)
}
