package mount

import (
	"context"
	"syscall"
	"time"

	"github.com/unmoor/unmoor/internal/sys/worker"
)

// Read returns the mount table of the calling process. It asks no filesystem.
func Read(ctx context.Context) (Table, error) { return readTable(ctx, "self") }

// ReadProcess returns the mount table that the process pid sees.
func ReadProcess(ctx context.Context, pid int) (Table, error) { return readProcessTable(ctx, pid) }

// OtherNamespaces returns every mount namespace but the caller's that has a process
// or thread which the caller may inspect. It asks no filesystem.
func OtherNamespaces(ctx context.Context) ([]Namespace, error) { return otherNamespaces(ctx) }

// Health is how a mount met a probe.
type Health string

// The results of [Probe].
const (
	// Healthy means that the filesystem answered.
	Healthy Health = "healthy"
	// Hung means that it gave no answer by the deadline. It may be merely slow. A FUSE mount that
	// answers is hung too, if its callers wait for all that time and its daemon moves no data.
	Hung Health = "hung"
	// Dead means that its FUSE connection has ended, its NFS handle is stale, or it is on a disk and has shut down.
	Dead Health = "dead"
	// Unknown means that it answered with another error, or could not be judged: it is hidden or gone, lies
	// beneath a hung or dead mount, is another user's FUSE mount, or waits its turn at a busy server.
	Unknown Health = "unknown"
)

// A Report is what [Examine] learned of one mount.
type Report struct {
	Health Health
	// Errno is the error with which the mount itself answered, or 0.
	Errno syscall.Errno
	// Reason says in words why it is Dead or Unknown.
	Reason string
	// Stalled has the IDs of the threads that wait in vain, if a FUSE mount is Hung although it answered.
	Stalled []int
	// Silent is for how long a Hung FUSE mount was seen to answer no caller. It is 0 if the daemon may only be
	// slow: another call has ended meanwhile, or the kernel does not show that.
	Silent time.Duration
	// Space is set if it answered.
	Space Space
}

// Probe is [Examine] for a caller that needs only the health.
func Probe(ctx context.Context, mounts []Mount, timeout time.Duration) ([]Health, error) {
	reports, err := Examine(ctx, mounts, timeout)
	var health []Health
	for _, report := range reports {
		health = append(health, report.Health)
	}
	return health, err
}

// Examine asks each mount for its free space and its root's attributes, side by side, and returns
// their reports in the same order. It writes nothing, and takes little more than timeout however many are hung.
//
// A probe that a FUSE daemon has read but does not answer keeps that mount busy, so
// try to unmount first, and call [Holders] first.
func Examine(ctx context.Context, mounts []Mount, timeout time.Duration) ([]Report, error) {
	var reports []Report
	err := probe(ctx, mounts, probeOptions{Timeout: timeout}, func(m probeMessage) { reports = m.Reports })
	if err != nil {
		return nil, err
	}
	return reports, nil
}

type probeOptions struct {
	Timeout time.Duration
	// Watch keeps the worker running after its reports, for as long as a FUSE connection is silent.
	Watch   bool
	LongAgo time.Duration
}

// A probeMessage is empty for as long as the worker waits, and only one has the reports.
type probeMessage struct {
	Reports []Report
	Silent  map[Device]Report
}

// A Process is a process, and the container that its cgroup places it in.
type Process struct {
	PID     int
	Command string
	// PodUID and ContainerID are empty if it is in none.
	PodUID, ContainerID string
}

// IsWorker reports whether p is a worker of this package or of teardown, in any program.
// A worker holds a mount only until its call is answered, and may be unkillable until then.
func (p Process) IsWorker() bool { return p.Command == worker.ProcessName }

// Use is the way in which a process holds a mount.
type Use string

// The uses that [Holders] finds. More may be added.
const (
	UseOpenFile   Use = "open-file"
	UseWorkingDir Use = "working-dir"
	UseRootDir    Use = "root-dir"
	UseMapping    Use = "mapping"
	// UseLookup means that it waits for a FUSE mount's daemon while following a path.
	// It is missed if a symlink led it there.
	UseLookup Use = "lookup"
	// UseMount means that the process's namespace has a mount of the same files.
	UseMount Use = "mount"
	// UseExit means that the process cannot finish exiting while the mount does not answer. The
	// kernel no longer shows its files, so [Holders] cannot find it. A teardown's refusal may name it.
	UseExit Use = "exit"
)

// A Holder is one way in which one process keeps a mount's files in use.
type Holder struct {
	Process
	Use Use
	// Path is what is held, as the process names it.
	Path string
	// MountID is the mount that was asked about.
	MountID int
	// ThroughID is the mount that the process uses: MountID itself, a mount of the same
	// files in another namespace, or 0 for one that was detached and is in no table.
	ThroughID int
}

// Usage is what [Holders] found.
type Usage struct {
	// Holders is ordered by process id.
	Holders []Holder
	// Unseen lists the processes that could not be inspected, for lack of permission
	// or of an answer. Any of them may be a holder.
	Unseen []int
}

// Holders finds the processes, in any mount namespace, that use the mounts. Repeated
// uses of one kind, by one process through one mount, are reported once.
func Holders(ctx context.Context, mounts []Mount) (Usage, error) { return holders(ctx, mounts) }
