//go:build linux

package lab

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/unmoor/unmoor/test/lab/internal/driver"
	"github.com/unmoor/unmoor/test/lab/internal/helper"
)

// Neither program may lower an OOM score, which needs a capability that a
// sandboxed host lacks. The host's disk may be nearly full, so that evicts nothing.
const (
	kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509:
    clientCAFile: %q
cgroupDriver: %s
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
evictionHard:
  memory.available: 100Mi
failCgroupV1: false
failSwapOn: false
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
oomScoreAdj: 0
providerID: aws:///lab-1a/%s
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volumeplugins
`
	containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
disable_apparmor = true
restrict_oom_score_adj = true
sandbox_image = %q
cni = { bin_dir = %q, conf_dir = %q }

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = %t
`
	cniConfig = `{
  "cniVersion": "1.0.0",
  "name": "lab",
  "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": %q, "routes": [{"dst": %q}]}}]
}
`
)

// newNode writes a node's configuration. The node is off.
func (c *Cluster) newNode(name string, number int, kubeletFlags ...string) (*Node, error) {
	n := &Node{Name: name, cluster: c, number: number, machine: c.newMachine(name)}
	// containerd reloads its network whenever a file in this directory changes, so no log may be there.
	config := filepath.Join(n.machine.Dir, "config")
	layout := nodeLayout{dir: config, ca: c.path("ca.crt"), cni: filepath.Join(c.tools.dir, "debian/usr/lib/cni")}
	if err := n.writeConfig(config, layout); err != nil {
		return nil, err
	}
	file := func(name string) string { return filepath.Join(config, name) }
	n.containerd = c.newDaemon(n.machine, "containerd", "containerd", "--config="+file("containerd.toml"))
	n.kubelet = c.newDaemon(n.machine, "kubelet", append([]string{
		"kubelet", "--config=" + file("kubelet.yaml"), "--kubeconfig=" + file("kubelet.kubeconfig"),
		"--node-ip=" + n.address(), "--v=2",
	}, kubeletFlags...)...)
	plugin := append([]string{n.machine.Program}, helper.Args(driver.Plugin.Name, name, c.Dir)...)
	n.plugin = c.newDaemon(n.machine, "driver", plugin...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.every = append(c.every, n)
	return n, nil
}

// nodeLayout has paths as the node sees them.
type nodeLayout struct {
	dir     string // of the files that writeConfig writes
	ca, cni string
	systemd bool // manages the cgroups
}

func (n *Node) writeConfig(into string, layout nodeLayout) error {
	if err := os.MkdirAll(into, 0o755); err != nil {
		return err
	}
	cgroupDriver := "cgroupfs"
	if layout.systemd {
		cgroupDriver = "systemd"
	}
	for name, content := range map[string]string{
		"kubelet.yaml":    fmt.Sprintf(kubeletConfig, layout.ca, cgroupDriver, n.InstanceID()),
		"containerd.toml": fmt.Sprintf(containerdConfig, pauseImage, layout.cni, layout.dir, layout.systemd),
		"lab.conflist":    fmt.Sprintf(cniConfig, n.podSubnet(), network),
	} {
		if err := os.WriteFile(filepath.Join(into, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	kubeconfig := filepath.Join(into, "kubelet.kubeconfig")
	return n.cluster.writeKubeconfig(kubeconfig, internalServer, "system:node:"+n.Name, "system:nodes")
}
