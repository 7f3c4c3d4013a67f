//go:build e2e && linux

package e2e

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These are the controls of TestRescue: without a rescue, the data is lost.

func (s *site) awaitDestroyed(d disk) {
	s.t.Helper()
	s.await("the disk and its PV to go", func() bool {
		_, err := s.cluster.Client.CoreV1().PersistentVolumes().Get(s.t.Context(), d.pv, metav1.GetOptions{})
		return apierrors.IsNotFound(err) && !s.cluster.Cloud.Exists(d.handle)
	})
}

func disksGoWithTheirPod(s *site) {
	s.create(s.claim("data"), s.claim("logs"), podOn("app", "data", "logs"))
	data, logs := s.fill("data"), s.fill("logs")
	// To delete the PV first does not spare its disk.
	s.remove("pv/"+logs.pv, "pvc/logs", "pvc/data")
	s.wantData(data, "data")
	s.remove("pod/app")
	s.awaitDestroyed(data)
	s.awaitDestroyed(logs)
}

func theRivalTakesAnOpenVolume(s *site) {
	s.create(s.claim("data"))
	var d disk
	s.await("a PV", func() bool {
		d.pv = s.pvc("data").Spec.VolumeName
		return d.pv != ""
	})
	for _, policy := range []string{"Retain", "Delete", "Retain"} {
		s.setPolicy(d, policy)
		s.await("the provisioner's finalizer to follow "+policy, func() bool {
			const finalizer = "external-provisioner.volume.kubernetes.io/finalizer"
			return slices.Contains(s.volume(d).Finalizers, finalizer) == (policy == "Delete")
		})
	}
	rival := s.addRival()
	s.remove("pvc/data")
	s.awaitReleased(d)
	s.kubectl("patch", "pv", d.pv, "-p", `{"spec": {"claimRef": null}}`)
	s.await("the rival to take the PV", func() bool {
		ref := s.volume(d).Spec.ClaimRef
		return ref != nil && ref.UID == rival.UID
	})
}
