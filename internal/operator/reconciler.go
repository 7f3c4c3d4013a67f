package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

const (
	// slowRequeue is the least time between looks at a trouble that lasts, and fastRequeue at one whose repair
	// may soon go ahead.
	slowRequeue = 30 * time.Second
	fastRequeue = 5 * time.Second
)

// requeueInterval stretches the time between looks, up to tenfold, as a trouble grows old.
func requeueInterval(least time.Duration, since time.Time) time.Duration {
	return min(max(time.Since(since)/10, least), 10*least)
}

// A role is what the controller and the agent do differently.
type role interface {
	// diagnose looks at a scope, and keeps the findings that are this role's to record there.
	diagnose(ctx context.Context, scope snapshot.Ref, open []v1alpha1.VolumeIncident, busy jobs) (diagnosis, error)
	// passOn takes a permitted plan that is not this role's to carry out, and says why it is not.
	passOn(ctx context.Context, incident *v1alpha1.VolumeIncident, plan finding.Plan) (*repair.Denial, error)
	// examinerFor returns the examiner that a repair goes by, and what to call when that has ended.
	examinerFor(f finding.Finding) (*examine.Examiner, func(), error)
}

// A diagnosis is what one reconcile found in a scope.
type diagnosis struct {
	// pass is nil if the scope is gone.
	pass     *check.Pass
	findings []finding.Finding
	// again is how soon waiting alone could change it, or 0.
	again time.Duration
	// unknown, if set, picks the incidents of which it can say nothing.
	unknown func(*v1alpha1.VolumeIncident) bool
}

func (r *reconciler) diagnoseWith(ctx context.Context, e *examine.Examiner, scope snapshot.Ref) (diagnosis, error) {
	seen, err := e.Inspect(ctx, cluster.ChainOf(scope))
	if _, gone := errors.AsType[*cluster.NotFoundError](err); gone {
		return diagnosis{}, nil
	} else if err != nil {
		return diagnosis{}, err
	}
	result := seen.Diagnose()
	s := diagnosis{pass: seen.Pass, findings: result.Findings}
	r.Policy.Adjust(s.findings, seen.Unreached)
	if !result.Recheck.IsZero() {
		s.again = max(result.Recheck.Sub(seen.Now), 0) + time.Second
	}
	return s, nil
}

func (s *diagnosis) keep(wanted func(finding.Finding) bool) {
	s.findings = slices.DeleteFunc(s.findings, func(f finding.Finding) bool { return !wanted(f) })
}

func (s *diagnosis) requeueWithin(within time.Duration) {
	s.again = min(cmp.Or(s.again, within), within)
}

// A reconciler takes scopes through the pipeline.
type reconciler struct {
	Options
	role role
	// examiner inspects no node, and api has no cache: a reconciler always sees its own writes.
	examiner   examine.Examiner
	api        client.Client
	incidents  *incidents
	breaker    *breaker
	inProgress inProgress
	// retries spaces out the repairs that did not work. A rollout's starts probe pods each time.
	retries *backOff
	// podLabels mark the pods that this process starts.
	podLabels map[string]string
	enqueue   func(snapshot.Ref)
}

func newReconciler(o Options, r role, reporter string) (*reconciler, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	api, err := client.New(o.Config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	connection, err := cluster.Connect(o.Config)
	if err != nil {
		return nil, err
	}
	o.Policy.Unattended = true
	settings := check.Settings{StuckAfter: o.StuckAfter, FenceCheck: o.Fence != nil}
	return &reconciler{
		Options: o, role: r, api: api, breaker: newBreaker(o.Limits, time.Now), podLabels: newRunLabel(),
		retries:   newBackOff(),
		examiner:  examine.Examiner{Catalog: o.Catalog, Cluster: connection, Settings: settings},
		incidents: &incidents{api: api, log: o.Log, home: o.Namespace, reporter: reporter},
	}, nil
}

// helperFlags are those with which a person's fix reaches a node.
func (r *reconciler) helperFlags() []string {
	return []string{"--image", cmp.Or(r.Image, "IMAGE"), "--helper-namespace", r.Namespace}
}

// reconcileScope looks at the scope, brings its incidents up to date, and starts the repairs that
// may go ahead. It returns how soon to look again, or 0 if only a change calls for that.
func (r *reconciler) reconcileScope(ctx context.Context, scope snapshot.Ref) (again time.Duration, err error) {
	// Taken first: what a look shows of a repair that ends meanwhile is out of date.
	busy := r.inProgress.now()
	open, err := r.incidents.open(ctx, scope)
	if err != nil {
		return 0, err
	}
	s, err := r.role.diagnose(ctx, scope, open, busy)
	if err != nil {
		return 0, err
	}
	for i := range open {
		incident := &open[i]
		switch {
		case busy.workOn(incident), s.unknown != nil && s.unknown(incident):
			s.requeueWithin(slowRequeue)
		case !slices.ContainsFunc(s.findings, func(f finding.Finding) bool { return isAbout(incident, f) }):
			r.retries.forget(keyOf(incident))
			err = errors.Join(err, r.incidents.resolve(ctx, incident))
		}
	}
	for _, f := range s.findings {
		if busy.cover(f) {
			s.requeueWithin(fastRequeue)
			continue
		}
		// One finding's failure must not keep the next from its repair.
		wait, failure := r.reconcileFinding(ctx, scope, s.pass, open, f)
		s.requeueWithin(cmp.Or(wait, slowRequeue))
		err = errors.Join(err, failure)
	}
	return s.again, err
}

// reconcileFinding records a finding, and starts its repair or says why not. It returns when to look again.
func (r *reconciler) reconcileFinding(
	ctx context.Context, scope snapshot.Ref, pass *check.Pass, open []v1alpha1.VolumeIncident, f finding.Finding,
) (time.Duration, error) {
	incident, err := r.incidents.about(ctx, scope, open, f)
	if err != nil {
		return 0, err
	}
	r.incidents.announce(ctx, pass, incident, f)
	why, err := r.admit(ctx, pass, incident, f)
	if err != nil {
		why = repair.DenyForNow(v1alpha1.ReasonUndecided, "unmoor could not check that it may go ahead: %v.", err)
	}
	describe := func() error { return r.incidents.describe(ctx, incident, pass, f, r.nextCommand(scope, f), why) }
	if why == nil {
		if why, err = r.start(ctx, scope, pass, incident, f, describe); why == nil {
			return slowRequeue, err
		}
	}
	wait := slowRequeue
	if why.Transient {
		wait = fastRequeue
	}
	return cmp.Or(why.RetryAfter, requeueInterval(wait, incident.CreationTimestamp.Time)), errors.Join(err, describe())
}

func (r *reconciler) nextCommand(scope snapshot.Ref, f finding.Finding) string {
	args := []string{"doctor", scope.Arg()}
	if scope.Namespace != "" {
		args = append(args, "-n", scope.Namespace)
	}
	if f.OnHost || f.NeedsNodes {
		args = append(args, r.helperFlags()...)
	}
	return cmp.Or(f.Fix, r.examiner.Settings.CommandLine(finding.Unmoor(args...)))
}
