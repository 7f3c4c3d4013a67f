package step

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// RetireRevision scales From to zero. The Deployment is left as it is, since Helm or a GitOps tool owns it.
// Kubernetes then stops the pods and moves the disk in its own careful order, so two nodes never have it at once.
type RetireRevision struct{ finding.RevisionSwitch }

var retireRBAC = slices.Concat(Need("apps", "deployments", "get"), Need("apps", "replicasets", "get", "patch"),
	Need("", "pods", "list"), listsBudgets)

// Spec implements [Step].
func (s RetireRevision) Spec() Spec {
	return rolloutSpec(s.RevisionSwitch, Spec{
		Action: "retire-revision", Risk: finding.Disruptive, RBAC: retireRBAC, Guard: Guard{Certain: true},
		Progress: fmt.Sprintf("scaling %s to 0", s.From.Arg()), Event: "RevisionRetired",
	})
}

// Touches implements [Toucher].
func (s RetireRevision) Touches(pass *check.Pass) []snapshot.Ref { return podsOfRevision(pass, s.From) }

// Stops implements [Stopper].
func (s RetireRevision) Stops(ctx context.Context, e *Env) ([]corev1.Pod, error) {
	return e.stoppedBy(ctx, s.RevisionSwitch)
}

// Done holds once From is scaled to zero for To, and that has ended the deadlock.
func (s RetireRevision) Done(pass *check.Pass) bool {
	from := pass.ReplicaSets.Get(s.From.Namespace, s.From.Name)
	if from == nil || from.Replicas > 0 || from.Retirement == nil || from.Retirement.SuccessorUID != s.To.UID {
		return false
	}
	return !slices.ContainsFunc(pass.Diagnose().Findings, func(f finding.Finding) bool {
		return slices.ContainsFunc(f.Plan, New(s, finding.Step{}).Same)
	})
}

// Act implements [Change].
func (s RetireRevision) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	now, err := e.read(ctx, s.RevisionSwitch)
	switch {
	case err != nil:
		return Result{}, err
	case !isCurrent(now.deployment, now.to):
		return Result{}, superseded(s.RevisionSwitch)
	}
	if err := e.WithinBudgets(ctx, livePods(now.pods, now.from)); err != nil {
		return Result{}, err
	}
	record := e.newRetirement(snapshot.Retired, now.from, now.to)
	e.setTerms(record, attempt)
	return wrote(e.annotate(ctx, now.from, record))
}
