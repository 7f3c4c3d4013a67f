package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

const (
	// healAnnotation, set to "false" on a pod, workload, namespace or node, keeps unmoor from repairing it unasked.
	healAnnotation = "unmoor.io/heal"
	// undoneAnnotation marks a ReplicaSet whose rollout had to be taken back. Its value is the format, 1.
	undoneAnnotation = "unmoor.io/undone"

	kindNamespace snapshot.Kind = "Namespace"
)

// Policy says which plans may go ahead with nobody asked.
type Policy struct {
	// Allow lists the risks that may be taken. With none, nothing is changed.
	Allow []finding.Risk
	// Namespaces selects those in which they may.
	Namespaces labels.Selector
}

// A decline is why a plan does not go ahead. Its reason is from a fixed set, and its message for a person.
type decline struct{ reason, message string }

func declined(reason, format string, args ...any) *decline {
	return &decline{reason, fmt.Sprintf(format, args...)}
}

// permits goes by the plan alone. A failover stops pods, and so needs disruptive besides the fence check.
func (p Policy) permits(plan finding.Plan, canFence bool) *decline {
	needs := plan.Needs(nil)
	if len(plan.Fences()) > 0 {
		needs = append(needs, finding.Disruptive)
	} else if len(needs) == 0 {
		needs = []finding.Risk{finding.Safe}
	}
	if len(p.Allow) == 0 {
		return declined("ObserveOnly", "Healing is off: heal.allow is empty.")
	}
	for _, risk := range needs {
		if !slices.Contains(p.Allow, risk) {
			return declined("NotAllowed", "The plan is %s, which heal.allow does not list.", risk)
		}
	}
	if len(plan.Fences()) > 0 && !canFence {
		return declined("NoFenceCheck", "No fence check is configured, so nothing can show that the machine is off. If a pod of its "+
			"is force-deleted, Kubernetes itself takes the disk six minutes later, even from a machine that still writes.")
	}
	return nil
}

// spares reads everything that the plan touches, and declines if any of it has opted out.
func (p Policy) spares(ctx context.Context, reader client.Reader, plan finding.Plan) (*decline, error) {
	for _, ref := range touched(plan) {
		object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.Kind.APIVersion(), Kind: string(ref.Kind)}}
		err := reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object)
		switch {
		case client.IgnoreNotFound(err) != nil:
			return nil, fmt.Errorf("read %s: %w", ref.Arg(), err)
		case err != nil:
		case object.Annotations[healAnnotation] == "false":
			return declined("OptedOut", "%s has the annotation %s=false.", ref.Arg(), healAnnotation), nil
		case ref.Kind == kindNamespace && !p.Namespaces.Matches(labels.Set(object.Labels)):
			return declined("NotSelected", "heal.namespaceSelector does not select %s.", ref.Arg()), nil
		case object.Annotations[undoneAnnotation] != "" && retiresFor(plan, ref):
			return declined("RevisionFailed", "An earlier repair had to take %s back, so it is not tried again.", ref.Arg()), nil
		}
	}
	return nil, nil
}

func retiresFor(plan finding.Plan, revision snapshot.Ref) bool {
	return slices.ContainsFunc(plan, func(s finding.Step) bool { return s.Action == finding.RetireRevision && s.Handover.To.Ref == revision })
}

// touched returns the pods, workloads and nodes of a plan, and their namespaces.
func touched(plan finding.Plan) []snapshot.Ref {
	var refs []snapshot.Ref
	for _, step := range plan {
		h, t := step.Handover, step.Target
		namespace := snapshot.Ref{Kind: kindNamespace, Name: cmp.Or(h.Deployment.Namespace, t.Pod.Namespace, t.Claim.Namespace, t.Workload.Namespace)}
		for _, ref := range []snapshot.Ref{h.Deployment.Ref, h.From.Ref, h.To.Ref, t.Node.Ref, t.Pod.Ref, t.Workload.Ref, namespace} {
			// An operator's own kind cannot be read. Its pods can opt out.
			if ref.Name != "" && ref.Kind.APIVersion() != "" && !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}
