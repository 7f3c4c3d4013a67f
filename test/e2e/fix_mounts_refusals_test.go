//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

func TestFixSparesMounts(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T){
		"slow": sparesSlowFUSE, "shared": sparesSharedConnection, "in grace": sparesPodInGrace,
		"no eviction": sparesPodThatMayNotBeEvicted, "recreated": sparesRecreatedPod,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func sparesSlowFUSE(t *testing.T) {
	m := stageMount(t, scenario.Deploy, scenario.Options{Volume: lab.VolumeOptions{FUSE: true}}, "pod/FIRST")
	// A mount inside the volume keeps the driver from unmounting, so the deleted pod stays for as long as the test needs.
	pin := m.volumeDir() + "/mount/pin"
	_, err := m.Home().Run(t.Context(), "sh", "-c", `mkdir "$0" && mount -t tmpfs pin "$0"`, pin)
	must(t, err)
	m.kubectl("delete", "pod", m.First.Name, "--grace-period=1", "--wait=false")
	m.awaitBackOff()
	must(t, m.Home().SlowFUSE(m.Volume, 7*time.Second))

	const reason = "is not hung: its daemon answered"
	refusal := m.refuses(anyRisk...)
	// The driver's own try at the unmount can be what stops a run, before the daemon is asked.
	for tries := 1; tries < 3 && !strings.Contains(refusal.text(), reason); tries++ {
		refusal = m.refuses(anyRisk...)
	}
	refusal.says(reason)
	must(t, m.Home().ResumeFUSE(t.Context(), m.Volume))
	m.wantConnected()
	_, err = m.Home().Run(t.Context(), "umount", pin)
	must(t, err)
}

func sparesSharedConnection(t *testing.T) {
	m := stageMount(t, scenario.Deploy, scenario.Options{Volume: lab.VolumeOptions{SharedFUSE: true}}, "pod/FIRST")
	m.kubectl("create", "-f", manifest(t, barePod(m, "neighbour")))
	m.kubectl("wait", "pod/neighbour", "--for=condition=Ready", "--timeout=3m")
	must(t, m.Home().StopFUSE(t.Context(), m.Volume))
	m.kubectl("delete", "pod", m.First.Name, "--grace-period=1", "--wait=false")
	m.awaitOverdue()

	m.refuses(anyRisk...).says("neighbour")
	must(t, m.Home().ResumeFUSE(t.Context(), m.Volume))
	if marker := m.kubectl("exec", "neighbour", "--", "cat", "/data/marker"); marker != m.Volume.Handle {
		t.Errorf("the neighbour reads %q", marker)
	}
}

// barePod has no controller, and mounts the app's claim on the first pod's node.
func barePod(m *stuckMount, name string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `}, spec: {nodeName: ` + m.Home().Name + `, dnsPolicy: Default, terminationGracePeriodSeconds: 1,
  containers: [{name: app, image: "` + lab.ImageV1 + `", imagePullPolicy: Never, command: [sleep, "3600"], volumeMounts: [{name: data, mountPath: /data}]}],
  volumes: [{name: data, persistentVolumeClaim: {claimName: ` + m.Volume.Claim + `}}]}}`
}

func sparesPodInGrace(t *testing.T) {
	m := stageMount(t, scenario.Deploy, scenario.Options{Volume: lab.VolumeOptions{FUSE: true}, Deployment: func(d *appsv1.Deployment) {
		// It ignores SIGTERM, as a pod does that is still saving its work.
		d.Spec.Template.Spec.Containers[0].Command = []string{"sh", "-c", "httpd -f -p 8080 -h /tmp & wait"}
	}}, "pod/FIRST")
	must(t, m.Home().StopFUSE(t.Context(), m.Volume))
	m.kubectl("delete", "pod", m.First.Name, "--grace-period=600", "--wait=false")

	m.refuses(anyRisk...).says("inside its grace period")
	must(t, m.Home().ResumeFUSE(t.Context(), m.Volume))
	m.wantConnected()
	m.kubectl("delete", "pod", m.First.Name, "--grace-period=1", "--wait=false")
}

func sparesPodThatMayNotBeEvicted(t *testing.T) {
	m := stageMount(t, scenario.Deploy, scenario.Options{Volume: lab.VolumeOptions{FUSE: true}}, "pvc/app")
	m.kubectl("create", "-f", manifest(t, barePod(m, "bare")))
	m.kubectl("create", "poddisruptionbudget", "all-up", "--selector=app=app", "--min-available=1")
	m.kubectl("wait", "pod/bare", "--for=condition=Ready", "--timeout=3m")
	m.kubectl("wait", "pdb/all-up", "--for=jsonpath={.status.currentHealthy}=1", "--timeout=3m")
	must(t, m.Home().KillFUSE(t.Context(), m.Volume))

	m.refuses(anyRisk...).says("all-up", "No controller")
	if deleted := m.kubectl("get", "pod/bare", "-o", "jsonpath={.metadata.deletionTimestamp}"); deleted != "" {
		t.Errorf("the bare pod was deleted at %s", deleted)
	}
}

func sparesRecreatedPod(t *testing.T) {
	m := stageMount(t, scenario.HungStatefulSet, scenario.Options{}, "pod/FIRST")
	m.awaitOverdue()
	asking := m.ask(m.command("fix", "--allow", "disruptive,lossy")...)
	must(t, m.Home().ResumeFUSE(t.Context(), m.Volume))
	must(t, m.Wait(t.Context(), "a new pod of the same name", m.CheckMarker))
	// The new pod's mount hangs too, and the kernel may have given it the old one's number.
	next, err := m.ReadyPod(t.Context())
	must(t, err)
	node := m.cluster.Node(next.Spec.NodeName)
	must(t, node.StopFUSE(t.Context(), m.Volume))

	asking.answer("y").exits(1).says("cleared")
	must(t, node.ResumeFUSE(t.Context(), m.Volume))
	must(t, m.CheckMarker(t.Context()))
	if now, err := m.ReadyPod(t.Context()); err != nil || now.UID != next.UID || len(m.changes()) > 0 {
		t.Errorf("the new pod was touched: %v, %q", err, m.changes())
	}
	m.wantTidy()
}
