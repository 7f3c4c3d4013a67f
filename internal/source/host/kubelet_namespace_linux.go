package host

import (
	"context"
	"fmt"

	"github.com/unmoor/unmoor/internal/sys/mountns"
)

// noteKubeletNamespace is for a program that has not entered it: one that is not root, or not in PID 1's.
func (r *reading) noteKubeletNamespace(ctx context.Context) {
	theirs, err := mountns.FindKubelet(ctx, r.table)
	switch {
	case err != nil:
		r.host.MountsMissed = true
		r.into.AddUnseen(fmt.Sprintf("the kubelet's mounts, which are in the mount namespace at %s: %s",
			theirs.Path, reason(err)))
	case theirs != nil && theirs.Hidden != nil:
		r.host.MountsMissed = true
		r.into.AddUnseen(fmt.Sprintf("%d volume mounts that the kubelet has and this mount namespace lacks: "+
			"run it under nsenter --mount=%s", len(theirs.Hidden), theirs.Path))
	}
}
