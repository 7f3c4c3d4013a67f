package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/internal/sys/watchdog"
	"github.com/unmoor/unmoor/internal/sys/worker"
	"github.com/unmoor/unmoor/internal/text/safetext"
	"github.com/unmoor/unmoor/mount"
)

var blockedJob = worker.Job[[]int, []snapshot.BlockedProcess]{Name: "blocked", Work: watchProcesses}

func init() { blockedJob.Serve() }

// findBlocked returns the processes that a lazy unmount has left waiting, with no mount to probe.
// It looks only at pods that have processes and have lost a mount, so on a healthy node it has nothing to do.
func findBlocked(ctx context.Context, f *files) ([]snapshot.BlockedProcess, error) {
	var pids []int
	for _, uid := range slices.Sorted(maps.Keys(f.Running)) {
		if len(f.Unmounted[uid]) > 0 || !f.PodDirsUnread && !slices.Contains(f.PodUIDs, uid) {
			pids = append(pids, f.Running[uid]...)
		}
	}
	if len(pids) == 0 {
		return nil, nil
	}
	var blocked []snapshot.BlockedProcess
	err := blockedJob.Run(ctx, pids, watchdog.Timeout, func(found []snapshot.BlockedProcess) { blocked = found })
	if errors.Is(err, worker.ErrSilent) {
		f.Unseen = append(f.Unseen, "whether the pods that have lost a mount are blocked: their processes did not answer")
		return nil, nil
	}
	for i := range blocked {
		p := &blocked[i]
		p.Pod, p.Volumes = f.podNamed(p.PodUID), slices.Compact(slices.Sorted(slices.Values(f.Unmounted[p.PodUID])))
	}
	return blocked, err
}

// A sleeper is a thread that waits for a server or a daemon.
type sleeper struct {
	pid, tid, sleeps int
	filesystem       string
}

// watchProcesses sends those with a thread that sleeps in a served filesystem for as long as a probe would wait.
func watchProcesses(pids []int, send func([]snapshot.BlockedProcess)) error {
	var sleepers []sleeper
	for _, pid := range pids {
		tids, _ := procfs.Threads(pid) // it may have ended
		for _, tid := range tids {
			if filesystem := awaitedFilesystem(tid); filesystem != "" {
				sleepers = append(sleepers, sleeper{pid, tid, procfs.ReadStatus(tid).Sleeps(), filesystem})
			}
		}
	}
	const step = 100 * time.Millisecond
	for waited := time.Duration(0); waited < watchdog.Timeout && len(sleepers) > 0; waited += step {
		send(nil)
		time.Sleep(step)
		sleepers = slices.DeleteFunc(sleepers, func(s sleeper) bool { return procfs.ReadStatus(s.tid).Sleeps() != s.sleeps })
	}
	var blocked []snapshot.BlockedProcess
	for _, s := range slices.CompactFunc(sleepers, func(a, b sleeper) bool { return a.pid == b.pid }) {
		blocked = append(blocked, s.describe())
	}
	send(blocked)
	return nil
}

var (
	filesystemFrame = regexp.MustCompile(`(?m)(?:^| )_*(nfs|rpc|cifs|smb2|ceph|fuse|request_wait_answer)[34]?(?:_|\b)`)
	filesystemOf    = map[string]string{"rpc": "nfs", "smb2": "cifs", "request_wait_answer": "fuse"}
	// idleFrame is that of a daemon at rest, or of a wait for someone else's lock.
	idleFrame = regexp.MustCompile(`fuse_dev_|_setlk|fcntl|sys_flock`)
)

// awaitedFilesystem goes by the kernel's stack, since a wait for a page looks the same on any filesystem.
func awaitedFilesystem(tid int) string {
	stack, _ := os.ReadFile(procfs.Path(tid, "stack")) // some kernels have none
	frames := procfs.WaitChannel(tid) + "\n" + string(stack)
	found := filesystemFrame.FindStringSubmatch(frames)
	if found == nil || idleFrame.MatchString(frames) {
		return ""
	}
	return cmp.Or(filesystemOf[found[1]], found[1])
}

func (s sleeper) describe() snapshot.BlockedProcess {
	p := snapshot.BlockedProcess{
		Process: mount.Process(procfs.Describe(s.pid)), Wait: procfs.WaitChannel(s.tid), Type: s.filesystem,
	}
	table, _ := mount.ReadProcess(context.Background(), s.tid) // late in its exit, a process has no namespace
	table = slices.DeleteFunc(table, func(m mount.Mount) bool {
		return !m.IsServed() || !strings.HasPrefix(m.Type, s.filesystem) && (s.filesystem != "cifs" || !m.IsSMB())
	})
	if len(table) > 0 && !slices.ContainsFunc(table, func(m mount.Mount) bool { return m.Device != table[0].Device }) {
		m := table[0]
		p.Type, p.Device, p.Source, p.Server = m.Type, m.Device.String(), safetext.Redact(m.Source), m.Server()
	}
	return p
}
