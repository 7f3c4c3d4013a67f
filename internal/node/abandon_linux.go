package node

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/sys/fdwalk"
	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/nfsforce"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/mount"
)

// This file has what the steps share that give up the writes of deleted pods, and then unmount their volumes.

const (
	// letGoWithin is how long processes get to end, or a mount to go, once their calls fail.
	letGoWithin = 15 * time.Second
	letGoPoll   = 50 * time.Millisecond
)

// abandoned reports whether the step is to unmount m: it is at Path, or in the directory of one of the pods.
func (r *run) abandoned(m mountns.Mount) bool {
	place, ok := kubelet.LocateMountPoint(m.Point)
	return ok && m.Ours() && place.Root == r.place.Root && (m.Point == r.Path || r.mayLose(place.PodUID))
}

func isStaging(m mountns.Mount) bool {
	place, _ := kubelet.LocateMountPoint(m.Point)
	return m.Ours() && place.Role == kubelet.Staging
}

// oneOfEach keeps the first mount of each filesystem.
func oneOfEach(mounts mountns.Mounts) mountns.Mounts {
	seen := map[mount.Device]bool{}
	return mounts.Where(func(m mountns.Mount) (first bool) {
		first, seen[m.Device] = !seen[m.Device], true
		return first
	})
}

// guardAbandon refuses if failing the calls to the filesystems would harm anyone but the pods of the plan. It takes
// one mount of each, and returns those of their mounts that are to go, and the processes that have to end first.
func (r *run) guardAbandon(
	filesystems mountns.Mounts, goes func(mountns.Mount) bool,
) (mounts mountns.Mounts, stuck []int, err error) {
	for _, m := range filesystems {
		if err := r.guardSharers(m, "the filesystem at "+describeMount(m)); err != nil {
			return nil, nil, err
		}
	}
	all, err := r.readMounts()
	if err != nil {
		return nil, nil, err
	}
	failing := all.Where(func(m mountns.Mount) bool {
		return slices.ContainsFunc(filesystems, func(f mountns.Mount) bool { return f.Device == m.Device })
	})
	mounts = failing.Where(goes)
	for _, m := range mounts {
		// The kernel takes an NFS server's own submounts away with their parent.
		if beneath := all.Where(func(other mountns.Mount) bool {
			return other.Ours() && other.Point != m.Point && fspath.Within(other.Point, m.Point) && !other.IsNFS()
		}); len(beneath) > 0 {
			return nil, nil, refuse("%s is mounted beneath %s: unmount that first", beneath[0].Point, m.Point)
		}
	}
	stuck, err = r.stuckProcesses(failing)
	return mounts, stuck, err
}

// stuckProcesses returns the pods' processes that were killed. It refuses for a pod that is still running.
func (r *run) stuckProcesses(failing mountns.Mounts) (stuck []int, err error) {
	processes, err := nfsforce.ListProcesses()
	if err != nil {
		return nil, err
	} else if processes.Hidden {
		return nil, refuse("other users' processes are hidden, so any pod may be running")
	}
	for _, uid := range r.PodUIDs {
		killed, running := processes.OfPod(r.ctx, uid, failing)
		if len(running) > 0 {
			return nil, refusal(true, "the kubelet has yet to kill %s. Check that the kubelet and the container "+
				"runtime are running", describeAlive(running))
		}
		stuck = append(stuck, killed...)
	}
	return stuck, nil
}

func describeAlive(pids []int) string {
	var alive []mount.Process
	for _, pid := range pids {
		if procfs.Alive(pid) {
			alive = append(alive, process(pid))
		}
	}
	return describeAll(alive)
}

// stillStuck ends a step whose processes wait for something else as well. Another try would change nothing.
func stillStuck(pids []int) error {
	return refuse("the volume's calls were made to fail, but %s did not end. To see what else blocks it, "+
		"run unmoor scan on the node", describeAlive(pids))
}

// volumeDirs lists the persistent volumes that pods have begun to mount. It reads only names, and asks no volume.
func (r *run) volumeDirs() []string {
	dirs, _ := filepath.Glob(path.Join(kubelet.PodsDir(r.place.Root), "*", kubelet.VolumesDir, "*", "*"))
	return slices.DeleteFunc(dirs, kubelet.InEphemeralVolume)
}

// guardArrivals refuses to let a staging mount go if a pod has arrived since the cluster was asked. That
// pod may want the volume, and the kubelet would give it the empty directory beneath.
func (r *run) guardArrivals(before []string, going mountns.Mounts) error {
	staging := going.Where(isStaging)
	for _, dir := range r.volumeDirs() {
		if len(staging) > 0 && !slices.Contains(before, dir) {
			return refusal(true, "a pod began to mount %s during the wait, and may want %s", dir, staging[0].Point)
		}
	}
	return nil
}

// unmountAll goes by the mount table, and not by the calls: the last unmount of NFSv4 takes the mount away
// at once, and then waits to take leave of the server. volumes is what volumeDirs gave when the step began.
func (r *run) unmountAll(mounts mountns.Mounts, volumes []string, flags int) error {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	// A pod's mounts go first, as they do when the kubelet unmounts.
	for _, stage := range []mountns.Mounts{
		mounts.Where(func(m mountns.Mount) bool { return !isStaging(m) }), mounts.Where(isStaging),
	} {
		if err := r.guardArrivals(volumes, stage); err != nil {
			return err
		}
		for _, m := range stage {
			go keepUnmounting(ctx, m, flags)
		}
		var left string
		var err error
		if !eventually(letGoWithin, func() bool { left, err = r.stillMounted(stage); return left == "" }) {
			return refuse("%s is still in use. To see what holds it, run unmoor scan on the node", left)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) stillMounted(mounts mountns.Mounts) (point string, err error) {
	table, err := mount.Read(r.ctx)
	for _, now := range table {
		if m, ok := mounts.WithID(now.ID); ok && m.Point == now.Point && m.Device == now.Device {
			return m.Point, nil
		}
	}
	return "", err
}

// keepUnmounting outlasts the kubelet and the driver, which ask the mount again as soon as a call has failed.
func keepUnmounting(ctx context.Context, m mountns.Mount, flags int) {
	for ; ctx.Err() == nil; time.Sleep(letGoPoll) {
		dir, err := fdwalk.Locate(path.Dir(m.Point))
		if err == nil {
			err = dir.Unmount(path.Base(m.Point), m.ID, flags)
			dir.Close()
		}
		if err == nil {
			return
		}
	}
}

// eventually reports whether the condition came to hold within the limit.
func eventually(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(letGoPoll) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
