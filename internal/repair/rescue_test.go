package repair_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/test/fakeapi"
)

var (
	dataPVC = snapshot.Ref{Kind: snapshot.KindPVC, Namespace: "shop", Name: "data"}
	dataPV  = snapshot.Ref{Kind: snapshot.KindPV, Name: "pv"}
)

type deletion struct {
	kind    string
	deleted []string
}

var deletions = map[string]deletion{
	"PVC of a Deployment":   {"Deployment", []string{fakeapi.PVC}},
	"PVC of a StatefulSet":  {"StatefulSet", []string{fakeapi.PVC}},
	"PV of a Deployment":    {"Deployment", []string{fakeapi.PV}},
	"both of a StatefulSet": {"StatefulSet", []string{fakeapi.PV, fakeapi.PVC}},
}

func (d deletion) cluster(t *testing.T) *fakeapi.Storage {
	c := fakeapi.InUse(t, d.kind)
	for _, key := range d.deleted {
		c.Delete(key)
	}
	return c
}

// released is a Deployment whose PVC has gone, and whose PV is retained.
func released(t *testing.T) *fakeapi.Storage {
	c := fakeapi.InUse(t, "Deployment")
	c.Merge(fakeapi.PV, "{spec: {persistentVolumeReclaimPolicy: Retain}}")
	c.Remove(fakeapi.PVC)
	c.Remove("pods/shop/db-1")
	c.Controllers()
	return c
}

type rescueRun struct {
	target, to snapshot.Ref
	gate       func(fakeapi.Request) error
	// planned is called between the last plan and its first step.
	planned func()
}

func (run rescueRun) rescuer(t *testing.T, c *fakeapi.Storage) *repair.Rescuer {
	t.Helper()
	connection, err := cluster.Connect(c.Config(run.gate))
	if err != nil {
		t.Fatal(err)
	}
	r := repair.NewRescuer(&examine.Examiner{Catalog: cause.Catalog(), Cluster: connection})
	r.Timeout, r.Progress = time.Minute, func(words string) { t.Log(words) }
	return r
}

// on does what the command does, and returns why it stopped short, if it did.
func (run rescueRun) on(ctx context.Context, t *testing.T, c *fakeapi.Storage) string {
	t.Helper()
	r := run.rescuer(t, c)
	choice, pass, err := r.Find(ctx, run.target, run.to)
	if err != nil || len(choice.Unchosen) > 0 {
		return fmt.Sprintf("%v %+v", err, choice.Unchosen)
	}
	for _, one := range choice.Rescues {
		if failures := r.Protect(ctx, one.Finding(pass, one.Protect(pass))); len(failures) > 0 {
			return failures[0].Reason
		}
		if pass, err = r.Look(ctx, one); err != nil {
			return err.Error()
		}
		rest := one.Plan(pass)
		if err := r.Vet(ctx, rest.Plan); err != nil {
			return err.Error()
		}
		if run.planned != nil {
			run.planned()
		}
		if got := r.Finish(ctx, one, one.Finding(pass, rest.Plan)); got.Result != repair.Done || rest.Obstacle != "" {
			return got.Reason + rest.Obstacle
		}
	}
	return ""
}

func expectRescued(t *testing.T, c *fakeapi.Storage, stopped string, policy corev1.PersistentVolumeReclaimPolicy) {
	t.Helper()
	c.Controllers()
	pv, pvc := fakeapi.Get[corev1.PersistentVolume](c.Server, fakeapi.PV), fakeapi.Get[corev1.PersistentVolumeClaim](c.Server, fakeapi.PVC)
	switch {
	case stopped != "" || len(c.Losses) > 0:
		t.Errorf("it stopped with %q, and the losses are %v", stopped, c.Losses)
	case pv == nil || pvc == nil || pv.Spec.ClaimRef.UID != pvc.UID || c.Has("persistentvolume", "deletionTimestamp"):
		t.Errorf("they are not bound: %s", c.JSON("persistentvolume"))
	case pv.Spec.PersistentVolumeReclaimPolicy != policy || c.Has("p", "unmoor.io/rescu"):
		t.Errorf("the rescue has not ended with the policy %s: %s", policy, c.JSON("p"))
	case policy == corev1.PersistentVolumeReclaimDelete && pvc.Labels["app"] != "db":
		t.Errorf("the PVC has lost its label: %v", pvc.Labels)
	case !c.Has("pods/shop/db-", `"phase":"Running"`):
		t.Errorf("no pod runs: %s", c.JSON("pods/"))
	}
}

func TestWithoutARescueTheDiskGoesWithThePod(t *testing.T) {
	run(t, "control", func(t *testing.T) {
		c := deletions["PVC of a StatefulSet"].cluster(t)
		c.Remove("pods/shop/db-1")
		if c.Controllers(); len(c.Losses) != 2 {
			t.Errorf("got %v, want a deleted disk and an empty PVC", c.Losses)
		}
	})
}

// The last round of each is a run that is not killed.
func TestARescueThatIsKilledAfterAnyWriteCanBeRunAgain(t *testing.T) {
	for name, d := range deletions {
		for writes, killed := 1, true; killed; writes++ {
			run(t, fmt.Sprint(name, " after ", writes), func(t *testing.T) {
				killed = false
				c := d.cluster(t)
				ctx, kill := context.WithCancel(t.Context())
				defer kill()
				stopped := rescueRun{target: dataPVC, gate: func(fakeapi.Request) error {
					if killed = len(c.Changes()) >= writes; !killed {
						return nil
					}
					kill()
					return fakeapi.ErrDown
				}}.on(ctx, t, c)
				if killed {
					time.Sleep(time.Minute)
					stopped = rescueRun{target: []snapshot.Ref{dataPVC, dataPV}[writes%2]}.on(t.Context(), t, c)
				}
				expectRescued(t, c, stopped, corev1.PersistentVolumeReclaimDelete)
			})
		}
	}
}

func TestAPodThatIsDeletedInTheMiddleGetsNoEmptyDisk(t *testing.T) {
	for _, when := range []string{"before it is held", "during the probe"} {
		run(t, when, func(t *testing.T) {
			c, r := deletions["PVC of a StatefulSet"].cluster(t), rescueRun{target: dataPVC}
			if when == "before it is held" {
				r.planned = func() { c.Delete("pods/shop/db-1") }
			}
			c.After = func(request fakeapi.Request) error {
				if request.Method == http.MethodPost && isProbe(request) { // and it stops at once
					c.Merge("pods/shop/db-1", "{metadata: {deletionTimestamp: '1999-01-01T00:00:00Z'}}")
				}
				return nil
			}
			expectRescued(t, c, r.on(t.Context(), t, c), corev1.PersistentVolumeReclaimDelete)
		})
	}
}

func TestAPVCThatWouldNotBeAdmittedStopsNoPod(t *testing.T) {
	run(t, "too large to save", func(t *testing.T) {
		c := deletions["PVC of a StatefulSet"].cluster(t)
		got := rescueRun{target: dataPVC, planned: func() {
			c.Merge(fakeapi.PVC, "{metadata: {annotations: {big: "+strings.Repeat("x", 256<<10)+"}}}")
		}}.on(t.Context(), t, c)
		if !strings.Contains(got, "cannot be saved") || c.Has("pods/", "deletionTimestamp") || c.Has("pods/", "unmoor.io/rescue") {
			t.Errorf("it ended with %q, and the pods %s", got, c.JSON("pods/"))
		}
	})
}

func TestTheFirstFormatOfARescueIsFinished(t *testing.T) {
	sample, err := os.ReadFile("testdata/rescue-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	run(t, "version 1", func(t *testing.T) {
		c := released(t)
		c.Remove(fakeapi.PV)
		c.Merge("deployments/shop/db", "{spec: {replicas: 0}}")
		c.Add(string(sample))
		expectRescued(t, c, rescueRun{target: dataPVC}.on(t.Context(), t, c), corev1.PersistentVolumeReclaimDelete)
	})
}

func newPVC(spec, phase string) string {
	return "{kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop, uid: new}, spec: {" + spec +
		"}, status: {phase: " + phase + "}}"
}

func TestAReleasedPVIsBoundAgain(t *testing.T) {
	for name, pvc := range map[string]string{
		"gone": "", "Pending": newPVC("", "Pending"), "Lost": newPVC("volumeName: pv", "Lost"),
	} {
		run(t, name, func(t *testing.T) {
			c := released(t)
			if pvc != "" {
				c.Add(pvc)
			}
			expectRescued(t, c, rescueRun{target: dataPVC}.on(t.Context(), t, c), corev1.PersistentVolumeReclaimRetain)
		})
	}
}

func TestARescueStopsAtTheProtection(t *testing.T) {
	terminating := deletions["PVC of a StatefulSet"].cluster
	add := func(objects string) func(*fakeapi.Storage) { return func(c *fakeapi.Storage) { c.Add(objects) } }
	merge := func(key, patch string) func(*fakeapi.Storage) {
		return func(c *fakeapi.Storage) { c.Merge(key, patch) }
	}
	for _, test := range []struct {
		says    string
		cluster func(*testing.T) *fakeapi.Storage
		change  func(*fakeapi.Storage)
	}{
		{"No controller would replace", terminating, merge("pods/shop/db-1", "{metadata: {ownerReferences: null}}")},
		{
			"cannot stop the pods of Job", terminating,
			merge("pods/shop/db-1", "{metadata: {ownerReferences: [{kind: Job, name: j, controller: true}]}}"),
		},
		{"ephemeral", terminating, merge(fakeapi.PVC, "{metadata: {ownerReferences: [{kind: Pod, name: db-1, controller: true}]}}")},
		{
			"finalizer example.com/x", terminating,
			merge(fakeapi.PVC, "{metadata: {finalizers: [kubernetes.io/pvc-protection, example.com/x]}}"),
		},
		{"not Ready", terminating, merge("nodes//a", "{status: {conditions: [{type: Ready, status: Unknown}]}}")},
		{"newer unmoor", terminating, merge(fakeapi.PV, `{metadata: {annotations: {unmoor.io/rescue: '{"version":2}'}}}`)},
		{"Namespace shop is being deleted", terminating, merge("namespaces//shop", "{status: {phase: Terminating}}")},
		{
			"PodDisruptionBudget db", terminating,
			add("{kind: PodDisruptionBudget, metadata: {name: db, namespace: shop}, spec: {selector: {matchLabels: {app: db}}}}"),
		},
		{"create leases", terminating, func(c *fakeapi.Storage) { c.Denied = "create leases" }},
		{"bound to another PV", released, add(newPVC("volumeName: empty", "Bound"))},
		{"dataSource", released, add(newPVC("dataSource: {kind: VolumeSnapshot, name: s}", "Pending"))},
		{"volumeMode", released, add(newPVC("volumeMode: Block", "Pending"))},
		{"access mode", released, add(newPVC("accessModes: [ReadWriteMany]", "Pending"))},
	} {
		run(t, test.says, func(t *testing.T) {
			c := test.cluster(t)
			test.change(c)
			if got := (rescueRun{target: dataPVC}).on(t.Context(), t, c); !strings.Contains(got, test.says) {
				t.Errorf("it ended with %q", got)
			}
			changes := changesOf(c.Cluster)
			if strings.TrimPrefix(changes, "PATCH persistentvolumes") != "" || !c.Has(fakeapi.PV, `Policy":"Retain"`) {
				t.Errorf("it made the changes %q, to %s", changes, c.JSON(fakeapi.PV))
			}
		})
	}
}

func TestAPVThatAPodStillHasGetsNoOtherPVC(t *testing.T) {
	run(t, "its PVC's finalizer was removed", func(t *testing.T) {
		c := fakeapi.InUse(t, "Deployment")
		c.Merge(fakeapi.PV, "{spec: {persistentVolumeReclaimPolicy: Retain}}")
		c.Remove(fakeapi.PVC)
		to := snapshot.Ref{Kind: snapshot.KindPVC, Namespace: "shop", Name: "copy"}
		if got := (rescueRun{target: dataPV, to: to}).on(t.Context(), t, c); !strings.Contains(got, "may still have PV pv mounted") {
			t.Errorf("it ended with %q", got)
		}
	})
}

func TestNoPodStopsOnceAVolumeIsExposedAgain(t *testing.T) {
	for name, change := range map[string]func(*fakeapi.Storage){
		"the policy is set back": func(c *fakeapi.Storage) { c.Merge(fakeapi.PV, "{spec: {persistentVolumeReclaimPolicy: Delete}}") },
		"its other PVC is deleted": func(c *fakeapi.Storage) {
			c.Delete("persistentvolumeclaims/shop/logs")
		},
	} {
		run(t, name, func(t *testing.T) {
			c := deletions["PVC of a StatefulSet"].cluster(t)
			c.Add(`{kind: PersistentVolumeClaim, metadata: {name: logs, namespace: shop, finalizers: [kubernetes.io/pvc-protection]},
 spec: {volumeName: logs}, status: {phase: Bound}}
---
{kind: PersistentVolume, metadata: {name: logs}, status: {phase: Bound},
 spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: logs, uid: logs}}}`)
			c.Merge("pods/shop/db-1", `{spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}},
 {name: logs, persistentVolumeClaim: {claimName: logs}}]}}`)
			got := rescueRun{target: dataPVC, planned: func() { change(c) }}.on(t.Context(), t, c)
			if !strings.Contains(got, "not protected") || slices.Contains(c.Changes(), "DELETE pods/db-1") {
				t.Errorf("it ended with %q, after %v", got, c.Changes())
			}
		})
	}
}

func TestThePolicyStaysRetainIfThePVCWouldBePrunedAtOnce(t *testing.T) {
	run(t, "Argo CD, and no pod", func(t *testing.T) {
		c := deletions["PVC of a Deployment"].cluster(t)
		c.Merge(fakeapi.PVC, "{metadata: {annotations: {argocd.argoproj.io/tracking-id: 'db:/PersistentVolumeClaim:shop/data'}}}")
		c.Remove("deployments/shop/db")
		c.Controllers()
		if got := (rescueRun{target: dataPVC}).on(t.Context(), t, c); got != "" || !c.Has(fakeapi.PV, `Policy":"Retain"`) ||
			c.Has(fakeapi.PV, "unmoor.io/rescue") {
			t.Errorf("it ended with %q, and %s", got, c.JSON(fakeapi.PV))
		}
	})
}

func TestAFailedRescueKeepsAStoppedPodHeld(t *testing.T) {
	run(t, "the policy is set back after the eviction", func(t *testing.T) {
		c := deletions["PVC of a StatefulSet"].cluster(t)
		c.After = func(request fakeapi.Request) error {
			if request.Subresource == "eviction" {
				c.Merge(fakeapi.PV, "{spec: {persistentVolumeReclaimPolicy: Delete}}")
			}
			return nil
		}
		got := rescueRun{target: dataPVC}.on(t.Context(), t, c)
		if c.Controllers(); !strings.Contains(got, "not protected") || len(c.Losses) > 0 {
			t.Errorf("it ended with %q, and the losses are %v", got, c.Losses)
		}
	})
}

// A diagnosis reads the PV and the PVC apart, and a GitOps tool's PVC can be created and bound in between.
func TestARescueOutlastsADiagnosisThatMissesTheNewPVC(t *testing.T) {
	run(t, "Deployment", func(t *testing.T) {
		c := deletions["PVC of a Deployment"].cluster(t)
		var bound time.Time
		c.After = func(request fakeapi.Request) error {
			switch {
			case bound.IsZero() && request.Method == http.MethodPatch && request.Resource == "persistentvolumeclaims":
				bound = time.Now()
				c.Merge(fakeapi.PV, "{spec: {claimRef: {uid: new}}}")
			case !bound.IsZero() && time.Now().After(bound) && len(c.Keys(fakeapi.PVC)) == 0:
				c.Add(newPVC("volumeName: pv", "Bound"))
				c.Merge(fakeapi.PVC, "{metadata: {labels: {app: db}}}")
			}
			return nil
		}
		expectRescued(t, c, rescueRun{target: dataPVC}.on(t.Context(), t, c), corev1.PersistentVolumeReclaimDelete)
	})
}
