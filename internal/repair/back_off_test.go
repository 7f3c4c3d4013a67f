package repair_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/test/fakeapi"
)

// Each case changes the cluster after the guard's diagnosis, just before one of the step's own requests.
func TestAReportLosesEveryRace(t *testing.T) {
	const another = "{status: {volumesAttached: [{name: another, devicePath: ''}]}}"
	for name, c := range map[string]struct {
		method, key, patch string
		reported           bool
	}{
		"the kubelet has let go": {http.MethodGet, "nodes//a", "{status: {volumesInUse: null}}", false},
		"it lets go meanwhile":   {http.MethodPatch, "nodes//a", "{status: {volumesInUse: null}}", false},
		"a detach has begun": {
			http.MethodGet, fakeapi.Attachment("a"), `{metadata: {deletionTimestamp: "2000-01-01T00:00:00Z"}}`, false,
		},
		"no longer attached":    {http.MethodGet, fakeapi.Attachment("a"), "{status: {attached: false}}", false},
		"the controller writes": {http.MethodPatch, "nodes//a", another, true},
	} {
		run(t, name, func(t *testing.T) {
			cluster, acting := fakeapi.Unreported(t), false
			fix := scenario{}.start(t, cluster, nil)
			fix.Progress = func(words string) { acting = acting || strings.HasPrefix(words, "telling the kubelet") }
			cluster.Before = func(r fakeapi.Request) error {
				if acting && r.Resource == "nodes" && r.Method == c.method {
					cluster.Merge(c.key, c.patch)
					cluster.Before = nil
				}
				return nil
			}
			fix.fix(t.Context())
			if cluster.Before != nil || cluster.Has("nodes//a", "unmoor.io/reported") != c.reported ||
				c.reported && !cluster.Has("nodes//a", "another") {
				t.Errorf("the Node is %s", cluster.JSON("nodes//a"))
			}
		})
	}
}

func TestAReportIsMadeAgainIfTheControllerWritesOverIt(t *testing.T) {
	run(t, "once", func(t *testing.T) {
		c := fakeapi.Unreported(t)
		c.After = func(r fakeapi.Request) error {
			if r.Changes() {
				c.Merge("nodes//a", "{status: {volumesAttached: null}}")
				c.After = nil
			}
			return nil
		}
		expect(t, scenario{}.start(t, c, nil).fix(t.Context()), repair.Done, "")
		if changes := changesOf(c); changes != "PATCH nodes,PATCH nodes" {
			t.Errorf("got the changes %s", changes)
		}
	})
}

func TestAReportIsSkippedWithoutThePermission(t *testing.T) {
	run(t, "denied", func(t *testing.T) {
		c, skips := fakeapi.Unreported(t), 0
		c.Denied = "patch nodes"
		fix := scenario{}.start(t, c, nil)
		fix.Timeout, fix.Progress = 5*time.Minute, func(words string) { skips += strings.Count(words, "skipping") }
		expect(t, fix.fix(t.Context()), repair.Done, "")
		if changes := changesOf(c); changes != "" || skips != 1 {
			t.Errorf("got the changes %q, and %d notices", changes, skips)
		}
	})
}

func TestOnlyAnEntryThatNothingReliesOnIsWithdrawn(t *testing.T) {
	for name, afterTheDiagnosis := range map[string]func(c *fakeapi.Cluster, attachment string){
		"detached":       nil,
		"attached again": func(c *fakeapi.Cluster, attachment string) { c.Add(attachment) },
		"in use": func(c *fakeapi.Cluster, _ string) {
			c.Merge("nodes//a", "{status: {volumesInUse: ["+fakeapi.UniqueName+"]}}")
		},
	} {
		run(t, name, func(t *testing.T) {
			c := fakeapi.Unreported(t)
			attachment := c.JSON(fakeapi.Attachment("a"))
			c.Remove(fakeapi.Attachment("a"))
			c.Merge("nodes//a", "{status: {volumesInUse: null, volumesAttached: [{name: another, devicePath: ''}, {name: "+
				fakeapi.UniqueName+", devicePath: unmoor.io/reported}]}}")
			fix := scenario{}.start(t, c, nil)
			if afterTheDiagnosis != nil {
				fix.Progress = func(string) { afterTheDiagnosis(c, attachment) }
			}
			fix.fix(t.Context())
			if c.Has("nodes//a", "unmoor.io/reported") != (afterTheDiagnosis != nil) || !c.Has("nodes//a", "another") {
				t.Errorf("the Node is %s", c.JSON("nodes//a"))
			}
		})
	}
}

func TestOnlyTheDefaultTimeoutGrowsWhileTheCloudWorks(t *testing.T) {
	for name, c := range map[string]struct {
		takes   time.Duration
		patient bool
		want    repair.Result
		says    string
	}{
		"default":       {90 * time.Second, true, repair.Done, ""},
		"given":         {90 * time.Second, false, repair.Failed, "after 1m0s, the cloud is working to attach PV pv to a"},
		"hung for ever": {time.Hour, true, repair.Failed, "after 3m0s, the cloud is working"},
	} {
		run(t, name, func(t *testing.T) {
			cluster := fakeapi.SlowAttach(t, c.takes)
			fix := scenario{}.start(t, cluster, nil)
			fix.Timeout, fix.Patient = time.Minute, c.patient
			expect(t, fix.fix(t.Context()), c.want, c.says)
			if reported := cluster.Has("events/", "AttachReported"); reported != (c.want == repair.Done) {
				t.Errorf("reported is %t", reported)
			}
		})
	}
}

func TestARepairGoesOnOnceNothingNamesADeletedNode(t *testing.T) {
	run(t, "between two reads", func(t *testing.T) {
		c := fakeapi.LostNode(t)
		c.Remove("nodes//a")
		c.Remove("leases/kube-node-lease/a")
		var detached time.Time
		c.Controllers = func() {
			switch {
			case detached.IsZero() && c.Has(fakeapi.Attachment("a"), "deletionTimestamp"):
				detached = time.Now().Add(5 * time.Second)
			case !detached.IsZero() && time.Now().After(detached):
				c.Remove(fakeapi.Attachment("a"))
			}
		}
		// No pod comes back here, so the plan gets as far as its wait.
		expect(t, scenario{}.start(t, c, nil).fix(t.Context()), repair.Failed, "has made 0 of its 1 pods")
	})
}
