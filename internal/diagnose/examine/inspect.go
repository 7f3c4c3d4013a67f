package examine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

const (
	atOnce = 10
	// leaseInterval is how often a node that is being waited for has its Lease read.
	leaseInterval = 2 * time.Second
)

var errSilent = errors.New("the node is not answering")

type inspection struct {
	name string
	node.State
	err error
}

func (e *Examiner) inspectNodes(
	ctx context.Context, scope cluster.Scope, pass *check.Pass, names []string,
) []inspection {
	// Only a disk that an attach is failing on is worth the search for its users.
	var contested []device.Volume
	for _, a := range pass.Attachments.All() {
		if pv := pass.PVs.Get("", a.PV); pv != nil && (a.Adopted || !a.Attached && a.AttachError.Message != "") {
			contested = append(contested, pv.AsDevice(a))
		}
	}
	// A repair comes back to the nodes of its own chain at every step.
	own := ChainNodes(scope, pass)
	if len(own) > atOnce {
		own = nil
	}
	inspections := make([]inspection, len(names))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, name := range names {
		group.Go(func() error {
			inspections[i].name = name
			inspections[i].State, inspections[i].err = e.lookAt(ctx, pass, name, contested)
			if len(names) > atOnce && e.ReleaseNode != nil && !slices.Contains(own, name) {
				e.ReleaseNode(name)
			}
			return nil
		})
	}
	_ = group.Wait() // each inspection has its own error
	return inspections
}

// lookAt gives up as soon as the node's Lease is overdue.
func (e *Examiner) lookAt(ctx context.Context, pass *check.Pass, name string, volumes []device.Volume) (node.State, error) {
	if e.OnNode {
		return e.Nodes.Inspect(ctx, name, volumes)
	}
	silent := func(ctx context.Context) bool {
		beat, err := e.Cluster.Heartbeat(ctx, name)
		if known := pass.Nodes.Get("", name); err != nil || beat.Stored.IsZero() {
			return known != nil && known.Ready == "Unknown" || known == nil && err == nil && beat.Version == ""
		}
		return beat.Overdue(e.Cluster.Now())
	}
	if silent(ctx) {
		return node.State{}, errSilent
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		ticker := time.NewTicker(leaseInterval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-ticker.C:
				if silent(ctx) {
					cancel(errSilent)
				}
			}
		}
	}()
	state, err := e.Nodes.Inspect(ctx, name, volumes)
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		err = errSilent
	}
	return state, err
}

// account notes what the inspections missed, and returns the live nodes that were not reached.
func account(facts *snapshot.Snapshot, inspections []inspection) (unreached []string) {
	byReason := map[string][]string{}
	for _, v := range inspections {
		for _, what := range v.Unseen {
			facts.AddUnseen("on " + v.name + ", " + what)
		}
		if v.err != nil {
			facts.Uninspected = append(facts.Uninspected, v.name)
		}
		switch {
		case errors.Is(v.err, errSilent):
			facts.AddUnseen("the mounts of " + v.name + ": its Lease is overdue")
		case v.err != nil:
			byReason[v.err.Error()], unreached = append(byReason[v.err.Error()], v.name), append(unreached, v.name)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		facts.AddUnseen(fmt.Sprintf("the mounts of %s: %s. On the node instead, run: sudo unmoor scan", check.SomeNodes(byReason[reason]), strings.TrimSuffix(reason, ".")))
	}
	return unreached
}
