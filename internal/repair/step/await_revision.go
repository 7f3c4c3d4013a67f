package step

import (
	"cmp"
	"context"
	"errors"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// AwaitRevision waits until the pods of To are Ready and stay so. Once To has served, it marks the repair a success.
type AwaitRevision struct{ finding.RevisionSwitch }

// Spec implements [Step].
func (s AwaitRevision) Spec() Spec {
	return rolloutSpec(s.RevisionSwitch, Spec{
		Action: "await-revision", Risk: finding.Safe, RBAC: retireRBAC, Waits: true, Finishes: true,
	})
}

// Touches implements [Toucher].
func (s AwaitRevision) Touches(pass *check.Pass) []snapshot.Ref { return podsOfRevision(pass, s.From) }

// Verify implements [Verifier].
func (s AwaitRevision) Verify(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	h := s.RevisionSwitch
	wait := revisionWait{attempt: attempt, limit: e.Timeout, resumed: !attempt.PlanChanged}
	wait.serves = func(ctx context.Context) error {
		// Nor may a later run roll back.
		return e.amend(ctx, h, func(record *snapshot.Retirement) { record.NoRollback = true })
	}
	if attempt.Repeated {
		wait.limit = 0
	} else if wait.resumed {
		wait.limit = cmp.Or(e.TimeLeft, e.Timeout)
		// Whoever takes this up next must know the new terms.
		if err := e.amend(ctx, h, func(record *snapshot.Retirement) { e.setTerms(record, attempt) }); err != nil {
			return Result{}, err
		}
	}
	end, err := e.awaitReady(ctx, h, wait)
	switch {
	case err != nil, end.Status == Broken, end.Status == StillStarting:
		return end.Result, err
	case end.downAgain:
		err = errors.New(end.Reason + ". Only fix --undo rolls it back")
	}
	return end.Result, errors.Join(err, e.amend(ctx, h, func(record *snapshot.Retirement) {
		record.Phase, record.Strategy, record.ManagedFields = snapshot.Succeeded, nil, nil
	}))
}

// setTerms notes whether, and from when on, a later run may roll back.
func (e *Env) setTerms(record *snapshot.Retirement, attempt Attempt) {
	record.NoRollback = record.NoRollback || !attempt.HasRollback
	if e.TimeLeft == 0 {
		record.Deadline = e.Now().Add(e.Timeout).UTC()
	}
}

// amend edits the annotation on h.From, unless that is of a repair which has succeeded.
func (e *Env) amend(ctx context.Context, h finding.RevisionSwitch, edit func(*snapshot.Retirement)) error {
	return e.Retry(ctx, func(ctx context.Context) error {
		now, err := e.read(ctx, h)
		if IsRefusal(err) {
			return nil // revisionHistoryLimit has taken the old ReplicaSet, and the record with it
		} else if err != nil {
			return err
		}
		record, err := retirementOf(now.from)
		if record == nil || record.Phase == snapshot.Succeeded {
			return err
		}
		edit(record)
		return e.annotate(ctx, now.from, record)
	})
}
