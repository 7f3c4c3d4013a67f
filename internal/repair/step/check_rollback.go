package step

import (
	"context"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// CheckRollback proves, while To still serves, that the Deployment could be rolled back to it.
type CheckRollback struct{ finding.RevisionSwitch }

// Spec implements [Step].
func (s CheckRollback) Spec() Spec {
	return rolloutSpec(s.RevisionSwitch, Spec{
		Action: "check-way-back", Risk: finding.Safe, RBAC: slices.Concat(probeRBAC, restoreRBAC),
		Probes: true, ForRollback: true,
	})
}

// Touches implements [Toucher].
func (s CheckRollback) Touches(pass *check.Pass) []snapshot.Ref { return podsOfRevision(pass, s.From) }

// Verify implements [Verifier].
func (s CheckRollback) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	now, err := e.read(ctx, s.RevisionSwitch)
	if err != nil {
		return Result{}, err
	}
	_, err = e.tryRollback(ctx, now)
	if err == nil {
		err = e.checkRevision(ctx, s.RevisionSwitch)
	}
	if IsRefusal(err) {
		err = Refuse("a rollback would not be possible: %v", err)
	}
	return Result{}, err
}
