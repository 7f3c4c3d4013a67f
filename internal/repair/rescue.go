package repair

import (
	"context"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/rescue"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// A Rescuer runs the plans of package rescue on the common loop, with that package in place of the checks.
type Rescuer struct {
	Runner
	examiner *examine.Examiner
}

// NewRescuer returns a rescuer for the examiner's cluster.
func NewRescuer(e *examine.Examiner) *Rescuer { return &Rescuer{*NewRunner(e, nil), e} }

// Find returns the rescues that a PVC, a PV or a namespace calls for. to is the PVC that a PV is to get, if not its old.
func (r *Rescuer) Find(ctx context.Context, target, to snapshot.Ref) (choice rescue.Choice, _ *check.Pass, _ error) {
	pass, err := r.read(ctx, cluster.Scope{Targets: []snapshot.Ref{target, to}, Former: target.Kind != snapshot.KindPV})
	if err != nil {
		return choice, nil, err
	}
	request := rescue.Request{Target: target, To: to}
	var unknown error
	if namespace := request.Namespace(pass); namespace != "" {
		request.NamespaceGone, unknown = r.examiner.Cluster.NamespaceGone(ctx, namespace)
	}
	choice, err = request.Choose(pass)
	// A namespace's pods are deleted first, so its PVCs look well until they go.
	if unknown != nil && (len(choice.Rescues) == 0 || target.Kind == snapshot.KindNamespace) {
		choice.Unchosen = append(choice.Unchosen, rescue.Unchosen{Subject: target, Reason: fmt.Sprintf(
			"whether the namespace is being deleted is not known: %v. If it is, its other PVs are NOT safe.", unknown)})
	}
	return choice, pass, err
}

// Look reads the objects of a rescue afresh.
func (r *Rescuer) Look(ctx context.Context, of rescue.Rescue) (*check.Pass, error) {
	return r.read(ctx, cluster.Scope{Targets: of.Roots()})
}

func (r *Rescuer) read(ctx context.Context, scope cluster.Scope) (*check.Pass, error) {
	scope.Deleted = true
	seen, err := r.examiner.Inspect(ctx, scope)
	return seen.Pass, err
}

// Protect applies each step of a plan of [rescue.Rescue.Protect] by itself, and returns those that did not work.
// One PV's trouble must not leave the others to be deleted.
func (r *Rescuer) Protect(ctx context.Context, f finding.Finding) (failures []Outcome) {
	runner := r.Runner
	runner.Diagnose = func(*check.Pass) []finding.Finding { return nil }
	runner.Read = func(ctx context.Context, pv snapshot.Ref) (*check.Pass, error) {
		return r.read(ctx, cluster.Scope{Targets: []snapshot.Ref{pv}, Alone: true})
	}
	for _, planned := range f.Plan {
		f.Plan = finding.Plan{planned}
		outcome := Outcome{Cause: f.Cause, Subject: f.Subject, Result: Refused, Action: planned.Action}
		if err := runner.Vet(ctx, f.Plan); step.IsRefusal(err) {
			outcome.Reason = err.Error()
		} else { // if the question could not be asked, the write will tell
			outcome = runner.Apply(ctx, f)
		}
		if outcome.Result != Done && outcome.Result != Cleared {
			failures = append(failures, outcome)
		}
	}
	return failures
}

// Finish applies a plan of [rescue.Rescue.Plan], which the [Policy] and [Runner.Vet] have passed.
func (r *Rescuer) Finish(ctx context.Context, of rescue.Rescue, f finding.Finding) Outcome {
	runner := r.Runner
	runner.Diagnose = func(pass *check.Pass) []finding.Finding {
		due := of.Due(pass)
		due.Cause, due.Fix = f.Cause, f.Fix
		return []finding.Finding{due}
	}
	runner.Read = func(ctx context.Context, subject snapshot.Ref) (*check.Pass, error) {
		if _, own := of.Bindings[subject.Name]; own && subject.Kind == snapshot.KindPV {
			return r.Look(ctx, of)
		}
		return r.Read(ctx, subject)
	}
	outcome := runner.Apply(ctx, f)
	// Only finalizers were added by then, and those have been removed again.
	probed := func(s finding.Step) bool { return s.Action == outcome.Action && step.SpecOf(s).Probes }
	if outcome.Result == Failed && slices.ContainsFunc(f.Plan, probed) {
		outcome.Result = Refused
	}
	return outcome
}
