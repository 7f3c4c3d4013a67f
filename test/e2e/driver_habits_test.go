//go:build e2e && linux

package e2e

import (
	"testing"

	"github.com/unmoor/unmoor/test/lab"
)

// takesNoAzureDiskUnasked has a disk that its VolumeAttachment places on a node, and that is really on a rescue VM.
func takesNoAzureDiskUnasked(t *testing.T, cluster *lab.Cluster) {
	azure := lab.VolumeOptions{Azure: true}
	m := absentIncident.stage(t, cluster, azure, slowCloud)
	c := newDiskCase(t, cluster, m.App)
	// Only a node that has some Azure disk can show that a LUN is empty.
	other, err := cluster.CreateVolume(t.Context(), m.Namespace, "other", azure)
	must(t, err)
	_, err = cluster.Cloud.Attach(other.Handle, m.Away().Name)
	must(t, err)
	_, err = cluster.Cloud.Attach(m.Volume.Handle, lab.Outside)
	must(t, err)

	c.refuses(noDevice, c.fix(theDeployment, c.inspecting()...)...).says("rescue VM", "--released "+m.Away().Name)
	c.wantDiskOn(lab.Outside)
	// The attach now costs a detach from that VM too.
	m.fixesWith(2, "--released", m.Away().Name)
}

// keepsAFinalizerThroughABatchsError has a disk on a stopped instance, whose detach fails because another is gone.
func keepsAFinalizerThroughABatchsError(t *testing.T, cluster *lab.Cluster) {
	const terminated = "i-0123456789abcdef0"
	m := deletedIncident.stage(t, cluster, anEBSDisk, lab.Habits{BatchedWith: terminated})
	c := newDiskCase(t, cluster, m.App)
	m.fix(1, append([]string{"--timeout", "5s"}, young...)...).says(terminated + "' does not exist")
	kubectl(t, cluster, "get", "volumeattachment", c.attachmentTo(m.Home()))
	c.wantDiskOn(m.Home().Name)

	// With its finalizer, the VolumeAttachment is detached as soon as the driver can.
	cluster.Cloud.SetHabits(m.Volume.Handle, lab.Habits{})
	c.awaitBack()
	if c.events("AttachmentForgotten") > 0 {
		t.Error("a finalizer was removed though the driver could detach the disk")
	}
}
