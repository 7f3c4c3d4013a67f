//go:build e2e && linux

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/test/lab"
)

// drainAndScan shares a cluster: the drains leave it healthy, and the scan does not.
func drainAndScan(t *testing.T) {
	cluster := privateCluster(t)
	if t.Run("drain", func(t *testing.T) { drainsAreForeseen(t, cluster) }) {
		t.Run("scan", func(t *testing.T) { scanSeesARealNode(t, cluster) })
	}
}

// drainSite has apps on node-a, each with a PVC of its own name.
type drainSite struct {
	*site
	volumes map[string]lab.Volume
	// drivers are those that node-b really has.
	drivers []storagev1.CSINodeDriver
	// doomed are the disks that the drain will delete.
	doomed []disk
}

const (
	drainTaint  = "lab.unmoor.test/drain"
	tolerant    = "tolerations: [{key: " + drainTaint + ", operator: Exists}]"
	onlyOnNodeA = tolerant + ", nodeSelector: {kubernetes.io/hostname: " + lab.NodeA + "}"
	onlyOnNodeB = tolerant + ", nodeSelector: {kubernetes.io/hostname: " + lab.NodeB + "}"
)

// appOn returns a workload whose pods have the PVC and an emptyDir.
func appOn(kind, name, pvc, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %[1]s, metadata: {name: %[2]s, labels: {app: %[2]s}},
  spec: {selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}},
    spec: {terminationGracePeriodSeconds: 1, dnsPolicy: Default, %[4]s,
      containers: [{name: c, image: %[5]q, imagePullPolicy: Never, command: [sleep, "3600"],
        volumeMounts: [{name: data, mountPath: /data}]}],
      volumes: [{name: data, persistentVolumeClaim: {claimName: %[3]s}}, {name: cache, emptyDir: {}}]}}}}`,
		kind, name, pvc, spec, lab.ImageV1)
}

func drainsAreForeseen(t *testing.T, cluster *lab.Cluster) {
	s := &drainSite{site: newSite(t, cluster, class{}), volumes: map[string]lab.Volume{}}
	for i, phase := range []func(){s.populate, s.foresee, s.drainAnyway, s.remedy, s.upgradeByTheManual} {
		began := time.Now()
		phase()
		t.Logf("phase %d took %v", i+1, time.Since(began).Round(time.Second))
	}
	s.kubectl("delete", "deployments,daemonsets", "--all")
	// The provisioner backs off while a disk is attached, so this loss of the first drain shows last.
	for _, d := range s.doomed {
		s.awaitDestroyed(d)
	}
	s.await("the pods to go", func() bool { return len(s.pods(metav1.ListOptions{})) == 0 })
}

func (s *drainSite) populate() {
	s.kubectl("cordon", lab.NodeB)
	options := map[string]lab.VolumeOptions{
		"healthy": {}, "pv-deleted": {}, "local": {}, "intolerant": {}, "shared": {}, "guarded": {}, "logs": {},
		"driverless": {EBS: true}, "slot-1": {Azure: true}, "slot-2": {Azure: true}, "hung": {FUSE: true},
	}
	made := make(chan lab.Volume, len(options))
	var group errgroup.Group
	for name, option := range options {
		group.Go(func() error {
			volume, err := s.cluster.CreateVolume(s.t.Context(), s.namespace, name, option)
			made <- volume
			return err
		})
	}
	must(s.t, group.Wait())
	close(made)
	objects := []string{
		s.claim("deleted"), appOn("Deployment", "deleted", "deleted", tolerant),
		s.claim("gone"), appOn("Deployment", "gone", "gone", tolerant),
		appOn("DaemonSet", "backup", "shared", onlyOnNodeA),
		`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: guarded},
  spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: unready, labels: {app: guarded}},
  spec: {schedulerName: none, containers: [{name: c, image: none}]}}`,
	}
	for volume := range made {
		switch s.volumes[volume.Claim] = volume; volume.Claim {
		case "logs":
			objects = append(objects, appOn("DaemonSet", "logs", "logs", onlyOnNodeB))
		case "intolerant":
			objects = append(objects, appOn("Deployment", volume.Claim, volume.Claim, "tolerations: []"))
		default:
			objects = append(objects, appOn("Deployment", volume.Claim, volume.Claim, tolerant))
		}
	}
	s.kubectl("patch", "pv", s.volumes["local"].Name, "-p", `{"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms":
  [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["`+lab.NodeB+`"]}]}]}}}}`)
	s.create(objects...)
	s.await("every pod to run", func() bool { return s.countPods(corev1.PodRunning) == len(options)+3 })
	s.awaitBudget("1 of 2")
	s.run(1, "doctor", "node/"+lab.NodeA, "--before-drain").says("node-b: cordoned", "to be evicted for now")
	s.kubectl("uncordon", lab.NodeB)
	s.remove("pod/unready")
	s.awaitBudget("1 of 1")
}

func (s *drainSite) awaitBudget(ready string) {
	s.await("the budget to count "+ready, func() bool {
		return ready == s.kubectl("get", "pdb", "guarded", "-o",
			"jsonpath={.status.currentHealthy} of {.status.expectedPods}")
	})
}

// setDrivers makes the CSINode of node-b again, since its drivers cannot be changed.
func (s *drainSite) setDrivers(drivers []storagev1.CSINodeDriver) {
	ctx, csiNodes := s.t.Context(), s.cluster.Client.StorageV1().CSINodes()
	node, err := csiNodes.Get(ctx, lab.NodeB, metav1.GetOptions{})
	must(s.t, err)
	must(s.t, csiNodes.Delete(ctx, lab.NodeB, metav1.DeleteOptions{}))
	node.ResourceVersion, node.Spec.Drivers = "", drivers
	_, err = csiNodes.Create(ctx, node, metav1.CreateOptions{})
	must(s.t, err)
}

var podSuffix = regexp.MustCompile(`-[0-9a-z]{6,10}-[0-9a-z]{5}$`)

// check returns each finding's cause and app, and the document.
func (s *drainSite) check(code int, node string, flags ...string) (found []string, document report.Diagnosis) {
	s.t.Helper()
	p := s.run(code, append([]string{"doctor", "node/" + node, "-o", "json"}, flags...)...)
	must(s.t, json.Unmarshal([]byte(p.stdout.String()), &document))
	for _, f := range document.Findings {
		found = append(found, f.Cause+" "+podSuffix.ReplaceAllString(f.Subject.Name, ""))
	}
	slices.Sort(found)
	return found, document
}

func (s *drainSite) foresee() {
	s.kubectl("taint", "node", lab.NodeB, drainTaint+":NoSchedule")
	csiNode, err := s.cluster.Client.StorageV1().CSINodes().Get(s.t.Context(), lab.NodeB, metav1.GetOptions{})
	must(s.t, err)
	s.drivers = csiNode.Spec.Drivers
	var fewer []storagev1.CSINodeDriver
	for _, driver := range s.drivers {
		if driver.Name == lab.AzureDriver {
			driver.Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(1))}
		}
		if driver.Name != lab.EBSDriver {
			fewer = append(fewer, driver)
		}
	}
	s.setDrivers(fewer)
	for _, pvc := range []string{"deleted", "gone"} {
		d := disk{pv: s.pvc(pvc).Spec.VolumeName}
		d.handle = s.volume(d).Spec.CSI.VolumeHandle
		s.doomed = append(s.doomed, d)
	}
	s.remove("pvc/deleted", "pvc/gone", "pv/"+s.volumes["pv-deleted"].Name)
	s.kubectl("patch", "pvc", "gone", "-p", `{"metadata": {"finalizers": null}}`)
	node := s.cluster.Node(lab.NodeA)
	must(s.t, node.StopFUSE(s.t.Context(), s.volumes["hung"]))
	// The daemon has ended by then, unless the test failed.
	s.t.Cleanup(func() { _ = node.ResumeFUSE(context.Background(), s.volumes["hung"]) })

	found, document := s.check(1, lab.NodeA, "--before-drain", "--carrier-image", lab.ImageV1)
	if diff := cmp.Diff([]string{
		"drain-blocked-by-pdb guarded", "drain-deletes-volume deleted", "drain-deletes-volume gone",
		"drain-deletes-volume pv-deleted",
		"drain-no-destination driverless", "drain-no-destination intolerant", "drain-no-destination local",
		"drain-no-destination slot-2", "drain-shared-pvc shared", "hung-mount hung",
	}, found); diff != "" {
		s.t.Fatalf("findings (-want +got):\n%s", diff)
	}
	wantWords(s.t, document.Findings[0], `"dataAtRisk":true`, "unmoor rescue -n "+s.namespace+" pvc/deleted")
	if got := len(document.Drain.Ephemeral); got != len(s.volumes)+1 {
		s.t.Errorf("%d emptyDirs are listed, want one for each Deployment", got)
	}
}

func (s *drainSite) pods(selector metav1.ListOptions) []corev1.Pod {
	pods, err := s.cluster.Client.CoreV1().Pods(s.namespace).List(s.t.Context(), selector)
	must(s.t, err)
	return pods.Items
}

func (s *drainSite) countPods(phase corev1.PodPhase) int {
	return len(s.pods(metav1.ListOptions{FieldSelector: "status.phase=" + string(phase)}))
}

// podsOf returns the node and phase of each of an app's pods, such as "node-a Running".
func (s *drainSite) podsOf(app string) string {
	var states []string
	for _, pod := range s.pods(metav1.ListOptions{LabelSelector: "app=" + app}) {
		state := pod.Spec.NodeName + " " + string(pod.Status.Phase)
		if pod.DeletionTimestamp != nil {
			state = pod.Spec.NodeName + " Terminating"
		} else if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Reason == corev1.PodReasonUnschedulable
		}) {
			state = "Unschedulable"
		}
		states = append(states, state)
	}
	slices.Sort(states)
	return strings.Join(states, ", ")
}

// drainAnyway sees each finding come true.
func (s *drainSite) drainAnyway() {
	if slices.ContainsFunc(s.doomed, func(d disk) bool { return !s.cluster.Cloud.Exists(d.handle) }) {
		s.t.Fatal("a disk has gone before the drain")
	}
	drain := s.startProgram(s.t.TempDir(), s.cluster.KubectlPath(), "drain", lab.NodeA, "--ignore-daemonsets",
		"--delete-emptydir-data")
	defer func() { drain.signal(os.Kill).exits(killed) }() // it would never end
	drain.reaches("would violate the pod's disruption budget")
	must(s.t, lab.Wait(s.t.Context(), "what was foreseen", func(context.Context) error {
		got := map[string]string{}
		want := map[string]string{
			"healthy": "node-b Running", "guarded": "node-a Running", "local": "Unschedulable", "intolerant": "Unschedulable",
			"shared": "node-b Pending", "driverless": "node-b Pending", "pv-deleted": "node-b Pending",
			"hung": "node-a Terminating, node-b Running",
		}
		for app := range want {
			got[app] = s.podsOf(app)
		}
		slots := []string{s.podsOf("slot-1"), s.podsOf("slot-2")}
		slices.Sort(slots)
		got["slots"], want["slots"] = strings.Join(slots, ", "), "Unschedulable, node-b Running"
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.New(diff)
		}
		errs := s.kubectl("get", "events,volumeattachments", "-o", "jsonpath={..message}")
		for _, words := range []string{
			"Multi-Attach error", "does not contain driver", "marked for deletion", "max volume count",
		} {
			if !strings.Contains(errs, words) {
				return fmt.Errorf("nothing says %q", words)
			}
		}
		return nil
	}))
	s.await("node-a to let go of all but the guarded and the shared disk", func() bool {
		node, err := s.cluster.Client.CoreV1().Nodes().Get(s.t.Context(), lab.NodeA, metav1.GetOptions{})
		all, errAll := s.cluster.Client.StorageV1().VolumeAttachments().List(s.t.Context(), metav1.ListOptions{})
		must(s.t, errors.Join(err, errAll))
		left := slices.DeleteFunc(all.Items, func(a storagev1.VolumeAttachment) bool { return a.Spec.NodeName != node.Name })
		return len(left) == 2 && len(node.Status.VolumesInUse) == 2 && len(node.Status.VolumesAttached) == 2
	})
	// The volume of the DaemonSet is not among them.
	found, document := s.check(1, lab.NodeA, "--after-drain", "--timeout", "0", "--carrier-image", lab.ImageV1)
	if diff := cmp.Diff([]string{"drain-unfinished guarded", "drain-unfinished hung"}, found); diff != "" {
		s.t.Fatalf("findings (-want +got):\n%s", diff)
	}
	wantWords(s.t, document.Findings[0], "status.volumesInUse lists", "globalmount (ext4")
}

// remedy leaves node-a empty and open, and node-b with a healthy app, and a DaemonSet that has a volume.
func (s *drainSite) remedy() {
	must(s.t, s.cluster.Node(lab.NodeA).ResumeFUSE(s.t.Context(), s.volumes["hung"]))
	s.kubectl("delete", "deployments,daemonsets", "-l", "app notin (healthy, logs)")
	s.kubectl("taint", "node", lab.NodeB, drainTaint+"-")
	s.await("the other pods to go", func() bool { return len(s.pods(metav1.ListOptions{})) == 2 })
	s.setDrivers(s.drivers)
	// The app has nowhere to go yet.
	s.startScript().exits(1).says("node-a: cordoned")
	if s.kubectl("get", "node", lab.NodeB, "-o", "jsonpath={.spec.unschedulable}") != "" {
		s.t.Fatal("the script went on to the drain")
	}
	s.kubectl("uncordon", lab.NodeA)
}

type upgrade struct {
	*process
	// atSSH is written in place of the upgrade, with the node and PV of each VolumeAttachment.
	atSSH string
}

// startScript runs the manual's script on node-b. Only ssh is a stand-in.
func (s *drainSite) startScript() upgrade {
	page, err := os.ReadFile("../../docs/drains.md")
	must(s.t, err)
	dir := s.t.TempDir()
	u := upgrade{atSSH: filepath.Join(dir, "at-ssh")}
	for name, text := range map[string]string{
		"upgrade": string(regexp.MustCompile("(?s)#!/bin/sh\n[^`]*").Find(page)),
		"ssh": fmt.Sprintf("#!/bin/sh\nkubectl get volumeattachments --no-headers "+
			"-o custom-columns=NODE:spec.nodeName,PV:spec.source.persistentVolumeName >%[1]s.new && mv %[1]s.new %[1]s\n",
			u.atSSH),
	} {
		must(s.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	must(s.t, os.Symlink(unmoorBinary(s.t), filepath.Join(dir, "unmoor")))
	must(s.t, os.Symlink(s.cluster.KubectlPath(), filepath.Join(dir, "kubectl")))
	u.process = s.startProgram(dir, "sh", filepath.Join(dir, "upgrade"), lab.NodeB)
	return u
}

// startProgram runs it with dir as its home, and first in its PATH.
func (s *drainSite) startProgram(dir, name string, args ...string) *process {
	p := &process{t: s.t, cmd: exec.CommandContext(s.t.Context(), name, args...)}
	p.cmd.Env = []string{
		"PATH=" + dir + ":/usr/bin:/bin", "HOME=" + dir, "KUBECONFIG=" + s.kubeconfig, "IMAGE=" + lab.ImageV1,
	}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	must(s.t, p.cmd.Start())
	return p
}

func (s *drainSite) upgradeByTheManual() {
	// The detach fails until the script has been seen to wait for it.
	handle := s.volumes["healthy"].Handle
	s.cluster.Cloud.FailDetach(handle, "the cloud is busy")
	script := s.startScript()
	script.reaches("waiting: PVC " + s.namespace + "/healthy is still attached to node node-b")
	s.cluster.Cloud.FailDetach(handle, "")

	var attached []byte
	s.await("the script to reach the upgrade", func() bool {
		attached, _ = os.ReadFile(script.atSSH)
		return attached != nil
	})
	if left := regexp.MustCompile(`node-b +(\S+)`).FindAllSubmatch(attached, -1); len(left) != 1 ||
		string(left[0][1]) != s.volumes["logs"].Name {
		s.t.Errorf("at the upgrade, node-b should have had only the DaemonSet's volume:\n%s", attached)
	}
	node := s.cluster.Node(lab.NodeB)
	must(s.t, node.PowerOff(s.t.Context()))
	must(s.t, node.PowerOn(s.t.Context()))
	script.exits(0).says("emptyDir cache", "Node node-b can be drained", "PVC logs",
		"can be shut down", "node/node-b uncordoned")
}
