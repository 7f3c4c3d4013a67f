//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/moby/sys/mountinfo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab/internal/driver"
	"github.com/unmoor/unmoor/test/lab/internal/machine"
)

// A Node is a machine with a kubelet, containerd and the driver's node plugin.
// One goroutine at a time may break or mend it.
type Node struct {
	Name string

	cluster                     *Cluster
	number                      int
	machine                     *machine.Machine
	containerd, kubelet, plugin machine.Daemon
	// halting is true while the last processes of a node that has lost its power may still write.
	halting atomic.Bool
}

// Command prepares a command that runs as root in all the node's namespaces.
// The host's programs are visible there; /dev, /run, /var/lib and /var/log are the node's own.
func (n *Node) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return n.machine.Command(ctx, name, args...)
}

// Run runs a command on the node and returns its standard output.
func (n *Node) Run(ctx context.Context, name string, args ...string) (string, error) {
	return n.machine.Run(ctx, name, args...)
}

// Shell returns a script that runs its arguments, or a shell, on the node.
func (n *Node) Shell() string { return n.machine.Entrance() }

// HostPath returns a path by which the host reaches a file of the running node.
func (n *Node) HostPath(path string) string { return n.machine.HostPath(path) }

// DiskPath returns the host's path to a file under /var/lib, even while the
// node is off. It leads beneath any mount.
func (n *Node) DiskPath(path string) string { return filepath.Join(n.machine.Dir, path) }

// On reports whether the node has power.
func (n *Node) On() bool { return n.machine.PID() != 0 || n.halting.Load() }

// KubeletLog returns the path of the kubelet's log on the host.
func (n *Node) KubeletLog() string { return n.kubelet.Log() }

// Mounts returns the node's mount table, and touches none of the mounts.
func (n *Node) Mounts() ([]*mountinfo.Info, error) {
	table, err := os.Open(n.HostPath("/proc/1/mountinfo"))
	if err != nil {
		return nil, err
	}
	defer table.Close()
	return mountinfo.GetMountsFromReader(table, nil)
}

// PowerOff ends the node's processes and mounts at once. Its disks stay
// attached. Unlike in a real power loss, cached writes are stored.
func (n *Node) PowerOff(ctx context.Context) error {
	n.halting.Store(true)
	defer n.halting.Store(false)
	// The cable goes first, so that no peer sees its connections being closed.
	unplug := ip(ctx, n.cluster.control, "link delete "+n.Name)
	if err := n.machine.Halt(); err != nil {
		return err
	}
	return errors.Join(unplug, n.cluster.Cloud.EndSessions(n.Name))
}

// PowerOn boots the node with the files that it had, and waits until it is Ready.
func (n *Node) PowerOn(ctx context.Context) error {
	if err := n.machine.Boot(); err != nil {
		return err
	}
	if err := n.plugIn(ctx); err != nil {
		return err
	}
	if err := n.containerd.Start(ctx); err != nil {
		return err
	}
	if err := n.StartDriver(ctx); err != nil {
		return err
	}
	if err := waitWhileRunning(ctx, "containerd on "+n.Name, func(ctx context.Context) error {
		_, err := n.Run(ctx, "ctr", "--connect-timeout=1s", "version")
		return err
	}, n.containerd); err != nil {
		return err
	}
	if err := n.StartKubelet(ctx); err != nil {
		return err
	}
	return waitWhileRunning(ctx, n.Name+" to be Ready", n.ready, n.kubelet)
}

// ready checks that the node has reported Ready since it booted, and takes pods.
func (n *Node) ready(ctx context.Context) error {
	node, err := n.cluster.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	bootID, err := os.ReadFile(n.HostPath("/proc/sys/kernel/random/boot_id"))
	if err != nil {
		return err
	}
	if node.Status.NodeInfo.BootID+"\n" != string(bootID) {
		return errors.New("its status is from before the boot")
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return errors.New(condition.Message)
		}
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
			return fmt.Errorf("it has the taint %s", taint.ToString())
		}
	}
	return nil
}

// StopKubelet kills the kubelet. Containers and mounts stay.
func (n *Node) StopKubelet(ctx context.Context) error { return n.kubelet.Stop(ctx) }

// StartKubelet starts the kubelet. If the driver is running, it waits until
// the kubelet has registered it.
func (n *Node) StartKubelet(ctx context.Context) error { return n.startAndRegister(ctx, n.kubelet) }

// Shutdown stops the kubelet, the containers, the driver and containerd, as an
// uninstall script does. The machine stays on, with its mounts.
func (n *Node) Shutdown(ctx context.Context) error {
	if err := n.StopKubelet(ctx); err != nil {
		return err
	}
	if err := Wait(ctx, "the containers of "+n.Name+" to end", func(ctx context.Context) error {
		_, err := n.Run(ctx, "sh", "-ec", `export CONTAINERD_NAMESPACE=k8s.io
			tasks=$(ctr tasks list --quiet)
			[ -z "$tasks" ] || { ctr tasks delete --force $tasks; false; }`)
		return err
	}); err != nil {
		return err
	}
	return errors.Join(n.StopDriver(ctx), n.containerd.Stop(ctx))
}

// StopDriver kills the node plugin. Its mounts, FUSE daemons and sockets stay.
func (n *Node) StopDriver(ctx context.Context) error { return n.plugin.Stop(ctx) }

// StartDriver starts the node plugin. If the kubelet is running, it waits
// until the kubelet has registered it.
func (n *Node) StartDriver(ctx context.Context) error { return n.startAndRegister(ctx, n.plugin) }

func (n *Node) startAndRegister(ctx context.Context, daemon machine.Daemon) error {
	var marks []string
	for _, name := range driver.Resident {
		marks = append(marks, n.HostPath(driver.Registered(name)))
	}
	for _, mark := range marks {
		if err := os.Remove(mark); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := daemon.Start(ctx); err != nil {
		return err
	}
	for _, other := range []machine.Daemon{n.kubelet, n.plugin} {
		if other.Name != daemon.Name && !other.Running() {
			return nil
		}
	}
	return waitWhileRunning(ctx, "the driver to be registered on "+n.Name, func(context.Context) error {
		for _, mark := range marks {
			if _, err := os.Stat(mark); err != nil {
				return err
			}
		}
		return nil
	}, n.kubelet, n.plugin)
}
