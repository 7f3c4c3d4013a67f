//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

const (
	nodeLost       = "node-lost"
	theStatefulSet = "statefulset/app"
)

// fixFailsOver takes two apps from node-a to node-b and back. Each part starts where the last one ended.
func fixFailsOver(t *testing.T) {
	cluster := privateCluster(t)
	unmoorImage(t, cluster)
	apps, err := scenario.Residents(t.Context(), cluster, lab.NodeA, scenario.WritingStatefulSet, scenario.WritingDeployment)
	must(t, err)
	var tolerant []*scenario.App
	for _, part := range []struct {
		name   string
		course func(set, deployment diskCase)
	}{
		{"node still runs", sparesANodeThatRuns},
		{"fenced", failsOverOnTheOperatorsWord},
		{"node returns", func(set, _ diskCase) {
			untaintsOnlyWhatIsOursAndClean(set)
			tolerant, err = scenario.Residents(t.Context(), cluster, lab.NodeB, scenario.Tolerant, scenario.Tolerant, scenario.Tolerant)
			must(set.t, err)
		}},
		{"fence command", failsOverThroughMishaps},
		{"node deleted", func(set, _ diskCase) { clearsADeletedNode(set.test, cluster, tolerant) }},
		{"node deleted, and still running", func(set, _ diskCase) { sparesADeletedNodeThatRuns(set, set.Home()) }},
	} {
		if !t.Run(part.name, func(t *testing.T) {
			part.course(newDiskCase(t, cluster, apps[0]), newDiskCase(t, cluster, apps[1]))
			wantNoLock(t, cluster)
		}) {
			return
		}
	}
}

func sparesANodeThatRuns(set, deployment diskCase) {
	t, ctx, node := set.test, set.t.Context(), set.Home()
	stillWrite := func() {
		t.Helper()
		must(t, errors.Join(set.WaitWrite(ctx), deployment.WaitWrite(ctx)))
	}
	set.refuses("", set.fix(theStatefulSet, "--fenced", node.Name)...).says("is renewing its Lease")
	stillWrite()

	must(t, node.Partition(ctx))
	set.refuses(nodeLost, set.fix("--all", "--fence-command", `sh -c 'echo it is running; exit 1'`)...).says("exit status 1: it is running")
	// A ClusterLabs agent exits 0 for a machine that is on.
	set.refuses(nodeLost, set.fix("--all", "--fence-command", "echo Status: ON", "--fenced", node.Name)...).says("is not off", "Status: ON")
	set.refuses(nodeLost, set.fix("pod/app-0", "--fence-command", "sleep 600", "--fence-timeout", "1s")...).says("did not finish within 1s")
	must(t, lab.Wait(ctx, "the silence to show", func(context.Context) error {
		if len(findingsOf(set.start("doctor", "-n", set.Namespace, "--stuck-after", "0s", "-o", "json"))) == 0 {
			return errors.New("there is no finding")
		}
		return nil
	}))
	set.refuses(nodeLost, set.fix(theStatefulSet, set.inspecting()...)...).says("--fenced " + node.Name)
	stillWrite()

	must(t, errors.Join(node.StopKubelet(ctx), node.Heal(ctx)))
	deployment.refuses(nodeLost, deployment.fix("pvc/app")...).says("--fenced " + node.Name)
	stillWrite()

	before := set.state()
	asked := set.ask("fix", "node/"+node.Name, "--fenced", node.Name)
	awaitLeaseRenewal(t, set.cluster, node, node.StartKubelet)
	asked.answer("y").exits(3).says("is renewing its Lease")
	if after := set.state(); after != before {
		t.Errorf("something was changed.\nbefore:\n%s\nafter:\n%s", before, after)
	}
	stillWrite()
}

func failsOverOnTheOperatorsWord(set, deployment diskCase) {
	node := set.Home()
	must(set.t, node.PowerOff(set.t.Context()))
	set.timed("fix", "node/"+node.Name, "--fenced", node.Name, "--yes")
	set.isBack("NodeFenced", "PodRemoved")
	deployment.isBack("NodeFenced", "PodRemoved")
	if n := set.events("PodRemoved"); n != 1 {
		set.t.Errorf("the claim has %d PodRemoved Events, want only that of its own pod", n)
	}
}

func untaintsOnlyWhatIsOursAndClean(c diskCase) {
	t, node := c.test, c.Home()
	target, tainted := "node/"+node.Name, func() bool { return strings.Contains(c.state(), snapshot.OutOfServiceTaint) }
	if c.run(0, c.fix(target, c.inspecting()...)...); !tainted() {
		t.Fatal("the taint was taken from a node that is off")
	}
	awaitLeaseRenewal(t, c.cluster, node, node.PowerOn)
	c.refuses("node-still-fenced", c.fix(target)...).says("not shown to be clean")
	c.timed(c.fix(target, c.inspecting()...)...)
	if tainted() {
		t.Fatal("the taint is still there")
	}

	kubectl(t, c.cluster, "taint", "node", node.Name, snapshot.OutOfServiceTaint+"=nodeshutdown:NoExecute")
	if c.run(0, c.fix(target, c.inspecting()...)...); !tainted() {
		t.Fatal("someone else's taint was removed")
	}
	kubectl(t, c.cluster, "taint", "node", node.Name, snapshot.OutOfServiceTaint+"-")
	wantHelperPods(t, c.cluster, c.Namespace, 0)
}

func failsOverThroughMishaps(set, deployment diskCase) {
	node := set.Away()
	isOff := []string{"--fence-command", fmt.Sprintf(`sh -c 'test "$UNMOOR_NODE" = %s && test -n "$UNMOOR_PROVIDER_ID"'`, node.Name)}
	must(set.t, node.PowerOff(set.t.Context()))
	killedAfter(set.t, set.cluster, "PATCH .*/nodes/", set.fix(theStatefulSet, isOff...)).exits(killed)
	killedAfter(set.t, set.cluster, "DELETE .*/pods/app-0", set.fix(theStatefulSet, isOff...)).exits(killed)
	// The next runs land in a recovery that is under way, every step of which would count as stuck after 0s.
	patiently := append([]string{"--stuck-after", check.DefaultStuckAfter.String()}, isOff...)
	set.run(0, set.fix(theStatefulSet, patiently...)...)
	set.isBack()
	// Kubernetes' own clean-up may get to the Deployment's pod first.
	deployment.run(0, deployment.fix(theDeployment, patiently...)...)
	deployment.isBack()
}

// clearsADeletedNode has three drivers' answers to a detach: done, no such machine, and one about other machines.
func clearsADeletedNode(t *testing.T, cluster *lab.Cluster, apps []*scenario.App) {
	detaches, gone, failing := newDiskCase(t, cluster, apps[0]), newDiskCase(t, cluster, apps[1]), newDiskCase(t, cluster, apps[2])
	node := gone.Home()
	must(t, cluster.Cloud.Detach(gone.Volume.Handle, node.Name))
	id := node.InstanceID()
	const notFound = "could not detach from node %q: InvalidInstanceID.NotFound: The instance IDs 'i-0123456789abcdef0, %s' do not exist"
	cluster.Cloud.FailDetach(gone.Volume.Handle, fmt.Sprintf(notFound, id, id))
	cluster.Cloud.FailDetach(failing.Volume.Handle, fmt.Sprintf(notFound, id, id+"2"))
	kubectl(t, cluster, "delete", "node", node.Name)

	fenced := []string{"--fenced", node.Name}
	refused := failing.start(failing.fix(theDeployment, "--fenced", node.Name, "--timeout", "2s")...)
	forgotten := gone.start(gone.fix("pvc/app", fenced...)...)
	detaches.cutOffAfter("DELETE .*/volumeattachments/", detaches.fix(theDeployment, fenced...))
	detaches.isBack("AttachmentCleared")
	if detaches.events("AttachmentForgotten") > 0 {
		t.Error("a finalizer was removed though the driver could detach the disk")
	}
	forgotten.exits(0)
	gone.isBack("AttachmentForgotten")
	refused.exits(1).says(id + "2' do not exist")
	kubectl(t, cluster, "get", "volumeattachment", failing.attachmentTo(node))
}

// sparesADeletedNodeThatRuns has a kubelet that makes no Lease, since its Node is gone.
func sparesADeletedNodeThatRuns(set diskCase, node *lab.Node) {
	kubectl(set.t, set.cluster, "delete", "node", node.Name)
	set.refuses("stale-attachment", set.fix(theStatefulSet, "--fenced", node.Name)...).
		says("A deleted Node has no Lease", "has answered a probe pod")
	if pods := kubectl(set.t, set.cluster, "get", "pods", "-A", "-l", "unmoor.io/probe", "-o", "name"); pods != "" {
		set.t.Errorf("a probe pod is left: %s", pods)
	}
}
