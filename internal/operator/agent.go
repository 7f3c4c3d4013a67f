package operator

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
)

const (
	// scanInterval is the most time between looks at the node.
	scanInterval = 30 * time.Second
	// lingering is how long past its grace period a pod may take to go before the node is looked at.
	lingering = time.Second
)

type agent struct {
	*reconciler
	// troubled is false while the last look found nothing, and left no incident open.
	troubled, started bool
	// firstSeen has, by cause and subject, when each finding of the last look was first seen.
	firstSeen map[string]time.Time
}

// RunAgent works on the machine that it runs on, which is the named node, until ctx ends.
func RunAgent(ctx context.Context, o Options, name string) error {
	options := cacheOptions()
	options.ByObject = map[client.Object]cache.ByObject{
		&corev1.Pod{}: {Field: fields.OneTermEqualSelector("spec.nodeName", name)},
	}
	mgr, err := newManager(o, manager.Options{Cache: options})
	if err != nil {
		return err
	}
	a := &agent{}
	if a.reconciler, err = newReconciler(o, a, byAgent); err != nil {
		return err
	}
	a.examiner.Nodes = &ownNode{name: name, local: node.Local{Quarantine: o.Quarantine}.Remembering()}
	a.examiner.OnNode, a.examiner.Settings.Helper = true, a.helperFlags()
	scope := snapshot.Ref{Kind: snapshot.KindNode, Name: name}
	loop, err := a.newLoop(mgr, a, 1, func(context.Context) error {
		a.enqueue(scope)
		return nil
	})
	if err != nil {
		return err
	}
	deleted := func(pod *corev1.Pod, q queue) {
		if pod.DeletionTimestamp == nil || len(pod.Spec.Volumes) == 0 {
			return
		}
		// The queue keeps only a scope's earliest time, and each pod has its own.
		time.AfterFunc(time.Until(pod.DeletionTimestamp.Add(lingering)), func() {
			var now corev1.Pod
			if mgr.GetCache().Get(ctx, client.ObjectKeyFromObject(pod), &now) == nil && now.UID == pod.UID {
				q.Add(scope)
			}
		})
	}
	if err := loop.Watch(source.TypedKind(mgr.GetCache(), &corev1.Pod{},
		changes(deleted, func(*corev1.Pod, queue) {}))); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// Reconcile asks the API server nothing while the node's own state is in order.
func (a *agent) Reconcile(ctx context.Context, scope snapshot.Ref) (reconcile.Result, error) {
	if !a.started { // an earlier agent may have left an incident open
		open, err := a.incidents.open(ctx, scope)
		if err != nil {
			return reconcile.Result{}, err
		}
		a.started, a.troubled = true, len(open) > 0
	}
	if !a.troubled {
		state, err := a.examiner.Nodes.Inspect(ctx, scope.Name, nil)
		if err != nil {
			return reconcile.Result{}, err
		}
		facts := snapshot.New()
		facts.Live, facts.Now, facts.Hosts = true, time.Now(), []*snapshot.Host{state.Host}
		if a.troubled = len(a.Catalog.NewPass(facts, a.examiner.Settings).Diagnose().Findings) > 0; !a.troubled {
			debug.FreeOSMemory() // it runs on every node, and now has nothing to do
			return reconcile.Result{RequeueAfter: scanInterval}, nil
		}
	}
	again, err := a.reconcileScope(ctx, scope)
	if a.troubled = err != nil || again > 0; err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: cmp.Or(again, scanInterval)}, nil
}

func passedOn(incident *v1alpha1.VolumeIncident) bool {
	return incident.Labels[reporterLabel] == byAgent && incident.Labels[keeperLabel] == byController
}

// diagnose leaves what the API state shows to the controller, and so too what has been passed on to it.
func (a *agent) diagnose(
	ctx context.Context, scope snapshot.Ref, open []v1alpha1.VolumeIncident, _ jobs,
) (diagnosis, error) {
	s, err := a.diagnoseWith(ctx, &a.examiner, scope)
	if err != nil {
		return s, err
	} else if s.pass != nil && len(s.pass.Hosts) == 0 {
		// That must not pass for a node with nothing wrong.
		return s, fmt.Errorf("cannot look at the node: %v", s.pass.Unseen)
	}
	s.unknown = passedOn
	s.keep(func(f finding.Finding) bool {
		return f.OnHost && !slices.ContainsFunc(open, func(i v1alpha1.VolumeIncident) bool {
			return passedOn(&i) && isAbout(&i, f)
		})
	})
	if len(s.findings) > 0 {
		s.requeueWithin(scanInterval) // an old trouble must not delay the finding of a new one
	}
	a.dropTransient(&s, open)
	return s, nil
}

// dropTransient leaves out what has not lasted. The kernel's state has no age, and a container that is being
// started holds every mount for a moment. A plan has guards that look again, and so need not wait.
func (a *agent) dropTransient(s *diagnosis, open []v1alpha1.VolumeIncident) {
	before := a.firstSeen
	a.firstSeen = map[string]time.Time{}
	s.keep(func(f finding.Finding) bool {
		key := f.Cause + " " + f.Subject.String()
		a.firstSeen[key] = cmp.Or(before[key], time.Now())
		if len(f.Plan) > 0 || f.Harming || time.Since(a.firstSeen[key]) >= fastRequeue ||
			slices.ContainsFunc(open, func(i v1alpha1.VolumeIncident) bool { return isAbout(&i, f) }) {
			return true
		}
		s.requeueWithin(fastRequeue)
		return false
	})
}

// passOn gives the controller an incident whose plan changes objects.
// The controller takes only the hint, and looks for itself.
func (a *agent) passOn(
	ctx context.Context, incident *v1alpha1.VolumeIncident, plan finding.Plan,
) (*repair.Denial, error) {
	const why = "The plan changes objects of the cluster, which an agent may not do."
	beyond := func(s finding.Step) bool { return !step.SpecOf(s).Where.AgentMay() && !step.SpecOf(s).Optional }
	switch {
	case !slices.ContainsFunc(plan, beyond):
		return nil, nil
	case !a.HelperPods:
		return repair.Deny(v1alpha1.ReasonBeyondTheNode, why+" The controller could, but heal.helperPods is off."), nil
	}
	return repair.Deny(v1alpha1.ReasonPassedOn, why+" The controller has been asked to look."),
		a.incidents.relabel(ctx, incident, func(labels map[string]string) { labels[keeperLabel] = byController })
}

func (a *agent) examinerFor(finding.Finding) (*examine.Examiner, func(), error) {
	return &a.examiner, func() {}, nil
}
