//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

var disruptive = []string{"--allow", "disruptive", "--yes"}

// It has a cluster to itself, since the repair taints a node.
func fixRestages(t *testing.T) {
	cluster := privateCluster(t)
	unmoorImage(t, cluster)
	var group sync.WaitGroup
	for name, test := range map[string]func(*testing.T, *lab.Cluster){
		"aborted ext4": restagesAbortedExt4, "shut-down XFS, killed": restagesXFSAfterAKill, "dead FUSE": restagesDeadFUSE,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { test(t, cluster) }) })
	}
	group.Wait()
	t.Run("orphans", func(t *testing.T) { releasesOrphanedDisks(t, cluster) })
	t.Run("by the controller", func(t *testing.T) { controllerRestages(t, cluster) })
}

// pinned deploys an app whose replacements can go nowhere but back to the node with the broken mount.
func pinned(
	t *testing.T, cluster *lab.Cluster, node string, volume lab.VolumeOptions, edit func(*appsv1.Deployment),
) *stuckMount {
	options := scenario.Options{Volume: volume, Deployment: func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
		edit(d)
	}}
	return newStuckMount(t, cluster, stage(t, cluster, scenario.Deploy, options), theDeployment)
}

func (m *stuckMount) tainted() bool {
	taints := m.kubectl("get", "node", m.Home().Name, "-o", "jsonpath={.spec.taints}")
	return strings.Contains(taints, snapshot.RestageTaint(m.Volume.Name))
}

// staysPut is refuses for a cluster in which other repairs are at work.
func (m *stuckMount) staysPut(flags ...string) *process {
	m.t.Helper()
	before := m.traces()
	p := m.fix(3, flags...)
	if after := m.traces(); !slices.Equal(before, after) || m.tainted() {
		m.t.Errorf("before the refusal there was %q, and after it %q; tainted: %t", before, after, m.tainted())
	}
	return p
}

func (m *stuckMount) wantRestaged() {
	m.t.Helper()
	m.wantBack("PodEvicted on Deployment")
	must(m.t, m.Store(m.t.Context(), "/data/after", "the repair"))
	if m.wantNoHelper(); m.tainted() {
		m.t.Error("the taint is left")
	}
}

// writeLedger syncs numbered lines, and returns a check that all are there.
func (m *stuckMount) writeLedger() (check func()) {
	want, err := m.Exec(m.t.Context(), "sh", "-c",
		`for n in $(seq 50); do echo $n | dd conv=fsync 2>/dev/null >>/data/ledger && echo $n; done`)
	must(m.t, err)
	return func() {
		if got, err := m.Exec(m.t.Context(), "cat", "/data/ledger"); got != want || !strings.Contains(got, "50") {
			m.t.Errorf("the ledger is %q, want %q: %v", got, want, err)
		}
	}
}

func restagesAbortedExt4(t *testing.T, cluster *lab.Cluster) {
	m := pinned(t, cluster, lab.NodeA, lab.VolumeOptions{}, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(2)) })
	m.kubectl("create", "-f", manifest(t, barePod(m, "bare")))
	m.kubectl("create", "poddisruptionbudget", "one-up", "--selector=app=app", "--min-available=1")
	m.kubectl("wait", "pod/bare", "--for=condition=Ready", "--timeout=3m")
	checkLedger := m.writeLedger()
	must(t, m.InterruptDisk(t.Context()))

	m.staysPut(disruptive...).says("No controller is sure to replace pod " + m.Namespace + "/bare")
	m.kubectl("delete", "pod/bare")
	m.staysPut(disruptive...).says("The disk is still away")
	must(t, m.ResumeDisk(t.Context()))
	m.staysPut(disruptive...).says("one-up lets 1 of its pods stop now, and this would stop 2")
	m.kubectl("delete", "poddisruptionbudget", "one-up")
	m.fix(0, disruptive...)
	m.wantRestaged()
	checkLedger()
}

func restagesXFSAfterAKill(t *testing.T, cluster *lab.Cluster) {
	m := pinned(t, cluster, lab.NodeB, lab.VolumeOptions{XFS: true}, func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Tolerations = []corev1.Toleration{
			{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists},
		}
	})
	m.kubectl("cordon", lab.NodeB)
	defer m.kubectl("uncordon", lab.NodeB)
	checkLedger := m.writeLedger()
	must(t, m.InterruptDisk(t.Context()))
	must(t, m.ResumeDisk(t.Context()))
	m.wantFirst("read-only-remount")

	first := m.start(m.command("fix", disruptive...)...).reaches("is still terminating")
	first.signal(os.Kill).exits(killed)
	// By then only the taint's label leads from the Deployment to the node.
	m.kubectl("wait", "--for=delete", "pod/"+m.First.Name, "--timeout=3m")
	must(t, m.Wait(t.Context(), "the detach", func(context.Context) error {
		if holder := cluster.Cloud.Holder(m.Volume.Handle); holder != "" {
			return errors.New(holder + " has the disk")
		}
		return nil
	}))
	m.run(1, "doctor", "-n", m.Namespace, theDeployment).says("unfinished-restage")
	m.fix(0, disruptive...)
	m.wantRestaged()
	checkLedger()
	if cordoned := m.kubectl("get", "node", lab.NodeB, "-o", "jsonpath={.spec.unschedulable}"); cordoned != "true" {
		t.Error("the administrator's cordon is gone")
	}
}

// This driver cannot unmount dead FUSE, and a DaemonSet's pod would ignore a cordon.
func restagesDeadFUSE(t *testing.T, cluster *lab.Cluster) {
	m := pinned(t, cluster, lab.NodeA, lab.VolumeOptions{SharedFUSE: true, StatFirst: true}, func(*appsv1.Deployment) {})
	_, spec, _ := strings.Cut(barePod(m, "each"), "spec: ")
	spec = strings.Replace(spec, "nodeName: "+lab.NodeA,
		fmt.Sprintf("nodeSelector: {%s: %s}", corev1.LabelHostname, lab.NodeA), 1)
	m.kubectl("create", "-f", manifest(t, `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: each},
  spec: {selector: {matchLabels: {app: each}}, template: {metadata: {labels: {app: each}}, spec: `+spec+`}}`))
	m.kubectl("rollout", "status", "daemonset/each", "--timeout=3m")
	must(t, m.Home().KillFUSE(t.Context(), m.Volume))

	m.staysPut("--yes").says("needs --allow disruptive")
	m.fix(0, disruptive...)
	m.wantRestaged()
	m.kubectl("rollout", "status", "daemonset/each", "--timeout=3m")
	if marker := m.kubectl("exec", "daemonset/each", "--", "cat", "/data/marker"); marker != m.Volume.Handle {
		t.Errorf("the DaemonSet's pod reads %q", marker)
	}
}

// The agent finds the dead staging mount. The controller, with the chart's RBAC and admission policy, repairs it.
func controllerRestages(t *testing.T, cluster *lab.Cluster) {
	m := pinned(t, cluster, lab.NodeB, lab.VolumeOptions{SharedFUSE: true, StatFirst: true},
		func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(2)) })
	m.kubectl("rollout", "status", theDeployment, "--timeout=3m")
	must(t, m.Home().KillFUSE(t.Context(), m.Volume))

	m.kubectl("uncordon", lab.NodeA) // the orphans' outage leaves it cordoned, and each replica needs a node
	chart := newInstallation(t, cluster)
	chart.upgrade("--set", "heal.allow={safe,disruptive}")
	chart.await(m.Namespace, "dead-mount", "Repaired", true)
	m.wantRestaged()
}
