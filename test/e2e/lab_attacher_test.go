//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/test/lab"
)

// attachByHand makes the VolumeAttachment that Kubernetes would, and returns it as an argument for kubectl.
func attachByHand(t testing.TB, cluster *lab.Cluster, volume lab.Volume, node string) string {
	t.Helper()
	name := kubelet.AttachmentName(volume.Handle, volume.Driver, node)
	kubectl(t, cluster, "create", "--validate=false", "-f", manifest(t, fmt.Sprintf(
		"{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: %s}, "+
			"spec: {attacher: %s, nodeName: %s, source: {persistentVolumeName: %s}}}",
		name, volume.Driver, node, volume.Name)))
	return "volumeattachment/" + name
}

func awaitAttachError(t *testing.T, cluster *lab.Cluster, attachment, words string) {
	t.Helper()
	must(t, lab.Wait(t.Context(), "an error that says "+words, func(ctx context.Context) error {
		a, err := cluster.Client.StorageV1().VolumeAttachments().
			Get(ctx, strings.TrimPrefix(attachment, "volumeattachment/"), metav1.GetOptions{})
		if err == nil && (a.Status.AttachError == nil || !strings.Contains(a.Status.AttachError.Message, words)) {
			return fmt.Errorf("its status is %v", &a.Status)
		}
		return err
	}))
}

func attacherGivesUpAndBacksOff(t *testing.T, cluster *lab.Cluster) {
	volume, err := cluster.CreateVolume(t.Context(), namespace(t, cluster), "data", lab.VolumeOptions{})
	must(t, err)
	_, err = cluster.Cloud.Attach(volume.Handle, lab.Outside)
	must(t, err)
	attachment := attachByHand(t, cluster, volume, lab.NodeA)
	prompts := 0
	prompt := func() {
		prompts++
		kubectl(t, cluster, "annotate", "--overwrite", attachment, fmt.Sprint("retried=", prompts))
	}
	// Each prompt fails, and so doubles the wait, up to minutes.
	for range 8 {
		prompt()
	}
	awaitAttachError(t, cluster, attachment, "already attached to "+lab.Outside)
	// The first retry was set while the wait was short. Once it has failed too, the next is far off.
	time.Sleep(10 * time.Second)

	cluster.Cloud.SetHabits(volume.Handle, lab.Habits{Latency: 3 * time.Second, Deadline: time.Second})
	must(t, cluster.Cloud.Detach(volume.Handle, lab.Outside))
	prompt()
	awaitAttachError(t, cluster, attachment, "code = DeadlineExceeded")
	time.Sleep(5 * time.Second)
	attached := kubectl(t, cluster, "get", attachment, "-o", "jsonpath={.status.attached}")
	if holder := cluster.Cloud.Holder(volume.Handle); holder != lab.NodeA || attached != "false" {
		t.Errorf("the disk is on %q and attached is %s, want %s and false", holder, attached, lab.NodeA)
	}
	prompt()
	kubectl(t, cluster, "wait", "--for=jsonpath={.status.attached}=true", attachment)
}

func attacherHoldsItsVolume(t *testing.T, cluster *lab.Cluster) {
	volume, err := cluster.CreateVolume(t.Context(), namespace(t, cluster), "data", anEBSDisk)
	must(t, err)
	pv, first := "pv/"+volume.Name, attachByHand(t, cluster, volume, lab.NodeA)
	kubectl(t, cluster, "wait", "--for=jsonpath={.status.attached}=true", first)
	kubectl(t, cluster, "-n", volume.Namespace, "delete", "pvc", volume.Claim)
	kubectl(t, cluster, "delete", "--wait=false", pv)
	kubectl(t, cluster, "wait", "--for=jsonpath={.metadata.finalizers[0]}=external-attacher/ebs-csi-aws-com", pv)

	second := attachByHand(t, cluster, volume, lab.NodeB)
	awaitAttachError(t, cluster, second, "is marked for deletion")
	kubectl(t, cluster, "delete", first, second)
	kubectl(t, cluster, "wait", "--for=delete", pv)
	if holder := cluster.Cloud.Holder(volume.Handle); holder != "" {
		t.Errorf("the disk is still on %s", holder)
	}
}
