//go:build e2e && linux

package e2e

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// anyChange matches each write but those of Events, Leases, access reviews and probe pods.
const anyChange = `^(POST|PUT|PATCH|DELETE) .*/(persistentvolume|pods/app-|deployments/|statefulsets/)`

// rescueThroughKills kills each run after its first change, until one has nothing left to change.
func (s *site) rescueThroughKills(d disk, target string) {
	s.t.Helper()
	const atLeast, atMost = 7, 25
	for kills := range atMost {
		p := killedAfter(s.t, s.cluster, anyChange, s.rescue(target, disruptive...))
		_ = p.cmd.Wait() // the code tells
		if p.cmd.ProcessState.ExitCode() != killed {
			if p.exits(0); kills < atLeast {
				s.t.Errorf("it was killed only %d times", kills)
			}
			return
		}
		p.exits(killed)
		if !s.cluster.Cloud.Exists(d.handle) {
			s.t.Fatalf("the disk is gone after kill %d", kills+1)
		}
		// To remove its Lease spares the wait for that to expire. Meanwhile the controllers act on the change.
		must(s.t, s.cluster.Client.CoordinationV1().Leases(s.namespace).
			DeleteCollection(s.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		time.Sleep(time.Second)
	}
	s.t.Fatalf("it is not done after %d runs", atMost)
}

func killedOverAStatefulSet(s *site) {
	d := s.statefulSet(1, "Delete")[0]
	s.remove("pvc/" + d.claim.Name)
	s.rescueThroughKills(d, "pvc/"+d.claim.Name)
	s.wantRescued(d)
}

func killedOverAVolumeAndItsClaim(s *site) {
	d := s.deployment()
	s.remove("pv/"+d.pv, "pvc/data")
	s.rescueThroughKills(d, "pv/"+d.pv)
	s.wantRescued(d)
}

func killedOverAVolume(s *site) {
	d := s.deployment()
	s.remove("pv/" + d.pv)
	s.rescueThroughKills(d, "pv/"+d.pv)
	s.wantRescued(d)
	s.wantReplicas("deployment/app", "1")
}

// rescueLosingThePod deletes the pod as soon as the rescue has made the request, and keeps the API server from the
// rescue until the controllers have had time to act on that.
func (s *site) rescueLosingThePod(d disk, request string) {
	s.t.Helper()
	pod, _ := s.awaitPod(d.claim.Name)
	s.remove("pvc/" + d.claim.Name)
	deleted := make(chan error, 1)
	tripwire(s.t, s.cluster, request, func() {
		deleted <- s.cluster.Client.CoreV1().Pods(s.namespace).Delete(s.t.Context(), pod.Name, metav1.DeleteOptions{})
		time.Sleep(4 * time.Second)
	}).run(0, s.rescue("pvc/"+d.claim.Name, disruptive...)...)
	if len(deleted) == 0 {
		s.t.Fatalf("no request matched %q", request)
	}
	must(s.t, <-deleted)
	s.wantRescued(d)
}

func outlastsTheDeploymentsPod(s *site) {
	s.rescueLosingThePod(s.deployment(), "^(PATCH|PUT) .*/persistentvolumes/")
}

func outlastsTheStatefulSetsPod(s *site) {
	s.rescueLosingThePod(s.statefulSet(1, "Delete")[0], "^GET .*/pods/unmoor-probe")
}

// outrunsAStoppingPod begins when the pod has been deleted, so that it can be given no finalizer.
func outrunsAStoppingPod(s *site) {
	d := s.statefulSet(1, "Delete")[0]
	// This keeps the pod, as a long shutdown would.
	s.kubectl("patch", "pod/app-0", "-p", `{"metadata": {"finalizers": ["lab.unmoor.test/slow"]}}`)
	s.remove("pvc/"+d.claim.Name, "pod/app-0")
	p := s.start(s.rescue("pvc/"+d.claim.Name, "--yes")...)
	s.await("the PV to be reserved", func() bool { return s.volume(d).Spec.ClaimRef.UID != d.claim.UID })
	s.kubectl("patch", "pod/app-0", "-p", `{"metadata": {"finalizers": null}}`)
	p.exits(0)
	s.wantRescued(d)
}

// outrunsGitOps has a tool make the PVC again, with no volumeName, the moment that the old one has gone.
func outrunsGitOps(s *site) {
	tools := map[string]string{
		"Argo CD": `annotations: {argocd.argoproj.io/tracking-id: "shop:/PersistentVolumeClaim:` + s.namespace + `/argo"}`,
		"Flux":    `labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux-system}`,
		"Helm":    `labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: shop}`,
	}
	s.create(s.claim("argo", tools["Argo CD"]), s.claim("flux", tools["Flux"]), s.claim("helm", tools["Helm"]),
		deploymentOn("argo", "flux", "helm"))
	disks := []disk{s.fill("argo"), s.fill("flux"), s.fill("helm")}
	s.remove("pvc/argo", "pvc/flux", "pvc/helm")

	var syncing sync.WaitGroup
	ctx, stop := context.WithCancel(s.t.Context())
	defer syncing.Wait()
	defer stop()
	syncing.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			// It fails for as long as there is a PVC of that name.
			_, _ = s.cluster.Client.CoreV1().PersistentVolumeClaims(s.namespace).
				Create(ctx, s.plainClaim("argo"), metav1.CreateOptions{})
		}, 20*time.Millisecond)
	})
	s.run(0, s.rescue("pvc/argo", disruptive...)...).says(
		"Argo CD", "Prune=false", "Flux", "kustomize.toolkit.fluxcd.io/prune", "Helm", "helm.sh/resource-policy")
	s.wantRescued(disks...)
}
