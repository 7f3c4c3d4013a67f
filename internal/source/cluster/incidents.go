package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
)

var incidents = snapshot.KindIncident.Resource()

const (
	openByAgent = snapshot.OpenLabel + "," + snapshot.ReporterLabel + "=" + snapshot.Agent
	agentLabels = "app.kubernetes.io/name=unmoor,app.kubernetes.io/component=" + snapshot.Agent
)

// openIncidents reads what the agents have found in the scope, and the agents' pods, which show whether anyone
// keeps those incidents up to date.
func (f further) openIncidents(ctx context.Context) (more addition) {
	found, err := f.listIncidents(ctx)
	if err != nil {
		more.unseen = []string{"volumeincidents, in which unmoor's agents report dead and hung mounts: " + whyNot(err)}
	}
	troubled := map[string]bool{}
	for _, one := range found {
		for _, incident := range factsOf(one).Incidents.All() {
			if f.inScope(incident) {
				more.objects, troubled[incident.Node] = append(more.objects, one), true
			}
		}
	}
	if len(troubled) == 0 {
		return more
	}
	agents, _ := f.fetch(ctx, query{resource: pods, labels: agentLabels}) // the check says so if it sees none
	for _, one := range agents {
		if pod := factsOf(one).Pods.Get(one.Ref().Namespace, one.Ref().Name); pod != nil && troubled[pod.Node] {
			more.objects = append(more.objects, one)
		}
	}
	return more
}

// listIncidents tries every namespace first, since a trouble of several is recorded in unmoor's own.
// Without the CRD there is nothing to miss.
func (f further) listIncidents(ctx context.Context) ([]object.Parsed, error) {
	found, err := f.fetch(ctx, query{resource: incidents, labels: openByAgent})
	if f.lacks(ctx, incidents, err) {
		return nil, nil
	} else if !apierrors.IsForbidden(err) {
		return found, err
	}
	namespaces := map[string]bool{}
	for _, pod := range f.view.Pods.All() {
		if len(pod.Volumes) > 0 && f.covers(pod.Ref) {
			namespaces[pod.Namespace] = true
		}
	}
	if len(namespaces) >= manyNames {
		return nil, err
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		own, err := f.fetch(ctx, query{resource: incidents, namespace: namespace, labels: openByAgent})
		if found = append(found, own...); err != nil {
			return found, err
		}
	}
	return found, errOnlyOwnIncidents
}

var errOnlyOwnIncidents = errors.New("you may read those of your pods' namespaces, " +
	"but a trouble that hits several namespaces is recorded in unmoor's own")

func (f further) inScope(incident *snapshot.Incident) bool {
	involved := []snapshot.Ref{incident.Subject}
	for _, pod := range f.view.PodsOn(incident.Node) {
		if incident.Concerns(pod) {
			involved = append(involved, pod.Ref)
		}
	}
	return f.covers(involved...) || slices.Contains(f.view.Focus.Roots, nodes.Ref("", incident.Node))
}
