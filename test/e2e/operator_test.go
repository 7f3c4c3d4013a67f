//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// troubles are all there before unmoor is.
type troubles struct {
	installation
	stuck, spared, unselected, badImage deadlock
	hung, dead, dangling, absent        *scenario.App
}

func stageTroubles(t *testing.T) *troubles {
	cluster := privateCluster(t)
	all := &troubles{installation: newInstallation(t, cluster)}
	var group sync.WaitGroup
	for into, options := range map[*deadlock]scenario.Options{
		&all.stuck: {}, &all.unselected: {},
		&all.spared:   optedOut,
		&all.badImage: {NewRevision: func(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].Image = "localhost/app:typo" }},
	} {
		group.Go(func() {
			*into = deadlock{admin(t, cluster), stage(t, cluster, scenario.RolloutDeadlock, options), cluster}
		})
	}
	group.Go(func() { all.hung = stage(t, cluster, scenario.MutedStatefulSet, scenario.Options{}) })
	group.Go(func() { all.dead = stage(t, cluster, scenario.DeadUnderDeployment, scenario.Options{}) })
	group.Go(func() {
		apps := throughOutage(t, cluster, "dangling-attach-ebs", "stale-attach-ebs")
		all.dangling, all.absent = apps[0], apps[1]
	})
	group.Go(func() { unmoorImage(t, cluster) })
	if group.Wait(); t.Failed() {
		t.FailNow()
	}
	kubectl(t, cluster, "label", "namespace", all.unselected.Namespace, "tier=precious")
	return all
}

func operatorHeals(t *testing.T) {
	all := stageTroubles(t)
	for _, stage := range []struct {
		name string
		run  func()
	}{
		{"the plain manifests install it too", all.installsWithoutHelm},
		{"it only observes", all.observes},
		{"it heals, within its policy and its breaker", all.heals},
		{"a new leader lets a migration run, and rolls back once it fails", all.survivesItsLeader},
		{"it fails over only a node that is off, and leaves nothing", all.failsOverAndLeaves},
	} {
		began := time.Now()
		stage.run()
		t.Logf("%s, after %s", stage.name, time.Since(began))
	}
}

func (all *troubles) installsWithoutHelm() {
	t := all.t
	defer all.stuck.unchanged()()
	plain := func(name string) string {
		text, err := os.ReadFile("../../deploy/manifests/" + name + ".yaml")
		must(t, err)
		return manifest(t, strings.ReplaceAll(string(text), "localhost/unmoor:dev", unmoorImage(t, all.cluster)))
	}
	kubectl(t, all.cluster, "apply", "-f", plain("observe"))
	all.awaitRollout()
	all.await(all.stuck.Namespace, "rollout-deadlock", "ObserveOnly", false)
	kubectl(t, all.cluster, "apply", "--dry-run=server", "-f", plain("heal"))
	kubectl(t, all.cluster, "delete", "-f", plain("observe"), "--timeout=3m")
}

func (all *troubles) observes() {
	t := all.t
	defer all.stuck.unchanged()()
	const runbook = "Open the storage runbook."
	rules := manifest(t, "{version: 1, advice: [{causes: [rollout-deadlock, hung-mount], advice: [{text: "+runbook+"}]}]}")
	all.upgrade("--set", "stuckAfter=10s", "--set-file", "rules="+rules)
	incident := all.await(all.stuck.Namespace, "rollout-deadlock", "ObserveOnly", false)
	if s := incident.Status; !strings.Contains(s.Fix, "--allow disruptive") || len(s.Plan) == 0 || len(s.Evidence) == 0 {
		t.Errorf("the incident has %+v", s)
	}
	agents := all.await(all.hung.Namespace, "hung-mount", "ObserveOnly", false)
	for _, advice := range [][]v1alpha1.Advice{incident.Status.Advice, agents.Status.Advice} {
		if len(advice) == 0 || advice[0].Text != runbook {
			t.Errorf("the site's advice is not first in %+v", advice)
		}
	}
	if events := kubectl(t, all.cluster, "-n", all.hung.Namespace, "get", "events", "--field-selector", "reason=VolumeStuck"); !strings.Contains(events, "pod/"+all.hung.First.Name) {
		t.Errorf("the stuck pod has no Event: %s", events)
	}
	all.wantDenied("controller", "patch replicasets", "get secrets", "create pods", "create leases", "delete volumeattachments")
	tenant(t, all.cluster, all.stuck.Namespace, "view")
	if table := all.stuck.kubectl("--as", "view-"+all.stuck.Namespace, "get", "volumeincidents"); !strings.Contains(table, "ObserveOnly") {
		t.Errorf("a tenant sees %s", table)
	}
	all.doctorReadsTheAgentsIncident()
	all.awaitMetrics(`unmoor_stuck_volumes{cause="rollout-deadlock"} 4`)
	t.Log("\n" + kubectl(t, all.cluster, "get", "volumeincidents", "-A"))
}

// doctorReadsTheAgentsIncident gives doctor no image. A tenant cannot see that an agent keeps the incident up to date.
func (all *troubles) doctorReadsTheAgentsIncident() {
	t, namespace := all.t, all.dead.Namespace
	all.await(namespace, "dead-mount", "ObserveOnly", false)
	for u, want := range map[user]finding.Confidence{
		admin(t, all.cluster): finding.Likely, tenant(t, all.cluster, namespace, "view"): finding.Possible,
	} {
		if f := u.findsOnly("dead-mount", "-n", namespace, theDeployment); f.Confidence != want || len(f.Plan) > 0 {
			t.Errorf("want a %s finding with no plan: %s", want, encode(f))
		}
	}
}

func (all *troubles) heals() {
	t := all.t
	defer all.spared.unchanged()()
	defer all.unselected.unchanged()()
	const lost = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s, namespace: kube-node-lease}, spec: {renewTime: '2020-01-01T00:00:00.000000Z'}}\n---\n"
	outage := manifest(t, fmt.Sprintf(lost+lost, "lost-1", "lost-2"))
	kubectl(t, all.cluster, "create", "--validate=false", "-f", outage)
	all.upgrade(all.healing("--set", "stuckAfter=10s,heal.timeout=150s,heal.namespaceSelector=tier!=precious")...)
	all.await(all.stuck.Namespace, "rollout-deadlock", "ManyNodesLost", false)
	all.stuck.serves("v1")
	kubectl(t, all.cluster, "delete", "-f", outage)

	all.holdsAnAgentToItsNode()
	all.await(all.spared.Namespace, "rollout-deadlock", "OptedOut", false)
	all.await(all.unselected.Namespace, "rollout-deadlock", "NotSelected", false)
	all.await(all.badImage.Namespace, "rollout-deadlock", "Refused", false)
	if pod, err := all.badImage.ReadyPod(t.Context()); err != nil || pod.UID != all.badImage.First.UID {
		t.Errorf("a pod was stopped for a revision that cannot start: %v", err)
	}
	all.await(all.stuck.Namespace, "rollout-deadlock", "Repaired", true)
	all.awaitMetrics(`unmoor_repairs_total{cause="rollout-deadlock",result="done"} 1`,
		`unmoor_refusals_total{cause="rollout-deadlock",reason="OptedOut"} `, `unmoor_recovery_seconds_count{cause="rollout-deadlock"} `)
	for app, cause := range map[*scenario.App]string{
		all.stuck.App: "rollout-deadlock", all.hung: "hung-mount", all.dead: "dead-mount", all.dangling: dangling, all.absent: noDevice,
	} {
		all.await(app.Namespace, cause, "Repaired", true)
		must(t, app.CheckMarker(t.Context()))
	}
	wantNoFinding(t, "a resolved incident",
		admin(t, all.cluster).start("doctor", "-n", all.dead.Namespace, "-o", "json"))
	all.leavesARescueToAPerson(all.absent)
	t.Log("\n" + kubectl(t, all.cluster, "get", "volumeincidents", "-A"))
}

func (i installation) leavesARescueToAPerson(app *scenario.App) {
	t, pvc := i.t, "pvc/"+app.Volume.Claim
	run := func(args ...string) string { return kubectl(t, i.cluster, append(args, "-n", app.Namespace)...) }
	pv := "pv/" + strings.TrimSpace(run("get", pvc, "-o", "jsonpath={.spec.volumeName}"))
	run("patch", pv, "-p", `{"spec": {"persistentVolumeReclaimPolicy": "Delete"}}`)
	run("delete", pvc, "--wait=false")
	incident := i.await(app.Namespace, "deletion-blocked", "NeedsAPerson", false)
	if s := incident.Status; s.Fix != "unmoor rescue -n "+app.Namespace+" "+pvc || s.Warning == "" {
		t.Errorf("the incident has %+v", s)
	}
	if policy := run("get", pv, "-o", "jsonpath={.spec.persistentVolumeReclaimPolicy}"); policy != "Delete" {
		t.Errorf("the controller changed the reclaim policy to %q", policy)
	}
	admin(t, i.cluster).run(3, "rescue", "-n", app.Namespace, pvc, "--yes")
	i.await(app.Namespace, "rescue-unfinished", "NeedsAPerson", false)
}

func (all *troubles) holdsAnAgentToItsNode() {
	t, agent := all.t, all.pods("agent")[0]
	all.wantDenied("agent", "delete pods", "create pods", "patch nodes", "delete volumeattachments", "patch replicasets", "get secrets")
	token := all.kubectl("create", "token", "unmoor-agent", "--bound-object-kind=Pod", "--bound-object-name="+agent.Name)
	for node, want := range map[string]string{agent.Spec.NodeName: "", "another": notItsIncident} {
		object := incidentOf("hint", "agent", "Node", node)
		_, err := all.cluster.Kubectl(t.Context(), "--kubeconfig=/dev/null", "--server="+all.cluster.Config.Host, "--certificate-authority="+all.cluster.Dir+"/ca.crt",
			"--token="+strings.TrimSpace(token), "create", "--dry-run=server", "--validate=false", "-f", manifest(t, object))
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("an agent's %s gave %v, want %q", object, err, want)
		}
	}
}

func (all *troubles) survivesItsLeader() {
	t, d := all.t, all.stuck
	for _, app := range []*scenario.App{all.spared.App, all.unselected.App, all.badImage.App, all.hung, all.dead, all.dangling, all.absent} {
		must(t, all.cluster.DeleteNamespace(t.Context(), app.Namespace))
	}
	all.upgrade("--reuse-values", "--set", "heal.timeout=25s,keepIncidents=20s")
	breakIt := func() {
		must(t, d.Edit(t.Context(), func(deployment *appsv1.Deployment) {
			deployment.Spec.Template.Spec.Containers[0].Command = []string{"sh", "-c", migration}
		}))
	}
	breakIt()
	must(t, d.Wait(t.Context(), "the sound revision to be retired", func(ctx context.Context) error {
		if pod, err := d.ReadyPod(ctx); err == nil {
			return fmt.Errorf("%s serves", pod.Name)
		}
		return nil
	}))
	// What was begun is marked on the objects, and not in the incidents.
	all.killLeader()
	d.kubectl("delete", "volumeincidents", "--all")
	pod := d.migrating("app")
	all.leavesAMigrationAlone(pod)
	d.endMigration(pod, "app", 1)
	all.await(d.Namespace, "unfinished-repair", "RolledBack", true)
	d.serves("v2")

	breakIt()
	all.await(d.Namespace, "rollout-deadlock", "RevisionFailed", false)
	d.serves("v2")
	d.kubectl("rollout", "undo", theDeployment)
	all.await(d.Namespace, "rollout-deadlock", "RevisionFailed", true)
}

// leavesAMigrationAlone waits until the controller has looked twice since heal.timeout ran out.
func (all *troubles) leavesAMigrationAlone(pod string) {
	t, d := all.t, all.stuck
	must(t, d.Wait(t.Context(), "the controller to look again", func(context.Context) error {
		if looks := strings.Count(all.logs(), "pod "+pod+" is in its first run"); looks < 2 {
			return fmt.Errorf("it has seen the migration %d times:\n%s", looks, all.logs())
		}
		return nil
	}))
	incident := all.await(d.Namespace, "unfinished-repair", "StillStarting", false)
	if reason := incident.Status.Outcome.Reason; !strings.Contains(reason, "first run") || !strings.Contains(reason, "--undo") {
		t.Errorf("the incident says %q", reason)
	}
	if still := d.migrating("app"); still != pod {
		t.Errorf("pod %s was replaced by %s", pod, still)
	}
}

func (all *troubles) failsOverAndLeaves() {
	t, d := all.t, all.stuck
	lost, err := d.Node(t.Context())
	must(t, err)
	must(t, lost.Partition(t.Context()))
	if incident := all.await(operatorNamespace, "node-lost", "NotFenced", false); !strings.Contains(incident.Status.Warning, "Six minutes") {
		t.Errorf("the incident does not warn of Kubernetes' own forced detach: %+v", incident.Status)
	}
	if holder := all.cluster.Cloud.Holder(d.Volume.Handle); holder != lost.Name {
		t.Errorf("the disk of a node that is only cut off is with %q", holder)
	}
	must(t, lost.PowerOff(t.Context()))
	all.await(operatorNamespace, "node-lost", "Repaired", true)
	d.serves("v2")

	must(t, lab.Wait(t.Context(), "the resolved incidents of the rollouts to expire", func(context.Context) error {
		if left := d.kubectl("get", "volumeincidents", "-o", "name"); strings.Contains(left, "rollout-deadlock") {
			return fmt.Errorf("there are %s", left)
		}
		return nil
	}))

	taints := func() string { return kubectl(t, all.cluster, "get", "nodes", "-o", "jsonpath={..taints}") }
	if !strings.Contains(taints(), "out-of-service") {
		t.Errorf("a node that is still off has the taints %s", taints())
	}
	all.helm.run("uninstall", "unmoor")
	if strings.Contains(taints(), "out-of-service") {
		t.Errorf("the uninstall left the taints %s", taints())
	}
	if left := kubectl(t, all.cluster, "get", "clusterroles,roles,validatingadmissionpolicies,leases,jobs", "-A", "-o", "name"); strings.Contains(left, "/unmoor") {
		t.Errorf("the uninstall left some of:\n%s", left)
	}
	must(t, lab.Wait(t.Context(), "the incidents to go with their definition", func(ctx context.Context) error {
		_, err := all.cluster.Kubectl(ctx, "delete", "-f", chartDir+"/crds", "--timeout=20s")
		return err
	}))
}
