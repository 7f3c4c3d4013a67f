//go:build guest && linux

package guest_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/test/guest"
)

// deleteStuck deletes pods, and waits until the kubelet has had its time to kill them.
func deleteStuck(t *testing.T, k *guest.Cluster, pods ...*corev1.Pod) {
	t.Helper()
	for _, pod := range pods {
		k.Kubectl("delete", "pod", pod.Name, "--wait=false", "--grace-period=1")
	}
	k.Sleep(5 * time.Second)
	for _, pod := range pods {
		if k.Gone(pod) {
			t.Fatalf("pod %s was not stuck", pod.Name)
		}
	}
}

func fixPod(t *testing.T, k *guest.Cluster, pod *corev1.Pod, code int, words ...string) {
	t.Helper()
	fix := k.Admin("fix", "pod/"+pod.Name, "--yes", "--allow", "lossy", "--image", guest.HelperImage, "--timeout", "3m")
	t.Logf("fix of pod %s took %v on the guest's clock", pod.Name, fix.Took)
	if gone := k.Gone(pod); fix.Code != code || gone != (code == 0) {
		t.Fatalf("the exit code is %d, want %d; the pod is gone: %v", fix.Code, code, gone)
	}
	for _, word := range words {
		if !strings.Contains(fix.Text(), word) {
			t.Errorf("fix does not say %q", word)
		}
	}
}

// A kubelet is costly to emulate, so CI's one boot of it has one case of each repair. The slow tests have the rest.
func TestFixRepairsPodsOfARealKubelet(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	export, failing := k.NFSServer().Export("a"), k.NFSServer()
	lun := k.LUN(guest.LUNOptions{ReplacementTimeout: time.Second})
	k.Format(lun.Paths[0].Device, "ext4")
	k.DiskClaim("aborted", lun.Paths[0].Device)
	k.NFSClaim("stale", export, "stale", "vers=4.1")
	stale, aborted := deployLedger(t, k, "stale"), deployLedger(t, k, "aborted")
	hung := k.NFSPod("hung", failing.Export("b"), "pv", "vers=4.1", guest.DirtyWriter)

	aborted.await("-2")
	lun.CutOff()
	stale.goStale(export)()
	aborted.await("failed")
	lun.Restore()
	stale.isRestaged()
	lun.Paths[0].WaitRunning()
	aborted.isRestaged()

	failing.CutOff()
	deleteStuck(t, k, hung)
	fixPod(t, k, hung, 0)

	k.PowerCut()
	wantAcknowledged(t, k.ReadFile(export.Dir+"/stale/ledger"), stale.acknowledged)
	wantAcknowledged(t, ledgerOnLUN(k.Guest, lun), aborted.acknowledged)
}

func TestSlowFixFreesNFSPodsOfARealKubelet(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	server := k.NFSServer()
	shared := server.Export("shared")
	dirty := k.NFSPod("dirty", server.Export("own"), "pv", "vers=4.1", guest.DirtyWriter)
	one := k.NFSPod("one", shared, "one", "vers=3", guest.DirtyWriter)
	two := k.NFSPod("two", shared, "two", "vers=3", "exec sleep 9999")
	server.CutOff()
	deleteStuck(t, k, dirty, one)

	fixPod(t, k, dirty, 0, "A force is no fence")
	if events := k.Kubectl("get", "events", "-A"); !strings.Contains(events, "UnmountForced") {
		t.Errorf("there is no Event of the force: %s", events)
	}
	fixPod(t, k, one, 3, "pods default/one and default/two", "delete --wait=false pod/two")
	deleteStuck(t, k, two)
	fixPod(t, k, one, 0)
	k.WaitGone(two, time.Second)
}

func TestSlowFixFreesAMultipathPodOfARealKubelet(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	lun := k.LUN(guest.LUNOptions{ReplacementTimeout: time.Second})
	m := lun.Multipath()
	k.Format(m.Device, "ext4")
	k.DiskClaim("disk", m.Device)
	pod := k.RunPod("app", guest.PodSpec("disk", "while sleep 1; do echo x | dd of=/data/f conv=fsync; done"))
	lun.CutOff()
	m.WaitPaths(0)
	deleteStuck(t, k, pod)
	fixPod(t, k, pod, 0, "multipath map "+m.Name)
	if table := k.Must("dmsetup table " + m.Name); !strings.Contains(table, "queue_if_no_path") {
		t.Errorf("the map no longer queues: %s", table)
	}
}
