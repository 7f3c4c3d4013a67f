//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// These troubles leave no pod waiting, and no Event.

// findsOnly returns the one finding that doctor and a bundle both give.
func (u user) findsOnly(cause string, scope ...string) finding.Finding {
	u.t.Helper()
	live, _ := u.doctorAndBundle(1, scope...)
	if len(live.Findings) != 1 || live.Findings[0].Cause != cause {
		u.t.Fatalf("want only %s, got %+v", cause, live.Findings)
	}
	return live.Findings[0]
}

// awaitDoctor waits until doctor's JSON has the words, or with want false until it lacks them.
func (u user) awaitDoctor(words string, want bool, scope ...string) {
	u.t.Helper()
	must(u.t, lab.Wait(u.t.Context(), fmt.Sprintf("%q to be %t of doctor", words, want), func(context.Context) error {
		p := u.start(append([]string{"doctor", "-o", "json"}, scope...)...)
		if findingsOf(p); strings.Contains(p.text(), words) != want {
			time.Sleep(2 * time.Second) // each run costs the other tests CPU
			return errors.New(p.text())
		}
		return nil
	}))
}

func wantWords(t testing.TB, f finding.Finding, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(encode(f), phrase) {
			t.Errorf("%q is not in %s", phrase, encode(f))
		}
	}
}

// settle starts an app on an added node, which earlier ones have left cordoned.
func settle(
	t *testing.T, cluster *lab.Cluster, node *lab.Node, start scenario.Func, volume lab.VolumeOptions,
) *scenario.App {
	t.Helper()
	kubectl(t, cluster, "uncordon", node.Name)
	return playing(scenario.Resident(start, node))(t, cluster, volume)
}

// failsOverStatefulSetsOnSharedVolumes acts while the pods still tolerate their dead node.
func failsOverStatefulSetsOnSharedVolumes(t *testing.T, cluster *lab.Cluster) {
	node, err := cluster.AddNode(t.Context())
	must(t, err)
	u, share := admin(t, cluster), lab.VolumeOptions{FUSE: true}
	unattached := settle(t, cluster, node, scenario.StatefulSet, share)
	attached := settle(t, cluster, node, scenario.StatefulSet, lab.VolumeOptions{AccessMode: corev1.ReadWriteMany})
	deployment := settle(t, cluster, node, scenario.Deploy, share)
	u.run(0, "doctor", "-n", unattached.Namespace, "--stuck-after", "0s")

	must(t, node.PowerOff(t.Context()))
	u.awaitDoctor("Ready=Unknown", true, "-n", unattached.Namespace)
	u.run(0, "doctor", "-n", deployment.Namespace) // Kubernetes replaces that pod by itself
	for _, set := range []*scenario.App{unattached, attached} {
		wantWords(t, u.findsOnly(nodeLost, "-n", set.Namespace), "makes no new pod app-0", "--fenced "+node.Name)
	}
	u.run(3, "fix", "-n", unattached.Namespace, theStatefulSet, "--yes").says("--fenced " + node.Name)
	u.run(0, "fix", "node/"+node.Name, "--fenced", node.Name, "--yes")
	for _, set := range []*scenario.App{unattached, attached} {
		if pod, err := set.ReadyPod(t.Context()); err != nil || pod.Spec.NodeName == node.Name {
			t.Fatalf("fix ended before the pod in %s was Ready on another node: %v", set.Namespace, err)
		}
		must(t, set.CheckMarker(t.Context()))
	}
}

func findsFullAndUnreleasedVolumes(t *testing.T, cluster *lab.Cluster) {
	node, err := cluster.AddNode(t.Context())
	must(t, err)
	u, app := admin(t, cluster), settle(t, cluster, node, scenario.Deploy, lab.VolumeOptions{})
	scope := []string{"-n", app.Namespace}
	shell := func(script string) {
		_, err := app.Exec(t.Context(), "sh", "-c", script)
		must(t, err)
	}
	shell("cat /dev/zero >/data/fill; sync")
	u.awaitDoctor("no space left", true, scope...)
	wantWords(t, u.findsOnly("volume-full", scope...), "-n "+app.Namespace+" patch pvc app", "exec "+app.First.Name)
	u.run(1, "fix", "-n", app.Namespace, "pvc/app").says("volume-full")
	u.run(0, "volumes", "-n", app.Namespace).says("app stuck", "100% RWO", "volume-full")
	tenant(t, cluster, app.Namespace, "view").run(0, "doctor", "-n", app.Namespace).
		says("whether PVC "+app.Namespace+"/app is full", "nodes/proxy")
	shell("rm /data/fill; sync")
	u.awaitDoctor("volume-full", false, scope...)
	shell("mkdir /data/many; cd /data/many; i=0; while true >$i; do i=$((i+1)); done; sync")
	u.awaitDoctor("no inodes left", true, scope...)

	must(t, node.StopDriver(t.Context()))
	kubectl(t, cluster, "-n", app.Namespace, "delete", theDeployment, "--cascade=orphan")
	kubectl(t, cluster, "-n", app.Namespace, "delete", "replicasets,pods", "--all", "--force", "--grace-period=0")
	wantWords(t, u.findsOnly("idle-attachment", "-n", app.Namespace, "--stuck-after", "0s"), "volumesInUse")
}

func tellsAnIdleAttachmentFromASlowDetach(t *testing.T, cluster *lab.Cluster) {
	u, app := admin(t, cluster), playing(scenario.Deploy)(t, cluster, anEBSDisk)
	scope := []string{"-n", app.Namespace, "pvc/app", "--stuck-after", "0s"}
	cluster.Cloud.SetHabits(app.Volume.Handle, slowCloud)
	kubectl(t, cluster, "-n", app.Namespace, "delete", theDeployment, "--cascade=foreground")
	must(t, lab.Wait(t.Context(), "the detach", func(context.Context) error {
		wantNoFinding(t, "an ordinary detach", u.start(append([]string{"doctor", "-o", "json"}, scope...)...))
		if left := kubectl(t, cluster, "get", "volumeattachments"); strings.Contains(left, app.Volume.Name) {
			time.Sleep(2 * time.Second)
			return errors.New(left)
		}
		return nil
	}))

	// The attach/detach controller knows nothing of a VolumeAttachment that it did not make.
	cluster.Cloud.SetHabits(app.Volume.Handle, lab.Habits{})
	kubectl(t, cluster, "create", "-f", manifest(t, fmt.Sprintf(`---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: forgotten},
  spec: {attacher: %s, nodeName: %s, source: {persistentVolumeName: %s}}}`,
		app.Volume.Driver, lab.NodeB, app.Volume.Name)))
	kubectl(t, cluster, "wait", "volumeattachment/forgotten", "--for=jsonpath={.status.attached}=true")
	f := u.findsOnly("idle-attachment", scope...)
	if wantWords(t, f, "no detach has begun"); len(f.Plan) > 0 {
		t.Errorf("there is a plan: %s", encode(f))
	}
}

// findsAnExpansionThatNeverEnds plays the part of the resizer, which the test cluster lacks.
func findsAnExpansionThatNeverEnds(t *testing.T, cluster *lab.Cluster) {
	u, namespace := admin(t, cluster), namespace(t, cluster)
	_, err := cluster.CreateVolume(t.Context(), namespace, "data", lab.VolumeOptions{})
	must(t, err)
	kubectl(t, cluster, "create", "-f", manifest(t, `---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lab}, provisioner: `+lab.DiskDriver+`,
  allowVolumeExpansion: true, volumeBindingMode: WaitForFirstConsumer}`))
	patch := []string{"-n", namespace, "patch", "pvc/data", "--type=merge", "-p"}
	must(t, lab.Wait(t.Context(), "the class to take effect", func(ctx context.Context) error {
		_, err := cluster.Kubectl(ctx, append(patch, `{"spec": {"resources": {"requests": {"storage": "1Gi"}}}}`)...)
		return err
	}))
	u.run(0, "doctor", "-n", namespace, "--stuck-after", "5m")
	wantWords(t, u.findsOnly("resize-stuck", "-n", namespace, "--stuck-after", "0s"), "nothing has begun")

	setStatus := func(status string) {
		kubectl(t, cluster, append(patch, `{"status": `+status+`}`, "--subresource=status")...)
	}
	for condition, says := range map[string]string{
		"Resizing": "has not finished growing", "FileSystemResizePending": "waits for a pod",
	} {
		const status = `{"conditions": [{"type": %q, "status": "True", "lastTransitionTime": %q}]}`
		setStatus(fmt.Sprintf(status, condition, time.Now().Format(time.RFC3339)))
		u.run(0, "doctor", "-n", namespace)
		setStatus(fmt.Sprintf(status, condition, time.Now().Add(-time.Hour).Format(time.RFC3339)))
		wantWords(t, u.findsOnly("resize-stuck", "-n", namespace), says)
	}
	setStatus(`{"conditions": null, "capacity": {"storage": "1024Mi"}}`)
	u.run(0, "doctor", "-n", namespace, "--stuck-after", "0s")
}

// findsAFaultedLonghornVolume has Longhorn's objects, and no Longhorn.
func findsAFaultedLonghornVolume(t *testing.T, cluster *lab.Cluster) {
	u := admin(t, cluster)
	kubectl(t, cluster, "create", "-f", manifest(t, `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: volumes.longhorn.io},
  spec: {group: longhorn.io, scope: Namespaced, names: {kind: Volume, plural: volumes}, versions: [{name: v1beta2,
    served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-library}, spec: {accessModes: [ReadWriteOnce],
  capacity: {storage: 1Gi}, storageClassName: longhorn,
  csi: {driver: driver.longhorn.io, volumeHandle: pvc-library}}}`))
	become := func(robustness string) {
		must(t, lab.Wait(t.Context(), "the kind to be served", func(ctx context.Context) error {
			_, err := cluster.Kubectl(ctx, "apply", "--validate=false", "-f", manifest(t, `---
{apiVersion: longhorn.io/v1beta2, kind: Volume, metadata: {name: pvc-library, namespace: default},
  status: {state: detached, robustness: `+robustness+`}}`))
			return err
		}))
	}
	become("unknown") // as is every detached volume
	u.run(0, "doctor", "pv/pvc-library")
	become("faulted")
	wantWords(t, u.findsOnly("volume-unhealthy", "pv/pvc-library"), "replicas.longhorn.io")
}
