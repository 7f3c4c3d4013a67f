//go:build e2e && linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

const (
	dangling      = "dangling-attachment"
	noDevice      = "device-path-mismatch"
	theDeployment = "deployment/app"
)

// These break no node, but their attachments would show in every other test's dump of the shared cluster.
func fixFreesAttachments(t *testing.T) {
	cluster := privateCluster(t)
	unmoorImage(t, cluster)
	var group sync.WaitGroup
	// These disturb the whole cluster, so they run once the rest is over.
	var unregistered, left, leftByRelease, uninspected, forced *scenario.App
	stageLater := func(app **scenario.App, name string, volume lab.VolumeOptions) {
		group.Go(func() {
			s, err := scenario.Named(name)
			if err == nil {
				*app, err = s.Play(t.Context(), cluster, scenario.Options{Volume: volume})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	stageLater(&unregistered, "dangling-attach", lab.VolumeOptions{})
	stageLater(&left, "dangling-attach", lab.VolumeOptions{})
	stageLater(&leftByRelease, "dangling-attach", lab.VolumeOptions{})
	stageLater(&uninspected, "stale-attach-ebs", lab.VolumeOptions{})
	stageLater(&forced, "stale-attach-ebs", lab.VolumeOptions{ForceAttach: true})
	for _, c := range []struct {
		name, scenario string
		course         func(diskCase)
	}{
		{"absent device", "stale-attach-ebs", reattachesAnAbsentDevice},
		{"unidentified device", "stale-attach", func(c diskCase) {
			c.refuses(noDevice, c.fix(theDeployment, c.inspecting()...)...).says("not thereby absent")
		}},
		{"missing link", "missing-link", func(c diskCase) {
			before := c.state()
			c.run(1, c.fix(theDeployment, c.inspecting()...)...).says("under another name")
			if c.state() != before {
				c.t.Error("something was changed")
			}
		}},
		{"dangling with proof", "dangling-attach-ebs", func(c diskCase) {
			c.refuses(dangling, c.fix("pvc/app")...).says("--image")
			staysWhileMounted(c)
			c.timed(c.fix("pvc/app", c.inspecting()...)...).says("attached to node "+c.Away().Name, "which shows the disk unused")
			c.isBack("DiskReleased")
			wantHelperPods(c.test, cluster, c.Namespace, 0)
		}},
		{"dangling on the operator's word", "dangling-attach", func(c diskCase) {
			c.refuses(dangling, c.fix("--all", c.inspecting()...)...).says("--released " + c.Away().Name)
			staysWhileMounted(c).says("removing unmoor's VolumeAttachment")
			c.timed(c.fix("--all", "--released", c.Away().Name)...)
			c.isBack("DiskReleased", "AttachmentWithdrawn")
			wantHelperPods(c.test, cluster, c.Namespace, 0)
		}},
		{"two runs", "dangling-attach", func(c diskCase) {
			c.twoAtOnce(c.fix(theDeployment, "--released", c.Away().Name), "making a VolumeAttachment")
			c.isBack("DiskReleased")
		}},
		{"API server away", "dangling-attach", func(c diskCase) {
			c.cutOffAfter("POST .*/volumeattachments$", c.fix(theDeployment, "--released", c.Away().Name))
			c.isBack("DiskReleased")
		}},
		{"killed", "dangling-attach-ebs", survivesKillsWhileReleasing},
	} {
		// Not t.Parallel: tests that wait for a private turn may have all its places.
		group.Go(func() {
			t.Run(c.name, func(t *testing.T) {
				s, err := scenario.Named(c.scenario)
				must(t, err)
				app, err := s.Play(t.Context(), cluster, scenario.Options{})
				must(t, err)
				c.course(newDiskCase(t, cluster, app))
			})
		})
	}
	group.Wait()
	if slices.Contains([]*scenario.App{unregistered, left, leftByRelease, uninspected, forced}, nil) {
		return
	}
	t.Run("force-attach", func(t *testing.T) { takesNoDiskFromARescueVM(newDiskCase(t, cluster, forced)) })
	t.Run("driver not registered", func(t *testing.T) { claimsNoDetachWithoutTheDriver(newDiskCase(t, cluster, unregistered)) })
	t.Run("controller manager restarts", func(t *testing.T) {
		leavesNothingForARestartToDetach(newDiskCase(t, cluster, left), newDiskCase(t, cluster, leftByRelease))
	})
	t.Run("node not seen", func(t *testing.T) { attachesNothingPastAnUnseenNode(newDiskCase(t, cluster, uninspected)) })
	wantNoLock(t, cluster)
}

func reattachesAnAbsentDevice(c diskCase) {
	pods, err := c.Pods(c.t.Context())
	must(c.t, err)
	target := "pod/" + pods[0].Name
	c.refuses(noDevice, c.inspecting("fix", "-n", c.Namespace, target, "--stuck-after", "0s")...).says("not there at all", "--yes")
	c.timed(c.fix(target, c.inspecting()...)...)
	c.isBack("AttachRepeated")
	wantHelperPods(c.test, c.cluster, c.Namespace, 0)
}

// staysWhileMounted mounts the dangling disk by hand, gives --released, and unmounts it after the refusal.
func staysWhileMounted(c diskCase) *process {
	c.t.Helper()
	node, point := c.Away(), "/run/by-hand-"+c.Namespace
	shell := func(script string) {
		c.t.Helper()
		_, err := node.Run(c.t.Context(), "sh", "-ec", script, point, c.cluster.Cloud.Device(c.Volume.Handle))
		must(c.t, err)
	}
	shell(`mkdir "$0"; mount "$1" "$0"`)
	p := c.refuses(dangling, c.fix(theDeployment, c.inspecting("--released", node.Name)...)...).says("is using the disk", point)
	shell(`echo written | dd of="$0/by-hand" conv=fsync; umount "$0"`)
	return p
}

func survivesKillsWhileReleasing(c diskCase) {
	fix := c.fix(theDeployment, c.inspecting()...)
	killedAfter(c.t, c.cluster, "POST .*/volumeattachments$", fix).exits(killed)
	killedAfter(c.t, c.cluster, "DELETE .*/"+c.attachmentTo(c.Away()), fix).exits(killed)
	// The attacher's own retry may come first, and then this run has no such step.
	_ = killedAfter(c.t, c.cluster, "PATCH .*/"+c.attachmentTo(c.Home()), fix).cmd.Wait()
	// That was the last change, so the pod starts with no further run.
	c.awaitBack()
	c.run(0, fix...)
	c.isBack()
	// A run that is killed after its last change leaves its Lease to the next repair of that volume.
	lock := fmt.Sprintf("unmoor-%.10x", sha256.Sum256([]byte("persistentvolume/"+c.Volume.Name)))
	kubectl(c.t, c.cluster, "-n", "kube-system", "delete", "lease", lock, "--ignore-not-found")
}
