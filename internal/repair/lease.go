package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/provider/fence"
	"github.com/unmoor/unmoor/internal/repair/step"
)

const (
	// offFor is how long the answer that a machine is off is good for.
	offFor = 30 * time.Second
	// maxPollGap is the most time between two reads of one watch. A longer gap could hide an outage.
	maxPollGap = 3 * time.Second
)

// leaseWatch is the watch on one node's Lease.
type leaseWatch struct {
	// version is the first that was seen.
	version string
	// The Lease has been read without a break from since to last.
	since, last time.Time
	silent      bool
	// off is when the last question was put whose answer was that the machine is off.
	off time.Time
}

// resetLeaseWatches starts every watch again: while the API server is away, no node can renew its Lease.
func (r *Runner) resetLeaseWatches() {
	for _, v := range r.leases {
		v.last, v.silent = time.Time{}, false
	}
}

// awaitSilent returns once a node has missed a renewal of its Lease. It refuses if the node renews it, now or since
// an earlier call, or if the kubelet of a deleted Node answers: no manual override counts against that evidence.
func (r *planRun) awaitSilent(ctx context.Context, node finding.Object) error {
	poll := func(ctx context.Context) (string, error) { return r.pollLease(ctx, node.Name) }
	if node.UID == "" && !r.kubeletProbed {
		asked, err := r.ProbeKubelet(ctx, node.Name, func(ctx context.Context) error {
			_, err := poll(ctx)
			return err
		})
		if err != nil {
			return err
		}
		// A longer watch of a Lease that does not exist would add nothing to that.
		watch := r.leases[node.Name]
		r.kubeletProbed, watch.silent = true, watch.silent || asked && watch.version == ""
	}
	return r.Until(ctx, r.LongTimeout(), poll)
}

// A LeaseCheck is what the Leases of some nodes have shown.
type LeaseCheck struct {
	// Waited is true if one had yet to expire. Running is the node that has renewed its own, if any.
	Waited  bool
	Running string
}

// AwaitLeasesExpired watches the Leases of the nodes side by side, and refuses as soon as one is renewed.
// It passes over a node that is not in the cluster, which has none to renew.
func (r *Runner) AwaitLeasesExpired(ctx context.Context, nodes ...string) (found LeaseCheck, err error) {
	nodes = slices.Clone(nodes)
	err = r.Until(ctx, r.LongTimeout(), func(ctx context.Context) (first string, err error) {
		for _, node := range slices.Clone(nodes) {
			waiting, err := r.pollLease(ctx, node)
			switch {
			case step.IsRefusal(err):
				found.Running = node
				return "", err
			case err != nil:
				return "", err
			case r.leases[node].version == "" && r.isMissing(ctx, node):
				r.Progress("there is no node " + node + ", and so no Lease with which to cross-check --fenced")
				nodes = slices.DeleteFunc(nodes, func(name string) bool { return name == node })
			case waiting != "":
				first, found.Waited = cmp.Or(first, waiting), true
			}
		}
		return first, nil
	})
	return found, err
}

func (r *Runner) isMissing(ctx context.Context, node string) bool {
	_, err := r.Client.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

// AwaitHeartbeats returns once each of the nodes has either renewed its Lease or missed a renewal.
func (r *Runner) AwaitHeartbeats(ctx context.Context, nodes []string) error {
	nodes = slices.Clone(nodes)
	return r.Until(ctx, r.LongTimeout(), func(ctx context.Context) (string, error) {
		nodes = slices.DeleteFunc(nodes, func(node string) bool {
			waiting, err := r.pollLease(ctx, node)
			return waiting == "" || err != nil
		})
		if len(nodes) == 0 {
			return "", nil
		}
		return "no trouble shows yet, so waiting for each node to renew its Lease, or to miss a renewal", nil
	})
}

// pollLease reads a node's Lease once, and returns nothing to wait for if the node is silent.
func (r *Runner) pollLease(ctx context.Context, node string) (waiting string, err error) {
	beat, err := r.Heartbeat(ctx, node)
	if err != nil {
		r.resetLeaseWatches()
		return "", step.Rejected(err)
	}
	v, now := r.leases[node], time.Now()
	if v == nil {
		if r.leases == nil {
			r.leases = map[string]*leaseWatch{}
		}
		v = &leaseWatch{version: beat.Version}
		r.leases[node] = v
	}
	if beat.Version != v.version && beat.Version != "" {
		return "", step.Refuse("node %s is renewing its Lease, so it is running and may be writing", node)
	}
	if now.Sub(v.last) > maxPollGap {
		v.since = now
	}
	v.last = now
	if v.silent = v.silent || beat.Missed || now.Sub(v.since) >= beat.RenewWithin; v.silent {
		return "", nil
	}
	return fmt.Sprintf("making sure that %s has stopped renewing its Lease, which takes up to %s", node, beat.RenewWithin),
		nil
}

// stillOff is the last check before something is taken from a node which cannot answer: the machine
// is off, and its Lease is still. It does not wait for the Lease, since the guard's diagnosis would grow old.
func (r *Runner) stillOff(ctx context.Context, pass *check.Pass, name string) error {
	if v := r.leases[name]; time.Since(v.off) > offFor {
		asked := time.Now()
		r.Progress("checking that the machine of node " + name + " is off")
		status := fence.NodeStatus(ctx, r.Fence, pass.View, name)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if !status.Off() {
			return step.Refuse("nothing shows that %s is off: %s", name, status.Reason)
		}
		v.off = asked
	}
	waiting, err := r.pollLease(ctx, name)
	if waiting != "" {
		return errors.New(waiting)
	}
	return err
}
