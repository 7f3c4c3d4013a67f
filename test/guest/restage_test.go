//go:build guest && linux

package guest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/guest"
)

// ledgerWriter appends numbered lines, and prints each once it is synced. At its first error it stops, and stays up.
const ledgerWriter = `n=0
while line=$HOSTNAME-$((n += 1)) && echo $line | dd conv=fsync 2>/dev/null >>/data/ledger; do echo $line; sleep 1; done
echo failed; chmod 600 /data/ledger; exec sleep 9999`

// A ledger is a Deployment that runs ledgerWriter on the PVC of its own name.
type ledger struct {
	t    *testing.T
	k    *guest.Cluster
	name string
	// acknowledged are the lines that any of its pods has printed.
	acknowledged []string
}

func deployLedger(t *testing.T, k *guest.Cluster, name string) *ledger {
	labels := map[string]string{"app": name}
	if _, err := k.Client.AppsV1().Deployments(metav1.NamespaceDefault).Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: guest.PodSpec(name, ledgerWriter),
		}},
	}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	return &ledger{t: t, k: k, name: name}
}

// pod returns the name of the pod that runs, or "".
func (l *ledger) pod() string {
	pods, err := l.k.Client.CoreV1().Pods(metav1.NamespaceDefault).List(l.t.Context(),
		metav1.ListOptions{LabelSelector: "app=" + l.name, FieldSelector: "status.phase=Running"})
	if err != nil || len(pods.Items) != 1 || pods.Items[0].DeletionTimestamp != nil {
		return ""
	}
	return pods.Items[0].Name
}

// await waits until the pod prints a line with this ending, and notes all that it has acknowledged.
func (l *ledger) await(ending string) {
	l.t.Helper()
	l.k.Until(3*time.Minute, l.name+" to print "+ending, func() bool {
		log, _ := l.k.Client.CoreV1().Pods(metav1.NamespaceDefault).GetLogs(l.pod(), &corev1.PodLogOptions{}).
			DoRaw(l.t.Context()) // it is asked again
		for line := range strings.Lines(string(log)) {
			if strings.HasPrefix(line, l.name+"-") && !slices.Contains(l.acknowledged, line) {
				l.acknowledged = append(l.acknowledged, line)
			}
		}
		return strings.Contains(string(log), ending+"\n")
	})
}

// goStale removes the ledger's directory from the export. putBack makes a new one, with every write of the old.
func (l *ledger) goStale(export *guest.Export) (putBack func()) {
	l.t.Helper()
	dir := export.Dir + "/" + l.name
	l.await("-2")
	l.k.Must(fmt.Sprintf("mkdir %[1]s.new; ln %[1]s/ledger %[1]s.new; rm -r %[1]s", dir))
	l.await("failed")
	return func() { l.k.Must(fmt.Sprintf("mv %[1]s.new %[1]s; sync -f %[1]s", dir)) }
}

func (l *ledger) fix() guest.Result {
	return l.k.Admin("fix", "deployment/"+l.name, "--allow", "disruptive", "--yes", "--image", guest.HelperImage)
}

func (l *ledger) isNotEvicted(says string) {
	l.t.Helper()
	before := l.pod()
	if got := l.fix(); got.Code == 0 || !strings.Contains(got.Text(), says) || l.pod() != before {
		l.t.Fatalf("fix of %s did not refuse with %q", l.name, says)
	}
}

func (l *ledger) isRestaged() {
	l.t.Helper()
	before := l.pod()
	if got := l.fix(); got.Code != 0 || l.pod() == before {
		l.t.Fatalf("fix did not replace the pod of %s", l.name)
	}
	l.await("-2")
	if taints := l.k.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].spec.taints}"); taints != "" {
		l.t.Errorf("the node is left with %s", taints)
	}
}

func wantAcknowledged(t *testing.T, stored string, acknowledged []string) {
	t.Helper()
	lost := slices.DeleteFunc(slices.Clone(acknowledged), func(line string) bool {
		return strings.Contains(stored+"\n", line)
	})
	if t.Logf("%d writes were acknowledged", len(acknowledged)); len(lost) > 0 || len(acknowledged) == 0 {
		t.Errorf("lost: %q", lost)
	}
}

func ledgerOnLUN(g *guest.Guest, lun *guest.LUN) string {
	return g.Must(fmt.Sprintf("d=$(mktemp -d); mount -o loop %s $d; cat $d/ledger; umount $d", lun.File))
}

func TestSlowRestageOfStaleNFS(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	export := k.NFSServer().Export("a")
	ledgers := map[string]*ledger{}
	for name, options := range map[string]string{"v3": "vers=3", "v4": "vers=4.1", "neighbour": "vers=4.1"} {
		k.NFSClaim(name, export, name, options)
		ledgers[name] = deployLedger(t, k, name)
	}
	ledgers["neighbour"].await("-2")
	neighbour := ledgers["neighbour"].pod()
	for _, name := range []string{"v3", "v4"} {
		l := ledgers[name]
		putBack := l.goStale(export)
		l.isNotEvicted("the storage is not back")
		putBack()
		l.isRestaged()
	}
	if now := ledgers["neighbour"].pod(); now != neighbour {
		t.Errorf("the neighbour %s became %q", neighbour, now)
	}
	k.PowerCut()
	for name, l := range ledgers {
		wantAcknowledged(t, k.ReadFile(export.Dir+"/"+name+"/ledger"), l.acknowledged)
	}
}

// A replacement on the same node would get the stale staging mount, unless every pod has left it first.
func TestSlowRestageOfAStaleNFSStagingMount(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	export := k.NFSServer().Export("a")
	k.StagedNFSClaim("staged", export, "staged", "vers=4.1")
	l := deployLedger(t, k, "staged")
	putBack := l.goStale(export)
	l.isNotEvicted("the storage is not back")
	putBack()
	l.isRestaged()
	k.PowerCut()
	wantAcknowledged(t, k.ReadFile(export.Dir+"/staged/ledger"), l.acknowledged)
}

func TestSlowRestageOfAbortedExt4(t *testing.T) {
	k := guest.StartCluster(t, guest.Options{})
	lun := k.LUN(guest.LUNOptions{})
	k.Format(lun.Paths[0].Device, "ext4")
	k.DiskClaim("disk", lun.Paths[0].Device)
	l := deployLedger(t, k, "disk")
	l.await("-3")
	lun.CutOff()
	lun.Paths[0].WaitOffline()
	l.await("failed")
	l.isNotEvicted("disk-offline")
	lun.Restore()
	lun.Paths[0].WaitRunning()
	l.isRestaged()
	k.PowerCut()
	wantAcknowledged(t, ledgerOnLUN(k.Guest, lun), l.acknowledged)
}

// The writes are not synced, so it is the unmount that must store them before fix says "done".
func TestASafeUnmountLosesNoWriteToAPowerCut(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	lun, export := g.LUN(guest.LUNOptions{}), g.NFSServer().Export("a")
	g.Format(lun.Paths[0].Device, "xfs")
	pod, disk := g.Pod("default", "app-0"), g.Volume("disk", "iscsi.csi.k8s.io", "disk")
	disk.Stage(lun.Paths[0].Device)
	share := pod.InTreeDir("nfs", "share")
	export.Mount(share, "", "vers=4.1")
	const write = `for n in {1..20}; do echo line-$n >>%[1]s/ledger; ((n > 10)) || sync %[1]s/ledger; echo line-$n; done`
	onDisk, onNFS := g.Run(fmt.Sprintf(write, pod.Publish(disk))), g.Run(fmt.Sprintf(write, share))

	if got := g.Unmoor("fix", "--local", "--yes"); got.Code != 0 || g.Mounted(disk.Staging) || g.Mounted(share) {
		t.Fatal("fix did not unmount the volumes")
	}
	g.PowerCut()
	wantAcknowledged(t, ledgerOnLUN(g, lun), slices.Collect(strings.Lines(onDisk.Stdout)))
	wantAcknowledged(t, g.ReadFile(export.Dir+"/ledger"), slices.Collect(strings.Lines(onNFS.Stdout)))
}
