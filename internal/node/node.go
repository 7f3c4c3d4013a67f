// Package node is the part of a repair that needs a node: it inspects one machine, and
// carries out the steps that have to run there. It never talks to an API server.
// Whoever calls it has checked the API state, and it checks the node's state afresh.
package node

import (
	"cmp"
	"context"
	"time"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/host"
	"github.com/unmoor/unmoor/mount"
	"github.com/unmoor/unmoor/teardown"
)

// Access is a way to reach nodes. Its methods may be called side by side.
type Access interface {
	// Inspect reads the named node, and changes nothing. It also finds what uses the disks of these volumes.
	Inspect(ctx context.Context, name string, volumes []device.Volume) (State, error)
	// Do carries out a step on the node of its target. A guard's "no" is a [*RefusedError].
	// A step whose work is already done is no error.
	Do(ctx context.Context, step finding.Step) (Report, error)
}

// State is one look at a node.
type State struct {
	Host   *snapshot.Host
	Unseen []string
}

// Report is what a step did.
type Report struct {
	// Changed is false if there was nothing left to do.
	Changed bool
	// Quarantined says where files were put.
	Quarantined []teardown.Move
	// LostWrites has the mount points of the disks whose failed flush a lossy step has accepted.
	LostWrites []string
}

// A RefusedError means that a step was not safe, and changed nothing.
type RefusedError struct {
	Reason string
	// Retryable is true if the reason may be gone in a moment, as when a dying process still holds a mount.
	Retryable bool
}

func (e *RefusedError) Error() string { return e.Reason }

const defaultHungAfter = 12 * time.Second

// Local is the machine that this program runs on, whatever name it is asked for.
type Local struct {
	// Roots are the kubelet's directories. Without any, they are searched for.
	Roots []string
	// Quarantine takes stray files. The default is [teardown.DefaultQuarantine].
	Quarantine string
	// HungAfter is how long a FUSE daemon or an NFS server must be silent, or a multipath map have no path,
	// before its calls are failed. The default is 12 s, and a map never gets less.
	HungAfter time.Duration

	memory  *host.Memory
	watcher *mount.Watcher
}

// Remembering returns a Local whose repeated looks do not each leave a probe on a hung mount.
func (l Local) Remembering() Local {
	l.memory = new(host.Memory)
	return l
}

// Watching returns a Local for one repair. A hung FUSE daemon's silence then counts from the first inspection that
// met it, or from when the daemon last ran, if that was five times HungAfter ago.
func (l Local) Watching() Local {
	l.watcher = &mount.Watcher{LongAgo: 5 * cmp.Or(l.HungAfter, defaultHungAfter)}
	return l
}

var _ Access = Local{}
