//go:build linux

package scenario

import (
	"context"
	"errors"
	"fmt"

	"github.com/unmoor/unmoor/test/lab"
)

var linkFaults = []Scenario{
	{
		Name: "missing-link", Summary: "a pod that waits for an attached disk, to which udev made no link",
		start: onEBS(with(recreate, (*App).remove, (*App).WaitGone, (*App).attachHome, (*App).loseLink, (*App).returnHome, eventSays(deviceNotFound))),
	},
	{
		Name: "stale-link", Summary: "a link that names one volume and leads to another, and that nothing has followed",
		start: onEBS(with(recreate, (*App).misleadLink)),
	},
	{
		Name: "wrong-disk", Summary: "a pod that runs on another volume's disk, because its driver followed a stale link",
		start: onEBS(with(recreate, (*App).remove, (*App).WaitGone, (*App).attachHome, (*App).misleadLink, (*App).returnHome, (*App).waitOnOther)),
	},
}

// attachHome attaches ahead of Kubernetes, so that the link can be spoiled before the driver looks for it.
func (a *App) attachHome(context.Context) error {
	_, err := a.cluster.Cloud.Attach(a.Volume.Handle, a.Home().Name)
	return err
}

func (a *App) loseLink(context.Context) error { return a.Home().RemoveLink(a.Volume) }

// misleadLink attaches a second volume, and makes the link of the app's own lead to it.
func (a *App) misleadLink(ctx context.Context) (err error) {
	if a.Other, err = a.cluster.CreateVolume(ctx, a.Namespace, a.Name+"-other", lab.VolumeOptions{EBS: true}); err != nil {
		return err
	}
	device, err := a.cluster.Cloud.Attach(a.Other.Handle, a.Home().Name)
	if err != nil {
		return err
	}
	return a.Home().PointLink(a.Volume, device)
}

// waitOnOther waits until a new pod is Ready, with the other volume's disk in place of its own.
func (a *App) waitOnOther(ctx context.Context) error {
	return a.Wait(ctx, "a pod on the wrong disk", func(ctx context.Context) error {
		if _, err := a.ReadyPod(ctx); err != nil {
			return err
		}
		mounts, err := a.Home().PodMounts(a.Volume)
		if len(mounts) == 0 {
			return errors.Join(errors.New("the volume is not mounted"), err)
		}
		if got, want := mounts[0].Source, a.cluster.Cloud.Device(a.Other.Handle); got != want {
			return fmt.Errorf("it has %s, want %s", got, want)
		}
		return nil
	})
}

// Unplug removes the app's pods, and then the disks that a scenario attached behind Kubernetes' back.
// That leaves no bad link or mount on a node that others go on using.
func (a *App) Unplug(ctx context.Context) error {
	if err := a.take(ctx, []step{(*App).remove, (*App).WaitGone}); err != nil {
		return err
	}
	cloud := a.cluster.Cloud
	for _, disk := range []string{a.Volume.Handle, a.Other.Handle} {
		if node := cloud.Holder(disk); node != "" {
			if err := cloud.Detach(disk, node); err != nil {
				return err
			}
		}
	}
	return nil
}
