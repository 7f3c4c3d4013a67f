package mount

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unmoor/unmoor/internal/sys/fdwalk"
	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/internal/sys/worker"
)

// workerGrace is what a worker gets, beyond its own deadline, to start and to report.
const workerGrace = 5 * time.Second

type probeRequest struct {
	Targets []probeTarget
	Options probeOptions
}

// A probeTarget is as much of a mount as the worker needs.
type probeTarget struct {
	ID          int
	Point, Type string
	Device      Device
}

func targetOf(m Mount) probeTarget { return probeTarget{m.ID, m.Point, m.Type, m.Device} }

func (t probeTarget) kind() Mount { return Mount{Type: t.Type} }

var probeJob = worker.Job[probeRequest, probeMessage]{Name: "probe", Work: probeAll}

func init() { probeJob.Serve() }

func probe(ctx context.Context, mounts []Mount, options probeOptions, receive func(probeMessage)) error {
	if options.Timeout <= 0 {
		return fmt.Errorf("probe mounts: the timeout must be positive, not %v", options.Timeout)
	}
	if len(mounts) == 0 {
		return nil
	}
	req := probeRequest{make([]probeTarget, len(mounts)), options}
	for i, m := range mounts {
		req.Targets[i] = targetOf(m)
	}
	if err := probeJob.Run(ctx, req, options.Timeout+workerGrace, receive); err != nil {
		return fmt.Errorf("probe mounts: %w", err)
	}
	return nil
}

// An inquiry is the probe of one mount.
type inquiry struct {
	probeTarget
	once sync.Once
	// soFar is the report if the deadline came now, or nil until the mount is reached.
	soFar atomic.Pointer[Report]
	// root is the mount, while it is open.
	root atomic.Pointer[fdwalk.File]
}

func (q *inquiry) closeRoot() {
	if root := q.root.Swap(nil); root != nil {
		root.Close()
	}
}

func (q *inquiry) report() Report {
	if r := q.soFar.Load(); r != nil {
		return *r
	}
	return Report{Health: Unknown, Reason: "it lies beneath a mount that is hung or dead"}
}

// A prober is one call of Examine, inside the worker.
type prober struct {
	fuseAt map[string][]*inquiry
	// connections has one answer for each FUSE connection, so that a hung one keeps one
	// thread and one of its mounts, however many it has.
	connections map[Device]*answer
}

type answer struct {
	asked  atomic.Bool
	given  chan struct{}
	report Report
}

func probeAll(req probeRequest, send func(probeMessage)) error {
	table, err := Read(context.Background())
	if err != nil {
		return err
	}
	p := prober{fuseAt: map[string][]*inquiry{}, connections: map[Device]*answer{}}
	known := map[probeTarget]*inquiry{}
	for _, m := range table {
		if m.IsFUSE() {
			q := &inquiry{probeTarget: targetOf(m)}
			known[q.probeTarget], p.fuseAt[m.Point] = q, append(p.fuseAt[m.Point], q)
			p.connections[m.Device] = &answer{given: make(chan struct{})}
		}
	}
	asked := make([]*inquiry, len(req.Targets))
	for i, t := range req.Targets {
		asked[i] = known[t]
		if asked[i] == nil {
			asked[i] = &inquiry{probeTarget: t}
		}
	}

	done := beginAll(len(asked), func(i int) { p.finish(asked[i]) })
	w := newWait(table, req.Targets, asked, done)
	w.until(req.Options.Timeout, func() { send(probeMessage{}) })
	reports := w.reports()
	// A call that is stuck keeps its own mount. The descriptors would keep every mount until the last call is answered.
	for _, q := range asked {
		q.closeRoot()
	}
	// A call that is stuck on anything but FUSE ends with this worker, and must not keep its mount any longer.
	stuck := func(q *inquiry) bool { return q.report().Health == Hung && !q.kind().IsFUSE() }
	if !req.Options.Watch || slices.ContainsFunc(asked, stuck) {
		send(probeMessage{Reports: reports})
		return nil
	}
	w.goOn(req.Options.LongAgo, func(silent map[Device]Report) {
		send(probeMessage{reports, silent})
		reports = nil
	})
	return nil
}

// finish runs the probe, or waits for it.
func (p prober) finish(q *inquiry) Health {
	q.once.Do(func() {
		// A lookup in a dead FUSE mount would make the kernel detach the mounts beneath it.
		for above := range fspath.Ancestors(q.Point) {
			if slices.ContainsFunc(p.fuseAt[above], func(f *inquiry) bool { return p.finish(f) == Dead }) {
				return
			}
		}
		q.soFar.Store(new(p.ask(q)))
	})
	return q.report().Health
}

func (p prober) ask(q *inquiry) Report {
	root, err := fdwalk.Locate(q.Point)
	if err != nil {
		return unreached(err)
	}
	// Unlike statx, this asks nothing of a filesystem that fails every call.
	if id, err := procfs.OwnMountID(root.FD); err != nil || id != q.ID {
		root.Close()
		return unreached(cmp.Or(err, fdwalk.ErrOtherMount))
	}
	q.soFar.Store(&Report{Health: Hung}) // from the moment that the mount is reached, silence is its own
	a := p.connections[q.Device]
	if a == nil {
		q.root.Store(root)
		defer q.closeRoot()
		return askKernel(root.FD, q.kind())
	}
	// A kill does not end a call on FUSE, so a descriptor would last as long as any such call of this worker's.
	root.Close()
	if !a.asked.Swap(true) {
		a.report = askFUSE(q.probeTarget)
		close(a.given)
	}
	<-a.given
	return a.report
}
