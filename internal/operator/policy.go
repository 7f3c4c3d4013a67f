package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

const (
	// healAnnotation opts an object out. Any value but "true" does, so that a slip of the pen errs on the safe side.
	healAnnotation = "unmoor.io/heal"
	// undoneAnnotation holds an [undone] on a ReplicaSet whose rollout had to be taken back.
	undoneAnnotation = "unmoor.io/undone"
)

// Policy says which plans may go ahead with nobody asked.
type Policy struct {
	// Allow lists the risks that may be taken. With none, nothing is changed.
	Allow []finding.Risk
	// Namespaces selects those in which they may.
	Namespaces labels.Selector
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
		return declined("NoFenceCheck", "No fence check is configured, so nothing can show that the machine is off.")
	}
	return nil
}

// spares reads all that the trouble and its plan touch, with their owners and namespaces, and declines if any has opted out.
func (p Policy) spares(ctx context.Context, api client.Reader, scene *check.Scene, f finding.Finding) (*decline, error) {
	read := map[snapshot.Ref]bool{}
	for next := touched(scene, f); len(next) > 0; next = next[1:] {
		ref := next[0]
		// An operator's own kind cannot be read. Its pods can opt out.
		if ref.Name == "" || ref.Kind.APIVersion() == "" || read[ref] {
			continue
		}
		read[ref] = true
		object := metadataOf(ref)
		if err := api.Get(ctx, client.ObjectKeyFromObject(object), object); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read %s: %w", ref.Arg(), err)
		}
		switch value, annotated := object.Annotations[healAnnotation]; {
		case annotated && value != "true":
			return declined("OptedOut", "%s has the annotation %s.", ref.Arg(), healAnnotation), nil
		case ref.Kind == snapshot.KindNamespace && !p.Namespaces.Matches(labels.Set(object.Labels)):
			return declined("NotSelected", "heal.namespaceSelector does not select %s.", ref.Arg()), nil
		case wasUndone(object) && retiresFor(f.Plan, ref):
			return declined("RevisionFailed", "An earlier repair had to take %s back, so it is not tried again.", ref.Arg()), nil
		}
		next = append(next, snapshot.Ref{Kind: snapshot.KindNamespace, Name: ref.Namespace})
		if owner := metav1.GetControllerOf(object); owner != nil && snapshot.Kind(owner.Kind).APIVersion() == owner.APIVersion {
			next = append(next, snapshot.Ref{Kind: snapshot.Kind(owner.Kind), Namespace: ref.Namespace, Name: owner.Name})
		}
	}
	return nil, nil
}

func touched(scene *check.Scene, f finding.Finding) []snapshot.Ref {
	refs := f.Involved()
	for _, step := range f.Plan {
		h, t := step.Handover, step.Target
		refs = append(refs, h.Deployment.Ref, h.From.Ref, h.To.Ref, t.Node.Ref, t.Pod.Ref, t.Workload.Ref, t.Claim.Ref, t.Volume.Ref)
		for _, pod := range scene.PodsOf(h.From.Ref) {
			refs = append(refs, pod.Ref)
		}
	}
	for _, ref := range refs {
		if pod := scene.Pods.Get(ref.Namespace, ref.Name); pod != nil && ref.Kind == snapshot.KindPod {
			refs = append(refs, snapshot.Ref{Kind: snapshot.KindNode, Name: pod.Node})
		} else if a := scene.Attachments.Get("", ref.Name); a != nil && ref.Kind == snapshot.KindAttachment {
			refs = append(refs, snapshot.Ref{Kind: snapshot.KindNode, Name: a.Node})
		}
	}
	return refs
}

func metadataOf(ref snapshot.Ref) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: ref.Kind.APIVersion(), Kind: string(ref.Kind)},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name},
	}
}

func retiresFor(plan finding.Plan, revision snapshot.Ref) bool {
	return slices.ContainsFunc(plan, func(s finding.Step) bool { return s.Action == finding.RetireRevision && s.Handover.To.Ref == revision })
}

// undone remembers a revision that was taken back, since a GitOps tool will apply it again.
type undone struct {
	Version int `json:"version"`
	// UID tells the mark from the copies that kubectl rollout undo makes.
	UID types.UID `json:"uid"`
}

// wasUndone takes a mark that it cannot read for one.
func wasUndone(revision metav1.Object) bool {
	text, marked := revision.GetAnnotations()[undoneAnnotation]
	var mark undone
	return marked && (json.Unmarshal([]byte(text), &mark) != nil || mark.Version != 1 || mark.UID == revision.GetUID())
}

func markUndone(ctx context.Context, api client.Client, revision finding.Object) error {
	mark, err := json.Marshal(undone{Version: 1, UID: types.UID(revision.UID)})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, revision.UID, undoneAnnotation, mark)
	return client.IgnoreNotFound(api.Patch(ctx, metadataOf(revision.Ref), client.RawPatch(types.MergePatchType, patch)))
}
