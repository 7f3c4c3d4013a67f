package operator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

const (
	// scopeLabel is on an incident for as long as it is open, with a hash of who looks at what. reporterLabel stays.
	scopeLabel    = "unmoor.io/open-scope"
	reporterLabel = "unmoor.io/reporter"

	// mostEvents bounds the pods that hear of one incident.
	mostEvents = 10
)

// incidents keeps the records of one reporter: the controller, or an agent.
type incidents struct {
	client client.Client
	events events.EventRecorder
	// home is the namespace of the incidents that are about no other.
	home, reporter string
}

func hash(parts ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

func reference(ref snapshot.Ref) v1alpha1.Reference {
	return v1alpha1.Reference{Kind: string(ref.Kind), Namespace: ref.Namespace, Name: ref.Name}
}

func refOf(r v1alpha1.Reference) snapshot.Ref {
	return snapshot.Ref{Kind: snapshot.Kind(r.Kind), Namespace: r.Namespace, Name: r.Name}
}

func (i *incidents) scopeKey(scope snapshot.Ref) string {
	return hash(i.reporter, scope.Kind, scope.Namespace, scope.Name)
}

func (i *incidents) open(ctx context.Context, scope snapshot.Ref) ([]v1alpha1.VolumeIncident, error) {
	var list v1alpha1.VolumeIncidentList
	err := i.client.List(ctx, &list, client.MatchingLabels{scopeLabel: i.scopeKey(scope)})
	return list.Items, err
}

func isAbout(incident *v1alpha1.VolumeIncident, f finding.Finding) bool {
	return incident.Spec.Cause == f.Cause && incident.Spec.Subject == reference(f.Subject)
}

// create opens an incident, and tells the stuck objects.
func (i *incidents) create(ctx context.Context, scope snapshot.Ref, scene *check.Scene, f finding.Finding) (*v1alpha1.VolumeIncident, error) {
	incident := &v1alpha1.VolumeIncident{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(f.Subject.Namespace, i.home), GenerateName: f.Cause + "-",
			Labels: map[string]string{scopeLabel: i.scopeKey(scope), reporterLabel: i.reporter},
		},
		Spec: v1alpha1.IncidentSpec{Cause: f.Cause, Subject: reference(f.Subject), Scope: reference(scope)},
	}
	err := i.client.Create(ctx, incident)
	if err != nil && incident.Namespace != i.home { // one that is being deleted takes nothing new
		incident.Namespace = i.home
		err = i.client.Create(ctx, incident)
	}
	if err != nil {
		return nil, fmt.Errorf("open an incident: %w", err)
	}
	audience := slices.DeleteFunc(f.Involved(), func(ref snapshot.Ref) bool { return ref != f.Subject && ref.Kind != snapshot.KindPod })
	for _, ref := range audience[:min(len(audience), mostEvents)] {
		if object := scene.MetaOf(ref); object != nil {
			i.events.Eventf(&corev1.ObjectReference{
				APIVersion: ref.Kind.APIVersion(), Kind: string(ref.Kind), Namespace: ref.Namespace, Name: ref.Name, UID: types.UID(object.UID),
			}, nil, corev1.EventTypeWarning, "VolumeStuck", "Diagnose", "%s: %.800s. See volumeincident/%s in %s.", f.Cause, f.Summary, incident.Name, incident.Namespace)
		}
	}
	return incident, nil
}

// write changes an incident's status, and writes nothing if that leaves it as it was.
func (i *incidents) write(ctx context.Context, incident *v1alpha1.VolumeIncident, edit func(*v1alpha1.IncidentStatus)) error {
	before := incident.DeepCopy()
	if edit(&incident.Status); equality.Semantic.DeepEqual(before.Status, incident.Status) {
		return nil
	}
	return client.IgnoreNotFound(i.client.Status().Patch(ctx, incident, client.MergeFrom(before)))
}

func setCondition(incident *v1alpha1.VolumeIncident, kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&incident.Status.Conditions,
		metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: incident.Generation})
}

// describe records the finding, and whether it is being healed.
func (i *incidents) describe(ctx context.Context, incident *v1alpha1.VolumeIncident, f finding.Finding, fix string, why *decline) error {
	return i.write(ctx, incident, func(s *v1alpha1.IncidentStatus) {
		s.Severity, s.Confidence, s.Summary, s.Why, s.Avoid, s.Fix = string(f.Severity), string(f.Confidence), f.Summary, f.Why, f.Avoid, fix
		s.Evidence, s.Plan = nil, nil
		for _, e := range f.Evidence {
			s.Evidence = append(s.Evidence, v1alpha1.Evidence{Source: e.Source, Text: e.Text})
		}
		for _, step := range f.Plan {
			s.Plan = append(s.Plan, v1alpha1.Step{Action: string(step.Action), Risk: string(step.Risk), Summary: step.Summary})
		}
		setCondition(incident, v1alpha1.Resolved, false, "Stuck", "")
		if why == nil {
			setCondition(incident, v1alpha1.Healing, true, "Repairing", "")
			return
		}
		if was := meta.FindStatusCondition(s.Conditions, v1alpha1.Healing); was == nil || was.Reason != why.reason {
			refusals.WithLabelValues(f.Cause, why.reason).Inc()
		}
		setCondition(incident, v1alpha1.Healing, false, why.reason, why.message)
	})
}

func (i *incidents) resolve(ctx context.Context, incident *v1alpha1.VolumeIncident) error {
	if err := i.write(ctx, incident, func(s *v1alpha1.IncidentStatus) {
		setCondition(incident, v1alpha1.Resolved, true, "Gone", "")
		if meta.IsStatusConditionTrue(s.Conditions, v1alpha1.Healing) {
			setCondition(incident, v1alpha1.Healing, false, "Interrupted", "unmoor was stopped during the repair.")
		}
	}); err != nil {
		return err
	}
	recoveries.WithLabelValues(incident.Spec.Cause).Observe(time.Since(incident.CreationTimestamp.Time).Seconds())
	before := incident.DeepCopy()
	delete(incident.Labels, scopeLabel)
	return client.IgnoreNotFound(i.client.Patch(ctx, incident, client.MergeFrom(before)))
}
