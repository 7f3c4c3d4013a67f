package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// RestoreRevision rolls the Deployment back from From to To.
//
// Under a rolling update the two would deadlock in reverse or, on one node, both write to the volume. So the one
// patch that changes the template also sets Recreate, and the Deployment controller keeps them apart even if unmoor
// is killed. The owner's strategy waits in unmoor's annotation until From has stopped.
type RestoreRevision struct {
	finding.RevisionSwitch
	// before is To ahead of the first try. A rollback that is called off puts its annotation back.
	before *appsv1.ReplicaSet
}

var restoreRBAC = slices.Concat(retireRBAC, Need("apps", "deployments", "patch"),
	Need("", "persistentvolumeclaims", "get"))

// Spec implements [Step].
func (s RestoreRevision) Spec() Spec {
	return rolloutSpec(s.RevisionSwitch, Spec{
		Action: "restore-revision", Risk: finding.Disruptive, RBAC: restoreRBAC, RollsBack: true, OwnDeadline: true,
		Progress: fmt.Sprintf("rolling %s back to %s", s.Deployment.Arg(), s.To.Name), Event: "RevisionRestored",
	})
}

// Touches implements [Toucher].
func (s RestoreRevision) Touches(pass *check.Pass) []snapshot.Ref {
	return podsOfRevision(pass, s.From)
}

// Stops implements [Stopper].
func (s RestoreRevision) Stops(ctx context.Context, e *Env) ([]corev1.Pod, error) {
	return e.stoppedBy(ctx, s.RevisionSwitch)
}

// Prepare implements [Preparer].
func (s RestoreRevision) Prepare(ctx context.Context, e *Env) (Change, error) {
	err := e.Retry(ctx, func(ctx context.Context) (err error) {
		s.before, err = getSame(ctx, e.Client.AppsV1().ReplicaSets(s.To.Namespace).Get, s.To)
		return err
	})
	return s, err
}

// Done holds once To is the later revision, and no longer has the annotation that Verify removes.
func (s RestoreRevision) Done(pass *check.Pass) bool {
	from, to := pass.ReplicaSets.Get(s.From.Namespace, s.From.Name), pass.ReplicaSets.Get(s.To.Namespace, s.To.Name)
	return from != nil && to != nil && to.Revision > from.Revision && to.Retirement == nil
}

// Act makes the rollback's write. An automatic one goes ahead only while From is seen to have failed.
func (s RestoreRevision) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	h := s.RevisionSwitch
	now, err := e.read(ctx, h)
	switch {
	case err != nil:
		return Result{}, err
	case isCurrent(now.deployment, now.to):
		return Result{}, nil // an earlier run got this far
	case !isCurrent(now.deployment, now.from):
		return Result{}, superseded(finding.RevisionSwitch{Deployment: h.Deployment, To: h.From})
	}
	// Recreate keeps revisions apart, but not a revision from its own last pod.
	for _, pod := range livePods(now.pods, now.to) {
		if pod.DeletionTimestamp != nil || *now.to.Spec.Replicas == 0 {
			return Result{Status: Waiting, Reason: fmt.Sprintf("pod %s is still stopping", pod.Name)}, nil
		}
	}
	if err := e.keepsPVCs(ctx, livePods(now.pods, now.from)); err != nil {
		return Result{}, err
	}
	// An automatic rollback stops only a revision that has failed, and must not leave the workload down.
	if !attempt.Planned.Fallback {
		if err := e.WithinBudgets(ctx, livePods(now.pods, now.from)); err != nil {
			return Result{}, err
		}
	}
	record, err := e.rollbackAnnotation(ctx, now)
	if err != nil {
		return Result{}, err
	}
	if err := e.annotate(ctx, now.to, record); err != nil {
		return Result{}, err
	}
	// The client repeats some requests by itself, and must not do so long after the last check.
	soon, cancel := context.WithTimeout(ctx, WriteLimit)
	defer cancel()
	if attempt.Planned.Fallback {
		pods, err := e.podsOf(soon, now.deployment)
		if err != nil {
			return Result{}, errors.Join(err, e.restoreAnnotation(ctx, h.To, s.before))
		}
		if start := startupOf(now.from, pods); !start.failed() {
			result := stillStarting(h.From, start)
			if err := e.restoreAnnotation(ctx, h.To, s.before); err != nil {
				result.Reason += "; " + err.Error()
			}
			return result, nil
		}
	}
	return wrote(e.patchDeployment(soon, now.deployment, rollback(now)...))
}

// Verify gives the Deployment its strategy and field managers back, and waits for To.
func (s RestoreRevision) Verify(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	h, kept := s.RevisionSwitch, ""
	handBack := func(ctx context.Context) error {
		warning, err := e.handBack(ctx, h)
		kept = cmp.Or(warning, kept)
		return err
	}
	// The owner may apply at any moment, so this does not wait for the pods. returnStrategy tries again.
	if err := e.Retry(ctx, handBack); err != nil && ctx.Err() == nil {
		e.Progress("could not hand the pod template back to its field managers yet: " + err.Error())
	}
	// From here on a guard's "no" comes after a change, and is no refusal.
	returnStrategy := func(ctx context.Context) (string, error) { return e.returnStrategy(ctx, h, handBack) }
	if err := e.Until(ctx, e.LongTimeout(), returnStrategy); err != nil {
		return Result{Kept: kept}, fmt.Errorf("the rollback has begun, and the strategy may still be Recreate: %s",
			err.Error())
	}
	// If the old revision does not come up, the annotation stays, and the next diagnosis says so.
	end, err := e.awaitReady(ctx, h, revisionWait{attempt: attempt, limit: e.LongTimeout()})
	switch {
	case end.Status == StillStarting:
		err = fmt.Errorf("the Deployment is rolled back, but %s is not Ready yet: %s", h.To.Name, end.startup)
	case end.downAgain:
		err = errors.New(end.Reason)
	case IsRefusal(err):
		err = fmt.Errorf("the rollback has begun: %s", err.Error())
	case err == nil && end.Status == OK:
		err = e.replaceAnnotation(ctx, h.To, nil)
	}
	end.Kept = kept
	return end.Result, err
}
