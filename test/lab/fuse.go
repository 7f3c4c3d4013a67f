//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/unmoor/unmoor/test/lab/internal/driver"
	"github.com/unmoor/unmoor/test/lab/internal/machine"
)

// StopFUSE hangs the volume on this node by stopping its daemons. Requests
// stay unread, so SIGKILL still ends a process that waits for one.
func (n *Node) StopFUSE(ctx context.Context, volume Volume) error {
	return n.eachFUSEDaemon(volume, func(daemon machine.Process, _ string) error {
		return daemon.Signal(ctx, "STOP")
	})
}

// MuteFUSE hangs the volume on this node by having its daemons read requests
// and never answer. Not even SIGKILL ends a process that waits for one.
func (n *Node) MuteFUSE(_ context.Context, volume Volume) error {
	return n.eachFUSEDaemon(volume, func(_ machine.Process, muteFlag string) error {
		return os.WriteFile(muteFlag, nil, 0o644)
	})
}

// SlowFUSE has the volume's daemons on this node answer each request that much later.
func (n *Node) SlowFUSE(volume Volume, delay time.Duration) error {
	return n.eachFUSEDaemon(volume, func(_ machine.Process, muteFlag string) error {
		return os.WriteFile(muteFlag, []byte(delay.String()), 0o644)
	})
}

// ResumeFUSE undoes StopFUSE, MuteFUSE and SlowFUSE.
func (n *Node) ResumeFUSE(ctx context.Context, volume Volume) error {
	return n.eachFUSEDaemon(volume, func(daemon machine.Process, muteFlag string) error {
		if err := daemon.Signal(ctx, "CONT"); err != nil {
			return err
		}
		if err := os.Remove(muteFlag); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// KillFUSE kills the volume's daemons on this node. The mounts stay, and
// answer every access with ENOTCONN.
func (n *Node) KillFUSE(ctx context.Context, volume Volume) error {
	return n.eachFUSEDaemon(volume, func(daemon machine.Process, _ string) error {
		return daemon.Kill(ctx)
	})
}

func (n *Node) eachFUSEDaemon(volume Volume, do func(daemon machine.Process, muteFlag string) error) error {
	entries, err := os.ReadDir(n.HostPath(driver.Daemons(volume.Handle)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	found := false
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			return err
		}
		if daemon := (machine.Process{Machine: n.machine, PID: pid}); daemon.Exists() {
			found = true
			if err := do(daemon, n.HostPath(driver.MuteFlag(volume.Handle, pid))); err != nil {
				return err
			}
		}
	}
	if !found {
		return fmt.Errorf("no FUSE daemon serves claim %s on %s", volume.Claim, n.Name)
	}
	return nil
}
