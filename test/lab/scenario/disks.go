//go:build linux

package scenario

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"

	"github.com/unmoor/unmoor/test/lab"
)

// deviceNotFound is in what either driver says of a disk that it cannot find.
const deviceNotFound = "to find device path"

var (
	danglingAttach = with(recreate, (*App).remove, (*App).WaitGone, (*App).attachAway, (*App).returnHome, eventSays("is already "))
	staleAttach    = with(recreate, (*App).remove, (*App).WaitGone, (*App).attachInNameOnly, (*App).moveAway, eventSays(deviceNotFound))
)

var diskFaults = []Scenario{
	{Name: "dangling-attach", Summary: "a disk that is attached to the other node, unknown to Kubernetes", start: danglingAttach},
	{Name: "dangling-attach-ebs", Summary: "the same on EBS, whose error does not name that node", start: onEBS(danglingAttach)},
	{Name: "stale-attach", Summary: "an attachment that says attached, of a disk that is not", start: staleAttach},
	{Name: "stale-attach-ebs", Summary: "the same on EBS, where the node can show that the disk is absent", start: onEBS(staleAttach)},
	{
		Name: "aborted-ext4", Summary: "a Ready pod whose filesystem aborted while its disk was away; the disk is back",
		start: with(shortGrace, (*App).InterruptDisk, (*App).ResumeDisk),
	},
}

// InterruptDisk makes the disk fail, and has a pod write to it, which aborts ext4 and shuts XFS down.
func (a *App) InterruptDisk(ctx context.Context) error {
	if err := a.cluster.Cloud.Interrupt(a.Volume.Handle); err != nil {
		return err
	}
	// Both survive a failed write of data. This one must go through the journal.
	const change = `chmod 600 "$0"; dd if=/dev/null of="$0" conv=notrunc,fsync; touch "$0-2"`
	if _, err := a.Exec(ctx, "sh", "-c", change, markerFile); err == nil {
		return errors.New("the filesystem still takes writes")
	}
	return nil
}

// ResumeDisk brings the disk back.
func (a *App) ResumeDisk(context.Context) error { return a.cluster.Cloud.Resume(a.Volume.Handle) }

func (a *App) attachments() storageclient.VolumeAttachmentInterface {
	return a.cluster.Client.StorageV1().VolumeAttachments()
}

// attachmentName is the name that Kubernetes gives the disk's attachment to the node.
func (a *App) attachmentName(node *lab.Node) string {
	return fmt.Sprintf("csi-%x", sha256.Sum256([]byte(a.Volume.Handle+a.Volume.Driver+node.Name)))
}

func (a *App) attachAway(context.Context) error {
	_, err := a.cluster.Cloud.Attach(a.Volume.Handle, a.Away().Name)
	return err
}

// attachInNameOnly has the disk attached before any pod can mount it, and pulls it out again.
// It uses the other node: the controller may still be watching the first attachment go.
func (a *App) attachInNameOnly(ctx context.Context) error {
	name := a.attachmentName(a.Away())
	if _, err := a.attachments().Create(ctx, &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: a.Volume.Driver,
			NodeName: a.Away().Name,
			Source:   storagev1.VolumeAttachmentSource{PersistentVolumeName: &a.Volume.Name},
		},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := a.Wait(ctx, "the attach", func(ctx context.Context) error {
		attachment, err := a.attachments().Get(ctx, name, metav1.GetOptions{})
		if err == nil && !attachment.Status.Attached {
			return errors.New("it is not attached")
		}
		return err
	}); err != nil {
		return err
	}
	return a.cluster.Cloud.Detach(a.Volume.Handle, a.Away().Name)
}

func (a *App) returnHome(ctx context.Context) error { return a.startOn(ctx, a.Home()) }

func (a *App) moveAway(ctx context.Context) error { return a.startOn(ctx, a.Away()) }

func (a *App) startOn(ctx context.Context, node *lab.Node) error {
	return a.Edit(ctx, func(d *appsv1.Deployment) {
		*d.Spec.Replicas = 1
		d.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name}
	})
}
