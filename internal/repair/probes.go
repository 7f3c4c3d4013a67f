package repair

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// probeSideBySide runs the probes that open a plan at once, and returns the steps that are left. After a failure
// those include the probes, to be run in turn: a quota or a full node may have room for only one probe pod.
func (r *planRun) probeSideBySide(ctx context.Context, plan finding.Plan) (finding.Plan, error) {
	probes := slices.IndexFunc(plan, func(s finding.Step) bool { return !step.SpecOf(s).Probes })
	if probes < 2 {
		return plan, nil
	}
	if r.Begin != nil {
		r.Begin(ctx, plan[0])
	}
	began := time.Now()
	group, groupCtx := errgroup.WithContext(ctx)
	for _, planned := range plan[:probes] {
		group.Go(func() error {
			_, err := planned.Op.(step.Verifier).Verify(groupCtx, &r.Env, r.newAttempt(planned))
			return err
		})
	}
	switch err := group.Wait(); {
	case err == nil:
		return plan[probes:], nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case time.Since(began) >= r.LongTimeout():
		return nil, err
	}
	return plan, nil
}
