package v1alpha1

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// DeepCopy returns a copy that shares nothing with the incident.
func (in *VolumeIncident) DeepCopy() *VolumeIncident {
	out := *in
	out.ObjectMeta = *in.ObjectMeta.DeepCopy()
	out.Status.Evidence, out.Status.Plan = slices.Clone(in.Status.Evidence), slices.Clone(in.Status.Plan)
	out.Status.Conditions = slices.Clone(in.Status.Conditions)
	return &out
}

// DeepCopyObject implements [runtime.Object].
func (in *VolumeIncident) DeepCopyObject() runtime.Object { return in.DeepCopy() }

// DeepCopyObject implements [runtime.Object].
func (in *VolumeIncidentList) DeepCopyObject() runtime.Object {
	out := &VolumeIncidentList{TypeMeta: in.TypeMeta, Items: slices.Clone(in.Items)}
	in.DeepCopyInto(&out.ListMeta)
	for i := range in.Items {
		out.Items[i] = *in.Items[i].DeepCopy()
	}
	return out
}
