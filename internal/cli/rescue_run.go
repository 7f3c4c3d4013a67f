package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/rescue"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// rescueRun is one run of rescue. It protects every PV before it does anything else.
type rescueRun struct {
	*app
	*session
	flags      *rescueFlags
	target, to snapshot.Ref
	rescuer    *repair.Rescuer
	out        *report.Printer
	result     report.Repairs
}

func (r *rescueRun) run(ctx context.Context) error {
	r.out, r.rescuer.Progress = r.printer(r.flags.narration(r.Streams)), r.printer(r.Err).Progress
	choice, pass, err := r.rescuer.Find(ctx, r.target, r.to)
	if err != nil {
		return err
	}
	r.result = report.Repairs{Diagnosis: r.document(check.Diagnosis{Origin: pass.Origin(), Checked: pass.Checked()}), Context: r.context}
	for _, protected := range r.protect(ctx, choice.Rescues, pass) {
		if err = r.finish(ctx, protected); err != nil {
			break
		}
	}
	for _, unchosen := range choice.Unchosen {
		r.explainUnchosen(ctx, unchosen)
	}
	if len(r.result.Repairs) == 0 && err == nil {
		r.result.Record(r.out, repair.Outcome{Subject: r.target, Result: repair.Cleared, Reason: "there is nothing to rescue: " +
			"no PVC or PV of " + r.target.Arg() + " is being deleted, and no rescue is unfinished."})
	}
	if r.flags.format == report.JSON {
		err = errors.Join(err, r.result.WriteJSON(r.Out))
	}
	switch {
	case err != nil || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case r.result.Has(repair.Refused):
		return errRefused
	case r.result.Has(repair.Failed, repair.Planned):
		return errUnresolved
	}
	return nil
}

// protect returns the rescues that may go on.
func (r *rescueRun) protect(ctx context.Context, rescues []rescue.Rescue, pass *check.Pass) (protected []rescue.Rescue) {
	var plans []finding.Finding
	for _, one := range rescues {
		plans = append(plans, one.Finding(pass, one.Protect(pass)))
	}
	pending := slices.DeleteFunc(slices.Clone(plans), func(f finding.Finding) bool { return len(f.Plan) == 0 })
	if r.show(pending...); r.flags.dryRun {
		return rescues
	}
	var declined error
	if len(pending) > 0 {
		declined = r.confirm(ctx, r.flags.changeFlags, "Protect the data? No pod is touched.")
	}
	reasons := make([][]string, len(rescues))
	for i := range rescues {
		if declined != nil && len(plans[i].Plan) > 0 {
			reasons[i] = []string{declined.Error()}
			continue
		}
		for _, failure := range r.rescuer.Protect(ctx, plans[i]) {
			reasons[i] = append(reasons[i], failure.Reason)
		}
	}
	for i, one := range rescues {
		switch f := plans[i]; {
		case len(reasons[i]) > 0:
			r.leaveUnprotected(ctx, one, f, strings.Join(slices.Compact(reasons[i]), "; "), declined == nil)
			continue
		case len(f.Plan) > 0:
			safety, _ := r.safety(ctx, one)
			r.conclude(f, repair.Done, safety)
		}
		protected = append(protected, one)
	}
	return protected
}

// leaveUnprotected says why a PV was not protected, and what to run. If this user has tried, that is for an admin.
func (r *rescueRun) leaveUnprotected(ctx context.Context, one rescue.Rescue, f finding.Finding, why string, tried bool) {
	words, next := " To carry on:", r.again(nil, true)
	safety, exposed := r.safety(ctx, one)
	if tried && len(exposed) > 0 {
		words, next = " Send this to an admin:", rescue.SetPolicy("Retain", exposed...)
	}
	r.leave(f, repair.Refused, why+". "+safety+words, next)
}

// safety reads afresh how the data stands, since a pod can stop at any moment.
func (r *rescueRun) safety(ctx context.Context, one rescue.Rescue) (words string, exposed []string) {
	pass, err := r.rescuer.Look(ctx, one)
	if err != nil {
		return fmt.Sprintf("Whether the data is safe could not be read: %v.", err), nil
	}
	return one.Safety(pass), one.Exposed(pass)
}

// finish shows the rest of a rescue, and applies it if it may.
func (r *rescueRun) finish(ctx context.Context, one rescue.Rescue) error {
	if one.OnlyProtect {
		return nil
	}
	before, err := r.rescuer.Look(ctx, one)
	if err != nil {
		return err
	}
	rest := one.Plan(before)
	f := one.Finding(before, rest.Plan)
	f.Prevent, f.Fix = one.Warnings(before), r.Settings.CommandLine(r.again(rest.Plan, false))
	if len(rest.Plan) > 0 {
		r.show(f)
		if stop, err := r.apply(ctx, one, f); err != nil {
			return err
		} else if stop != nil {
			safety, _ := r.safety(ctx, one)
			stop.Reason = strings.TrimSuffix(stop.Reason, ".") + ". " + safety + " To carry on:"
			r.result.Remaining = append(r.result.Remaining, f)
			r.result.Record(r.out, *stop)
			return ctx.Err()
		}
	}
	if f.Obstacle = rest.Obstacle; f.Obstacle == "" {
		return r.verify(ctx, one, f, before)
	}
	if len(rest.Next) == 0 {
		rest.Next = []finding.Command{r.again(nil, false)}
	}
	safety, _ := r.safety(ctx, one)
	r.leave(f, repair.Refused, safety+" "+rest.Obstacle, rest.Next...)
	return nil
}

// apply returns why the plan did not run to its end, or nil if it did.
func (r *rescueRun) apply(ctx context.Context, one rescue.Rescue, f finding.Finding) (*repair.Outcome, error) {
	stop, yes := repair.Outcome{Cause: f.Cause, Subject: f.Subject, Result: repair.Refused}, r.flags.yes
	switch err := r.rescuer.Vet(ctx, f.Plan); {
	case err != nil && !step.IsRefusal(err):
		return nil, err
	case err != nil:
		stop.Reason = err.Error()
	case r.flags.dryRun:
		stop.Result, stop.Reason = repair.Planned, "this was a dry run. Nothing was changed"
	case repair.Policy{Allow: r.flags.allow}.Check(f.Plan, r.Settings.MayFence) != nil:
		stop.Reason = "this plan stops pods, and needs --allow disruptive"
	default:
		if err := r.confirm(ctx, r.flags.changeFlags, "Apply this plan?"); err != nil {
			stop.Reason, yes = err.Error(), errors.Is(err, errNoTerminal)
		} else if stop = r.rescuer.Finish(ctx, one, f); stop.Result == repair.Done || stop.Result == repair.Cleared {
			return nil, nil
		}
	}
	stop.Next = []string{r.Settings.CommandLine(r.again(f.Plan, yes))}
	return &stop, nil
}

// verify ends a rescue whose plan has run.
func (r *rescueRun) verify(ctx context.Context, one rescue.Rescue, f finding.Finding, before *check.Pass) error {
	after, err := r.rescuer.Look(ctx, one)
	if err != nil {
		return err
	}
	words, done := one.Result(before, after)
	for _, warning := range one.Warnings(after) {
		words += " " + warning.Text
	}
	switch unproved := one.Unproved(before, after); {
	case !done:
		r.leave(one.Finding(after, nil), repair.Failed, words+" "+one.Safety(after)+" To carry on:", r.again(f.Plan, r.flags.yes))
	case len(unproved) > 0:
		r.conclude(f, repair.Failed, words+" "+r.snapshotsOf(ctx, cluster.SnapshotSource{PVC: one.Bindings[unproved[0]]}))
	default:
		r.conclude(f, repair.Done, words)
	}
	return nil
}

// leave concludes with a finding that remains.
func (r *rescueRun) leave(f finding.Finding, result repair.Result, reason string, next ...finding.Command) {
	r.result.Remaining = append(r.result.Remaining, f)
	r.conclude(f, result, reason, next...)
}

// again returns this run's command, with the permissions that a plan needs.
func (r *rescueRun) again(plan finding.Plan, yes bool) finding.Command {
	var flags []string
	if r.to.Name != "" {
		flags = append(flags, "--to", r.to.String())
	}
	if risks := plan.Needs(nil); len(risks) > 0 {
		flags = append(flags, "--allow", join(risks, ","))
	}
	if yes {
		flags = append(flags, "--yes")
	}
	return planning.RescueOf(r.target, flags...)
}

func (r *rescueRun) show(plans ...finding.Finding) {
	for _, f := range plans {
		r.out.Plan(f, "in context "+r.context)
		r.result.Findings = append(r.result.Findings, r.document(check.Diagnosis{Findings: []finding.Finding{f}}).Findings...)
	}
}

func (r *rescueRun) conclude(f finding.Finding, result repair.Result, reason string, next ...finding.Command) {
	outcome := repair.Outcome{Cause: f.Cause, Subject: f.Subject, Result: result, Reason: reason}
	for _, command := range next {
		outcome.Next = append(outcome.Next, r.Settings.CommandLine(command))
	}
	r.result.Record(r.out, outcome)
}
