//go:build linux

package guest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/applyconfigurations/coordination/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/test/guest/internal/wire"
	"github.com/unmoor/unmoor/test/lab"
)

// HelperImage is an image for --image. It runs the guest's own unmoor, which spares the import of a large layer.
const HelperImage = "localhost/unmoor:guest"

// A Cluster is a guest with a real kubelet and containerd. The test cluster's control plane runs on the host.
type Cluster struct {
	*Guest
	Client     kubernetes.Interface // the administrator's
	Kubeconfig string               // the administrator's, for use on the host

	control              *lab.Cluster
	node                 *lab.ExternalNode
	hasDriver            bool
	stopClock, stopLease func()
}

// StartCluster returns a cluster whose only node is a guest, and is Ready.
func StartCluster(t testing.TB, options Options) *Cluster {
	t.Helper()
	// The helper pod shares the node's processes.
	entrypoints := map[string][]string{HelperImage: {"sh", "-c", `exec /proc/1/root/opt/bin/unmoor "$@"`, "unmoor"}}
	g := prepare(t, options)
	began := time.Now()
	control, node, err := lab.StartControlPlane(t.Context(), NodeName, "/opt/bin", entrypoints)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(node.Tap.Close(), control.Close())) })
	t.Logf("the control plane started in %s", time.Since(began).Round(time.Second))

	g.config.Tap = node.Tap
	g.start(append(node.Files, tool(t, "conda/bin/kubelet")))
	k := &Cluster{Guest: g, Client: control.Client, Kubeconfig: control.Kubeconfig, control: control, node: node}
	t.Cleanup(k.explainFailure)
	k.join()
	t.Logf("the node was Ready after %s", time.Since(began).Round(time.Second))
	return k
}

// join keeps CNI's cache, containerd's files and the kubelet's certificate in /opt/state, which a power cut
// resets. On /var they could come back empty, and then neither the kubelet nor a pod would start.
func (k *Cluster) join() {
	k.t.Helper()
	k.stopClock = k.repeat(k.setClock)
	k.Must(fmt.Sprintf(`ip -batch - <<END
address add %s dev eth0
link set eth0 up
route add %s via %s
END
mkdir -p /opt/state/cni
ln -sfn /opt/state/cni /var/lib/cni
systemd-run -q -u runtime -p Type=notify -p Delegate=yes -p KillMode=process \
	containerd --root /opt/state/containerd --config /opt/bin/containerd.toml`,
		k.node.Address, k.node.Network, k.node.Gateway))
	k.Must("ctr -n k8s.io images import /opt/bin/images.tar")
	k.StartKubelet()
	bootID := strings.TrimSpace(k.ReadFile("/proc/sys/kernel/random/boot_id"))
	k.Until(2*time.Minute, "the node to be Ready", func() bool {
		node, err := k.Client.CoreV1().Nodes().Get(k.t.Context(), NodeName, metav1.GetOptions{})
		if err != nil || node.Status.NodeInfo.BootID != bootID || len(node.Spec.Taints) > 0 {
			return false
		}
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				return condition.Status == corev1.ConditionTrue
			}
		}
		return false
	})
}

// StartKubelet starts the kubelet, and does not wait for it. Its log is /var/log/kubelet.log.
func (k *Cluster) StartKubelet() {
	k.t.Helper()
	address, _, _ := strings.Cut(k.node.Address, "/")
	k.Must("systemd-run -q --collect -u kubelet -p StandardOutput=append:/var/log/kubelet.log /opt/bin/kubelet --v 2 " +
		"--config /opt/bin/kubelet.yaml --kubeconfig /opt/bin/kubelet.kubeconfig --cert-dir /opt/state/pki " +
		"--node-ip " + address)
	k.stopLease = k.repeat(k.renewLease)
}

// StopKubelet stops the kubelet, and the renewal of its Lease. Containers and mounts stay.
func (k *Cluster) StopKubelet() {
	k.t.Helper()
	k.Must("systemctl stop kubelet")
	k.stopLease()
}

// PowerCut is Guest.PowerCut. The guest comes back with no kubelet, until Rejoin.
func (k *Cluster) PowerCut() {
	k.t.Helper()
	k.stopClock()
	k.stopLease()
	k.Guest.PowerCut()
}

// Rejoin starts containerd, the kubelet and the driver after a power cut, and waits until the node is Ready.
func (k *Cluster) Rejoin() {
	k.t.Helper()
	k.join()
	if k.hasDriver {
		k.startDriver()
	}
}

// repeat does something every two seconds, until the test ends or stop is called.
func (k *Cluster) repeat(do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(k.t.Context())
	var background sync.WaitGroup
	background.Go(func() {
		for ctx.Err() == nil {
			do(ctx)
			select {
			case <-ctx.Done():
			case <-time.After(2 * time.Second):
			}
		}
	})
	k.t.Cleanup(background.Wait)
	return func() { cancel(); background.Wait() }
}

// setClock makes up for an emulated clock, which lags while the guest is busy. It moves no timer.
func (k *Cluster) setClock(context.Context) {
	_, _ = ask[bool](k.agent, "SetClock", time.Now()) // it is tried again
}

// renewLease stands in for the kubelet, whose ten seconds may be a minute to the control plane.
func (k *Cluster) renewLease(ctx context.Context) {
	lease := coordination.Lease(NodeName, corev1.NamespaceNodeLease).WithSpec(coordination.LeaseSpec().
		WithHolderIdentity(NodeName).WithLeaseDurationSeconds(40).WithRenewTime(metav1.NowMicro()))
	_, _ = k.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).
		Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "guest", Force: true}) // it is tried again
}

// Kubectl runs kubectl on the host as the administrator, and returns its standard output.
func (k *Cluster) Kubectl(args ...string) string {
	k.t.Helper()
	out, err := k.control.Kubectl(k.t.Context(), args...)
	must(k.t, err)
	return out
}

// Admin runs unmoor with the administrator's kubeconfig. It runs in the guest, so that
// its time limits are on the same clock as the kubelet that it waits for.
func (k *Cluster) Admin(args ...string) Result {
	k.t.Helper()
	argv := append([]string{"env", "KUBECONFIG=/opt/bin/admin.kubeconfig", "unmoor"}, args...)
	result := k.spawn(wire.Command{Argv: argv}).finish(10 * time.Minute)
	k.t.Logf("unmoor %s: %s", strings.Join(args, " "), result)
	return result
}

func (k *Cluster) explainFailure() {
	if k.t.Failed() {
		log, _ := ask[[]byte](k.agent, "ReadFile", "/var/log/kubelet.log")
		k.t.Logf("%s\nthe end of the kubelet's log:\n%s",
			k.control.Describe(metav1.NamespaceDefault), log[max(0, len(log)-8000):])
	}
}
