package object

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

type header struct {
	Metadata struct {
		Name              string    `json:"name"`
		GenerateName      string    `json:"generateName"`
		Namespace         string    `json:"namespace"`
		UID               string    `json:"uid"`
		CreationTimestamp time.Time `json:"creationTimestamp"`
		DeletionTimestamp time.Time `json:"deletionTimestamp"`
		DeletionGrace     int64     `json:"deletionGracePeriodSeconds"`
		Finalizers        []string  `json:"finalizers"`
		Labels            struct {
			TemplateHash      looseString `json:"pod-template-hash"`
			ArgoApp           looseString `json:"argocd.argoproj.io/instance"`
			FluxKustomization looseString `json:"kustomize.toolkit.fluxcd.io/name"`
			FluxRelease       looseString `json:"helm.toolkit.fluxcd.io/name"`
			Name              looseString `json:"app.kubernetes.io/name"`
			Component         looseString `json:"app.kubernetes.io/component"`
			OpenScope         looseString `json:"unmoor.io/open-scope"`
			Reporter          looseString `json:"unmoor.io/reporter"`
			Instance          looseString `json:"app.kubernetes.io/instance"`
			fluxPolicies
		} `json:"labels"`
		Annotations struct {
			Revision       looseString `json:"deployment.kubernetes.io/revision"`
			Retirement     string      `json:"unmoor.io/retired"`
			Rescue         string      `json:"unmoor.io/rescue"`
			Adopted        looseString `json:"unmoor.io/adopted"`
			Volume         looseString `json:"unmoor.io/volume"`
			Retried        looseString `json:"unmoor.io/retried"`
			Mirror         string      `json:"kubernetes.io/config.mirror"`
			ArgoTracking   string      `json:"argocd.argoproj.io/tracking-id"`
			FleetBundle    string      `json:"objectset.rio.cattle.io/id"`
			ConfigSync     string      `json:"configsync.gke.io/resource-id"`
			Provisioner    string      `json:"volume.kubernetes.io/storage-provisioner"`
			OldProvisioner string      `json:"volume.beta.kubernetes.io/storage-provisioner"`
			SelectedNode   string      `json:"volume.kubernetes.io/selected-node"`
			NodeID         looseString `json:"csi.alpha.kubernetes.io/node-id"`
			OldClass       string      `json:"volume.beta.kubernetes.io/storage-class"`
			ArgoOptions    looseString `json:"argocd.argoproj.io/sync-options"`
			HelmRelease    looseString `json:"meta.helm.sh/release-name"`
			HelmPolicy     looseString `json:"helm.sh/resource-policy"`
			fluxPolicies
		} `json:"annotations"`
		OwnerReferences []struct {
			Kind       snapshot.Kind `json:"kind"`
			Name       string        `json:"name"`
			UID        string        `json:"uid"`
			Controller bool          `json:"controller"`
		} `json:"ownerReferences"`
		ManagedFields []struct {
			Time        time.Time `json:"time"`
			Subresource string    `json:"subresource"`
		} `json:"managedFields"`
	} `json:"metadata"`
}

func (h *header) metadata() *header { return h }

// lastEdit returns when anything but the status was last written. kubectl leaves that out by default.
func (h *header) lastEdit() (last time.Time) {
	for _, entry := range h.Metadata.ManagedFields {
		if entry.Subresource == "" && entry.Time.After(last) {
			last = entry.Time
		}
	}
	return last
}

func (h *header) convert(kind snapshot.Kind, source string) snapshot.Meta {
	m := &h.Metadata
	meta := snapshot.Meta{
		Ref:        snapshot.Ref{Kind: kind, Namespace: m.Namespace, Name: m.Name},
		UID:        m.UID,
		Created:    m.CreationTimestamp,
		Deleted:    m.DeletionTimestamp,
		Finalizers: m.Finalizers,
		Source:     source,
	}
	if source == "" {
		meta.Source = meta.Arg()
	}
	for _, owner := range m.OwnerReferences {
		if owner.Controller {
			meta.Owner = snapshot.Ref{Kind: owner.Kind, Namespace: m.Namespace, Name: owner.Name}
			meta.OwnerUID = owner.UID
		}
	}
	return meta
}

// labelsOf returns all of an object's labels, which no fact keeps.
func labelsOf(raw []byte) labels.Set {
	var object struct {
		Metadata struct {
			Labels map[string]looseString `json:"labels"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(raw, &object, lenient) // the header of the same bytes has been decoded
	set := labels.Set{}
	for key, value := range object.Metadata.Labels {
		set[key] = string(value)
	}
	return set
}

// looseString also takes a number, which is what YAML makes of "2" once its quotes are lost.
type looseString string

func (s *looseString) UnmarshalJSON(raw []byte) error {
	if string(raw) != "null" {
		*s = looseString(bytes.Trim(raw, `"`))
	}
	return nil
}

type condition struct {
	Type               string    `json:"type"`
	Status             truth     `json:"status"`
	Reason             string    `json:"reason"`
	Message            string    `json:"message"`
	LastTransitionTime time.Time `json:"lastTransitionTime"`
	LastUpdateTime     time.Time `json:"lastUpdateTime"`
	LastHeartbeatTime  time.Time `json:"lastHeartbeatTime"`
}

// truth is a condition's status. YAML makes a boolean of "True" once its quotes are lost.
type truth string

func (t *truth) UnmarshalJSON(raw []byte) error {
	switch word := string(bytes.Trim(raw, `"`)); word {
	case "true":
		*t = "True"
	case "false":
		*t = "False"
	default:
		*t = truth(word)
	}
	return nil
}

type conditions []condition

// get returns the zero condition if there is none of that type.
func (c conditions) get(conditionType string) condition {
	for _, one := range c {
		if one.Type == conditionType {
			return one
		}
	}
	return condition{}
}

func (c conditions) witness(into *snapshot.Snapshot) {
	for _, one := range c {
		into.AdvanceClock(one.LastTransitionTime)
		into.AdvanceClock(one.LastUpdateTime)
		into.AdvanceClock(one.LastHeartbeatTime)
	}
}
