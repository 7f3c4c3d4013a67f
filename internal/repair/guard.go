package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// diagnosis is what the guard saw. The step may act if the status is OK.
type diagnosis struct {
	step.Result
	attempt step.Attempt
	// plan is the fresh plan that has the step, if any does.
	plan finding.Plan
}

// preconditions is all that comes before each try at a change.
func (r *planRun) preconditions(ctx context.Context, attempt step.Attempt) (diagnosis, error) {
	planned := attempt.Planned
	// What calls for a rollback is the failure of the step before it, which Act confirms. No diagnosis need plan it.
	if planned.Fallback {
		return diagnosis{attempt: attempt}, nil
	}
	name, fenced := planned.Target.Node.Name, planned.Risk == finding.Fenced
	if fenced {
		if err := r.awaitSilent(ctx, planned.Target.Node); err != nil {
			return diagnosis{}, step.Permanent(err)
		}
	}
	if wanted := step.SpecOf(planned).Guard.VolumeAttachment; wanted != "" {
		a, err := r.Client.StorageV1().VolumeAttachments().Get(ctx, wanted, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return diagnosis{Result: step.Result{Status: step.AlreadyDone}}, nil
		} else if err != nil {
			r.resetLeaseWatches()
			return diagnosis{}, step.Rejected(err)
		}
		attempt.VolumeAttachment = a
	}
	now, err := r.guard(ctx, attempt)
	if err != nil {
		return now, step.Permanent(err)
	} else if fenced && now.Status == step.OK {
		return now, r.stillOff(ctx, now.attempt.Pass, name)
	}
	return now, nil
}

// guard diagnoses the step's subject again, and passes only if that leads to this very step.
// The checks are thus the guard, and no rule stands twice.
func (r *planRun) guard(ctx context.Context, attempt step.Attempt) (now diagnosis, err error) {
	planned, misses := attempt.Planned, 0
	rules, limit := step.SpecOf(planned).Guard, r.Timeout
	if rules.LongTimeout {
		limit = r.LongTimeout()
	}
	examine, disks := r.Examine, r.NewAttachWait(attempt)
	if rules.APIOnly {
		examine = r.Read
	}
	err = disks.Until(ctx, limit, func(ctx context.Context) (waiting string, err error) {
		pass, err := examine(ctx, rules.Subject)
		_, gone := errors.AsType[*cluster.NotFoundError](err)
		if err != nil && !gone {
			r.resetLeaseWatches()
			return "", err
		}
		now = diagnosis{attempt: attempt}
		now.attempt.Pass = pass
		var findings []finding.Finding
		if gone {
			err = nil
		} else {
			findings = r.diagnose(pass)
		}
		change, changes := planned.Op.(step.Change)
		followUp, follows := planned.Op.(step.FollowUp)
		f, fresh, found := findStep(findings, planned)
		switch {
		case gone && !rules.MayClear, !gone && changes && change.Done(pass):
			now.Status = step.AlreadyDone
		case rules.MayClear && len(findings) == 0 && r.Diagnose == nil: // what a person asked for does not clear by itself
			now.Status = step.Cleared
		case follows && followUp.MayFollowUp(now.attempt):
		case found && !r.changed && r.needsMoreSteps(f.Plan, planned):
			err = step.Refuse("things have changed since the plan was made, and the repair now needs more steps. "+
				"%s To see the whole plan: %s", fresh.Summary, f.Fix)
		case found:
			now.plan = f.Plan
			if waiting, err = compare(planned, fresh, f); waiting != "" && rules.Prompts {
				waiting = cmp.Or(disks.ForAttachmentNamed(ctx, rules.VolumeAttachment), waiting)
			}
		case r.changed && misses < rules.Rechecks:
			misses++
			waiting = "things are still changing, so diagnosing again"
		default:
			err = step.Refuse("things have changed since the plan was made%s", r.whatNow(pass, findings, planned))
		}
		if waiting != "" {
			step.Sleep(ctx, step.DiagnoseInterval)
		}
		return waiting, err
	})
	if step.IsTimeout(err) {
		err = step.Refuse("%v", err)
	}
	return now, err
}

func (r *Runner) diagnose(pass *check.Pass) []finding.Finding {
	if r.Diagnose != nil {
		return r.Diagnose(pass)
	}
	return pass.Diagnose().Findings
}

func findStep(findings []finding.Finding, planned finding.Step) (finding.Finding, finding.Step, bool) {
	// A rollback that is planned only for a failure is no ground for making one now.
	same := func(fresh finding.Step) bool { return !fresh.Fallback && fresh.Same(planned) }
	for _, f := range findings {
		if at := slices.IndexFunc(f.Plan, same); at >= 0 {
			return f, f.Plan[at], true
		}
	}
	return finding.Finding{}, finding.Step{}, false
}

// needsMoreSteps reports whether the fresh plan puts a new kind of step, such as a probe, before this one.
// More steps of an agreed kind are no reason to refuse: a node's diagnosis also has those of other workloads.
func (r *planRun) needsMoreSteps(fresh finding.Plan, planned finding.Step) bool {
	before := fresh[:slices.IndexFunc(fresh, planned.Same)].WithoutFallback()
	return slices.ContainsFunc(before, func(s finding.Step) bool {
		return !slices.ContainsFunc(r.agreed, func(agreed finding.Step) bool { return agreed.Action == s.Action })
	})
}

// compare refuses a step that f now plans on worse terms than were agreed to. It returns what the step has to wait for.
func compare(planned, fresh finding.Step, f finding.Finding) (waiting string, err error) {
	switch {
	case fresh.Overridden && !planned.Overridden:
		return "", step.Refuse("the plan was made on proof that %s does not use the disk, and now there is only "+
			"the manual override, --released", planned.Target.Node.Name)
	case fresh.MoreDestructiveThan(planned):
		return "", step.Refuse("more would be lost than the plan said. %s To see the whole plan: %s", fresh.Summary, f.Fix)
	case f.Confidence == finding.Possible && step.SpecOf(planned).Guard.Certain:
		return fmt.Sprintf("making sure that pod %s is stuck, and not just starting", f.Subject.Name), nil
	}
	return fresh.Awaits, nil
}

// whatNow says what stands in the place of a step.
func (r *planRun) whatNow(pass *check.Pass, findings []finding.Finding, planned finding.Step) string {
	if name := planned.Target.Node.Name; planned.Target.Path != "" && pass.HostOf(name) == nil {
		return ", and node " + name + " can no longer be seen: " + strings.Join(pass.Unseen, "; ")
	}
	for _, f := range findings {
		if f.Cause == r.cause && f.Obstacle != "" {
			return ". " + strings.TrimSuffix(f.Obstacle, ".")
		}
	}
	if step.SpecOf(planned).Guard.MayClear && len(findings) > 0 {
		return ", and now " + findings[0].Summary
	}
	return ", and a new diagnosis does not call for the step " + string(planned.Action)
}
