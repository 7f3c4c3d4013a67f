package node

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/internal/text/andmore"
	"github.com/unmoor/unmoor/mount"
)

func process(pid int) mount.Process { return mount.Process(procfs.Describe(pid)) }

func describe(p mount.Process) string {
	if p.PodUID != "" {
		return fmt.Sprintf("%s (process %d, pod %s)", p.Command, p.PID, p.PodUID)
	}
	return fmt.Sprintf("%s (process %d)", p.Command, p.PID)
}

func describeAll(processes []mount.Process) string {
	const enough = 5
	var names []string
	for _, p := range processes {
		if name := describe(p); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return andmore.Join(names, enough)
}

// isExiting reports whether p is about to let go of all that it holds. One that is
// exiting has given up its memory, and one that was killed keeps the signal pending.
func isExiting(p mount.Process) bool {
	s := procfs.ReadStatus(p.PID)
	return p.IsWorker() || s.Field("VmSize") == "" || s.Pending()&(1<<(unix.SIGKILL-1)) != 0
}

// transient reports whether p is worth waiting for. A runtime that starts any container
// has a copy of all the node's mounts, until it changes to the container's root.
func transient(p mount.Process) bool {
	return isExiting(p) || strings.HasPrefix(p.Command, "runc:[") || p.Command == "crun"
}

func allTransient(processes []mount.Process) bool {
	return !slices.ContainsFunc(processes, func(p mount.Process) bool { return !transient(p) })
}

// guardPods refuses if the pod of any of the paths has a process.
func guardPods(paths ...string) error {
	running, seenAll, err := kubelet.RunningPods()
	if err != nil {
		return err
	} else if !seenAll {
		return refuse("other users' processes are hidden, so any pod may be running")
	}
	for _, p := range paths {
		place, _ := kubelet.Locate(p)
		var processes []mount.Process
		for _, pid := range running[place.PodUID] {
			processes = append(processes, process(pid))
		}
		if len(processes) > 0 {
			return refusal(allTransient(processes), "%s belongs to a pod that still runs %s", p, describeAll(processes))
		}
	}
	return nil
}
