package node

import (
	"context"
	"time"

	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/mount"
)

// lastLook shows that the mount which is about to be aborted is the one that was watched, and is still hung.
const lastLook = 250 * time.Millisecond

// silenceOwed returns how long the abort's own probe must go unanswered. If an inspection
// has been watching the connection, it first waits until that has seen all of HungAfter.
func (l Local) silenceOwed(ctx context.Context, device string) time.Duration {
	var connection mount.Device
	if l.watcher != nil && connection.UnmarshalText([]byte(device)) == nil {
		if _, silent := l.watcher.AwaitSilence(ctx, connection, l.HungAfter); silent {
			return lastLook
		}
	}
	return l.HungAfter
}

// awaitSilence tells a hung daemon from a slow one, for which it refuses.
// With neither hung nor an error, the connection has died by itself.
func (r *run) awaitSilence(m mountns.Mount) (hung bool, err error) {
	reports, err := mount.Examine(r.ctx, mount.Table{m.Mount}, r.HungAfter)
	if err != nil {
		return false, err
	}
	switch report := reports[0]; {
	case report.Health == mount.Dead:
		return false, nil
	case report.Health == mount.Healthy:
		return false, refuse("%s is not hung: its daemon answered within %v", r.Path, r.HungAfter)
	case report.Health != mount.Hung:
		return false, refuse("%s is not known to be hung: %s", r.Path, report.Reason)
	case report.Silent < r.HungAfter:
		// A caller that was killed looks the same as one that was answered, so another try may get through.
		return false, refusal(true, "the daemon may only be slow: a call that waited for it has ended")
	}
	return true, nil
}
