// Package v1alpha1 is the API group unmoor.io, in which the controller and the agent record what they find.
//
// An incident is a record. Editing one makes nothing happen.
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of these types.
var GroupVersion = schema.GroupVersion{Group: "unmoor.io", Version: "v1alpha1"}

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &VolumeIncident{}, &VolumeIncidentList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// The conditions of an incident.
const (
	// Resolved is true once the trouble has gone, by whatever means.
	Resolved = "Resolved"
	// Healing is true while a repair is under way. Otherwise its reason says why none is.
	Healing = "Healing"
)

// A VolumeIncident is one trouble, from when it was found until some time after it has gone.
type VolumeIncident struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   IncidentSpec   `json:"spec"`
	Status IncidentStatus `json:"status,omitzero"`
}

// IncidentSpec says what the incident is about.
type IncidentSpec struct {
	// Cause is an id that "unmoor causes" explains.
	Cause   string    `json:"cause"`
	Subject Reference `json:"subject"`
	// Scope is the object whose chain is looked at, to see whether the trouble lasts.
	Scope Reference `json:"scope"`
}

// A Reference names an object, or a path on a node.
type Reference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IncidentStatus is the finding as last seen, and what was done about it.
type IncidentStatus struct {
	Severity   string     `json:"severity,omitempty"`
	Confidence string     `json:"confidence,omitempty"`
	Summary    string     `json:"summary,omitempty"`
	Why        string     `json:"why,omitempty"`
	Avoid      string     `json:"avoid,omitempty"`
	Evidence   []Evidence `json:"evidence,omitempty"`
	Plan       []Step     `json:"plan,omitempty"`
	// Fix is the command with which a person can repair it, or learn more.
	Fix        string             `json:"fix,omitempty"`
	Outcome    Outcome            `json:"outcome,omitzero"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Evidence is a quoted line, or a statement of an object's state.
type Evidence struct {
	Source string `json:"source"`
	Text   string `json:"text"`
}

// A Step is one part of a plan.
type Step struct {
	Action  string `json:"action"`
	Risk    string `json:"risk"`
	Summary string `json:"summary"`
}

// Outcome is how the last repair ended.
type Outcome struct {
	// Result is as in the output of "unmoor fix".
	Result string `json:"result,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// VolumeIncidentList is a list of incidents.
type VolumeIncidentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []VolumeIncident `json:"items"`
}
