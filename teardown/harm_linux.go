package teardown

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/mount"
)

// A verdict says what forcing one filesystem would do.
type verdict struct {
	// lasting is set if the filesystem outlives the force, as NFS and a disk do. Only its pending calls are
	// failed, so a user that goes on running keeps it busy, and the writes would be lost for nothing.
	lasting bool
	onDisk  bool
	// answers is set for a FUSE daemon that keeps only some callers waiting. It may be slow rather than hung, so no
	// user that still runs may lose it.
	answers bool
	// points are its mounts in the tree.
	points []string

	// harmed is the path of something that must not lose it, or "".
	harmed string
	pods   []Pod
	// killed are its users that cannot exit. maybeKilled are exiting too, and their cgroups name no pod.
	killed      []mount.Holder
	maybeKilled []int
}

func (v *verdict) allows() bool { return v.harmed == "" && !slices.ContainsFunc(v.pods, forbidsForce) }

func forbidsForce(p Pod) bool { return p.Running || !p.Permitted }

// related returns the path of something outside the tree that forbids the force, or "".
func (v *verdict) related() string {
	if i := slices.IndexFunc(v.pods, func(p Pod) bool { return !p.Permitted }); i >= 0 {
		return cmp.Or(v.harmed, v.pods[i].Dir)
	}
	return v.harmed
}

func (v *verdict) hits(podUID string) bool {
	return slices.ContainsFunc(v.pods, func(p Pod) bool { return p.UID == podUID })
}

// hasInTree reports whether the pod's directory is in the tree, with a mount of the filesystem.
func (v *verdict) hasInTree(s *mountState, podUID string) bool {
	return slices.ContainsFunc(v.points, func(point string) bool {
		podDir, found := kubelet.PodDirAbove(point, podUID)
		return found && fspath.Within(podDir, s.dir)
	})
}

// judge returns a verdict on the filesystem of each blocker that is hung or dead.
func (e *engine) judge(s *mountState, blockers []blocker) (map[mount.Device]*verdict, error) {
	verdicts := map[mount.Device]*verdict{}
	for _, b := range blockers {
		if b.health != mount.Hung && b.health != mount.Dead || verdicts[b.Device] != nil {
			continue
		}
		v := &verdict{lasting: b.IsNFS() || b.queueing != nil, onDisk: b.queueing != nil, answers: len(b.stalled) > 0}
		for _, tid := range b.stalled {
			// A thread that waits in close is no holder, since its descriptor has gone.
			if !procfs.Killed(tid) && !mountns.HasNothingToLose(mount.Holder{Process: mount.Process(procfs.Describe(tid))}) {
				v.harmed = fmt.Sprint("/proc/", tid)
			}
		}
		if v.onDisk {
			v.harmed = blockdev.Stack(s.disks[b.Device]).Sharing(b.queueing.Number).Path()
		}
		verdicts[b.Device] = v
	}
	if len(verdicts) == 0 {
		return verdicts, nil
	}
	for _, m := range s.targets {
		if v := verdicts[m.Device]; v != nil {
			v.points = append(v.points, s.nominal(s.layout, m))
		}
	}
	var namespaces []*mountns.Namespace
	for _, l := range s.everywhere() {
		namespaces = append(namespaces, l.Namespace)
	}
	all := mountns.Flatten(namespaces)
	users, err := e.users(all.Where(func(m mountns.Mount) bool { return verdicts[m.Device] != nil }))
	if err != nil {
		return nil, err
	}
	if err := e.findPods(s, all, verdicts); err != nil {
		return nil, err
	}
	if err := e.findHarms(s, all, users, verdicts); err != nil {
		return nil, err
	}
	exiting := procfs.Exiting()
	for filesystem, v := range verdicts {
		v.sortUsers(s, users[filesystem], exiting)
	}
	return verdicts, nil
}

// users returns, by filesystem, the processes that have something open through one of the mounts or a detached one.
func (e *engine) users(mounts mountns.Mounts) (map[mount.Device][]mount.Holder, error) {
	defer e.watch.Excuse()()
	// With no root, each stands only for itself. Otherwise every copy would be a holder of every other.
	standIns, filesystems := make([]mount.Mount, len(mounts)), map[int]mount.Device{}
	for i, m := range mounts {
		standIns[i], filesystems[m.ID] = mount.Mount{ID: m.ID, Device: m.Device, Type: m.Type}, m.Device
	}
	usage, err := mount.Holders(e.ctx, standIns)
	users := map[mount.Device][]mount.Holder{}
	for _, h := range usage.Holders {
		users[filesystems[h.MountID]] = append(users[filesystems[h.MountID]], h)
	}
	return users, err
}

// findHarms finds what a force would harm: a user outside the tree, or a mount in use beneath it, which the
// kernel would detach. The containers of a pod whose directory is in the tree are inside.
func (e *engine) findHarms(s *mountState, all mountns.Mounts, users map[mount.Device][]mount.Holder,
	verdicts map[mount.Device]*verdict,
) error {
	dependents, err := e.dependents(s)
	if err != nil {
		return err
	}
	layouts := map[*mountns.Namespace]*layout{}
	for _, l := range s.everywhere() {
		layouts[l.Namespace] = l
	}
	abort := mountns.Abort{
		MayLosePod: func(filesystem mount.Device, podUID string) bool {
			return verdicts[filesystem].hits(podUID) || verdicts[filesystem].hasInTree(s, podUID)
		},
		MayLoseMount: func(m mountns.Mount) bool {
			v := verdicts[m.Device]
			at, _ := kubelet.Locate(m.Point)
			// The staging mount of a disk or of NFS is there for its pods, each of which is judged.
			return layouts[m.Namespace].inTree(m.Mount) || v.hits(at.PodUID) ||
				v.lasting && at.Role == kubelet.Staging && len(v.pods) > 0
		},
		// A file that is held through a listed mount shares that mount's fate.
		MayLoseFile: func(h mount.Holder) bool { return h.ThroughID != 0 },
		Holders: func(_, beneath mountns.Mounts) ([]mount.Holder, error) {
			byMount, err := e.holders(s, withoutCopies(beneath))
			var holders []mount.Holder
			for _, m := range beneath {
				holders = append(holders, byMount[m.ID]...)
			}
			for _, some := range users {
				holders = append(holders, some...)
			}
			return holders, err
		},
	}
	for filesystem := range verdicts {
		abort.Connections = append(abort.Connections, filesystem)
	}
	harms, err := abort.Harms(all)
	for filesystem, v := range verdicts {
		if harm, found := harms[filesystem]; found {
			v.harmed = pathOfHarm(harm)
		}
		for _, d := range dependents {
			if slices.ContainsFunc(v.points, func(point string) bool { return fspath.Within(d.path, point) }) {
				v.harmed = cmp.Or(v.harmed, d.Point)
			}
		}
	}
	return err
}

// withoutCopies leaves out the mounts of other namespaces whose holders are found with those of an earlier mount.
func withoutCopies(mounts mountns.Mounts) mount.Table {
	seen := map[mountns.FSPath]bool{}
	return mounts.Where(func(m mountns.Mount) bool {
		first := !seen[subtree(m.Mount)]
		seen[subtree(m.Mount)] = true
		return first || m.Ours()
	}).Table()
}

func pathOfHarm(harm mountns.Harm) string {
	switch {
	case harm.Kind == mountns.LoopDevice:
		return harm.Loop
	case harm.Kind == mountns.OpenFile:
		return fmt.Sprint("/proc/", harm.Holder.PID)
	case harm.Mount.Ours():
		return harm.Mount.Point
	}
	return procfs.Path(harm.Mount.Namespace.Process.PID, "root"+harm.Mount.Point)
}

// sortUsers tells the users that a force would free from those that would go on using the filesystem.
func (v *verdict) sortUsers(s *mountState, users []mount.Holder, exiting []procfs.Process) {
	for _, h := range users {
		switch {
		case h.IsWorker():
		case procfs.Killed(h.PID):
			v.killed = append(v.killed, h)
		case mountns.HasNothingToLose(h) && (!v.lasting || procfs.Blocked(h.PID)): // it gives up at the error
		case v.answers, v.lasting && !v.hits(h.PodUID):
			v.harmed = cmp.Or(v.harmed, fmt.Sprint("/proc/", h.PID))
		}
	}
	// These may show no file and no namespace any more.
	for _, p := range exiting {
		switch {
		case mount.Process(p).IsWorker() || slices.Contains(pidsOf(v.killed), p.PID):
		case p.PodUID == "": // cgroup v1 no longer says which pod an exiting process is of
			v.maybeKilled = append(v.maybeKilled, p.PID)
		case len(v.points) > 0 && (v.hits(p.PodUID) || v.hasInTree(s, p.PodUID)):
			v.killed = append(v.killed, mount.Holder{Process: mount.Process(p), Use: mount.UseExit, Path: v.points[0]})
		}
	}
}
