//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

var optedOut = scenario.Options{Deployment: func(d *appsv1.Deployment) { d.Annotations = map[string]string{"unmoor.io/heal": "false"} }}

func reportHealing(b *testing.B, unaided, byHand time.Duration) {
	if max(unaided, byHand) >= *benchCap {
		b.Fatal("the workload did not come back")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(unaided.Seconds(), "s-unaided")
	b.ReportMetric(byHand.Seconds(), "s-by-hand")
}

// loseNode starts a StatefulSet on the node, and cuts the node's power.
func loseNode(b *testing.B, cluster *lab.Cluster, name string) *stuckMount {
	apps, err := scenario.Residents(b.Context(), cluster, name, scenario.WritingStatefulSet)
	must(b, err)
	must(b, cluster.Node(name).PowerOff(b.Context()))
	return &stuckMount{user: admin(b, cluster), App: apps[0], cluster: cluster}
}

// BenchmarkHealing times the way from each fault to a Ready pod, with the chart's own timings.
// Its rival is someone who types the right command as soon as the state can be seen.
func BenchmarkHealing(b *testing.B) {
	cluster := privateCluster(b)
	i := newInstallation(b, cluster)
	i.upgrade(i.healing()...)
	race := func(b *testing.B, play scenario.Func, fault, byHand func(*stuckMount)) {
		var took [2]time.Duration
		var group sync.WaitGroup
		twins := []*scenario.App{stage(b, cluster, play, scenario.Options{}), stage(b, cluster, play, optedOut)}
		for side, app := range twins {
			m := &stuckMount{user: admin(b, cluster), App: app, cluster: cluster}
			group.Go(func() {
				took[side] = downtime(m, func() {
					if fault(m); side == 1 {
						byHand(m)
					}
				})
			})
		}
		group.Wait()
		reportHealing(b, took[0], took[1])
	}
	b.Run("rollout", func(b *testing.B) {
		race(b, scenario.Deploy, func(m *stuckMount) {
			must(b, m.Upgrade(b.Context()))
			must(b, m.WaitBlocked(b.Context()))
		}, retireByHand)
	})
	b.Run("hung-fuse", func(b *testing.B) {
		race(b, scenario.FUSEStatefulSet, func(m *stuckMount) {
			must(b, m.Home().StopFUSE(b.Context(), m.Volume))
			must(b, m.DeleteFirst(b.Context()))
		}, func(m *stuckMount) {
			time.Sleep(corev1.DefaultTerminationGracePeriodSeconds * time.Second)
			abortByHand(m)
		})
	})
	b.Run("power-loss", func(b *testing.B) {
		// The worst case: the leader goes with the node.
		name := i.leader().Spec.NodeName
		unaided := downtime(loseNode(b, cluster, name), func() {})
		must(b, cluster.Node(name).PowerOn(b.Context()))
		i.await(operatorNamespace, "node-still-fenced", "Repaired", true)
		i.helm.run("uninstall", "unmoor")
		m := loseNode(b, cluster, name)
		reportHealing(b, unaided, downtime(m, func() { failOverByHand(m) }))
	})
}

// footprint is what a process on a node has used so far.
type footprint struct {
	cpu         time.Duration
	resident    float64
	ownResident float64
}

// footprintOf counts the time of the children that the process has waited for, as an agent's probes are.
func footprintOf(t testing.TB, node *lab.Node, pid string) (f footprint) {
	stat, err := os.ReadFile(node.HostPath("/proc/" + pid + "/stat"))
	must(t, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(afterName)[11:15] {
		ticks, err := strconv.Atoi(field)
		must(t, err)
		f.cpu += time.Duration(ticks) * 10 * time.Millisecond
	}
	status, err := os.ReadFile(node.HostPath("/proc/" + pid + "/status"))
	must(t, err)
	for name, into := range map[string]*float64{"VmRSS:": &f.resident, "RssAnon:": &f.ownResident} {
		_, rest, _ := strings.Cut(string(status), name)
		_, err := fmt.Sscan(rest, into)
		must(t, err)
		*into /= 1024
	}
	return f
}

// writesOf counts a pod's requests that were no reads.
func (i installation) writesOf(pod *corev1.Pod) (writes float64) {
	for line := range strings.Lines(i.metricsOf(pod)) {
		if strings.HasPrefix(line, "rest_client_requests_total{") && !strings.Contains(line, `method="GET"`) {
			count, err := strconv.ParseFloat(strings.Fields(line)[1], 64)
			must(i.t, err)
			writes += count
		}
	}
	return writes
}

// BenchmarkIdleAgent watches a node with a few healthy volumes, beside that node's kubelet.
func BenchmarkIdleAgent(b *testing.B) {
	const watched = 3 * time.Minute
	cluster := privateCluster(b)
	i := newInstallation(b, cluster)
	i.upgrade(i.healing()...)
	agent := i.pods("agent")[0]
	node := cluster.Node(agent.Spec.NodeName)
	_, err := scenario.Residents(b.Context(), cluster, node.Name, scenario.Deploy, scenario.Deploy, scenario.FUSEStatefulSet)
	must(b, err)
	tasks, err := node.Run(b.Context(), "ctr", "--namespace=k8s.io", "tasks", "list")
	must(b, err)
	_, task, _ := strings.Cut(tasks, containerID(&agent))
	kubelet, err := os.ReadFile(node.HostPath("/run/kubelet.pid"))
	must(b, err)
	pids := map[string]string{"agent": strings.Fields(task)[0], "kubelet": strings.TrimSpace(string(kubelet))}
	before := map[string]footprint{}
	for name, pid := range pids {
		before[name] = footprintOf(b, node, pid)
	}
	time.Sleep(watched)
	b.ReportMetric(0, "ns/op")
	for name, pid := range pids {
		after := footprintOf(b, node, pid)
		b.ReportMetric(100*(after.cpu-before[name].cpu).Seconds()/watched.Seconds(), "%-core-"+name)
		b.ReportMetric(after.resident, "MiB-"+name)
		b.ReportMetric(after.ownResident, "MiB-anon-"+name)
	}
	b.ReportMetric(i.writesOf(&agent), "writes-agent")
}
