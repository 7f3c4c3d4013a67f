package teardown

import (
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/nfsforce"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/internal/sys/watchdog"
	"github.com/unmoor/unmoor/mount"
)

// findPods lists the pods that the force of each lasting filesystem would hit, and the processes that were killed
// in them.
func (e *engine) findPods(s *mountState, all mountns.Mounts, verdicts map[mount.Device]*verdict) error {
	defer e.watch.Excuse()()
	processes, err := nfsforce.ListProcesses()
	if err != nil {
		return err
	}
	names, _ := watchdog.Get(e.watch, 0, func(func()) (map[string]string, error) { // a pod's UID will do
		return kubelet.PodNames()
	})
	for filesystem, v := range verdicts {
		if !v.lasting {
			continue
		}
		mounts := all.Where(func(m mountns.Mount) bool { return m.Device == filesystem })
		for _, uid := range nfsforce.Pods(mounts, filesystem) {
			pod := Pod{UID: uid, Permitted: v.hasInTree(s, uid) || slices.Contains(e.ForcePods, uid)}
			pod.Namespace, pod.Name, _ = strings.Cut(names[uid], "_")
			used := mounts[0]
			for _, m := range mounts {
				if at, _ := kubelet.Locate(m.Point); m.Ours() && at.PodUID == uid {
					pod.Dir, used = at.PodDir(), m
				}
			}
			killed, running := processes.OfPod(e.ctx, uid, mounts)
			pod.Running = len(running) > 0 || processes.Hidden
			for _, pid := range killed {
				v.killed = append(v.killed, mount.Holder{
					Process: mount.Process(procfs.Describe(pid)), Use: mount.UseExit, Path: used.Point, MountID: used.ID,
				})
			}
			v.pods = append(v.pods, pod)
		}
	}
	return nil
}
