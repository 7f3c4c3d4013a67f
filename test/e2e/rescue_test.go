//go:build e2e && linux

package e2e

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
)

// rescuesAtOnce keeps TestRescue from starving the other tests of the shared cluster.
const rescuesAtOnce = 12

var (
	retains = class{retains: true}
	waits   = class{waits: true}
)

func TestRescue(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	var running errgroup.Group
	running.SetLimit(rescuesAtOnce)
	// The longest come first.
	for _, test := range []struct {
		name  string
		class class
		run   func(*site)
	}{
		{"killed/PV and PVC of a Deployment", class{}, killedOverAVolumeAndItsClaim},
		{"killed/PV of a Deployment", class{}, killedOverAVolume},
		{"killed/PVC of a StatefulSet", waits, killedOverAStatefulSet},
		{"pvc/StatefulSet", waits, rescuesAMiddleReplica},
		{"released/several PVs", retains, choosesNoneOfSeveral},
		{"pv/Deployment", class{}, rescuesTheVolumeOfADeployment},
		{"pv/StatefulSet", waits, rescuesTheVolumeOfAStatefulSet},
		{"pv/and its PVC", waits, rescuesAVolumeAndItsClaim},
		{"namespace", class{}, protectsADeletedNamespace},
		{"released/bound elsewhere", retains, offersAnotherName},
		{"released/PVC Pending", class{retains: true, waits: true}, bindsAPendingClaim},
		{"released/PVC gone", class{retains: true, waits: true}, bringsBackAGoneClaim},
		{"pvc/bare pod", class{}, goesOnAfterABarePod},
		{"pvc/Deployment", class{}, keepsWhatTheClaimHad},
		{"pvc/two of one pod", waits, rescuesBothClaimsOfAPod},
		{"pvc/rights", class{}, protectsWithFewRights},
		{"pvc/Secret deleted too", class{}, sparesAPodThatCannotRestart},
		{"pvc/budget", class{}, honoursABudget},
		{"race/pod of a Deployment deleted", class{}, outlastsTheDeploymentsPod},
		{"race/pod of a StatefulSet deleted", class{}, outlastsTheStatefulSetsPod},
		{"race/pod already stopping", class{}, outrunsAStoppingPod},
		{"race/GitOps", class{}, outrunsGitOps},
		{"released/finalizer removed", class{}, savesADiskThatOnlyItsPodKeeps},
		{"disk gone", class{}, listsSnapshotsOfALostDisk},
		{"control/disks are destroyed", waits, disksGoWithTheirPod},
		{"control/an open PV is taken", class{}, theRivalTakesAnOpenVolume},
	} {
		running.Go(func() error {
			t.Run(test.name, func(t *testing.T) {
				s := newSite(t, cluster, test.class)
				if !strings.HasPrefix(test.name, "control/") {
					s.guard()
				}
				test.run(s)
			})
			return nil
		})
	}
	must(t, running.Wait())
}

func keepsWhatTheClaimHad(s *site) {
	s.kubectl("create", "configmap", "owner")
	owner := func(name, uid string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, name: %s, uid: %q}`, name, uid)
	}
	s.kubectl("create", "configmap", "gone")
	uids := strings.Fields(s.kubectl("get", "configmap", "owner", "gone", "-o", "jsonpath={..uid}"))
	s.create(deploymentOn("data"), s.claim("data", "labels: {tier: db}", "annotations: {backup: nightly}",
		"ownerReferences: ["+owner("owner", uids[0])+", "+owner("gone", uids[1])+"]"))
	d := s.fill("data")
	// The garbage collector leaves the references of an object that is being deleted.
	s.remove("pvc/data", "configmap/gone")
	unchanged := s.undisturbed(d)

	version := s.volume(d).ResourceVersion
	s.run(1, "doctor", "-n", s.namespace).says("unmoor rescue")
	s.run(1, s.rescue("pvc/data", "--allow", "disruptive", "--dry-run")...)
	if pv := s.volume(d); pv.ResourceVersion != version {
		s.t.Errorf("a dry run changed the PV: %v", pv)
	}
	s.run(3, s.rescue("pvc/data", "--yes")...).says("data is safe", "--allow disruptive")
	s.wantSafe(d)
	unchanged()

	s.run(0, s.rescue("pvc/data", disruptive...)...).says("Delete")
	s.wantRescued(d)
	pvc := s.pvc("data")
	if !maps.Equal(pvc.Labels, d.claim.Labels) || pvc.Annotations["backup"] != "nightly" ||
		!pvc.Spec.Resources.Requests.Storage().Equal(*d.claim.Spec.Resources.Requests.Storage()) ||
		len(pvc.OwnerReferences) != 1 || pvc.OwnerReferences[0].Name != "owner" {
		s.t.Errorf("the PVC was\n%v\nand is\n%v", d.claim, pvc)
	}

	unchanged = s.undisturbed(d)
	s.run(0, s.rescue("pvc/data", disruptive...)...)
	s.run(0, "doctor", "-n", s.namespace)
	unchanged()
}

func rescuesAMiddleReplica(s *site) {
	disks := s.statefulSet(3, "Delete")
	unchanged := s.undisturbed(disks[0], disks[2])
	s.remove("pvc/data-app-1")
	s.run(3, s.rescue("pvc/data-app-1", "--yes")...).says("data is safe", "on an empty disk")
	s.run(0, s.rescue("pvc/data-app-1", disruptive...)...)
	s.wantRescued(disks...)
	unchanged()
	if generation := s.kubectl("get", "statefulset/app", "-o", "jsonpath={.metadata.generation}"); generation != "1" {
		s.t.Errorf("the StatefulSet is at generation %s", generation)
	}
}

// rescuesBothClaimsOfAPod also has a quota with no room for a third PVC.
func rescuesBothClaimsOfAPod(s *site) {
	s.create(s.claim("data"), s.claim("logs"), deploymentOn("data", "logs"))
	s.kubectl("create", "quota", "full", "--hard=persistentvolumeclaims=2")
	data, logs := s.fill("data"), s.fill("logs")
	s.remove("pvc/data", "pvc/logs")
	s.run(0, s.rescue("pvc/data", disruptive...)...).says(s.namespace + "/logs")
	s.wantRescued(data, logs)
}

func protectsWithFewRights(s *site) {
	d := s.deployment()
	s.remove("pvc/data")
	unchanged := s.undisturbed(d)

	// The command for the admin must work as it is printed.
	p := tenant(s.t, s.cluster, s.namespace, "edit").run(3, s.rescue("pvc/data", disruptive...)...).says("stop")
	unchanged()
	command := regexp.MustCompile(`kubectl .*patch .*`).FindString(p.stdout.String() + p.stderr.String())
	shell := exec.CommandContext(s.t.Context(), "/bin/sh", "-c", command)
	shell.Env = []string{
		"KUBECONFIG=" + s.cluster.Kubeconfig, "HOME=" + s.cluster.Dir, "PATH=" + filepath.Dir(s.cluster.KubectlPath()),
	}
	if out, err := shell.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", command, err, out)
	}
	s.wantSafe(d)
	s.setPolicy(d, "Delete")

	s.kubectl("create", "clusterrole", s.namespace, "--verb=get,list,patch", "--resource=persistentvolumes")
	s.kubectl("create", "clusterrolebinding", s.namespace, "--clusterrole", s.namespace, "--user", "view-"+s.namespace)
	tenant(s.t, s.cluster, s.namespace, "view").run(3, s.rescue("pvc/data", disruptive...)...).says("data is safe")
	s.wantSafe(d)
	unchanged()

	s.run(0, s.rescue("pvc/data", disruptive...)...)
	s.wantRescued(d)
}

func honoursABudget(s *site) {
	d := s.deployment()
	s.kubectl("create", "poddisruptionbudget", "always-up", "--selector=app=app", "--min-available=1")
	s.kubectl("wait", "--for=jsonpath={.status.currentHealthy}=1", "pdb/always-up")
	s.remove("pvc/data")
	unchanged := s.undisturbed(d)
	s.run(3, s.rescue("pvc/data", disruptive...)...).says("always-up")
	s.wantSafe(d)
	unchanged()

	s.remove("pdb/always-up")
	s.run(0, s.rescue("pvc/data", disruptive...)...)
	s.wantRescued(d)
}

func sparesAPodThatCannotRestart(s *site) {
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: settings}}`
	s.create(secret, s.claim("data"),
		strings.Replace(deploymentOn("data"), "command:", "envFrom: [{secretRef: {name: settings}}], command:", 1))
	d := s.fill("data")
	s.remove("pvc/data", "secret/settings")
	unchanged := s.undisturbed(d)
	s.run(3, s.rescue("pvc/data", disruptive...)...).says("settings")
	s.wantSafe(d)
	unchanged()

	s.create(secret)
	s.run(0, s.rescue("pvc/data", disruptive...)...)
	s.wantRescued(d)
}

func goesOnAfterABarePod(s *site) {
	s.create(s.claim("data", "labels: {tier: db}"), podOn("bare", "data"))
	d := s.fill("data")
	s.remove("pvc/data")
	unchanged := s.undisturbed(d)
	s.run(3, s.rescue("pvc/data", disruptive...)...).says("pod/bare")
	unchanged()

	s.remove("pod/bare")
	s.awaitReleased(d)
	s.run(1, "doctor", "-n", s.namespace).says("rescue-unfinished", "unmoor rescue")
	s.run(0, s.rescue("pvc/data", "--yes")...)
	s.wantReadable(d, "data")
	if labels := s.pvc("data").Labels; !maps.Equal(labels, d.claim.Labels) {
		s.t.Errorf("the PVC's labels are %v", labels)
	}
}

// wantReplicas checks that a workload which the rescue had to stop is at its old size.
func (s *site) wantReplicas(workload, want string) {
	s.t.Helper()
	if got := s.kubectl("get", workload, "-o", "jsonpath={.spec.replicas}"); got != want {
		s.t.Errorf("%s has %s replicas, want %s", workload, got, want)
	}
}

func rescuesTheVolumeOfADeployment(s *site) {
	d := s.deployment()
	s.remove("pv/" + d.pv)
	unchanged := s.undisturbed(d)
	s.run(3, s.rescue("pv/"+d.pv, "--yes")...).says("data is safe", "--allow disruptive")
	s.wantSafe(d)
	unchanged()
	s.run(0, s.rescue("pv/"+d.pv, disruptive...)...)
	s.wantRescued(d)
	s.wantReplicas("deployment/app", "1")
}

func rescuesTheVolumeOfAStatefulSet(s *site) {
	disks := s.statefulSet(2, "Delete")
	unchanged := s.undisturbed(disks[1])
	s.remove("pv/" + disks[0].pv)
	s.run(0, s.rescue("pv/"+disks[0].pv, disruptive...)...)
	s.wantRescued(disks...)
	unchanged()
}

func rescuesAVolumeAndItsClaim(s *site) {
	d := s.statefulSet(1, "Delete")[0]
	s.remove("pv/"+d.pv, "pvc/"+d.claim.Name)
	s.run(0, s.rescue("pvc/"+d.claim.Name, disruptive...)...)
	s.wantRescued(d)
}

func protectsADeletedNamespace(s *site) {
	s.create(s.claim("data"), s.claim("logs"), deploymentOn("data", "logs"))
	data, logs := s.fill("data"), s.fill("logs")
	// A killed rescue leaves its finalizer on the pod. That keeps the PVCs, and the namespace, until the next run.
	s.remove("pvc/data")
	killedAfter(s.t, s.cluster, "^PATCH .*/pods/", s.rescue("pvc/data", disruptive...)).exits(killed)
	must(s.t, s.cluster.DeleteNamespace(s.t.Context(), s.namespace))
	s.await("the pod to stop", func() bool { return s.pods()[0].Status.Phase == corev1.PodSucceeded })
	s.run(3, s.rescue("--all", "--yes")...).says("data is safe", "with --to",
		"kubectl create namespace "+s.namespace, "unmoor rescue -n "+s.namespace+" --all")
	s.wantSafe(data)
	s.wantSafe(logs)

	s.kubectl("wait", "--for=delete", "--timeout=3m", "namespace/"+s.namespace)
	other := &site{s.user, s.cluster, namespace(s.t, s.cluster), s.policy}
	s.run(0, "rescue", "pv/"+logs.pv, "--to", other.namespace+"/moved", "--yes")

	s.kubectl("create", "namespace", s.namespace)
	s.run(0, s.rescue("--all", "--yes")...)
	s.wantReadable(data, "data")
	other.wantReadable(logs, "moved")
}
