//go:build e2e && linux

package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/test/lab"
)

func (c diskCase) wantDiskOn(machine string) {
	c.t.Helper()
	if holder := c.cluster.Cloud.Holder(c.Volume.Handle); holder != machine {
		c.t.Fatalf("the disk is on %q, want it on %s", holder, machine)
	}
}

// adoptAsVersion1 makes the VolumeAttachment that the first release would leave, and waits for the attacher's answer.
func (c diskCase) adoptAsVersion1() {
	c.t.Helper()
	_, err := c.cluster.Client.StorageV1().VolumeAttachments().Create(c.t.Context(), &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: c.attachmentTo(c.Away()), Annotations: map[string]string{snapshot.AdoptedAnnotation: "1"}},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: c.Volume.Driver, NodeName: c.Away().Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &c.Volume.Name},
		},
	}, metav1.CreateOptions{})
	must(c.t, err)
	c.awaitAttacher()
}

func (c diskCase) awaitAttacher() {
	c.t.Helper()
	must(c.t, c.Wait(c.t.Context(), "the attacher's answer", func(ctx context.Context) error {
		a, err := c.cluster.Client.StorageV1().VolumeAttachments().Get(ctx, c.attachmentTo(c.Away()), metav1.GetOptions{})
		if err == nil && !a.Status.Attached && a.Status.AttachError == nil {
			return errors.New("there is none")
		}
		return err
	}))
}

func (c diskCase) wantNothingAdopted() {
	c.t.Helper()
	if state := c.state(); strings.Contains(state, snapshot.AdoptedAnnotation) {
		c.t.Fatalf("a VolumeAttachment of unmoor's is left:\n%s", state)
	}
}

func takesNoDiskFromARescueVM(c diskCase) {
	_, err := c.cluster.Cloud.Attach(c.Volume.Handle, lab.Outside)
	must(c.t, err)
	c.refuses(noDevice, c.fix(theDeployment, c.inspecting()...)...).says("force-attach", "--released "+c.Away().Name)
	c.wantDiskOn(lab.Outside)

	// The kubelet's back-off has grown to minutes by now, so the pod is not waited for.
	p := c.start(c.fix(theDeployment, c.inspecting("--released", c.Away().Name, "--timeout", "20s")...)...)
	_ = p.cmd.Wait()
	p.says("going by --released")
	c.wantDiskOn(c.Away().Name)
}

func claimsNoDetachWithoutTheDriver(c diskCase) {
	ctx, csiNodes := c.t.Context(), c.cluster.Client.StorageV1().CSINodes()
	csiNode, err := csiNodes.Get(ctx, c.Away().Name, metav1.GetOptions{})
	must(c.t, err)
	drivers := slices.Clone(csiNode.Spec.Drivers)
	csiNode.Spec.Drivers = slices.DeleteFunc(csiNode.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == c.Volume.Driver })
	csiNode, err = csiNodes.Update(ctx, csiNode, metav1.UpdateOptions{})
	must(c.t, err)
	defer func() {
		csiNode.Spec.Drivers = drivers
		_, err = csiNodes.Update(ctx, csiNode, metav1.UpdateOptions{})
		must(c.t, err)
	}()

	fix := c.fix(theDeployment, "--released", c.Away().Name, "--timeout", "10s")
	c.refuses(dangling, fix...).says(fmt.Sprintf("CSINode %s does not list driver %s", c.Away().Name, c.Volume.Driver))

	// The driver went after the VolumeAttachment was made.
	c.adoptAsVersion1()
	p := c.run(3, fix...).says("does not contain driver " + c.Volume.Driver)
	if c.events("DiskReleased") > 0 || strings.Contains(p.text(), "having the driver detach") {
		c.t.Error("a detach is claimed")
	}
	c.wantNothingAdopted()
	c.wantDiskOn(c.Away().Name)
}

func leavesNothingForARestartToDetach(c, old diskCase) {
	old.adoptAsVersion1()
	old.run(3, old.fix(theDeployment)...)
	if strings.Contains(old.state(), snapshot.AdoptedAnnotation) {
		old.t.Error("the first release's VolumeAttachment was left")
	} else {
		old.wantDiskOn(old.Away().Name)
		// Its detach will show that the controller manager has been through every VolumeAttachment.
		old.adoptAsVersion1()
	}

	overridden := c.fix(theDeployment, "--released", c.Away().Name)
	killedAfter(c.t, c.cluster, "POST .*/volumeattachments$", overridden).exits(killed)
	c.awaitAttacher()
	c.refuses(dangling, c.fix(theDeployment)...).says("has begun to release")
	before := c.state()

	must(c.t, c.cluster.RestartControllerManager(c.t.Context()))
	must(c.t, old.Wait(c.t.Context(), "the controller manager to detach the disk of version 1", func(context.Context) error {
		// It takes each disk for mounted until the Node's next update, which can be five minutes away.
		kubectl(c.t, c.cluster, "annotate", "--overwrite", "nodes", "--all", "touched="+rand.Text())
		if strings.Contains(old.state(), snapshot.AdoptedAnnotation) {
			return errors.New("it has not")
		}
		return nil
	}))
	c.refuses(dangling, c.fix(theDeployment)...).says("has begun to release")
	if after := c.state(); after != before {
		c.t.Fatalf("the restart changed something.\nbefore:\n%s\nafter:\n%s", before, after)
	}
	c.run(0, overridden...)
	c.isBack("DiskReleased")
}

func attachesNothingPastAnUnseenNode(c diskCase) {
	must(c.t, c.Home().StopKubelet(c.t.Context()))
	c.refuses("", c.fix("pvc/app", c.inspecting("--timeout", "10s")...)...).says(c.Home().Name + " could not be looked at")
	c.wantDiskOn("")
}
