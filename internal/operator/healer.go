package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/examine"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/snapshot"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

const (
	// lookEvery is the time between looks at a trouble that lasts, and askEvery at a node whose machine is not yet off.
	lookEvery = 30 * time.Second
	askEvery  = 5 * time.Second
	// retryAfter is the rest after a repair that did not work. A rollout's would start probe pods each time.
	retryAfter = 2 * time.Minute
)

// A healer takes one scope through the pipeline.
type healer struct {
	Options
	examiner  examine.Examiner
	reader    client.Client
	incidents *incidents
	breaker   *breaker
	// owns reports whether a finding of this scope is for this healer to record, here.
	owns func(scope snapshot.Ref, f finding.Finding) bool
	// cannot says why a plan is not for this healer to carry out, if it is not.
	cannot func(finding.Plan) *decline

	// resting has, by incident, when its repair may be tried again.
	resting sync.Map
}

func (h *healer) look(ctx context.Context, scope snapshot.Ref) (*check.Scene, error) {
	seen, err := h.examiner.Look(ctx, cluster.Scope{Namespace: scope.Namespace, Target: scope})
	// An agent that cannot see its node must not take that for a node with nothing wrong.
	if err == nil && h.examiner.Nodes != nil && len(seen.Hosts) == 0 {
		return nil, fmt.Errorf("cannot look at the node: %v", seen.Unseen)
	}
	return seen.Scene, err
}

// tend looks at the scope, brings its incidents up to date, and carries out at most
// one plan. It returns how soon to look again, or 0 if only a change calls for that.
func (h *healer) tend(ctx context.Context, scope snapshot.Ref) (again time.Duration, err error) {
	open, err := h.incidents.open(ctx, scope)
	if err != nil {
		return 0, err
	}
	var diagnosis check.Diagnosis
	scene, err := h.look(ctx, scope)
	if _, gone := errors.AsType[*cluster.NotFoundError](err); err != nil && !gone {
		return 0, err
	} else if !gone {
		diagnosis = scene.Diagnose()
	}
	if !diagnosis.Recheck.IsZero() {
		again = max(diagnosis.Recheck.Sub(scene.Now), 0) + time.Second
	}
	findings := slices.DeleteFunc(diagnosis.Findings, func(f finding.Finding) bool { return !h.owns(scope, f) })
	for i := range open {
		if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return isAbout(&open[i], f) }) {
			h.resting.Delete(open[i].UID)
			h.Log.Info("resolved", "cause", open[i].Spec.Cause, "incident", client.ObjectKeyFromObject(&open[i]))
			if err := h.incidents.resolve(ctx, &open[i]); err != nil {
				return 0, err
			}
		}
	}
	for _, f := range findings {
		var incident *v1alpha1.VolumeIncident
		if at := slices.IndexFunc(open, func(i v1alpha1.VolumeIncident) bool { return isAbout(&i, f) }); at >= 0 {
			incident = &open[at]
		} else if incident, err = h.incidents.create(ctx, scope, scene, f); err != nil {
			return 0, err
		} else {
			h.Log.Info("found", "cause", f.Cause, "summary", f.Summary, "incident", client.ObjectKeyFromObject(incident))
		}
		runner := h.runner(f)
		why, err := h.weigh(ctx, runner, scene, incident, f)
		if err != nil {
			return 0, err
		}
		if err := h.incidents.describe(ctx, incident, f, h.nextCommand(scope, f), why); err != nil {
			return 0, err
		}
		if why == nil {
			// What else was found may be out of date by the end.
			return time.Second, h.heal(ctx, runner, incident, f)
		}
		wait := lookEvery
		if len(f.Plan.Fences()) > 0 && h.Fence != nil {
			wait = askEvery
		}
		again = min(cmp.Or(again, wait), wait)
	}
	return again, nil
}

func (h *healer) nextCommand(scope snapshot.Ref, f finding.Finding) string {
	args := []string{"doctor", scope.Arg()}
	if scope.Namespace != "" {
		args = append(args, "-n", scope.Namespace)
	}
	return cmp.Or(f.Fix, h.examiner.Settings.Unmoor(args...))
}

func (h *healer) runner(f finding.Finding) *repair.Runner {
	connection, log := h.examiner.Cluster, h.Log.WithValues("cause", f.Cause, "subject", f.Subject.Kind, "name", f.Subject.String())
	return &repair.Runner{
		Client: connection.Client, Examine: h.look, Nodes: h.examiner.Nodes, Heartbeat: connection.Heartbeat, Fence: h.Fence,
		Now: connection.Now, Timeout: h.Timeout, Progress: func(words string) { log.Info(words) },
	}
}

// repairKey is the same each time that one workload needs one repair.
func repairKey(f finding.Finding) string {
	return f.Cause + " " + hash(cmp.Or(f.Plan.Workload(), f.Subject).String())
}

// weigh says why the finding's plan does not go ahead now, or nothing if it does.
func (h *healer) weigh(ctx context.Context, runner *repair.Runner, scene *check.Scene, incident *v1alpha1.VolumeIncident, f finding.Finding) (*decline, error) {
	switch {
	case f.Obstacle != "":
		return declined("Unsafe", "%s", f.Obstacle), nil
	case len(f.Plan) == 0:
		return declined("NoRepair", "There is no safe repair. unmoor causes %s says what to do.", f.Cause), nil
	}
	if why := cmp.Or(h.Policy.permits(f.Plan, h.Fence != nil), h.cannot(f.Plan), h.breaker.open(snapshot.LeaseOverdue)); why != nil {
		return why, nil
	}
	if why, err := h.Policy.spares(ctx, h.reader, f.Plan); why != nil || err != nil {
		return why, err
	}
	if until, resting := h.resting.Load(incident.UID); resting && time.Now().Before(until.(time.Time)) {
		return declined("RepairFailed", "The last try ended as %s, and is repeated every %s.", incident.Status.Outcome.Result, retryAfter), nil
	}
	// The repair asks again. This spares it the lock, every few seconds, for a node that is only cut off.
	for _, node := range f.Plan.Fences() {
		if err := h.Fence(ctx, repair.MachineOf(scene, node)); err != nil {
			return declined("NotFenced", "Nothing shows that %s is off: %v.", node, err), nil
		}
	}
	if err := runner.Vet(ctx, f.Plan); repair.IsRefusal(err) {
		return declined("Refused", "%v.", err), nil
	} else if err != nil {
		return nil, err
	}
	return h.breaker.admit(repairKey(f)), nil
}

var endings = map[repair.Result]string{
	repair.Done: "Repaired", repair.Cleared: "Cleared", repair.Refused: "Refused",
	repair.RolledBack: "RolledBack", repair.Partial: "Partial", repair.Failed: "RepairFailed",
}

func (h *healer) heal(ctx context.Context, runner *repair.Runner, incident *v1alpha1.VolumeIncident, f finding.Finding) error {
	outcome := runner.Apply(ctx, f)
	if ctx.Err() != nil {
		return ctx.Err() // whoever comes next finds the rest of the plan
	}
	h.Log.Info("repair ended", "cause", f.Cause, "result", outcome.Result, "reason", outcome.Reason, "incident", client.ObjectKeyFromObject(incident))
	repairs.WithLabelValues(f.Cause, string(outcome.Result)).Inc()
	if outcome.Result != repair.Refused && outcome.Result != repair.Cleared {
		h.breaker.made(repairKey(f))
	}
	if outcome.Result != repair.Done && outcome.Result != repair.Cleared {
		h.resting.Store(incident.UID, time.Now().Add(retryAfter))
	}
	for _, move := range outcome.Quarantined {
		outcome.Reason += fmt.Sprintf(" What was at %s is in %s, on %s.", move.From, move.To, move.Node)
	}
	return errors.Join(h.markUndone(ctx, f.Plan, outcome), h.incidents.write(ctx, incident, func(s *v1alpha1.IncidentStatus) {
		s.Outcome = v1alpha1.Outcome{Result: string(outcome.Result), Reason: outcome.Reason}
		setCondition(incident, v1alpha1.Healing, false, endings[outcome.Result], outcome.Reason)
	}))
}

// markUndone remembers, on the revision itself, that it was taken back. A GitOps tool will apply it again.
func (h *healer) markUndone(ctx context.Context, plan finding.Plan, outcome repair.Outcome) error {
	at := slices.IndexFunc(plan, func(s finding.Step) bool { return s.Action == finding.RestoreRevision })
	if at < 0 || outcome.Result != repair.RolledBack && (plan[at].Fallback || outcome.Result == repair.Refused) {
		return nil
	}
	failed := plan[at].Handover.From
	revision := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: failed.Kind.APIVersion(), Kind: string(failed.Kind)},
		ObjectMeta: metav1.ObjectMeta{Namespace: failed.Namespace, Name: failed.Name},
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:"1"}}}`, failed.UID, undoneAnnotation)
	return client.IgnoreNotFound(h.reader.Patch(ctx, revision, client.RawPatch(types.MergePatchType, patch)))
}
