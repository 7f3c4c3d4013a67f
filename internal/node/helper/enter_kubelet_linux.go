package helper

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/fdwalk"
	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/watchdog"
	"github.com/unmoor/unmoor/internal/sys/worker"
	"github.com/unmoor/unmoor/mount"
)

// enteredVariable is set for a program that has started itself again in the kubelet's mount namespace.
const enteredVariable = "UNMOOR_IN_KUBELET_NAMESPACE"

// EnterKubelet starts the program again in the kubelet's mount namespace, if that is not PID 1's. Given a
// directory, it does so only if the kubelet has a mount there that PID 1 lacks. A user who is not root,
// or who has chosen another namespace than PID 1's, stays.
func EnterKubelet(ctx context.Context, dir string) error {
	if os.Geteuid() != 0 || !mountns.IsOurs(nodeMounts) || !mountns.KubeletMayBeElsewhere() {
		return nil
	}
	own, err := mount.Read(ctx)
	if err != nil {
		return err
	}
	theirs, err := mountns.FindKubelet(ctx, own)
	if err != nil || theirs == nil || dir != "" && !theirs.Hides(resolved(ctx, dir)) {
		return err
	}
	// Relative paths need it there too. Inside a volume, it could hang the program, and would keep the mount busy.
	workingDir, err := unix.Getwd()
	if err != nil {
		return fmt.Errorf("cannot tell the working directory, so run cd / first: %w", err)
	}
	for _, point := range theirs.Hidden {
		if fspath.Within(workingDir, point) {
			return fmt.Errorf("the working directory is in %s, where the kubelet has a volume mounted: run cd / first", point)
		}
	}
	if err := os.Setenv(enteredVariable, "1"); err != nil {
		return err
	}
	return fmt.Errorf("cannot enter the kubelet's mount namespace at %s: %w", theirs.Path, enter(theirs.Path, workingDir))
}

var resolveJob = worker.Job[string, string]{Name: "resolve", Work: func(dir string, send func(string)) error {
	found, err := fdwalk.Resolve(dir)
	if err == nil {
		send(found)
	}
	return err
}}

func init() { resolveJob.Serve() }

// resolved returns dir as the mount table would spell it. Whatever fails here fails again, and is reported, later.
func resolved(ctx context.Context, dir string) string {
	if absolute, err := fspath.Absolute(dir); err == nil {
		dir = absolute
		_ = resolveJob.Run(ctx, absolute, watchdog.Timeout, func(found string) { dir = found })
	}
	return dir
}
