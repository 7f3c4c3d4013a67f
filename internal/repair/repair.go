// Package repair decides whether a plan may run, and runs it. One loop takes every step through the same three
// stages: diagnose again, act, verify. It knows no step by name: package step says what each one is.
package repair

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/provider/fence"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// Runner carries plans out, one at a time.
type Runner struct {
	step.Env
	// Diagnose, if set, takes the place of the checks, for a plan that a person asked for.
	Diagnose func(*check.Pass) []finding.Finding
	// Heartbeat reads a node's Lease.
	Heartbeat func(ctx context.Context, node string) (cluster.Heartbeat, error)
	// Fence is nil if there is no way to learn that a machine is off.
	Fence fence.Provider
	// Begin, if set, is told of each step before it runs.
	Begin func(context.Context, finding.Step)
	// CheckOptOuts, if set, is asked before a plan's first change, after a step's slow preparation, and before a rollback.
	CheckOptOuts func(context.Context) (*Denial, error)

	// leases holds, by node, the watch on its Lease.
	leases map[string]*leaseWatch
}

// NewRunner returns a runner for the examiner's cluster and nodes.
func NewRunner(e *examine.Examiner, provider fence.Provider) *Runner {
	return &Runner{
		Env: step.Env{
			Client: e.Cluster.Client, Examine: e.Chain, Read: e.Objects, Nodes: e.Nodes, Now: e.Cluster.Now,
		},
		Heartbeat: e.Cluster.Heartbeat, Fence: provider,
	}
}

// Vet returns why the plan cannot be carried out, if that is known before starting.
func (r *Runner) Vet(ctx context.Context, plan finding.Plan) error {
	var needs []step.Permission
	for _, planned := range plan {
		spec, h := step.SpecOf(planned), planned.RevisionSwitch
		if h != (finding.RevisionSwitch{}) && (h.Deployment.UID == "" || h.From.UID == "" || h.To.UID == "") {
			return step.Refuse("%s could not be read, and unmoor changes only what it has seen", h.Deployment.Arg())
		}
		if spec.Where.NeedsNode() && planned.Risk != finding.Fenced && r.Nodes == nil {
			return step.Refuse("node %s cannot be reached without --image or --carrier-image", planned.Target.Node.Name)
		}
		if !spec.Optional {
			needs = append(needs, step.In(planned.Namespace(), spec.RBAC)...)
		}
	}
	if r.Client == nil {
		return nil
	}
	if locked, _ := splitAtLastLock(plan); len(locked) > 0 {
		needs = append(needs, step.In(lockOf(locked).namespace, lockRBAC)...)
	}
	if err := r.permitted(ctx, needs); err != nil {
		return err
	}
	return r.vetBudgets(ctx, plan)
}

// vetBudgets adds up all the pods that a plan stops. The API server checks only evictions, and one pod at a time.
func (r *Runner) vetBudgets(ctx context.Context, plan finding.Plan) error {
	var stopped []corev1.Pod
	for _, planned := range plan {
		if stopper, ok := planned.Op.(step.Stopper); ok && !planned.Fallback {
			pods, err := stopper.Stops(ctx, &r.Env)
			if err != nil {
				return err
			}
			stopped = append(stopped, pods...)
		}
	}
	return r.WithinBudgets(ctx, stopped)
}

// Apply carries out a finding's plan, which the [Policy] and [Runner.Vet] have passed.
func (r *Runner) Apply(ctx context.Context, f finding.Finding) Outcome {
	run := &planRun{Runner: r, cause: f.Cause, agreed: f.Plan, audience: r.audienceOf(ctx, f.Plan)}
	// The last waits can take minutes, and must not keep the next repair of a node from starting.
	locked, waits := splitAtLastLock(f.Plan)
	outcome := run.underLock(ctx, locked)
	if outcome.Result == Done {
		outcome = run.steps(ctx, waits)
	}
	if outcome.Result == Done && run.skipped && !run.changed {
		outcome = Outcome{Result: Cleared, Reason: clearedReason}
	}
	// The text of drivers, webhooks and fence checks has been through no snapshot.
	outcome.Reason = safetext.Redact(outcome.Reason)
	outcome.Cause, outcome.Subject, outcome.Kept = f.Cause, f.Subject, run.kept
	outcome.Quarantined, outcome.LostWrites = run.quarantined, run.lostWrites
	return outcome
}
