package cluster

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/snapshot"
)

// A Heartbeat is the state of a node's Lease. The zero value is a node that has none.
type Heartbeat struct {
	// Version changes with each renewal.
	Version string
	// Stored is when the API server took the last renewal, if it recorded that.
	// The Lease's own renewTime comes from the node's clock, which may be wrong.
	Stored time.Time
	// Patience is how long a live node may take to renew it.
	Patience time.Duration
}

// Overdue reports whether the API server is known to have seen no renewal for too long.
func (h Heartbeat) Overdue(now time.Time) bool {
	return !h.Stored.IsZero() && now.Sub(h.Stored) >= h.Patience
}

// Heartbeat reads a node's Lease.
func (c *Cluster) Heartbeat(ctx context.Context, node string) (Heartbeat, error) {
	lease, err := c.Client.CoordinationV1().Leases(leaseNamespace).Get(ctx, node, metav1.GetOptions{})
	if isAbsent(err) {
		return Heartbeat{Patience: snapshot.LeaseOverdue}, nil
	} else if err != nil {
		return Heartbeat{}, c.explain("the Lease of node "+node, err)
	}
	return heartbeatOf(lease), nil
}

func heartbeatOf(lease *coordinationv1.Lease) Heartbeat {
	h := Heartbeat{Version: lease.ResourceVersion, Patience: snapshot.LeaseOverdue}
	if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil {
		// A kubelet renews four times in that span. This is one and a half of its intervals.
		h.Patience = max(h.Patience, time.Duration(*seconds)*time.Second*3/8)
	}
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.Time.After(h.Stored) {
			h.Stored = entry.Time.Time
		}
	}
	return h
}

// NodeNames lists every node.
func (c *Cluster) NodeNames(ctx context.Context) ([]string, error) {
	names, err := list(ctx, c, query{resource: nodes}, func(raw []byte) (string, error) {
		node, err := parseWorkload(raw)
		return node.Metadata.Name, err
	})
	if err != nil {
		return nil, c.explain(nodes.plural, err)
	}
	return names, nil
}
