//go:build e2e && linux

package e2e

import "testing"

// waiting is all that the kubelet of a pod which cannot have its disk may say, after two minutes.
var waiting = atMost("mount-timeout")

func TestDiagnosisFromObjects(t *testing.T) {
	t.Parallel()
	diagnose(t, &ward{cluster: sharedCluster(t)},
		row{scenario: "healthy"},
		row{scenario: "rollout-deadlock", objects: shows("rollout-deadlock"), log: waiting},
		row{scenario: "rollout-deadlock-one-pod", objects: shows("rollout-deadlock")},
		row{scenario: "shared-claim", objects: shows("shared-rwo-claim"), log: waiting},
		row{scenario: "unbound-claim", objects: shows("claim-unbound")},
		row{scenario: "claim-deleted", objects: shows("deletion-blocked")},
		row{scenario: "missing-secret", objects: shows("missing-secret"), log: shows("missing-secret")},
		row{scenario: "volume-elsewhere", objects: shows("zone-conflict")},
		// Only the provider can tell a disk that is not attached from one that the node cannot find.
		row{scenario: "stale-attach", objects: shows("device-path-mismatch"), log: shows("device-path-mismatch")},
		row{scenario: "stale-attach-ebs", objects: shows("device-path-mismatch"), log: shows("device-path-mismatch")},
	)
}

func TestDiagnosisOfFUSE(t *testing.T) {
	t.Parallel()
	terminating := shows("stuck-terminating")
	diagnose(t, &ward{cluster: sharedCluster(t)},
		row{scenario: "dead-fuse-recovers"},
		row{scenario: "dead-fuse", objects: terminating, log: shows("dead-mount"), scan: shows("dead-mount")},
		// The kubelet may trip over it when it measures the volume.
		row{scenario: "dead-fuse-running", log: atMost("dead-mount"), scan: shows("dead-mount")},
		// The kubelet is silent until its call times out, after two minutes.
		row{scenario: "hung-fuse", objects: terminating, logged: "DeadlineExceeded", log: shows("hung-mount"), scan: shows("hung-mount")},
		// All that it logs of this one is a container that does not end, which need not be a volume's fault.
		row{scenario: "hung-fuse-blocked", objects: terminating, logged: "DeadlineExceeded", log: atMost("stuck-terminating"), scan: shows("hung-mount")},
	)
}

func inPrivateWard(course func(*testing.T, *ward)) func(*testing.T) {
	return func(t *testing.T) { course(t, &ward{cluster: privateCluster(t), private: true}) }
}

func kubeletStopAndPowerLoss(t *testing.T, w *ward) {
	diagnose(t, w,
		row{scenario: "forced-recovers"},
		// The new pod runs, so the objects look healthy. The disk has been pulled from under the old pod's mounts.
		row{scenario: "forced-record-lost", log: shows("volume-metadata-lost"), scan: shows("volume-metadata-lost")},
	)
	diagnose(t, w,
		row{scenario: "dead-node-statefulset", objects: shows("node-lost")},
		row{scenario: "dead-node-deployment", objects: shows("node-lost"), log: waiting},
		row{scenario: "dead-node-forced", objects: shows("node-lost"), log: waiting},
	)
}

func rebootAndDriverLoss(t *testing.T, w *ward) {
	// These break no node, but their attachments would show in every other test's dump of the shared cluster.
	diagnose(t, w,
		row{scenario: "dangling-attach", objects: shows("dangling-attachment"), log: waiting},
		row{scenario: "dangling-attach-ebs", objects: shows("dangling-attachment"), log: waiting},
	)
	diagnose(t, w,
		// The objects show only that node-a keeps the disk, and without the record it does not.
		row{scenario: "orphan", objects: shows("attached-elsewhere"), log: shows("orphaned-pod-dir"), scan: shows("orphaned-pod-dir")},
		row{scenario: "orphan-record-lost", log: shows("orphaned-pod-dir"), scan: shows("orphaned-pod-dir")},
	)
	diagnose(t, w,
		// The driver stays listed in its CSINode, and its mounts are sound.
		row{scenario: "forced-driver-down", objects: shows("attached-elsewhere"), log: shows("driver-unavailable")},
	)
}

func healthAndShutdown(t *testing.T, w *ward) {
	wantQuietChurn(t, w.cluster)
	diagnose(t, w, row{scenario: "node-shut-down", scan: shows("leftover-mounts")})
}
