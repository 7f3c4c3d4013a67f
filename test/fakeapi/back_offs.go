package fakeapi

import (
	"fmt"
	"testing"
	"time"
)

// UniqueName is what a Node's status calls the PV.
const UniqueName = "kubernetes.io/csi/" + driver + "^" + handle

// Unreported is a disk that is attached to node a, where pod db-old-1 in shop waits for it. The attach/detach
// controller tells the kubelet after two minutes.
func Unreported(t testing.TB) *Cluster { return SlowAttach(t, 0) }

// SlowAttach is [Unreported] with an attach that has timed out, and takes this much longer. The attacher calls the
// driver only when the VolumeAttachment is annotated, and the controller looks every two minutes.
func SlowAttach(t testing.TB, takes time.Duration) *Cluster {
	const age, deadline, backOff = 4 * time.Minute, 15 * time.Second, 2 * time.Minute
	timedOut := func() string {
		return fmt.Sprintf(`{attached: false, attachError: {time: %q, message: "rpc error: code = DeadlineExceeded"}}`,
			time.Now().UTC().Format(time.RFC3339))
	}
	status, start := timedOut(), time.Now().Add(age)
	if takes == 0 {
		status = "{attached: true}"
	}
	var answerDue time.Time
	looks := start.Add(backOff)
	c := newCluster(t, func(c *Cluster) {
		switch now := time.Now(); {
		case answerDue.IsZero() && c.Has(Attachment("a"), "unmoor.io/retried"):
			answerDue = now.Add(deadline)
		case !answerDue.IsZero() && now.After(start.Add(takes)):
			c.Merge(Attachment("a"), "{metadata: {annotations: null}, status: {attached: true, attachError: null}}")
			answerDue = time.Time{}
		case !answerDue.IsZero() && now.After(answerDue):
			c.Merge(Attachment("a"), "{metadata: {annotations: null}, status: "+timedOut()+"}")
			answerDue = time.Time{}
		}
		if time.Now().After(looks) {
			if looks = looks.Add(backOff); c.Has(Attachment("a"), `"attached":true`) {
				c.Merge("nodes//a", "{status: {volumesAttached: [{name: "+UniqueName+", devicePath: ''}]}}")
			}
		}
		if c.Has("nodes//a", `"name":"`+UniqueName) && !c.Has("pods/shop/db-old-1", `"ready":true`) {
			c.Merge("pods/shop/db-old-1", "{status: "+ready+"}")
		}
	}, deployment("db-old"), replicaSet("db-old", 1), pod("db-old-1", "db-old", "a", pending), attachment("a", status))
	c.Merge("nodes//a", "{status: {volumesInUse: ["+UniqueName+"]}}")
	time.Sleep(age)
	return c
}
