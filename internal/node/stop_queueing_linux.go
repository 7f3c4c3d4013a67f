package node

import (
	"errors"
	"os"
	"time"

	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/sys/cgroups"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/multipath"
	"github.com/unmoor/unmoor/internal/sys/nfsforce"
	"github.com/unmoor/unmoor/mount"
)

// StopQueueing frees deleted pods from every multipath map of theirs that has no path, and unmounts what is on those.
// One process may wait for several, so they fail together.
var StopQueueing = declare("stop-queueing", (*run).atMountPoint, (*run).stopQueueing)

func (r *run) stopQueueing() error {
	if err := multipath.Restore(multipath.Records); err != nil {
		return err
	}
	volumes := r.volumeDirs()
	before, err := r.stalled()
	if err != nil || len(before) == 0 {
		return err
	}
	deadline := time.Now().Add(max(r.HungAfter, multipath.PathlessFor))
	if len(multipath.AwaitPaths(before, stalls, deadline)) < len(before) {
		return refuse("a path came back during the wait, so the writes to %s can still be stored", r.Path)
	}
	filesystems, err := r.stalled()
	if err != nil || len(filesystems) == 0 {
		return err
	}
	var maps []mount.Device
	for _, m := range filesystems {
		stalling, shared := stackOf(m).Stalling()
		if shared != nil {
			return refuse("%s carries more than %s, and those other writes would fail too", shared, m.Point)
		} else if _, watched := before.WithID(m.ID); !watched {
			return refusal(true, "%s changed during the wait", m.Point)
		}
		for _, layer := range stalling {
			maps = append(maps, layer.Number)
		}
	}
	mounts, stuck, err := r.guardAbandon(filesystems, func(m mountns.Mount) bool { return r.abandoned(m) || isStaging(m) })
	if err == nil {
		err = r.guardArrivals(volumes, mounts)
	}
	if err == nil {
		cgroups.Disown(os.Getpid()) // or the process that restores the setting would be killed with a helper pod
		err = withoutQueueing(maps, func() error { return r.drain(mounts, stuck, volumes) })
	}
	if errors.Is(err, multipath.ErrHasPath) {
		return refuse("a path came back at the last moment, so the writes to %s can still be stored", r.Path)
	}
	return err
}

// stalled returns one mount of each filesystem that waits for a map, and is at Path or is the pods'.
// It refuses if the one at Path does not wait.
func (r *run) stalled() (mountns.Mounts, error) {
	all, err := r.readMounts()
	if err != nil {
		return nil, err
	}
	if m, mounted, err := r.planned(all); err != nil || !mounted {
		return nil, err
	} else if !stalls(m) {
		return nil, refuse("%s does not wait for a multipath map: its disk has a usable path, or does not queue I/O", r.Path)
	}
	return oneOfEach(all.Where(r.abandoned)).Where(stalls), nil
}

func stalls(m mountns.Mount) bool {
	maps, _ := stackOf(m).Stalling()
	return len(maps) > 0
}

// stackOf also knows the disk of btrfs, whose mounts have device numbers of their own.
func stackOf(m mountns.Mount) *blockdev.Layer {
	if m.Type == "btrfs" {
		node, _ := blockdev.Look(m.Mount.Source)
		return blockdev.Stack(node.Block)
	}
	return blockdev.Stack(m.Device)
}

func withoutQueueing(maps []mount.Device, work func() error) error {
	if len(maps) == 0 {
		return work()
	}
	return multipath.WithoutQueueing(multipath.Records, maps[0], func() error { return withoutQueueing(maps[1:], work) })
}

// drain runs while I/O fails. Each filesystem has to end in that time, since its end writes too.
func (r *run) drain(mounts mountns.Mounts, stuck []int, volumes []string) error {
	r.changed()
	if !eventually(letGoWithin, nfsforce.Gone(stuck...)) {
		return stillStuck(stuck)
	}
	if err := r.unmountAll(mounts, volumes, 0); err != nil {
		return err
	}
	for _, m := range oneOfEach(mounts) {
		disk := stackOf(m)
		free := func() bool { claimed, _ := blockdev.Claimed(disk.Number); return !claimed }
		if disk != nil && !eventually(letGoWithin, free) {
			return refuse("%s is unmounted, but its filesystem is still in use. To see by what, run on the node: "+
				"unmoor device %s", m.Point, disk.Path())
		}
	}
	return nil
}
