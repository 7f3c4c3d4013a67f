package operator

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// start begins a repair in the background, once its incident has been written. It may yet say why it does not.
func (r *reconciler) start(
	ctx context.Context, scope snapshot.Ref, pass *check.Pass, incident *v1alpha1.VolumeIncident, f finding.Finding,
	record func() error,
) (why *repair.Denial, err error) {
	examiner, release, err := r.role.examinerFor(f)
	if err != nil {
		return nil, err
	}
	work := r.inProgress.add(f)
	if work == nil {
		release()
		return repair.DenyForNow(v1alpha1.ReasonVolumeBusy, "Another repair is at work on this volume."), nil
	}
	end := func() {
		release()
		r.inProgress.remove(work)
	}
	runner := r.newRunner(examiner, pass, incident, work, f)
	if err = runner.Vet(ctx, f.Plan); step.IsRefusal(err) {
		why, err = repair.Deny(v1alpha1.ReasonRefused, "%v.", err), nil
	} else if err == nil {
		why = r.breaker.admit(f)
	}
	if why == nil && err == nil {
		err = record()
	}
	if why != nil || err != nil {
		end()
		return why, err
	}
	go func() {
		defer r.enqueue(scope)
		defer end()
		// If it is interrupted, whoever comes next finds the rest of the plan.
		if outcome := runner.Apply(ctx, f); ctx.Err() == nil {
			r.conclude(ctx, incident, f, outcome)
		}
	}()
	return nil, nil
}

func (r *reconciler) newRunner(
	examiner *examine.Examiner, pass *check.Pass, incident *v1alpha1.VolumeIncident, work *job, f finding.Finding,
) *repair.Runner {
	log := r.Log.WithValues("cause", f.Cause, "namespace", f.Subject.Namespace, "subject", f.Subject.Arg())
	runner := repair.NewRunner(examiner, r.Fence)
	runner.Heartbeat, runner.PodLabels, runner.Progress = r.heartbeat, r.podLabels, func(words string) { log.Info(words) }
	runner.Timeout, runner.TimeLeft = r.Timeout, r.timeLeft(pass, f)
	runner.CheckOptOuts = func(ctx context.Context) (*repair.Denial, error) {
		return r.Policy.CheckOptOuts(ctx, r.api, pass, f)
	}
	runner.Begin = func(ctx context.Context, planned finding.Step) {
		r.inProgress.reach(work, planned)
		if !planned.Fallback {
			return
		}
		// The workload is down, so the rollback goes ahead with or without these.
		if err := repair.MarkRolledBack(ctx, r.api, planned.RevisionSwitch); err != nil {
			log.Error(err, "cannot mark the revision as rolled back")
		}
		if err := r.incidents.write(ctx, incident, func(*v1alpha1.IncidentStatus) {
			setCondition(incident, v1alpha1.ConditionHealing, true, v1alpha1.ReasonRepairing, "")
		}); err != nil {
			log.Error(err, "cannot record that the rollback has begun")
		}
	}
	return runner
}

// timeLeft does not start the wait for a revision afresh, or restarts could put its rollback off for ever.
// It is 0 for a repair that begins now. Once the time is over a wait is short, as a person's fix needs the lock too.
func (r *reconciler) timeLeft(pass *check.Pass, f finding.Finding) time.Duration {
	from := f.Plan[0].RevisionSwitch.From
	retired := pass.ReplicaSets.Get(from.Namespace, from.Name)
	if !step.Is[step.AwaitRevision](f.Plan[0]) || retired == nil || retired.Retirement == nil {
		return 0
	}
	return max(r.Timeout-pass.Now.Sub(retired.Retirement.At), retired.Retirement.Deadline.Sub(pass.Now),
		min(r.Timeout, fastRequeue))
}

// heartbeat adds what the watch has seen, which spares a failover from watching the Lease all over again.
func (r *reconciler) heartbeat(ctx context.Context, node string) (cluster.Heartbeat, error) {
	connection := r.examiner.Cluster
	beat, err := connection.Heartbeat(ctx, node)
	beat.Missed = beat.Missed || beat.Overdue(connection.Now()) && r.breaker.missed(node, beat.RenewWithin)
	return beat, err
}

var endings = map[repair.Result]string{
	repair.Done:       v1alpha1.ReasonRepaired,
	repair.Cleared:    v1alpha1.ReasonCleared,
	repair.Refused:    v1alpha1.ReasonRefused,
	repair.RolledBack: v1alpha1.ReasonRolledBack,
	repair.Partial:    v1alpha1.ReasonPartial,
	repair.Failed:     v1alpha1.ReasonRepairFailed,
}

func (r *reconciler) conclude(
	ctx context.Context, incident *v1alpha1.VolumeIncident, f finding.Finding, outcome repair.Outcome,
) {
	log := r.Log.WithValues("cause", f.Cause, "incident", client.ObjectKeyFromObject(incident).String())
	log.Info("repair ended", "result", outcome.Result, "reason", outcome.Reason)
	// Another look at a revision that is still starting is not another repair.
	if !outcome.StillStarting || !isWatched(incident) {
		repairs.WithLabelValues(f.Cause, string(outcome.Result)).Inc()
		if outcome.Result != repair.Refused && outcome.Result != repair.Cleared {
			r.breaker.made(f)
		}
	}
	reason := []string{outcome.Reason, outcome.Kept}
	for _, move := range outcome.Quarantined {
		reason = append(reason, fmt.Sprintf("What was at %s is in %s, on %s.", move.From, move.To, move.Node))
	}
	for _, loss := range outcome.LostWrites {
		reason = append(reason, loss.String())
	}
	ending := repair.Denial{
		Reason: endings[outcome.Result], Message: strings.Join(strings.Fields(strings.Join(reason, " ")), " "),
	}
	if outcome.StillStarting {
		d := f.Plan.Rollout()
		undo := r.examiner.Settings.CommandLine(finding.Unmoor("fix", "-n", d.Namespace, d.Arg(), "--allow", string(finding.Disruptive), "--undo"))
		ending.Reason = v1alpha1.ReasonStillStarting
		ending.Message += ". unmoor keeps watching. To roll back now, even in the middle of a migration: " + undo
	}
	// Even a success backs off, in case the same finding is still there.
	r.retries.begin(keyOf(incident), ending)
	if err := r.incidents.conclude(ctx, incident,
		v1alpha1.Outcome{Result: string(outcome.Result), Reason: ending.Message}, ending.Reason); err != nil {
		log.Error(err, "cannot record the outcome")
	}
}
