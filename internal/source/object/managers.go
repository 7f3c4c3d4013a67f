package object

import (
	"cmp"
	"strings"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// fluxPolicies may be labels or annotations.
type fluxPolicies struct {
	FluxPrune looseString `json:"kustomize.toolkit.fluxcd.io/prune"`
	FluxForce looseString `json:"kustomize.toolkit.fluxcd.io/force"`
}

// managers goes by the labels and annotations that each tool puts on what it applies.
func (h *header) managers() snapshot.Managers {
	labels, annotations := &h.Metadata.Labels, &h.Metadata.Annotations
	application, _, _ := strings.Cut(cmp.Or(annotations.ArgoTracking, string(labels.ArgoApp)), ":")
	return snapshot.Managers{
		ArgoApp:           application,
		FluxRelease:       string(labels.FluxRelease),
		FluxKustomization: string(labels.FluxKustomization),
		HelmRelease:       string(annotations.HelmRelease),
		Fleet:             annotations.FleetBundle != "",
		ConfigSync:        annotations.ConfigSync != "",
		ArgoByLabel:       application != "" && annotations.ArgoTracking == "",
		Instance:          string(labels.Instance),
		ArgoOptions:       strings.Fields(strings.ReplaceAll(string(annotations.ArgoOptions), ",", " ")),
		FluxKeeps:         labels.FluxPrune == "disabled" || annotations.FluxPrune == "disabled",
		FluxForces:        labels.FluxForce == "enabled" || annotations.FluxForce == "enabled",
		HelmKeeps:         annotations.HelmPolicy == "keep",
	}
}
