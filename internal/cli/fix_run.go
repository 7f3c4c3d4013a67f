package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/fence"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// fixRun is one run of fix.
type fixRun struct {
	*app
	*session
	flags  *fixFlags
	fence  fence.Provider
	out    *report.Printer
	runner *repair.Runner
	result report.Repairs
	// doubt ends the whole run, and unreached are the nodes on which no helper could run.
	doubt     *repair.Outcome
	unreached []string
	// missing were named, and could not be read when the run began.
	missing []snapshot.Ref
	// hasBareWord is true if an argument is not a TYPE/NAME.
	hasBareWord bool
}

func (r *fixRun) policy() repair.Policy {
	return repair.Policy{Allow: r.flags.allow, NoRollback: r.flags.noRollback}
}

func (r *fixRun) run(ctx context.Context, diagnosis check.Diagnosis) error {
	r.policy().Adjust(diagnosis.Findings, r.unreached)
	r.out = r.printer(r.flags.narration(r.Streams))
	r.runner.Timeout, r.runner.Progress = r.flags.timeout, r.printer(r.Err).Progress
	r.result = report.Repairs{Diagnosis: r.document(diagnosis), Context: r.context, Remaining: diagnosis.Findings}
	where := "in context " + r.context
	if r.flags.local {
		where = "on this machine"
	}
	r.out.Plans(withoutObstacles(r.result.Diagnosis), where)

	permitted, err := r.vet(ctx, diagnosis.Findings)
	if err == nil {
		err = r.apply(ctx, permitted)
	}
	if err == nil && len(r.result.Repairs) == 0 && len(diagnosis.Findings) > 0 && !r.flags.undo {
		r.out.NoRepair(r.result.Diagnosis)
	}
	if r.flags.format == report.JSON {
		err = errors.Join(err, r.result.WriteJSON(r.Out))
	}
	switch blind := len(r.unreached) > 0 && len(r.result.Repairs) == 0; {
	case err != nil:
		return err
	case r.result.Has(repair.Refused), blind && len(r.result.Remaining) > 0:
		return errRefused
	case blind:
		return errCannotRun
	case r.result.Has(repair.Failed, repair.RolledBack, repair.Partial), len(r.result.Remaining) > 0:
		return errUnresolved
	case len(r.missing) > 0:
		return errCannotRun
	}
	return nil
}

// withoutObstacles leaves out what the refusals will say.
func withoutObstacles(d report.Diagnosis) report.Diagnosis {
	d.Findings = slices.Clone(d.Findings)
	for i := range d.Findings {
		if f := &d.Findings[i]; f.Obstacle != "" {
			f.Obstacle, f.Fix = "", ""
		}
	}
	return d
}

// vet returns the findings whose plans may go ahead, and says why the others may not.
func (r *fixRun) vet(ctx context.Context, findings []finding.Finding) ([]finding.Finding, error) {
	if r.doubt != nil {
		r.result.Record(r.out, *r.doubt)
		return nil, nil
	}
	var permitted []finding.Finding
	for _, f := range findings {
		if f.Obstacle != "" {
			r.conclude(f, repair.Refused, f.Obstacle, cmp.Or(f.Fix, r.again("doctor")))
		}
		if len(f.Plan) == 0 {
			continue
		}
		next := r.fixAgain(f.Plan, r.flags.yes)
		denial, err := r.policy().Check(f.Plan, r.Settings.MayFence), r.runner.Vet(ctx, f.Plan)
		switch {
		case step.IsRefusal(err):
			r.conclude(f, repair.Refused, fmt.Sprintf("%v. Nothing was changed. Once that is put right, run:", err), next)
		case err != nil:
			return nil, err
		case denial != nil:
			r.conclude(f, repair.Refused, denial.Message, next)
		case r.flags.dryRun:
			r.conclude(f, repair.Planned, "this was a dry run. Nothing was changed.", next)
		default:
			permitted = append(permitted, f)
		}
	}
	return permitted, nil
}

func (r *fixRun) apply(ctx context.Context, findings []finding.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	question := "Apply this plan?"
	if len(findings) > 1 {
		question = fmt.Sprintf("Apply these %d plans?", len(findings))
	}
	if err := r.confirm(ctx, r.flags.changeFlags, question); err != nil {
		for _, f := range findings {
			r.conclude(f, repair.Refused, err.Error()+". Nothing was changed.",
				r.fixAgain(f.Plan, errors.Is(err, errNoTerminal)))
		}
		return ctx.Err()
	}
	for _, f := range findings {
		r.report(f, r.runner.Apply(ctx, f))
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	after, err := r.lookAgain(ctx, findings)
	if err != nil {
		r.runner.Progress(fmt.Sprintf("could not diagnose again after the repair: %v", err))
		return errUnresolved
	}
	r.result.Remaining = after
	r.out.Remaining(slices.DeleteFunc(slices.Clone(after), r.wasRefused))
	return nil
}

// wasRefused reports whether the user has just been told that the finding stays.
func (r *fixRun) wasRefused(f finding.Finding) bool {
	return slices.ContainsFunc(r.result.Repairs, func(o repair.Outcome) bool {
		return o.Result == repair.Refused && o.Cause == f.Cause && o.Subject == f.Subject
	})
}

// lookAgain returns what is wrong once the repairs are over.
func (r *fixRun) lookAgain(ctx context.Context, repaired []finding.Finding) ([]finding.Finding, error) {
	if r.flags.local {
		pass, err := r.runner.Examine(ctx, snapshot.Ref{})
		if err != nil {
			return nil, err
		}
		return pass.Diagnose().Findings, nil
	}
	seen, err := r.Inspect(ctx, r.outlastingScope(repaired...))
	if _, gone := errors.AsType[*cluster.NotFoundError](err); gone {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return seen.Diagnose().Findings, nil
}

// outlastingScope is the scope as it is after these repairs. A pod or ReplicaSet that was named may be gone by
// then, and the workload that was repaired stands for it.
func (r *fixRun) outlastingScope(repaired ...finding.Finding) cluster.Scope {
	scope := r.scope
	if !slices.ContainsFunc(scope.Targets, isReplaceable) {
		return scope
	}
	scope.Targets = slices.Clone(scope.Targets)
	for _, f := range repaired {
		if other := standIn(f.Plan); other.Name != "" && !slices.Contains(scope.Targets, other) {
			scope.Targets = append(scope.Targets, other)
		}
	}
	return scope
}

func isReplaceable(ref snapshot.Ref) bool {
	return ref.Kind == snapshot.KindPod || ref.Kind == snapshot.KindReplicaSet
}

// standIn returns the plan's workload or, if that is an operator's own kind and cannot be read, its PVC.
func standIn(plan finding.Plan) snapshot.Ref {
	workload := plan.Workload()
	for _, planned := range plan {
		if workload.Name != "" && planned.Target.Workload.Ref == workload && !step.IsBuiltIn(workload.Kind) {
			return planned.Target.Claim.Ref
		}
	}
	return workload
}
