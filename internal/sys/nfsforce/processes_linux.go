package nfsforce

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/mount"
)

// Processes are those of a node, from which [Processes.OfPod] tells whether a pod has been stopped.
type Processes struct {
	// Hidden is set if other users' processes cannot be seen, so that any pod may be running.
	Hidden bool

	byPod, byMountNamespace map[string][]int
	// ending has the PID namespaces whose first process was killed.
	ending map[string]bool
}

// ListProcesses reads /proc, and asks no volume.
func ListProcesses() (*Processes, error) {
	byPod, seenAll, err := kubelet.RunningPods()
	if err != nil {
		return nil, err
	}
	p := &Processes{Hidden: !seenAll, byPod: byPod, byMountNamespace: map[string][]int{}, ending: map[string]bool{}}
	pids, err := procfs.PIDs()
	for _, pid := range pids {
		if ns := mountNamespace(pid); ns != "" {
			p.byMountNamespace[ns] = append(p.byMountNamespace[ns], pid)
		}
		if procfs.Killed(pid) && strings.HasSuffix(procfs.Value(pid, "status", "NSpid"), "\t1") {
			p.ending[pidNamespace(pid)] = true
		}
	}
	delete(p.ending, "")
	return p, err
}

// mountNamespace goes by threads, because a first thread that has ended shows no namespace.
func mountNamespace(pid int) string {
	tids, _ := procfs.Threads(pid) // it may have ended
	for _, tid := range tids {
		if ns := procfs.MountNamespaceOf(tid); ns != "" {
			return ns
		}
	}
	return ""
}

func pidNamespace(pid int) string {
	ns, _ := os.Readlink(procfs.Path(pid, "ns/pid")) // it may have ended
	return ns
}

func (p *Processes) killed(pid int) bool { return procfs.Killed(pid) || p.ending[pidNamespace(pid)] }

// firstAncestor follows a process's parents for as long as they are among the sorted members.
func firstAncestor(pid int, members []int) int {
	for range members {
		parent, _ := strconv.Atoi(procfs.Value(pid, "status", "PPid")) // it may have ended
		if _, found := slices.BinarySearch(members, parent); !found {
			break
		}
		pid = parent
	}
	return pid
}

// OfPod sorts a pod's processes, given every mount of the filesystems whose calls are to fail. The killed ones end
// once the calls fail. A running one has such a mount, and would go on without its volume, so it forbids the force.
// A pod's sandbox is neither.
func (p *Processes) OfPod(ctx context.Context, uid string, failing mountns.Mounts) (killed, running []int) {
	// Under cgroup v1, only its mount namespace ties an exiting process to its pod.
	var inContainers []int
	devices := map[mount.Device]bool{}
	for _, m := range failing {
		devices[m.Device] = true
		if owner := m.Namespace.Process; owner.PodUID == uid {
			sharers, listed := p.byMountNamespace[procfs.MountNamespaceOf(owner.PID)]
			if !listed {
				sharers = []int{owner.PID} // it has got further with its exit since the mounts were read
			}
			inContainers = append(inContainers, sharers...)
		}
	}
	hasMount := func(pid int) bool {
		table, _ := mount.ReadProcess(ctx, pid) // it may have ended
		return slices.ContainsFunc(table, func(m mount.Mount) bool { return devices[m.Device] })
	}
	members := slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.byPod[uid], inContainers))))
	for _, pid := range members {
		switch {
		case !procfs.Alive(pid):
		// The rest of a container is killed only once its first process has closed its files: by the kernel, or by the
		// runtime if the container has no PID namespace of its own.
		case p.killed(pid), p.killed(firstAncestor(pid, members)):
			killed = append(killed, pid)
		case slices.Contains(inContainers, pid), hasMount(pid):
			running = append(running, pid)
		}
	}
	return killed, running
}
