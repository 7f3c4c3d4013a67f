//go:build guest && linux

package guest_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/test/guest"
)

func TestSlowHealthyPodsOfARealKubelet(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	export, disk := k.NFSServer().Export("a"), k.LUN(guest.LUNOptions{}).Paths[0].Device
	k.Format(disk, "ext4")
	k.DiskClaim("disk", disk)
	const script = "echo x >/data/f; exec sleep 9999"
	pods := []*corev1.Pod{
		k.NFSPod("nfs", export, "pv", "vers=4.1", script),
		k.RunPod("disk", guest.PodSpec("disk", script)),
	}
	k.Await(time.Minute, "grep x "+export.Dir+"/pv/f && grep x /var/lib/kubelet/plugins/*/csi/*/*/globalmount/f")

	doctor := k.Admin("doctor", "--inspect-nodes", "--image", guest.HelperImage, "-o", "json")
	if doctor.Code != 0 || !strings.Contains(doctor.Text(), `"unseen": []`) {
		t.Error("doctor found trouble, or could not see everything")
	}
	if !strings.Contains(k.Kubectl("get", "events", "-A"), "Started container helper") {
		t.Error("doctor ran no helper pod")
	}

	k.Kubectl("delete", "pods", "nfs", "disk", "--wait=false")
	for _, pod := range pods {
		k.WaitGone(pod, time.Minute)
	}
}

func TestSlowPodOfARealKubeletReturnsAfterAPowerCut(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	export := k.NFSServer().Export("a")
	k.NFSPod("app", export, "pv", "vers=3", "echo started >>/data/f; exec sleep 9999")
	k.Await(time.Minute, "grep started "+export.Dir+"/pv/f")
	k.StopKubelet()
	k.PowerCut()
	k.Rejoin()
	k.Until(2*time.Minute, "the pod to start again", func() bool {
		return k.ReadFile(export.Dir+"/pv/f") == "started\nstarted\n"
	})
}
