package object

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

type deployment struct {
	header
	Spec struct {
		Replicas *int `json:"replicas"`
		Paused   bool `json:"paused"`
		Strategy struct {
			Type          string        `json:"type"`
			RollingUpdate RollingUpdate `json:"rollingUpdate"`
		} `json:"strategy"`
	} `json:"spec"`
	Status struct {
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

func (w *deployment) addTo(d *Decoder, meta snapshot.Meta) {
	w.Status.Conditions.witness(d.into)
	replicas := orOne(w.Spec.Replicas)
	d.into.Deployments.Put(&snapshot.Deployment{
		Meta:           meta,
		Replicas:       replicas,
		Recreate:       w.Spec.Strategy.Type == "Recreate",
		MaxUnavailable: w.Spec.Strategy.RollingUpdate.Unavailable(replicas),
		Paused:         w.Spec.Paused,
		GitOps:         w.managers().GitOps(),
		Completed:      w.Status.Conditions.get("Progressing").Reason == "NewReplicaSetAvailable",
	})
}

// RollingUpdate holds the limits of a rolling update, as they are written.
type RollingUpdate struct {
	MaxSurge       *intstr.IntOrString `json:"maxSurge"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
}

// Unavailable resolves maxUnavailable as the Deployment controller does: both
// limits default to 25%, the surge rounds up and this one down, and they
// cannot both be zero.
func (r RollingUpdate) Unavailable(replicas int) int {
	resolve := func(limit *intstr.IntOrString, roundUp bool) int {
		// The API server rejects whatever fails here, so zero stands for it.
		pods, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(limit, intstr.FromString("25%")),
			replicas, roundUp)
		return pods
	}
	unavailable := resolve(r.MaxUnavailable, false)
	if unavailable == 0 && resolve(r.MaxSurge, true) == 0 {
		unavailable = 1
	}
	return min(unavailable, replicas)
}

type replicaSet struct {
	header
	Spec struct {
		Replicas *int `json:"replicas"`
	} `json:"spec"`
	Status struct {
		AvailableReplicas int `json:"availableReplicas"`
	} `json:"status"`
}

func (w *replicaSet) addTo(d *Decoder, meta snapshot.Meta) {
	annotations := w.Metadata.Annotations
	revision, _ := strconv.Atoi(string(annotations.Revision)) // 0 outside a Deployment
	retirement, err := snapshot.ParseRetirement(annotations.Retirement, meta.UID)
	if err != nil {
		d.into.AddUnseen(fmt.Sprintf("an earlier repair of ReplicaSet %s: %v", meta.Ref, err))
	} else if retirement != nil {
		retirement.ManagedFields = nil // no check reads them, so no bundle keeps them
	}
	d.into.ReplicaSets.Put(&snapshot.ReplicaSet{
		Meta:       meta,
		Revision:   revision,
		Replicas:   orOne(w.Spec.Replicas),
		Available:  w.Status.AvailableReplicas,
		Retirement: retirement,
	})
}

func orOne(replicas *int) int {
	if replicas == nil {
		return 1
	}
	return *replicas
}
