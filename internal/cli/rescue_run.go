package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/rescue"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/report"
)

const keepPodsRunning = "Until then, do not stop, restart or drain its pods, and do not remove a finalizer: " +
	"the disk would be deleted."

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
		if err = r.finish(ctx, protected, pass); err != nil {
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
	for i, one := range rescues {
		var failures []repair.Outcome
		if declined == nil {
			failures = r.rescuer.Protect(ctx, plans[i])
		}
		if len(plans[i].Plan) > 0 && (declined != nil || len(failures) > 0) {
			r.reportUnprotected(ctx, one, plans[i], pass, declined, failures)
			continue
		}
		protected = append(protected, one)
		if len(plans[i].Plan) > 0 {
			r.conclude(plans[i], repair.Done, describeSafety(one.Reclaiming(pass)))
		}
	}
	return protected
}

// describeSafety is given the PVs whose disks were being deleted when they were retained.
func describeSafety(reclaiming []string) string {
	if len(reclaiming) == 0 {
		return "the data is safe now. With the reclaim policy Retain, Kubernetes keeps the disk even if its pods stop."
	}
	return fmt.Sprintf("the reclaim policy is Retain now, but Kubernetes had already asked for the disk of PV %s to be "+
		"deleted. The data is safe unless that request went through: check that the storage still has the disk.",
		strings.Join(reclaiming, ", "))
}

func (r *rescueRun) reportUnprotected(
	ctx context.Context, one rescue.Rescue, f finding.Finding, pass *check.Pass, declined error, failures []repair.Outcome,
) {
	var reasons []string
	for _, failure := range failures {
		reasons = append(reasons, failure.Reason)
	}
	if declined != nil {
		reasons = []string{declined.Error()}
	} else if now, err := r.rescuer.Look(ctx, one); err == nil {
		pass = now
	}
	reason := strings.Join(slices.Compact(reasons), "; ")
	r.result.Remaining = append(r.result.Remaining, f)
	switch exposed := one.Exposed(pass); {
	case len(exposed) == 0:
		r.conclude(f, repair.Refused, reason+". No PV that is left has a reclaim policy but Retain. To carry on:", r.again(nil, true))
	case declined != nil:
		r.conclude(f, repair.Refused, reason+". The data is NOT safe until you run this. "+keepPodsRunning, r.again(nil, true))
	default:
		r.conclude(f, repair.Refused, reason+". The data is NOT safe until an admin has run this. "+keepPodsRunning,
			rescue.SetPolicy("Retain", exposed...))
	}
}

// finish shows the rest of a rescue, and applies it if it may. first is what the run began with.
func (r *rescueRun) finish(ctx context.Context, one rescue.Rescue, first *check.Pass) error {
	before, err := r.rescuer.Look(ctx, one)
	if err != nil {
		return err
	}
	rest := one.Plan(before)
	f := one.Finding(before, rest.Plan)
	f.Prevent, f.Fix = one.Warnings(before), r.Settings.CommandLine(r.again(rest.Plan, false))
	if len(rest.Plan) > 0 {
		r.show(f)
		if applied, err := r.apply(ctx, one, f); !applied {
			r.result.Remaining = append(r.result.Remaining, f)
			return err
		}
	}
	if rest.Obstacle != "" {
		if len(one.Protect(first)) == 0 {
			rest.Obstacle += " The data is safe meanwhile."
		}
		if len(rest.Next) == 0 {
			rest.Next = []finding.Command{r.again(nil, false)}
		}
		f.Obstacle = rest.Obstacle
		r.result.Remaining = append(r.result.Remaining, f)
		r.conclude(f, repair.Refused, rest.Obstacle, rest.Next...)
		return nil
	}
	after, err := r.rescuer.Look(ctx, one)
	if err != nil {
		return err
	}
	words, done := one.Result(before, after)
	if !done {
		r.result.Remaining = append(r.result.Remaining, one.Finding(after, nil))
		r.conclude(f, repair.Failed, words+" It may have been deleted again. To carry on:", r.again(rest.Plan, r.flags.yes))
		return nil
	}
	for _, warning := range one.Warnings(after) {
		words += " " + warning.Text
	}
	r.conclude(f, repair.Done, words)
	return nil
}

// apply reports whether the plan ran to its end, and says why if it did not.
func (r *rescueRun) apply(ctx context.Context, one rescue.Rescue, f finding.Finding) (bool, error) {
	const safe = " The data is safe, and no pod was touched."
	denial := repair.Policy{Allow: r.flags.allow}.Check(f.Plan, r.Settings.MayFence)
	next, err := r.again(f.Plan, r.flags.yes), r.rescuer.Vet(ctx, f.Plan)
	switch {
	case err != nil && !step.IsRefusal(err):
		return false, err
	case r.flags.dryRun:
		reason := "this was a dry run. Nothing was changed."
		if err != nil {
			reason += fmt.Sprintf(" The last plan would be refused: %v.", err)
		}
		r.conclude(f, repair.Planned, reason, next)
		return false, nil
	case err != nil:
		r.conclude(f, repair.Refused, fmt.Sprintf("%v.%s Once that is put right, run:", err, safe), next)
		return false, nil
	case denial != nil:
		r.conclude(f, repair.Refused, "the rest stops pods, and needs --allow disruptive."+safe, next)
		return false, nil
	}
	if err := r.confirm(ctx, r.flags.changeFlags, "Apply this plan?"); err != nil {
		r.conclude(f, repair.Refused, err.Error()+"."+safe, r.again(f.Plan, errors.Is(err, errNoTerminal)))
		return false, ctx.Err()
	}
	outcome := r.rescuer.Finish(ctx, one, f)
	if outcome.Result == repair.Done || outcome.Result == repair.Cleared {
		return true, nil
	}
	outcome.Reason = strings.TrimSuffix(outcome.Reason, ".") + ". To carry on:"
	outcome.Next = []string{r.Settings.CommandLine(next)}
	r.result.Record(r.out, outcome)
	return false, ctx.Err()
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
	return rescue.Command(r.target, flags...)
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
