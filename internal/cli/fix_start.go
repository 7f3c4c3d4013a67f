package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/rollouts"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/internal/source/host"
)

func (r *fixRun) onThisMachine(ctx context.Context) error {
	name, _ := os.Hostname() // only a label
	r.session = &session{context: name}
	r.Settings = r.flags.settings(r.program)
	catalog, err := r.flags.rules.catalog()
	if err != nil {
		return err
	}
	r.runner = &repair.Runner{Env: step.Env{
		Nodes: node.Local{Roots: r.flags.roots, Quarantine: r.flags.nodes.Quarantine},
		Examine: func(ctx context.Context, _ snapshot.Ref) (*check.Pass, error) {
			facts, err := host.Read(ctx, host.Options{Roots: r.flags.roots})
			if err != nil {
				return nil, err
			}
			return catalog.NewPass(facts, r.Settings), nil
		},
	}}
	pass, err := r.runner.Examine(ctx, snapshot.Ref{})
	if err != nil {
		return err
	}
	if os.Geteuid() != 0 && !r.flags.dryRun {
		return errors.New("fix --local needs root")
	}
	return r.run(ctx, pass.Diagnose())
}

func (r *fixRun) onCluster(ctx context.Context) error {
	r.Settings.AllowLossy = slices.Contains(r.flags.allow, finding.Lossy)
	r.Settings.Fenced, r.Settings.FenceCheck, r.Settings.Released = r.flags.fence.Fenced, r.flags.fence.Command != "",
		r.flags.released
	r.runner = repair.NewRunner(&r.Examiner, r.fence)
	r.runner.Timeout, r.runner.Progress = r.flags.timeout, r.printer(r.Err).Progress
	r.runner.Patient = !r.flags.timeoutGiven
	seen, err := r.firstLook(ctx)
	if err != nil {
		return err
	}
	diagnosis := r.diagnosisOf(seen)
	if r.doubt != nil {
		return r.run(ctx, diagnosis)
	}
	// The "false" of "--yes false" reads as a name, and must not let a repair go ahead unasked.
	if r.missing = seen.Focus.Missing; len(r.missing) > 0 && r.hasBareWord {
		return fmt.Errorf("%s was not found, or may not be read. Nothing was changed. To repair the others "+
			"all the same, give each as TYPE/NAME", r.missing[0].Arg())
	}
	if r.scope.Named() && len(diagnosis.Findings)+len(seen.Unreached) == 0 && !r.flags.undo && !r.flags.dryRun {
		if seen.Pass, err = r.awaitSettled(ctx, seen.Pass); err != nil {
			return err
		}
		diagnosis = r.diagnosisOf(seen)
	}
	// What has no repair must not hold one up, but doctor would report it, so it rules out an all-clear.
	if len(diagnosis.Findings) == 0 && r.doubt == nil && r.Nodes == nil && !r.flags.undo {
		thorough := r.Examiner
		thorough.Options.Thorough = true
		further, err := thorough.Inspect(ctx, r.scope)
		if err == nil {
			seen, diagnosis = further, r.diagnosisOf(further)
		} else if _, gone := errors.AsType[*cluster.NotFoundError](err); !gone { // as a pod that was named may be by now
			return err
		}
	}
	if r.unreached = seen.Unreached; r.flags.undo {
		diagnosis.Findings = r.undoing(seen.Pass, diagnosis.Findings)
	}
	return r.run(ctx, diagnosis)
}

// awaitSettled waits for the pods of the targets to start or go. If they do not, it sets doubt.
func (r *fixRun) awaitSettled(ctx context.Context, pass *check.Pass) (*check.Pass, error) {
	look := func(ctx context.Context, targets []snapshot.Ref) (*check.Pass, error) {
		seen, err := r.Inspect(ctx, cluster.Scope{Namespace: r.scope.Namespace, Targets: targets})
		return seen.Pass, err
	}
	pass, err := r.runner.AwaitSettled(ctx, r.scope.Targets, pass, look)
	if err != nil && ctx.Err() == nil {
		r.doubt = &repair.Outcome{
			Subject: r.scope.Targets[0], Result: repair.Failed,
			Reason: fmt.Sprintf("%v. Nothing was changed. To see how things stand:", err), Next: []string{r.again("doctor")},
		}
	}
	return pass, ctx.Err()
}

// firstLook inspects the scope while it watches the Leases of the fenced nodes. If
// --fenced names a node that is running, the user is mistaken, and it sets doubt.
func (r *fixRun) firstLook(ctx context.Context) (seen examine.Result, err error) {
	var leases repair.LeaseCheck
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		seen, err = r.lookAtScope(groupCtx)
		return err
	})
	group.Go(func() (err error) {
		if leases, err = r.runner.AwaitLeasesExpired(groupCtx, r.flags.fence.Fenced...); leases.Running == "" {
			return err
		}
		r.doubt = &repair.Outcome{
			Cause: causeid.NodeLost, Subject: snapshot.Ref{Kind: snapshot.KindNode, Name: leases.Running},
			Result: repair.Refused, Next: []string{r.again("doctor")},
			Reason: fmt.Sprintf("%v. Nothing was changed. To see what is wrong:", err),
		}
		return nil
	})
	if err := group.Wait(); err != nil || r.doubt != nil {
		return seen, err
	}
	// A node that has only just gone silent shows nothing yet.
	named := r.scope.Named() || r.scope.Namespace != ""
	if r.Settings.FenceCheck && named && len(r.diagnosisOf(seen).Findings) == 0 {
		if err := r.runner.AwaitHeartbeats(ctx, examine.ChainNodes(r.scope, seen.Pass)); err != nil {
			return seen, err
		}
	} else if !leases.Waited {
		return seen, nil
	}
	return r.Inspect(ctx, r.scope)
}

func (r *fixRun) undoing(pass *check.Pass, findings []finding.Finding) []finding.Finding {
	r.runner.Diagnose = func(pass *check.Pass) []finding.Finding {
		if undo, ok := rollouts.Undo(pass, r.scope.Targets[0]); ok {
			return []finding.Finding{undo}
		}
		return nil
	}
	if undo := r.runner.Diagnose(pass); undo != nil {
		return undo
	}
	r.runner.Progress(fmt.Sprintf("nothing to undo: unmoor has not scaled an old revision of %s to 0", r.scope.Targets[0].Arg()))
	// Whatever else is wrong is shown, but repairing it is not what was asked.
	for i := range findings {
		findings[i].Plan, findings[i].Obstacle = finding.Plan{}, ""
	}
	return findings
}
