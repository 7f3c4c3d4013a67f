//go:build e2e && linux

package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// The attach/detach controller sleeps for 64 s after its eighth failure, and for 122 s after its ninth.
const (
	sleepsAMinute    = 8
	sleepsTwoMinutes = 9
)

// outlastsTheDeadline is a cloud whose every operation takes the attacher several calls.
var outlastsTheDeadline = lab.Habits{Latency: 8 * time.Second, Deadline: 3 * time.Second}

// No case is timed. That the controller has not yet logged a success shows that its back-off was beaten.
func fixCutsBackOffsShort(t *testing.T) {
	cluster := privateCluster(t)
	unmoorImage(t, cluster)
	play := func(t *testing.T, name string, volume lab.VolumeOptions) (*scenario.App, error) {
		s, err := scenario.Named(name)
		if err != nil {
			return nil, err
		}
		return s.Play(t.Context(), cluster, scenario.Options{Volume: volume})
	}
	onGCE := func(habits lab.Habits) lab.VolumeOptions { return lab.VolumeOptions{GCE: true, Habits: habits} }
	var group sync.WaitGroup
	// Any attach or detach makes the controller rewrite that node's list, so these run once the rest is over.
	var deleted, restarted *scenario.App
	for _, app := range []**scenario.App{&deleted, &restarted} {
		group.Go(func() {
			var err error
			if *app, err = play(t, "dangling-attach-ebs", lab.VolumeOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	for _, c := range []struct {
		name, scenario string
		volume         lab.VolumeOptions
		course         func(diskCase)
	}{
		{name: "slow cloud", scenario: "dangling-attach-ebs", course: beatsBothBackOffs},
		{name: "detached by hand", scenario: "dangling-attach-ebs", course: takesNoTimeoutForAFailure},
		{name: "second node", scenario: "dangling-attach-ebs", course: letsNoSecondNodeMount},
		{name: "no permission", scenario: "dangling-attach-ebs", course: waitsWithoutThePermission},
		{name: "unknown driver", scenario: "dangling-attach", course: reportsNoDiskThatCouldBeAttachedTwice},
		{"driver's back-off", "dangling-attach", onGCE(lab.Habits{BackOff: true}), outwaitsTheDriver},
		{"other device name", "dangling-attach", onGCE(lab.Habits{OtherDeviceName: true}), claimsNoDetachByAnotherName},
		{name: "believed attached", scenario: "stale-attach-ebs", course: func(c diskCase) {
			c.cluster.Cloud.BelieveAttached(c.Volume.Handle, c.Away().Name)
			c.run(1, c.fix(theDeployment, c.inspecting()...)...).says("The provider believes it attached")
		}},
		{name: "slow rollout", scenario: "rollout-deadlock", course: rollsNoAttachingRevisionBack},
	} {
		// Not t.Parallel: tests that wait for a private turn may have all its places.
		group.Go(func() {
			t.Run(c.name, func(t *testing.T) {
				app, err := play(t, c.scenario, c.volume)
				must(t, err)
				c.course(newDiskCase(t, cluster, app))
			})
		})
	}
	group.Wait()
	if deleted == nil || restarted == nil {
		return
	}
	t.Run("pod deleted", func(t *testing.T) { removesAnEntryThatOutlivesItsDisk(newDiskCase(t, cluster, deleted)) })
	t.Run("controller restarts", func(t *testing.T) { survivesARestart(newDiskCase(t, cluster, restarted)) })
}

// podEvents returns how often the app's waiting or running pod has had an Event, and when it last did.
func (c diskCase) podEvents(reason string) (count int32, last time.Time) {
	pods, err := c.Pods(c.t.Context())
	must(c.t, err)
	list, err := c.cluster.Client.CoreV1().Events(c.Namespace).List(c.t.Context(),
		metav1.ListOptions{FieldSelector: "reason=" + reason})
	must(c.t, err)
	for _, event := range list.Items {
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.UID == event.InvolvedObject.UID }) {
			count += event.Count
			if event.LastTimestamp.After(last) {
				last = event.LastTimestamp.Time
			}
		}
	}
	return count, last
}

// awaitBackOff returns once the controller has failed so often, and has at least 45 s of its sleep to go.
func (c diskCase) awaitBackOff(failures int32) {
	c.t.Helper()
	must(c.t, lab.WaitUpTo(c.t.Context(), 5*time.Minute, "the controller to back off", func(context.Context) error {
		count, last := c.podEvents("FailedAttachVolume")
		sleep := min(time.Second<<count/4, 122*time.Second)
		if count < failures || sleep-time.Since(last) < 45*time.Second {
			time.Sleep(time.Second)
			return fmt.Errorf("it has failed %d times", count)
		}
		return nil
	}))
}

func (c diskCase) wantControllerAsleep() {
	c.t.Helper()
	if count, _ := c.podEvents("SuccessfulAttachVolume"); count > 0 {
		c.t.Fatal("the controller has seen the attach, so its back-off was waited out")
	}
}

// promptUntil annotates the waiting VolumeAttachment until the attacher has brought it to that state.
func (c diskCase) promptUntil(what string, reached func(storagev1.VolumeAttachmentStatus) bool) {
	c.t.Helper()
	must(c.t, c.Wait(c.t.Context(), what, func(ctx context.Context) error {
		a, err := c.cluster.Client.StorageV1().VolumeAttachments().Get(ctx, c.attachmentTo(c.Home()), metav1.GetOptions{})
		if err != nil || reached(a.Status) {
			return err
		}
		kubectl(c.t, c.cluster, "annotate", "--overwrite", "volumeattachment", a.Name, "touched="+rand.Text())
		time.Sleep(time.Second)
		return errors.New("not yet")
	}))
}

// leaveOnlyTheController does by hand all that a repair does before it reports the attach.
func (c diskCase) leaveOnlyTheController(failures int32) {
	c.t.Helper()
	c.awaitBackOff(failures)
	must(c.t, c.cluster.Cloud.Detach(c.Volume.Handle, c.Away().Name))
	c.promptUntil("the attach", func(s storagev1.VolumeAttachmentStatus) bool { return s.Attached })
}

// entries returns the devicePath of each entry for the app's volume in its node's status.volumesAttached.
func (c diskCase) entries() (paths []string) {
	node, err := c.cluster.Client.CoreV1().Nodes().Get(c.t.Context(), c.Home().Name, metav1.GetOptions{})
	must(c.t, err)
	for _, volume := range node.Status.VolumesAttached {
		if strings.HasSuffix(string(volume.Name), c.Volume.Handle) {
			paths = append(paths, volume.DevicePath)
		}
	}
	return paths
}

func (c diskCase) awaitEntries(want ...string) {
	c.t.Helper()
	must(c.t, c.Wait(c.t.Context(), "the Node's status", func(context.Context) error {
		if got := c.entries(); !slices.Equal(got, want) {
			return fmt.Errorf("its entries are %q, want %q", got, want)
		}
		return nil
	}))
}

func (c diskCase) scaleToZeroAndDetach() {
	c.t.Helper()
	must(c.t, c.Scale(c.t.Context(), 0))
	must(c.t, c.WaitGone(c.t.Context()))
	c.wantDiskOn("")
}

func beatsBothBackOffs(c diskCase) {
	c.awaitBackOff(sleepsAMinute)
	c.cluster.Cloud.SetHabits(c.Volume.Handle, outlastsTheDeadline)
	c.run(1, "doctor", "-n", c.Namespace).says("the attacher is backing off")
	c.timed(c.fix(theDeployment, "--released", c.Away().Name)...).
		says("the cloud is working to detach", "the cloud is working to attach", "telling the kubelet")
	c.isBack("AttachReported")
	c.wantControllerAsleep()

	// The controller's own entry takes the place of unmoor's, and goes at the next detach.
	c.awaitEntries("")
	c.scaleToZeroAndDetach()
	c.awaitEntries()
}

func takesNoTimeoutForAFailure(c diskCase) {
	c.awaitBackOff(sleepsAMinute)
	must(c.t, c.cluster.Cloud.Detach(c.Volume.Handle, c.Away().Name))
	c.cluster.Cloud.SetHabits(c.Volume.Handle, lab.Habits{Latency: 15 * time.Second, Deadline: 3 * time.Second})
	c.promptUntil("a timeout", func(s storagev1.VolumeAttachmentStatus) bool {
		return s.AttachError != nil && strings.Contains(s.AttachError.Message, "DeadlineExceeded")
	})
	c.timed(c.fix(theDeployment)...).says("slow-attach")
	c.isBack("AttachReported")
	c.wantControllerAsleep()
	c.awaitEntries("")
}

// letsNoSecondNodeMount starts a second pod while Kubernetes' own Multi-Attach check knows nothing of the first.
func letsNoSecondNodeMount(c diskCase) {
	c.leaveOnlyTheController(sleepsAMinute)
	c.timed(c.fix(theDeployment)...).says("controller-back-off")
	c.wantControllerAsleep()
	first, err := c.ReadyPod(c.t.Context())
	must(c.t, err)
	second := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "second"}, Spec: first.Spec}
	second.Spec.NodeName, second.Spec.NodeSelector = c.Away().Name, nil
	_, err = c.cluster.Client.CoreV1().Pods(c.Namespace).Create(c.t.Context(), second, metav1.CreateOptions{})
	must(c.t, err)
	// The controller wakes, and turns to either pod.
	must(c.t, c.Wait(c.t.Context(), "the second pod to be turned away", func(context.Context) error {
		said := kubectl(c.t, c.cluster, "-n", c.Namespace, "get", "events", "--field-selector=involvedObject.name=second")
		if !strings.Contains(said, "FailedAttachVolume") {
			time.Sleep(2 * time.Second)
			return errors.New(said)
		}
		c.t.Log(said)
		return nil
	}))
	c.wantDiskOn(c.Home().Name)
	kubectl(c.t, c.cluster, "-n", c.Namespace, "delete", "pod", "second", "--now")
	c.awaitEntries("")
	c.isBack("AttachReported")
}

func waitsWithoutThePermission(c diskCase) {
	reader := "reader-" + c.Namespace
	kubectl(c.t, c.cluster, "create", "-f", manifest(c.test, `{apiVersion: rbac.authorization.k8s.io/v1,
 kind: ClusterRole, metadata: {name: `+reader+`}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]}`))
	kubectl(c.t, c.cluster, "create", "clusterrolebinding", reader, "--clusterrole", reader, "--user", reader)
	kubeconfig, err := c.cluster.KubeconfigFor(reader)
	must(c.t, err)
	c.leaveOnlyTheController(sleepsAMinute)
	user{c.t, kubeconfig}.run(0, c.fix(theDeployment)...).
		says("skipping the step report-attached", "patch nodes/status", "It looks again within")
	c.isBack()
}

func reportsNoDiskThatCouldBeAttachedTwice(c diskCase) {
	c.leaveOnlyTheController(sleepsAMinute)
	c.run(1, "doctor", "-n", c.Namespace).says("controller-back-off", "not known to refuse a second attach")
	c.run(1, c.fix(theDeployment, "--timeout", "8s")...).says("after 8s, PV " + c.Volume.Name + " is attached")
	if entries := c.entries(); len(entries) > 0 {
		c.t.Errorf("the volume was reported: %q", entries)
	}
	c.awaitBack()
}

func outwaitsTheDriver(c diskCase) {
	c.awaitBackOff(sleepsAMinute)
	c.promptUntil("the driver's back-off", func(s storagev1.VolumeAttachmentStatus) bool {
		return strings.Contains(s.AttachError.Message, "due to backoff condition")
	})
	c.timed(c.fix(theDeployment, "--released", c.Away().Name)...).says(dangling)
	c.isBack("DiskReleased")
	c.awaitEntries("")
}

func claimsNoDetachByAnotherName(c diskCase) {
	c.run(3, c.fix(theDeployment, c.inspecting()...)...).says("detaches only by that name", "the attach failed again")
	c.wantNothingAdopted()
	c.wantDiskOn(c.Away().Name)
}

func rollsNoAttachingRevisionBack(c diskCase) {
	c.cluster.Cloud.SetHabits(c.Volume.Handle, lab.Habits{Latency: 25 * time.Second})
	c.run(1, c.fix(theDeployment, "--timeout", "25s")...).says("was not rolled back", "the cloud is working to")
	c.timed(c.fix(theDeployment)...)
	c.isBack()
}

func removesAnEntryThatOutlivesItsDisk(c diskCase) {
	c.leaveOnlyTheController(sleepsTwoMinutes)
	c.run(0, c.fix(theDeployment)...)
	c.isBack("AttachReported")
	c.wantControllerAsleep()
	c.scaleToZeroAndDetach()
	if entries := c.entries(); !slices.Equal(entries, []string{snapshot.OwnDevicePath}) {
		c.t.Fatalf("the entries are %q, so there is nothing to clean up", entries)
	}
	c.run(0, "fix", "node/"+c.Home().Name, "--yes", "--stuck-after", "1h").says("leftover-node-status")
	c.awaitEntries()
}

func survivesARestart(c diskCase) {
	c.leaveOnlyTheController(sleepsTwoMinutes)
	c.run(0, c.fix(theDeployment)...)
	c.wantControllerAsleep()
	operations := c.cluster.Cloud.Operations(c.Volume.Handle)
	must(c.t, c.cluster.RestartControllerManager(c.t.Context()))

	// The new controller takes the entry for its own, so it keeps a second pod out, and removes it at a detach.
	must(c.t, c.Edit(c.t.Context(), func(d *appsv1.Deployment) {
		d.Spec.Strategy = appsv1.DeploymentStrategy{}
		d.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: c.Away().Name}
	}))
	must(c.t, c.WaitBlocked(c.t.Context()))
	c.isBack("AttachReported")
	if c.cluster.Cloud.Operations(c.Volume.Handle) != operations {
		c.t.Error("the disk was detached")
	}
	c.scaleToZeroAndDetach()
	c.awaitEntries()
}
