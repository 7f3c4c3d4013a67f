//go:build e2e && linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

const operatorNamespace = "unmoor"

// installation is the chart in a cluster of its own. Its controller is on node-b, so that node-a can be lost.
type installation struct {
	t       testing.TB
	cluster *lab.Cluster
	helm    helmUser
}

func newInstallation(t testing.TB, cluster *lab.Cluster) installation {
	return installation{t, cluster, newHelm(t, cluster, 4, operatorNamespace)}
}

func (i installation) upgrade(flags ...string) {
	i.t.Helper()
	repository, tag, _ := strings.Cut(unmoorImage(i.t, i.cluster), ":")
	i.helm.run(append([]string{
		"upgrade", "--install", "unmoor", "../../deploy/chart", "--create-namespace", "--set", "image.repository=" + repository + ",image.tag=" + tag,
		"--set-json", `controller.nodeSelector={"kubernetes.io/hostname":"node-b"}`,
		"--set-json", `controller.tolerations=[{"key":"node.kubernetes.io/unschedulable","operator":"Exists"}]`,
	}, flags...)...)
	for _, workload := range []string{"deployment/unmoor-controller", "daemonset/unmoor-agent"} {
		kubectl(i.t, i.cluster, "-n", operatorNamespace, "rollout", "status", workload, "--timeout=2m")
	}
}

// healing returns the values that allow every repair, with the lab's own fence check.
func (i installation) healing() []string {
	url, authority, err := i.cluster.ServeFence()
	must(i.t, err)
	return []string{"--set", "heal.allow={safe,disruptive,lossy}", "--set", "fence.url=" + url, "--set-string", "fence.caBundle=" + string(authority)}
}

// await waits for an incident of the cause whose Healing condition has the reason, and that is resolved or not.
func (i installation) await(namespace, cause, reason string, resolved bool) (found v1alpha1.VolumeIncident) {
	i.t.Helper()
	err := lab.Wait(i.t.Context(), fmt.Sprintf("a %s incident in %s that says %s", cause, namespace, reason), func(ctx context.Context) error {
		out, err := i.cluster.Kubectl(ctx, "-n", namespace, "get", "volumeincidents", "-o", "json")
		var list v1alpha1.VolumeIncidentList
		if err == nil {
			err = json.Unmarshal([]byte(out), &list)
		}
		for _, found = range list.Items {
			healing := meta.FindStatusCondition(found.Status.Conditions, v1alpha1.Healing)
			if found.Spec.Cause == cause && healing != nil && healing.Reason == reason &&
				meta.IsStatusConditionTrue(found.Status.Conditions, v1alpha1.Resolved) == resolved {
				return nil
			}
		}
		time.Sleep(time.Second) // kubectl is costly
		return fmt.Errorf("there are %+v (%w)", list.Items, err)
	})
	if err != nil {
		logs, _ := i.cluster.Kubectl(i.t.Context(), "-n", operatorNamespace, "logs", "-l", "app.kubernetes.io/name=unmoor", "--prefix", "--tail=25")
		i.t.Fatalf("%v\n%s", err, logs)
	}
	return found
}

func (i installation) may(account, verb, resource string) bool {
	_, err := i.cluster.Kubectl(i.t.Context(), "auth", "can-i", verb, resource, "-n", "default", "--as", "system:serviceaccount:unmoor:unmoor-"+account)
	return err == nil
}

func TestOperator(t *testing.T) {
	t.Parallel()
	cluster := privateCluster(t)
	i := newInstallation(t, cluster)
	var stuck, spared, hung *scenario.App
	var group sync.WaitGroup
	group.Go(func() { stuck = stage(t, cluster, scenario.RolloutDeadlock, scenario.Options{}) })
	group.Go(func() {
		spared = stage(t, cluster, scenario.RolloutDeadlock, scenario.Options{Deployment: func(d *appsv1.Deployment) {
			d.Annotations = map[string]string{"unmoor.io/heal": "false"}
		}})
	})
	group.Go(func() { hung = stage(t, cluster, scenario.MutedStatefulSet, scenario.Options{}) })
	group.Go(func() { i.upgrade() })
	if group.Wait(); t.Failed() {
		return
	}

	t.Log("it only observes")
	if incident := i.await(stuck.Namespace, "rollout-deadlock", "ObserveOnly", false); !strings.Contains(incident.Status.Fix, "--allow disruptive") || len(incident.Status.Plan) == 0 {
		t.Errorf("the incident has %+v", incident.Status)
	}
	i.await(hung.Namespace, "hung-mount", "ObserveOnly", false)
	if events := kubectl(t, cluster, "-n", hung.Namespace, "get", "events", "--field-selector", "reason=VolumeStuck"); !strings.Contains(events, "pod/"+hung.First.Name) {
		t.Errorf("the stuck pod has no Event: %s", events)
	}
	if i.may("controller", "patch", "replicasets") || i.may("controller", "get", "secrets") || i.may("agent", "create", "leases") {
		t.Error("an observer may write, or read Secrets")
	}
	tenant(t, cluster, stuck.Namespace, "view")
	if table := kubectl(t, cluster, "-n", stuck.Namespace, "--as", "view-"+stuck.Namespace, "get", "volumeincidents"); !strings.Contains(table, "ObserveOnly") {
		t.Errorf("a tenant sees %s", table)
	}

	t.Log("it heals")
	i.upgrade(i.healing()...)
	i.await(stuck.Namespace, "rollout-deadlock", "Repaired", true)
	must(t, stuck.CheckMarker(t.Context()))
	i.await(spared.Namespace, "rollout-deadlock", "OptedOut", false)
	if pod, err := spared.ReadyPod(t.Context()); err != nil || pod.UID != spared.First.UID {
		t.Errorf("the workload that opted out was touched: %v", err)
	}
	i.await(hung.Namespace, "hung-mount", "Repaired", true)
	must(t, hung.CheckMarker(t.Context()))
	for _, denied := range []string{"delete pods", "create pods", "patch nodes", "delete volumeattachments", "patch replicasets"} {
		if verb, resource, _ := strings.Cut(denied, " "); i.may("agent", verb, resource) {
			t.Errorf("an agent may %s", denied)
		}
	}
	if _, err := cluster.Kubectl(t.Context(), "-n", "kube-node-lease", "delete", "lease", lab.NodeB, "--dry-run=server",
		"--as", "system:serviceaccount:unmoor:unmoor-agent"); !strings.Contains(fmt.Sprint(err), "only its own locks") {
		t.Errorf("an agent's delete of a node's Lease gave: %v", err)
	}

	t.Log("it fails over only a node that is off")
	apps, err := scenario.Residents(t.Context(), cluster, lab.NodeA, scenario.WritingStatefulSet)
	must(t, err)
	kubectl(t, cluster, "delete", "deployments,statefulsets", "--all-namespaces", "--field-selector",
		"metadata.namespace!="+operatorNamespace+",metadata.namespace!="+apps[0].Namespace, "--wait=false")
	must(t, stuck.WaitGone(t.Context()))
	must(t, spared.WaitGone(t.Context()))
	must(t, hung.WaitGone(t.Context()))
	lost := cluster.Node(lab.NodeA)
	must(t, lost.Partition(t.Context()))
	i.await(operatorNamespace, "node-lost", "NotFenced", false)
	must(t, apps[0].WaitWrite(t.Context()))
	must(t, lost.PowerOff(t.Context()))
	i.await(operatorNamespace, "node-lost", "Repaired", true)
	must(t, apps[0].CheckMarker(t.Context()))

	i.helm.run("uninstall", "unmoor")
	if left := kubectl(t, cluster, "get", "clusterroles,validatingadmissionpolicies", "-l", "app.kubernetes.io/name=unmoor", "-o", "name"); left != "" {
		t.Errorf("the uninstall left %s", left)
	}
}

// BenchmarkHealing times the way from each fault to a Ready pod, with the chart's own timings.
func BenchmarkHealing(b *testing.B) {
	cluster := privateCluster(b)
	i := newInstallation(b, cluster)
	i.upgrade(i.healing()...)
	report := func(b *testing.B, app *scenario.App, fault func(context.Context) error) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(downtime(b, app, false, func() { must(b, fault(b.Context())) }).Seconds(), "s-to-ready")
	}
	b.Run("rollout", func(b *testing.B) {
		app := stage(b, cluster, scenario.Deploy, scenario.Options{})
		report(b, app, app.Upgrade)
	})
	b.Run("hung-fuse", func(b *testing.B) {
		app := stage(b, cluster, scenario.HungStatefulSet, scenario.Options{})
		report(b, app, func(context.Context) error { return nil })
	})
	b.Run("power-loss", func(b *testing.B) {
		report(b, loseNode(b, cluster, lab.NodeA).App, func(context.Context) error { return nil })
	})
}
