//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// diskCase is an app whose disk is on the wrong node, or on none.
type diskCase struct {
	user
	// test is the same as user.t.
	test *testing.T
	*scenario.App
	cluster *lab.Cluster
}

func newDiskCase(t *testing.T, cluster *lab.Cluster, app *scenario.App) diskCase {
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(cluster.Describe(app.Namespace))
		}
	})
	return diskCase{admin(t, cluster), t, app, cluster}
}

// fix has every permission that --allow can give, and asks nothing.
func (c diskCase) fix(target string, flags ...string) []string {
	return append([]string{"fix", "-n", c.Namespace, target, "--stuck-after", "0s", "--timeout", "150s", "--allow", "disruptive,lossy", "--yes"}, flags...)
}

// inspecting adds the flags that reach the nodes.
func (c diskCase) inspecting(flags ...string) []string {
	return append(flags, "--image", unmoorImage(c.t, c.cluster), "--helper-namespace", c.Namespace)
}

// timed runs a repair that must succeed.
func (c diskCase) timed(args ...string) *process {
	c.t.Helper()
	start := time.Now()
	p := c.run(0, args...)
	c.t.Logf("the whole command took %.1fs", time.Since(start).Seconds())
	return p
}

// refuses runs a fix that must exit 3 with this cause first, and leave the app's objects and its disk as they are.
func (c diskCase) refuses(cause string, args ...string) *process {
	c.t.Helper()
	before := c.state()
	p := c.run(3, args...)
	if after := c.state(); after != before {
		c.t.Errorf("something was changed.\nbefore:\n%s\nafter:\n%s", before, after)
	}
	if first := regexp.MustCompile(`(?:error|warning)\[([a-z-]+)`).FindStringSubmatch(p.text()); cause != "" && (first == nil || first[1] != cause) {
		c.t.Errorf("the first finding is %q, want %s", first, cause)
	}
	return p
}

func (c diskCase) state() string {
	ctx := c.t.Context()
	state := []string{"the disk is on " + c.cluster.Cloud.Holder(c.Volume.Handle)}
	pods, err := c.Pods(ctx)
	must(c.t, err)
	for _, pod := range pods {
		state = append(state, fmt.Sprint(pod.UID, pod.DeletionTimestamp))
	}
	attachments, err := c.cluster.Client.StorageV1().VolumeAttachments().List(ctx, metav1.ListOptions{})
	must(c.t, err)
	for _, a := range attachments.Items {
		if a.Name == c.attachmentTo(c.Home()) || a.Name == c.attachmentTo(c.Away()) {
			state = append(state, fmt.Sprint(a.UID, a.DeletionTimestamp, a.Annotations, a.Status.Attached))
		}
	}
	nodes, err := c.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	must(c.t, err)
	for _, node := range nodes.Items {
		for _, taint := range node.Spec.Taints {
			if taint.Key == snapshot.OutOfServiceTaint {
				state = append(state, node.Name+" "+taint.ToString())
			}
		}
	}
	return strings.Join(state, "\n")
}

// isBack checks, without waiting, that the app has its data and that its claim has an Event for each reason.
func (c diskCase) isBack(reasons ...string) {
	c.t.Helper()
	must(c.t, c.CheckMarker(c.t.Context()))
	for _, reason := range reasons {
		if c.events(reason) == 0 {
			c.t.Errorf("the claim has no %s Event", reason)
		}
	}
	if state := c.state(); strings.Contains(state, snapshot.AdoptedAnnotation) {
		c.t.Errorf("an attachment of unmoor's is left:\n%s", state)
	}
}

func (c diskCase) events(reason string) int {
	list, err := c.cluster.Client.CoreV1().Events(c.Namespace).List(c.t.Context(),
		metav1.ListOptions{FieldSelector: "involvedObject.kind=PersistentVolumeClaim,reason=" + reason})
	must(c.t, err)
	return len(list.Items)
}

func (c diskCase) awaitBack() {
	c.t.Helper()
	must(c.t, c.Wait(c.t.Context(), "the app to be back", c.CheckMarker))
}

func (c diskCase) attachmentTo(node *lab.Node) string {
	return kubelet.AttachmentName(c.Volume.Handle, c.Volume.Driver, node.Name)
}

func wantNoLock(t *testing.T, cluster *lab.Cluster) {
	t.Helper()
	if leases := kubectl(t, cluster, "get", "leases", "-A", "-o", "name"); strings.Contains(leases, "unmoor") {
		t.Errorf("a Lease of unmoor's is left:\n%s", leases)
	}
}

// twoAtOnce has two runs make their plans, and then lets both go. One must act, and the other find nothing left to do.
func (c diskCase) twoAtOnce(args []string, acting string) {
	c.t.Helper()
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "--yes" })
	first, second := c.ask(args...), c.ask(args...)
	first.answer("y")
	second.answer("y")
	if said := first.exits(0).text() + second.exits(0).text(); strings.Count(said, acting) != 1 || strings.Count(said, "cleared:") != 1 {
		c.t.Errorf("want one run to say %q, and the other that the trouble has cleared", acting)
	}
}

// cutOffAfter takes the API server from a run for a few seconds once it has carried out the request. The run must still succeed.
func (c diskCase) cutOffAfter(request string, args []string) {
	c.t.Helper()
	tripwire(c.t, c.cluster, request, func() { time.Sleep(3 * time.Second) }).run(0, args...).says("trying again")
}

func awaitLeaseRenewal(t *testing.T, cluster *lab.Cluster, node *lab.Node, cause func(context.Context) error) {
	t.Helper()
	version := func(ctx context.Context) string {
		lease, err := cluster.Client.CoordinationV1().Leases("kube-node-lease").Get(ctx, node.Name, metav1.GetOptions{})
		must(t, err)
		return lease.ResourceVersion
	}
	before := version(t.Context())
	must(t, cause(t.Context()))
	must(t, lab.Wait(t.Context(), node.Name+" to renew its Lease", func(ctx context.Context) error {
		if version(ctx) == before {
			return errors.New("it has not")
		}
		return nil
	}))
}
