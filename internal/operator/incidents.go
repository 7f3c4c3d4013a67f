package operator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

const (
	scopeLabel = snapshot.OpenLabel
	// reporterLabel says who opened an incident, and keeperLabel who looks after it now.
	reporterLabel = snapshot.ReporterLabel
	keeperLabel   = "unmoor.io/keeper"

	byController = "controller"
	byAgent      = snapshot.Agent

	// mostLines bounds each list, since a node's trouble may name every pod on it.
	mostLines = 50

	podsMustStay = "Do not stop this PVC's pods until its PV has the reclaim policy Retain: its data goes with the last."

	forcedDetach = "Do not force-delete this node's pods, or the Node, while the machine may be running. Six minutes after a pod " +
		"has gone, Kubernetes itself detaches its disk by force and gives it to another node, even if this one still writes to it. " +
		"unmoor cannot prevent that; the controller manager's --disable-force-detach-on-timeout does."
)

// incidents keeps the records of one reporter.
type incidents struct {
	api client.Client
	log logr.Logger
	// home is the namespace of the incidents that are about no other.
	home, reporter string
	// announced has, by key, when an incident's Events were last made.
	announced sync.Map
}

func reference(ref snapshot.Ref) v1alpha1.Reference {
	return v1alpha1.Reference{Kind: string(ref.Kind), Namespace: ref.Namespace, Name: ref.Name}
}

func refOf(r v1alpha1.Reference) snapshot.Ref {
	return snapshot.Ref{Kind: snapshot.Kind(r.Kind), Namespace: r.Namespace, Name: r.Name}
}

func scopeHash(scope snapshot.Ref) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(scope.Namespace+" "+scope.Arg())))
}

// keyOf is the same for an incident that was deleted, and opened again.
func keyOf(incident *v1alpha1.VolumeIncident) string { return fmt.Sprint(incident.Spec) }

func isOpen(incident *v1alpha1.VolumeIncident) bool { return incident.Labels[scopeLabel] != "" }

// isWatched reports whether the incident says that its new revision is still starting.
func isWatched(incident *v1alpha1.VolumeIncident) bool {
	healing := meta.FindStatusCondition(incident.Status.Conditions, v1alpha1.ConditionHealing)
	return healing != nil && healing.Reason == v1alpha1.ReasonStillStarting
}

func isAbout(incident *v1alpha1.VolumeIncident, f finding.Finding) bool {
	return incident.Spec.Cause == f.Cause && incident.Spec.Subject == reference(f.Subject)
}

// open returns the scope's incidents: for the controller those that it keeps, and for an agent those that it opened.
func (i *incidents) open(ctx context.Context, scope snapshot.Ref) ([]v1alpha1.VolumeIncident, error) {
	own := keeperLabel
	if i.reporter == byAgent {
		own = reporterLabel
	}
	var list v1alpha1.VolumeIncidentList
	if err := i.api.List(ctx, &list, client.MatchingLabels{scopeLabel: scopeHash(scope), own: i.reporter}); err != nil {
		return nil, fmt.Errorf("read the incidents: %w", err)
	}
	// The labels are anyone's to set. An admission policy holds an agent to its own node's scope.
	return slices.DeleteFunc(list.Items, func(incident v1alpha1.VolumeIncident) bool {
		return refOf(incident.Spec.Scope) != scope
	}), nil
}

// about returns the finding's incident, which it opens if there is none.
func (i *incidents) about(
	ctx context.Context, scope snapshot.Ref, open []v1alpha1.VolumeIncident, f finding.Finding,
) (*v1alpha1.VolumeIncident, error) {
	if at := slices.IndexFunc(open,
		func(incident v1alpha1.VolumeIncident) bool { return isAbout(&incident, f) }); at >= 0 {
		return open[at].DeepCopy(), nil
	}
	incident := &v1alpha1.VolumeIncident{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: i.namespaceFor(f), GenerateName: f.Cause + "-",
			Labels: map[string]string{scopeLabel: scopeHash(scope), reporterLabel: i.reporter, keeperLabel: i.reporter},
		},
		Spec: v1alpha1.IncidentSpec{Cause: f.Cause, Subject: reference(f.Subject), Scope: reference(scope)},
	}
	err := i.api.Create(ctx, incident)
	if takesNothingNew(err) {
		incident.Namespace = i.home
		err = i.api.Create(ctx, incident)
	}
	if err != nil {
		return nil, fmt.Errorf("open an incident: %w", err)
	}
	i.log.Info("found", "cause", f.Cause, "summary", f.Summary, "incident", client.ObjectKeyFromObject(incident).String())
	return incident, nil
}

// namespaceFor lets a tenant read a trouble that is theirs alone. A node's may come to involve anyone.
func (i *incidents) namespaceFor(f finding.Finding) string {
	tenants := slices.DeleteFunc(f.Involved(), func(ref snapshot.Ref) bool { return ref.Namespace == "" })
	if len(tenants) == 0 || f.Subject.Kind == snapshot.KindNode ||
		slices.ContainsFunc(tenants, func(ref snapshot.Ref) bool { return ref.Namespace != tenants[0].Namespace }) {
		return i.home
	}
	return tenants[0].Namespace
}

// write changes an incident's status, and writes nothing if that leaves it as it was.
func (i *incidents) write(
	ctx context.Context, incident *v1alpha1.VolumeIncident, edit func(*v1alpha1.IncidentStatus),
) error {
	before := incident.DeepCopy()
	if edit(&incident.Status); equality.Semantic.DeepEqual(before.Status, incident.Status) {
		return nil
	}
	return client.IgnoreNotFound(i.api.Status().Patch(ctx, incident, client.MergeFrom(before)))
}

func (i *incidents) relabel(
	ctx context.Context, incident *v1alpha1.VolumeIncident, edit func(labels map[string]string),
) error {
	before := incident.DeepCopy()
	edit(incident.Labels)
	return client.IgnoreNotFound(i.api.Patch(ctx, incident, client.MergeFrom(before)))
}

func setCondition(incident *v1alpha1.VolumeIncident, kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	message = safetext.Redact(message) // it may quote the API server
	meta.SetStatusCondition(&incident.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: fmt.Sprintf("%.4000s", message),
		ObservedGeneration: incident.Generation,
	})
}

func firstLines[T any](all []T) []T { return all[:min(len(all), mostLines)] }

// stuckIn passes over the subjects whose names are long and tell nothing.
func stuckIn(f finding.Finding) snapshot.Ref {
	opaque := []snapshot.Kind{snapshot.KindVolumeAttachment, snapshot.KindPV, snapshot.KindPath}
	for _, kind := range []snapshot.Kind{snapshot.KindPod, snapshot.KindPVC, snapshot.KindNode} {
		if at := slices.IndexFunc(f.Related, func(ref snapshot.Ref) bool { return ref.Kind == kind }); at >= 0 &&
			slices.Contains(opaque, f.Subject.Kind) {
			return f.Related[at]
		}
	}
	return f.Subject
}

// citePVCs stands in for the chain, which an incident lacks. What a node shows names only the PV.
func citePVCs(f finding.Finding, namespace string) (cited []finding.Evidence) {
	for _, ref := range f.Related {
		if f.OnHost && ref.Kind == snapshot.KindPVC && ref.Namespace == namespace {
			cited = append(cited, finding.Evidence{Source: ref.Arg(), Text: "is bound to the volume"})
		}
	}
	return cited
}

// describe records the finding, and why it is not being healed if it is not.
func (i *incidents) describe(
	ctx context.Context, incident *v1alpha1.VolumeIncident, pass *check.Pass, f finding.Finding, fix string,
	why *repair.Denial,
) error {
	return i.write(ctx, incident, func(s *v1alpha1.IncidentStatus) {
		*s = v1alpha1.IncidentStatus{
			Severity: string(f.Severity), Confidence: string(f.Confidence), Summary: f.Summary, Why: f.Why, Avoid: f.Avoid,
			Stuck: stuckIn(f).Arg(), Fix: fix, Unseen: firstLines(pass.Unseen), Outcome: s.Outcome, Conditions: s.Conditions,
		}
		for _, e := range firstLines(append(citePVCs(f, incident.Namespace), f.Evidence...)) {
			s.Evidence = append(s.Evidence, v1alpha1.Evidence{Source: e.Source, Text: e.Text})
		}
		if f.First != nil {
			s.Advice = []v1alpha1.Advice{{Text: f.First.Text, Commands: f.First.Commands}}
		}
		for _, a := range firstLines(f.Advice) {
			s.Advice = append(s.Advice, v1alpha1.Advice{Text: a.Text, Commands: a.Commands})
		}
		for _, p := range firstLines(f.Plan) {
			s.Plan = append(s.Plan, v1alpha1.Step{Action: string(p.Action), Risk: string(p.Risk), Summary: p.Summary})
		}
		setCondition(incident, v1alpha1.ConditionResolved, false, v1alpha1.ReasonStuck, "")
		if why == nil {
			if !isWatched(incident) || !step.SpecOf(f.Plan[0]).Waits {
				setCondition(incident, v1alpha1.ConditionHealing, true, v1alpha1.ReasonRepairing, "")
			}
			return
		}
		if f.DataAtRisk {
			s.Warning = podsMustStay
		}
		if f.Cause == causeid.NodeLost || len(f.Plan.Fences()) > 0 {
			s.Warning = forcedDetach
		}
		if was := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionHealing); was == nil || was.Reason != why.Reason {
			refusals.WithLabelValues(f.Cause, why.Reason).Inc()
			i.log.Info("declined", "cause", f.Cause, "reason", why.Reason, "message", why.Message, "incident",
				client.ObjectKeyFromObject(incident).String())
		}
		setCondition(incident, v1alpha1.ConditionHealing, false, why.Reason, why.Message)
	})
}

// conclude outlasts a restart of the API server, since the outcome may say where files were put.
func (i *incidents) conclude(
	ctx context.Context, incident *v1alpha1.VolumeIncident, outcome v1alpha1.Outcome, reason string,
) error {
	return persist(ctx, func(ctx context.Context) error {
		draft := incident.DeepCopy()
		return i.write(ctx, draft, func(s *v1alpha1.IncidentStatus) {
			s.Outcome = outcome
			setCondition(draft, v1alpha1.ConditionHealing, false, reason, outcome.Reason)
		})
	})
}

func (i *incidents) resolve(ctx context.Context, incident *v1alpha1.VolumeIncident) error {
	if err := i.write(ctx, incident, func(s *v1alpha1.IncidentStatus) {
		setCondition(incident, v1alpha1.ConditionResolved, true, v1alpha1.ReasonGone, "")
		if meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionHealing) {
			setCondition(incident, v1alpha1.ConditionHealing, false, v1alpha1.ReasonInterrupted,
				"unmoor was stopped during the repair.")
		}
	}); err != nil {
		return err
	}
	if err := i.relabel(ctx, incident, func(labels map[string]string) { delete(labels, scopeLabel) }); err != nil {
		return err
	}
	i.announced.Delete(keyOf(incident))
	i.log.Info("resolved", "cause", incident.Spec.Cause, "incident", client.ObjectKeyFromObject(incident).String())
	recoveries.WithLabelValues(incident.Spec.Cause).Observe(time.Since(incident.CreationTimestamp.Time).Seconds())
	return nil
}
