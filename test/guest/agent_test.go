//go:build guest && linux

package guest_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/test/guest"
)

func startAgent(t *testing.T, k *guest.Cluster, flags ...string) {
	t.Helper()
	k.Kubectl("apply", "-f", "../../deploy/chart/crds")
	k.Kubectl("create", "clusterrolebinding", "agent", "--clusterrole=cluster-admin", "--serviceaccount=default:default")
	// The guest has no kube-proxy, and so no route to the API server's Service.
	api, err := url.Parse(k.Must("grep -o 'https://[0-9.:]*' /opt/bin/admin.kubeconfig"))
	if err != nil {
		t.Fatal(err)
	}
	agent := corev1.Container{
		Name: "agent", Image: guest.HelperImage, SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
		Args: append([]string{"agent", "-n", "default", "--node", guest.NodeName}, flags...),
		Env: []corev1.EnvVar{
			{Name: "KUBERNETES_SERVICE_HOST", Value: api.Hostname()}, {Name: "KUBERNETES_SERVICE_PORT", Value: api.Port()},
		},
	}
	k.RunPod("agent", corev1.PodSpec{
		HostPID: true, HostNetwork: true, DNSPolicy: corev1.DNSDefault, Containers: []corev1.Container{agent},
	})
}

func TestSlowTheAgentFreesAnNFSPodUnlessItOptsOut(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	server := k.NFSServer()
	healed := k.NFSPod("healed", server.Export("a"), "pv", "vers=4.2", guest.DirtyWriter)
	spared := k.NFSPod("spared", server.Export("b"), "pv", "vers=4.2", guest.DirtyWriter)
	k.Kubectl("annotate", "pod", spared.Name, "unmoor.io/heal=false")
	server.CutOff()
	deleteStuck(t, k, healed, spared)
	startAgent(t, k, "--allow", "lossy")
	k.WaitGone(healed, 2*time.Minute)
	incidents := k.Kubectl("get", "volumeincidents", "-o", "yaml")
	if k.Gone(spared) || !strings.Contains(incidents, "OptedOut") {
		t.Errorf("the pod that opted out is gone, or no incident says why it stays: %s", incidents)
	}
}

// awaitIncidents takes, by pod, the cause of the only open incidents. Each must name its pod's PVC.
func awaitIncidents(t *testing.T, k *guest.Cluster, want map[string]string) {
	t.Helper()
	var last map[string]string
	k.Until(2*time.Minute, fmt.Sprint("the incidents ", want), func() bool {
		k.Sleep(2 * time.Second)
		var list v1alpha1.VolumeIncidentList
		if err := json.Unmarshal([]byte(k.Kubectl("get", "volumeincidents", "-A", "-o", "json")), &list); err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for _, i := range list.Items {
			if pod := i.Spec.Subject.Name; !meta.IsStatusConditionTrue(i.Status.Conditions, v1alpha1.ConditionResolved) {
				if got[pod] += i.Spec.Cause; !strings.Contains(fmt.Sprint(i.Status.Evidence), "persistentvolumeclaim/data-"+pod) {
					got[pod] += " with no PVC"
				}
			}
		}
		if !maps.Equal(got, last) {
			t.Log(got, "\n", k.Kubectl("get", "volumeincidents", "-A", "-o", "wide"))
		}
		last = got
		return maps.Equal(got, want)
	})
}

func TestSlowTheAgentReportsBrokenVolumes(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	export, quick := k.NFSServer().Export("a"), guest.LUNOptions{ReplacementTimeout: time.Second}
	plain, mapped := k.LUN(quick), k.LUN(quick)
	m := mapped.Multipath()
	k.NFSClaim("data-stale", export, "stale", "vers=4.1")
	k.RunPod("stale", guest.PodSpec("data-stale", scanIdle))
	for name, device := range map[string]string{"plain": plain.Paths[0].Device, "mapped": m.Device} {
		k.Format(device, "ext4")
		k.DiskClaim("data-"+name, device)
		k.RunPod(name, guest.PodSpec("data-"+name, scanIdle))
	}
	on := func(device string) string { return "cd $(findmnt -fno TARGET " + device + "); " }
	k.Must(on(plain.Paths[0].Device) + commitMetadata)

	k.Must("rmdir " + export.Dir + "/stale")
	plain.CutOff()
	mapped.CutOff()
	plain.Paths[0].WaitOffline()
	m.WaitPaths(0)
	k.Run(on(plain.Paths[0].Device) + commitMetadata)
	startAgent(t, k)
	awaitIncidents(t, k, map[string]string{"stale": "dead-mount", "plain": "disk-offline", "mapped": "disk-offline"})

	plain.Restore()
	mapped.Restore()
	plain.Paths[0].WaitRunning()
	m.WaitPaths(1)
	k.Must(on(m.Device) + "! fallocate -l 1G f")
	awaitIncidents(t, k, map[string]string{"stale": "dead-mount", "plain": "read-only-remount", "mapped": "volume-full"})

	doctor := k.Admin("doctor", "--inspect-nodes", "--image", guest.HelperImage).Text()
	for _, want := range []string{
		"[dead-mount]", "[read-only-remount]", "[volume-full]", "data-stale", "data-plain", "data-mapped",
	} {
		if !strings.Contains(doctor, want) {
			t.Errorf("doctor does not say %q", want)
		}
	}
}
