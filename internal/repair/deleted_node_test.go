package repair_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/test/fakeapi"
)

func TestADeletedNodesKubeletIsAskedBeforeAFailover(t *testing.T) {
	const probes, answer = "pods/kube-system/", `{status: {phase: Failed, startTime: "2000-01-01T00:00:00Z"}}`
	const unchecked = "there is no cross-check that a is off"
	for name, c := range map[string]struct {
		// meet is what happens to the probe pod, so long after the plan was agreed to.
		meet func(c *fakeapi.Cluster, probe string, after time.Duration)
		// admission fails its creation for the first 20 s.
		admission error
		refused   bool
		says      string
	}{
		"it answers late": {meet: func(c *fakeapi.Cluster, probe string, after time.Duration) {
			if after > 7*time.Second {
				c.Merge(probe, answer)
			}
		}, refused: true},
		"it answers the second pod": {meet: func(c *fakeapi.Cluster, probe string, after time.Duration) {
			if after < time.Second {
				c.Remove(probe)
			} else {
				c.Merge(probe, answer)
			}
		}, refused: true},
		"Kubernetes fails the pod": {meet: func(c *fakeapi.Cluster, probe string, _ time.Duration) {
			c.Merge(probe, "{status: {phase: Failed}}")
		}, says: "has no Lease"},
		"the pod is not admitted": {
			admission: apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no")), says: unchecked,
		},
		"a webhook stays down": {
			admission: apierrors.NewInternalError(errors.New("failed calling webhook")), says: unchecked,
		},
		"the API server is busy": {
			admission: apierrors.NewServiceUnavailable("later"), refused: true,
			meet: func(c *fakeapi.Cluster, probe string, _ time.Duration) { c.Merge(probe, answer) },
		},
	} {
		run(t, name, func(t *testing.T) {
			cluster := fakeapi.LostNode(t)
			cluster.Remove("nodes//a")
			cluster.Remove("leases/kube-node-lease/a")
			began := time.Now()
			cluster.Controllers = func() {
				for _, probe := range cluster.Keys(probes) {
					c.meet(cluster, probe, time.Since(began))
				}
			}
			r := scenario{}.start(t, cluster, func(r fakeapi.Request) error {
				if r.Method == http.MethodPost && r.Resource == "pods" && time.Since(began) < 20*time.Second {
					return c.admission
				}
				return nil
			})
			var said []string
			r.Progress = func(words string) { said = append(said, words) }
			r.finding.Plan = r.finding.Plan[:1]
			outcome := r.fix(t.Context())
			if c.refused {
				expect(t, outcome, repair.Refused, "has answered a probe pod")
			} else {
				expect(t, outcome, repair.Done, "")
			}
			if changes := changesOf(cluster); (changes == "") != c.refused || len(cluster.Keys(probes)) > 0 {
				t.Errorf("the changes are %q, and the probe pods %q are left", changes, cluster.Keys(probes))
			}
			if !strings.Contains(strings.Join(said, "\n"), c.says) {
				t.Errorf("it said %q", slices.Compact(said))
			}
		})
	}
}

func TestFencedNodesAreWatchedSideBySide(t *testing.T) {
	run(t, "", func(t *testing.T) {
		cluster := fakeapi.LostNode(t)
		r := scenario{}.start(t, cluster, nil)
		got, err := r.AwaitLeasesExpired(t.Context(), "a", "missing", "b")
		if !step.IsRefusal(err) || got.Running != "b" {
			t.Errorf("got %+v, %v; want node b found running", got, err)
		}
		cluster.Controllers = func() {}
		r, began := scenario{}.start(t, cluster, nil), time.Now()
		cluster.Merge("nodes//a", `{status: {conditions: [{type: Ready, status: "True"}]}}`)
		got, err = r.AwaitLeasesExpired(t.Context(), "a", "b")
		if took := time.Since(began); err != nil || !got.Waited || took >= 2*snapshot.LeaseOverdue {
			t.Errorf("got %+v, %v after %v", got, err, took)
		}
	})
}
