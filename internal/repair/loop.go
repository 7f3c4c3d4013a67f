package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

const (
	clearedReason = "the trouble has cleared by itself"
	// busyFor is how long a process that is exiting is given to let go of a mount.
	busyFor = 20 * time.Second
)

// planRun is one run of one plan. It adds up the results of the steps, which cannot see it.
type planRun struct {
	*Runner
	cause string
	// agreed is the whole plan, as it was shown and allowed.
	agreed finding.Plan
	// audience are the objects that get an Event for every change.
	audience []finding.Object
	// hasRollback is true if the plan has one, and repeated once that has been called off at the last moment.
	hasRollback, repeated bool
	// kubeletProbed is true once the kubelet of a deleted Node has been given its time to answer.
	kubeletProbed bool
	// changed is true once a step has changed something, and skipped once a step has found its work done.
	changed, skipped bool
	// denials are the optional steps for which the user lacks an RBAC permission.
	denials     []finding.Action
	kept        string
	quarantined []Move
	lostWrites  []Loss
}

func (r *planRun) underLock(ctx context.Context, plan finding.Plan) Outcome {
	if len(plan) == 0 {
		return Outcome{Result: Done}
	}
	held, unlock, err := r.lock(ctx, lockOf(plan))
	if err != nil {
		return r.stopped(finding.Step{}, err)
	}
	defer unlock()
	outcome := r.start(held, plan)
	if errors.Is(context.Cause(held), errLockLost) {
		outcome.Result, outcome.Reason = Failed, errLockLost.Error()
	} else if outcome.Result != Done {
		r.undo(held, plan)
	}
	return outcome
}

// start diagnoses again before a plan that opens with a probe or a wait: another run
// may have done the work, or ruled the rollback out, while this one waited for the lock.
func (r *planRun) start(ctx context.Context, plan finding.Plan) Outcome {
	first := plan[0]
	if _, changes := first.Op.(step.Change); !changes && step.SpecOf(first).Guard.Subject.Name != "" {
		switch now, err := r.guard(ctx, step.Attempt{Planned: first}); {
		case err != nil:
			return Outcome{Result: Refused, Action: first.Action, Reason: err.Error()} // nothing was tried
		case now.Status != step.OK:
			return Outcome{Result: Cleared, Action: first.Action, Reason: clearedReason}
		case !now.plan.HasFallback():
			plan = plan.WithoutFallback()
		}
	}
	r.hasRollback = plan.HasFallback()
	plan, err := r.probeSideBySide(ctx, plan)
	if err != nil {
		return r.stopped(first, err)
	}
	return r.steps(ctx, plan)
}

// steps runs each step in turn, until one ends the plan.
func (r *planRun) steps(ctx context.Context, plan finding.Plan) Outcome {
	for i, planned := range plan {
		if planned.Fallback {
			continue
		}
		if step.SpecOf(planned).Optional {
			r.runOptional(ctx, planned)
			continue
		}
		result, err := r.run(ctx, planned)
		end := Outcome{Result: Failed, Action: planned.Action, Reason: result.Reason}
		switch {
		case err != nil:
			return r.stopped(planned, err)
		case result.Status == step.OK, result.Status == step.Cleared && r.changed:
			continue
		case result.Status == step.AlreadyDone:
			r.skipped = true
			continue
		case result.Status == step.Cleared:
			end.Result, end.Reason = Cleared, clearedReason
		case result.Status == step.Partial:
			end.Result = Partial
		case result.Status == step.StillStarting:
			end.StillStarting = true
		case result.Status == step.Broken && i+1 < len(plan) && plan[i+1].Fallback:
			return r.rollBack(ctx, plan[i:], end)
		}
		return end
	}
	return Outcome{Result: Done}
}

// runOptional reports whether the step has done its work, or had none to do. Either way the plan goes on.
func (r *planRun) runOptional(ctx context.Context, planned finding.Step) bool {
	if slices.Contains(r.denials, planned.Action) {
		return false
	}
	denied, err := r.denied(ctx, step.In(planned.Namespace(), step.SpecOf(planned).RBAC))
	if len(denied) > 0 {
		r.denials = append(r.denials, planned.Action)
		err = errors.New("you are not allowed to " + strings.Join(denied, ", "))
	} else if err == nil {
		_, err = r.run(ctx, planned)
	}
	if err != nil && ctx.Err() == nil {
		r.Progress(fmt.Sprintf("skipping the step %s, so this may take longer: %v", planned.Action, err))
	}
	return err == nil
}

// stopped is the outcome after an error. A refusal that comes after a change is a failure.
func (r *planRun) stopped(at finding.Step, err error) Outcome {
	if step.IsRefusal(err) && !r.changed {
		return Outcome{Result: Refused, Action: at.Action, Reason: err.Error()}
	}
	return Outcome{Result: Failed, Action: at.Action, Reason: err.Error()}
}

// rollBack is given the rest of a plan, from the step that has failed. The next step is the rollback.
func (r *planRun) rollBack(ctx context.Context, plan finding.Plan, end Outcome) Outcome {
	r.Progress(end.Reason)
	if err := r.checkOptOuts(ctx); err != nil {
		end.Reason += "; it was not rolled back: " + err.Error()
		return end
	}
	switch result, err := r.run(ctx, plan[1]); {
	case err != nil:
		end.Reason += "; the rollback did not finish: " + err.Error()
	case result.Status == step.StillStarting && !r.repeated && step.SpecOf(plan[0]).Waits:
		// The rollback was called off. Most often the container that keeps crashing has just been restarted.
		r.repeated = true
		return r.steps(ctx, plan)
	case result.Status == step.StillStarting:
		end.Reason, end.StillStarting = result.Reason, true
	case result.Status != step.OK:
		end.Reason += "; the rollback did not finish: " + result.Reason
	default:
		end.Result, end.Reason = RolledBack, end.Reason+"; "+plan[1].RevisionSwitch.To.Name+" is serving again"
	}
	return end
}

// run takes one step through its stages.
func (r *planRun) run(ctx context.Context, planned finding.Step) (step.Result, error) {
	if r.Begin != nil && !step.SpecOf(planned).Optional { // a wait that runs one is still waiting
		r.Begin(ctx, planned)
	}
	change, changes := planned.Op.(step.Change)
	if !changes {
		return r.verify(ctx, r.newAttempt(planned))
	}
	change, err := r.prepare(ctx, change)
	if err != nil {
		return step.Result{}, err
	}
	result, attempt, err := r.act(ctx, change, planned)
	if reverter, ok := change.(step.Reverter); ok && step.IsRefusal(err) {
		return result, r.revert(ctx, reverter, err)
	} else if err != nil || result.Status != step.OK {
		return result, err
	}
	result, err = r.verify(ctx, attempt)
	if err == nil && result.Status == step.OK {
		r.changed = true
		r.announce(ctx, planned, result)
	}
	return result, err
}

func (r *planRun) newAttempt(planned finding.Step) step.Attempt {
	attempt := step.Attempt{
		Planned: planned, PlanChanged: r.changed, HasRollback: r.hasRollback, Repeated: r.repeated, Run: r.runOptional,
	}
	for _, object := range r.audience {
		if object.Kind == snapshot.KindPVC {
			attempt.AwaitedPVCs = append(attempt.AwaitedPVCs, object.Ref)
		}
	}
	return attempt
}

// prepare checks the opt-outs before a plan's first change, and again after a preparation, which can take minutes.
func (r *planRun) prepare(ctx context.Context, change step.Change) (_ step.Change, err error) {
	mayStop := !change.Spec().RollsBack
	if mayStop && !r.changed {
		err = r.checkOptOuts(ctx)
	}
	if preparer, ok := change.(step.Preparer); ok && err == nil {
		change, err = preparer.Prepare(ctx, &r.Env)
		if mayStop && err == nil {
			err = r.checkOptOuts(ctx)
		}
	}
	return change, err
}

// checkOptOuts refuses if any object has opted out, or if that cannot be found out.
func (r *planRun) checkOptOuts(ctx context.Context) error {
	if r.CheckOptOuts == nil {
		return nil
	}
	err := r.Retry(ctx, func(ctx context.Context) error {
		denial, err := r.CheckOptOuts(ctx)
		if denial != nil {
			return step.Refuse("%s", denial.Message)
		}
		return err
	})
	if err != nil {
		return step.Refuse("%v", err)
	}
	return nil
}

// act tries a change until it is made, and passes the whole guard before each try.
// It returns the last attempt that acted.
func (r *planRun) act(
	ctx context.Context, change step.Change, planned finding.Step,
) (step.Result, step.Attempt, error) {
	var result step.Result
	var acted step.Attempt
	var busySince time.Time
	spec, unanswered, kept := change.Spec(), false, ""
	limit := r.LongTimeout()
	if spec.Optional {
		limit = step.WriteLimit
	}
	try := func() error {
		now, err := r.preconditions(ctx, r.newAttempt(planned))
		result = now.Result
		if err != nil || result.Status != step.OK {
			return err
		}
		if acted.Planned.Op == nil {
			r.Progress(spec.Progress)
		}
		limited, cancel := ctx, context.CancelFunc(func() {})
		if !spec.OwnDeadline {
			limited, cancel = context.WithTimeout(ctx, step.WriteLimit)
		}
		defer cancel()
		acted = now.attempt
		result, err = change.Act(limited, &r.Env, acted)
		r.add(planned, result)
		kept = result.Kept
		if err != nil && !apierrors.IsConflict(err) && !step.IsRefusal(err) {
			// A node answers with its error, so a failure there is never a write that went through.
			unanswered = spec.Where != step.OnNode && spec.Where != step.OnStoppedNode
			r.resetLeaseWatches()
		}
		return err
	}
	err := r.Until(ctx, limit, func(context.Context) (string, error) {
		if err := step.RetryOnConflict(try); err != nil || result.Status != step.Waiting && result.Status != step.Busy {
			return "", err
		}
		if result.Status == step.Busy {
			busySince = cmp.Or(busySince, time.Now())
			if time.Since(busySince) >= busyFor {
				return "", step.Refuse("%s", result.Reason)
			}
		}
		step.Sleep(ctx, step.DiagnoseInterval)
		return result.Reason, nil
	})
	if err == nil && unanswered && result.Status == step.AlreadyDone {
		result, r.changed = step.Result{}, true // the write went through, and its answer was lost
	}
	if err == nil {
		r.kept = cmp.Or(kept, r.kept)
	}
	return result, acted, err
}

func (r *planRun) verify(ctx context.Context, attempt step.Attempt) (step.Result, error) {
	verifier, ok := attempt.Planned.Op.(step.Verifier)
	if !ok {
		return step.Result{}, nil // the answer to the write is the proof
	}
	result, err := verifier.Verify(ctx, &r.Env, attempt)
	r.add(attempt.Planned, result)
	r.kept = cmp.Or(result.Kept, r.kept)
	return result, err
}

func (r *planRun) add(planned finding.Step, result step.Result) {
	r.changed = r.changed || result.Changed
	for _, move := range result.Quarantined {
		r.quarantined = append(r.quarantined, Move{planned.Target.Node.Name, move.From, move.To})
	}
	for _, point := range result.LostWrites {
		if loss := (Loss{planned.Target.Node.Name, point}); !slices.Contains(r.lostWrites, loss) {
			r.lostWrites = append(r.lostWrites, loss)
		}
	}
}

// revert undoes the steps before one that was refused, so that the plan ends as refused.
func (r *planRun) revert(ctx context.Context, refused step.Reverter, refusal error) error {
	undo := refused.Revert(refusal)
	switch result, _, err := r.act(ctx, undo.Op.(step.Change), undo); {
	case step.IsRefusal(err):
		r.kept = refused.Unreverted(ctx, &r.Env)
	case err != nil:
		return fmt.Errorf("%s; undoing the earlier steps failed too: %w", refusal.Error(), err)
	case result.Status == step.OK:
		r.announce(ctx, undo, result)
	}
	r.changed = false
	return refusal
}
