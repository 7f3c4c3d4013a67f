package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// AwaitSettled is for targets whose diagnosis has no finding. While one of their pods is starting or terminating, as after
// a run that was killed, that may only mean that it is too early to tell. So it looks again until there is a finding
// or those pods are done, and returns the last pass. The error says what was still awaited when the time ran out.
func (r *Runner) AwaitSettled(
	ctx context.Context, targets []snapshot.Ref, pass *check.Pass,
	look func(context.Context, []snapshot.Ref) (*check.Pass, error),
) (*check.Pass, error) {
	watched := map[string]bool{}
	last := unsettled(pass, watched)
	if last == "" {
		return pass, nil
	}
	targets = slices.Clone(targets)
	for i, target := range targets {
		targets[i] = outlasting(pass, target)
	}
	err := r.Until(ctx, r.Timeout, func(ctx context.Context) (string, error) {
		step.Sleep(ctx, step.DiagnoseInterval)
		again, err := look(ctx, targets)
		if _, gone := errors.AsType[*cluster.NotFoundError](err); gone {
			return "", nil
		} else if err != nil {
			return "", err
		}
		if pass = again; len(pass.Diagnose().Findings) > 0 {
			return "", nil
		}
		// One calm look may fall between a pod's end and the making of its successor.
		before := last
		if last = unsettled(pass, watched); last == "" {
			return before, nil
		}
		return last, nil
	})
	return pass, err
}

// outlasting returns the target or, for a pod that goes, the PVC that it leaves to stand for it.
func outlasting(pass *check.Pass, target snapshot.Ref) snapshot.Ref {
	if pod := pass.Pods.Get(target.Namespace, target.Name); target.Kind == snapshot.KindPod && pod != nil && pod.Deleting() {
		for _, volume := range pod.Volumes {
			if pvc := pass.PVCs.Get(pod.Namespace, volume.PVC); pvc != nil {
				return pvc.Ref
			}
		}
	}
	return target
}

// unsettled says what the first of the target's own pods is waited for. watched collects those that were seen starting.
func unsettled(s *check.Pass, watched map[string]bool) (waiting string) {
	reach := s.Reach()
	for _, pod := range s.Pods.All() {
		state := ""
		switch {
		case len(pod.Volumes) == 0 || !reach.Covers([]snapshot.Ref{pod.Ref}):
		case pod.Deleting() && len(pod.Finalizers) == 0:
			state = "is still terminating"
		case pod.Starting():
			state, watched[pod.UID] = "has yet to start", true
			if words := wait.OfPod(s.View, pod).String(); words != "" {
				state += ": " + words
			}
		case watched[pod.UID] && !pod.Ready && !pod.Finished():
			state = "is not Ready yet"
		}
		if waiting == "" && state != "" {
			waiting = fmt.Sprintf("no trouble shows, but pod %s %s", pod.Name, state)
		}
	}
	return waiting
}
