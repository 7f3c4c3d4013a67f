package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/model/finding"
)

// retryTimeout is how long, past the timeout, a container that has crashed before is watched to see
// whether it does so again. One that outlasts this may be getting its work done.
const retryTimeout = time.Minute

// revisionWait says how to wait for a revision.
type revisionWait struct {
	attempt Attempt
	limit   time.Duration
	// resumed is true if the revision has had time in which nobody watched it.
	resumed bool
	// serves, if set, is called once if the revision has served and the wait goes on.
	serves func(context.Context) error
}

// revisionEnd is how a wait for a revision ended.
type revisionEnd struct {
	Result
	startup startup
	// downAgain is true if it is not Ready, and may have written what the other revision cannot read.
	downAgain bool
}

// awaitReady waits until every pod of h.To is Ready and has stayed so.
func (e *Env) awaitReady(ctx context.Context, h finding.RevisionSwitch, wait revisionWait) (revisionEnd, error) {
	disks := e.NewAttachWait(wait.attempt)
	var watch readiness
	var start startup
	look := func(ctx context.Context) (string, error) {
		// The old ReplicaSet may be pruned while this waits, so it is not read.
		now, err := e.read(ctx, finding.RevisionSwitch{Deployment: h.Deployment, From: h.To, To: h.To})
		if err != nil {
			return "", err
		}
		if !isCurrent(now.deployment, now.to) {
			return "", superseded(h)
		}
		if wait.resumed {
			watch.served, wait.resumed = servedUnwatched(now.deployment, now.to, now.pods), false
		}
		start = startupOf(now.to, now.pods)
		waiting := watch.observe(now.deployment, now.to, now.pods, time.Now())
		if pods := livePods(now.pods, now.to); waiting != "" && len(pods) > 0 {
			// Any pod that has yet to start leads to the revision's volumes.
			if words := disks.forPod(ctx, &pods[max(slices.IndexFunc(pods, isPending), 0)]); words != "" &&
				start.pending != "" {
				waiting, start.pending = words, words
			}
		}
		if watch.served && waiting != "" && wait.serves != nil {
			if err := wait.serves(ctx); err != nil {
				return "", err
			}
			wait.serves = nil
		}
		return waiting, nil
	}
	err := disks.Until(ctx, wait.limit, look)
	if IsTimeout(err) && !watch.served && start.mayFailSoon() {
		err = e.Until(ctx, retryTimeout, func(ctx context.Context) (string, error) {
			waiting, err := look(ctx)
			if err == nil && waiting != "" && !start.mayFailSoon() {
				return "", permanentError{&TimeoutError{wait.limit, waiting}}
			}
			return waiting, err
		})
	}
	if IsTimeout(err) && watch.settling > 0 {
		// A pod that made it in the last moment gets to prove itself.
		err = e.Until(ctx, watch.settling, look)
	}
	timeout, late := errors.AsType[*TimeoutError](err)
	if !late {
		return revisionEnd{}, err
	}
	end := revisionEnd{startup: start}
	switch {
	case watch.steady > 0:
		// A rollback would be a second outage, and could not promise more.
		end.Status, end.Reason = Partial, h.To.Name+" is serving, but not with every replica: "+timeout.waiting
	case watch.served:
		end.downAgain, end.Reason = true, h.To.Name+" has served, but is not Ready now: "+timeout.waiting
	case start.failed():
		end.Status, end.Reason = Broken, fmt.Sprintf("%s did not become Ready: %s", h.To.Name, start)
	default:
		end.Result = stillStarting(h.To, start)
	}
	return end, nil
}

func isPending(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending }

func stillStarting(revision finding.Object, start startup) Result {
	reason := fmt.Sprintf("%s is not Ready yet, and was not rolled back: %s", revision.Name, start)
	return Result{Status: StillStarting, Reason: reason}
}
