package repair

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/fence"
	"github.com/unmoor/unmoor/internal/finding"
)

// offFor is how long the answer that a machine is off is good for.
const offFor = 30 * time.Second

// stillness is a Lease that has not been seen to change since a moment, and when its machine was last said to be off.
type stillness struct {
	version    string
	since, off time.Time
}

// AwaitSilence returns once a node has missed a renewal of its Lease. It refuses if
// the node renews it, now or since an earlier call: no word overrides that evidence.
func (r *Runner) AwaitSilence(ctx context.Context, node string) error {
	return r.until(ctx, r.patience(), func(ctx context.Context) (string, error) { return r.listen(ctx, node) })
}

// AwaitHeartbeats returns once each of the nodes has either renewed its Lease or missed a renewal.
func (r *Runner) AwaitHeartbeats(ctx context.Context, nodes []string) error {
	nodes = slices.Clone(nodes)
	return r.until(ctx, r.patience(), func(ctx context.Context) (string, error) {
		nodes = slices.DeleteFunc(nodes, func(node string) bool {
			waiting, err := r.listen(ctx, node)
			return waiting == "" || err != nil
		})
		if len(nodes) == 0 {
			return "", nil
		}
		return "no trouble shows yet, so waiting for each node to renew its Lease, or to miss a renewal", nil
	})
}

// listen reads a node's Lease once, and returns nothing to wait for if the node is silent.
func (r *Runner) listen(ctx context.Context, node string) (waiting string, err error) {
	beat, err := r.Heartbeat(ctx, node)
	if err != nil {
		return "", rejected(err)
	}
	first, seen := r.quiet[node]
	if !seen {
		first = stillness{version: beat.Version, since: time.Now()}
		if r.quiet == nil {
			r.quiet = map[string]stillness{}
		}
		r.quiet[node] = first
	}
	switch {
	case beat.Version != first.version && beat.Version != "":
		return "", refuse("node %s is renewing its Lease, so it is running and may be writing", node)
	case beat.Overdue(r.Now()), time.Since(first.since) >= beat.Patience:
		return "", nil
	}
	return fmt.Sprintf("making sure that %s has stopped renewing its Lease, which takes up to %s", node, beat.Patience), nil
}

// fenced is the guard of every step that takes something from a node which cannot
// answer: the checks still call for it, the machine is off, and its Lease is still.
func (r *Runner) fenced(ctx context.Context, step finding.Step, done achieved) error {
	name := step.Target.Node.Name
	if err := r.AwaitSilence(ctx, name); err != nil {
		return err
	}
	scene, err := r.guard(ctx, step.Target.Node.Ref, step, done)
	if err != nil {
		return err
	}
	if state := r.quiet[name]; time.Since(state.off) > offFor {
		if err := r.Fence(ctx, machineOf(scene, name)); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return refuse("nothing shows that %s is off: %v", name, err)
		}
		state.off = time.Now()
		r.quiet[name] = state
	}
	// Both of those took time.
	return r.AwaitSilence(ctx, name)
}

func machineOf(s *check.Scene, name string) fence.Machine {
	m := fence.Machine{Node: name}
	if node := s.Nodes.Get("", name); node != nil {
		m.ProviderID = node.ProviderID
	}
	for _, a := range s.AttachmentsOn(name) {
		if a.NodeID != "" {
			m.NodeID = a.NodeID
		}
	}
	return m
}
