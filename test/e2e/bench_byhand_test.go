//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"time"

	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// The commands of someone who already knows the cause, checks nothing, and types in no time.

type commands = func(*stuckMount)

func inTurn(all ...commands) commands {
	return func(m *stuckMount) {
		for _, next := range all {
			next(m)
		}
	}
}

func (m *stuckMount) onHome(name string, args ...string) {
	_, err := m.Home().Run(m.t.Context(), name, args...)
	must(m.t, err)
}

func (m *stuckMount) attachmentOn(node *lab.Node) string {
	return "volumeattachment/" + kubelet.AttachmentName(m.Volume.Handle, m.Volume.Driver, node.Name)
}

func retireByHand(m *stuckMount) {
	m.kubectl("scale", "replicaset", m.First.OwnerReferences[0].Name, "--replicas=0")
}

func abortByHand(m *stuckMount) {
	mounts, err := m.Home().PodMounts(m.Volume)
	must(m.t, err)
	m.onHome("sh", "-c", fmt.Sprintf("echo 1 > /sys/fs/fuse/connections/%d/abort", mounts[0].Minor))
}

func unmountByHand(m *stuckMount) { m.onHome("umount", "--no-canonicalize", m.firstMounts()[0]) }

func deleteByHand(m *stuckMount) { m.kubectl("delete", "pod", m.First.Name, "--wait=false") }

// forceByHand spares the wait for the kubelet's next try.
func forceByHand(m *stuckMount) {
	m.kubectl("delete", "pod", m.First.Name, "--force", "--grace-period=0", "--wait=false", "--ignore-not-found")
}

func writeRecordByHand(m *stuckMount) {
	const record = `{"driverName":%q,"volumeHandle":%q,"specVolID":%q}`
	must(m.t, os.WriteFile(m.VolData(), fmt.Appendf(nil, record, m.Volume.Driver, m.Volume.Handle, m.Volume.Name), 0o644))
}

// moveStrayByHand restarts the kubelet too, which ends its back-off.
func moveStrayByHand(m *stuckMount) {
	m.onHome("mv", m.volumeDir()+"/mount/stray", "/var/lib/stray")
	must(m.t, m.Home().StopKubelet(m.t.Context()))
	must(m.t, m.Home().StartKubelet(m.t.Context()))
}

// detachByHand stands for the provider's own command, and the wait for it.
func detachByHand(m *stuckMount) {
	time.Sleep(m.cluster.Cloud.Habits(m.Volume.Handle).Latency)
	must(m.t, m.cluster.Cloud.Detach(m.Volume.Handle, m.Away().Name))
}

// annotateByHand prompts the attacher, and again whenever its call has timed out.
func annotateByHand(m *stuckMount) {
	attachment := m.attachmentOn(m.Home())
	for try := range 10 {
		m.kubectl("annotate", "--overwrite", attachment, fmt.Sprint("retried=", try))
		_, err := m.cluster.Kubectl(m.t.Context(), "wait", "--for=jsonpath={.status.attached}=true", "--timeout=15s", attachment)
		if err == nil {
			return
		}
	}
}

// rescaleByHand has Kubernetes forget the volume, and with it the back-offs of the kubelet and the controller.
func rescaleByHand(on func(*scenario.App) *lab.Node) commands {
	return func(m *stuckMount) {
		m.kubectl("scale", "deployment", m.Name, "--replicas=0")
		m.kubectl("wait", "--for=delete", "--timeout=5m", m.attachmentOn(on(m.App)))
		m.kubectl("scale", "deployment", m.Name, "--replicas=1")
	}
}

func deleteAttachmentByHand(on func(*scenario.App) *lab.Node) commands {
	return func(m *stuckMount) { m.kubectl("delete", "--wait=false", m.attachmentOn(on(m.App))) }
}

func removeFinalizerByHand(m *stuckMount) {
	m.kubectl("patch", m.attachmentOn(m.Home()), "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
}

func failOverByHand(m *stuckMount) {
	m.kubectl("taint", "node", m.Home().Name, "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute")
	forceByHand(m)
}
