//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func bringsBackAGoneClaim(s *site) {
	d := s.deployment()
	s.remove("pvc/data", "pod/"+s.pods()[0].Name)
	s.awaitReleased(d)
	s.run(0, s.rescue("pvc/data", "--yes")...)
	s.wantRescued(d)
}

// savesADiskThatOnlyItsPodKeeps begins with the usual advice for a Terminating PVC.
func savesADiskThatOnlyItsPodKeeps(s *site) {
	d := s.deployment()
	pod, _ := s.awaitPod("data")
	s.remove("pvc/data")
	s.kubectl("patch", "pvc/data", "-p", `{"metadata": {"finalizers": null}}`)
	s.awaitReleased(d)
	s.run(1, "doctor", "-n", s.namespace).says("do not stop its pods", "unmoor rescue")
	s.run(0, s.rescue("pvc/data", "--yes")...)
	s.wantRescued(d)
	if now, _ := s.awaitPod("data"); now.UID != pod.UID {
		s.t.Error("the pod was replaced")
	}
}

func bindsAPendingClaim(s *site) {
	d := s.released()
	s.create(s.claim("data"))
	pending := s.pvc("data")
	s.run(0, s.rescue("pvc/data", "--yes")...)
	s.wantReadable(d, "data")
	if s.pvc("data").UID != pending.UID {
		s.t.Error("the PVC was replaced")
	}
}

func (s *site) wantReleased(disks ...disk) {
	s.t.Helper()
	for _, d := range disks {
		if pv := s.volume(d); pv.Status.Phase != corev1.VolumeReleased || pv.Spec.ClaimRef.UID != d.claim.UID {
			s.t.Errorf("pv/%s is %s, with the claimRef %v", d.pv, pv.Status.Phase, pv.Spec.ClaimRef)
		}
	}
}

func offersAnotherName(s *site) {
	old := s.released()
	current := s.deployment()
	unchanged := s.undisturbed(current)
	for _, target := range []string{"pvc/data", "pv/" + old.pv} {
		s.run(3, s.rescue(target, disruptive...)...).says("pv/"+old.pv, "--to")
	}
	s.run(3, s.rescue("pv/"+old.pv, "--to", s.namespace+"/data", "--yes")...)
	s.wantReleased(old)

	s.run(0, s.rescue("pv/"+old.pv, "--to", s.namespace+"/old", "--yes")...)
	s.wantReadable(old, "old")
	s.wantData(current, "data")
	unchanged()
}

func choosesNoneOfSeveral(s *site) {
	first, second := s.released(), s.released()
	s.run(3, s.rescue("pvc/data", disruptive...)...).says(first.pv, second.pv, "64Mi")
	s.wantReleased(first, second)

	s.run(0, s.rescue("pv/"+first.pv, "--yes")...)
	s.wantReadable(first, "data")
	s.wantReleased(second)
}

// snapshotCRD has only the names of the real one.
const snapshotCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: volumesnapshots.snapshot.storage.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: snapshot.storage.k8s.io, scope: Namespaced, names: {kind: VolumeSnapshot, plural: volumesnapshots},
    versions: [{name: v1, served: true, storage: true,
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func snapshotOf(claim string) string {
	return fmt.Sprintf(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: nightly-%s},
  spec: {source: {persistentVolumeClaimName: %[1]s}}, status: {readyToUse: true, restoreSize: 64Mi}}`, claim)
}

func listsSnapshotsOfALostDisk(s *site) {
	s.create(s.claim("data"), podOn("app", "data"))
	d := s.fill("data")
	s.remove("pvc/data", "pod/app")
	s.awaitDestroyed(d)
	s.run(1, s.rescue("pvc/data", disruptive...)...).says("gone")

	s.kubectl("apply", "--validate=false", "-f", manifest(s.t, snapshotCRD))
	s.kubectl("wait", "--for=condition=Established", "crd/volumesnapshots.snapshot.storage.k8s.io")
	s.create(snapshotOf("data"), snapshotOf("logs"))
	p := s.run(1, s.rescue("pvc/data", disruptive...)...).says("gone", "nightly-data")
	if strings.Contains(p.text(), "nightly-logs") {
		s.t.Error("it lists the VolumeSnapshot of another PVC")
	}
}
