package step

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// CheckRevision proves that the images, Secrets and ConfigMaps of To are available.
type CheckRevision struct{ finding.RevisionSwitch }

// Spec implements [Step].
func (s CheckRevision) Spec() Spec {
	return rolloutSpec(s.RevisionSwitch, Spec{
		Action: "check-revision", Risk: finding.Safe, RBAC: probeRBAC, Probes: true,
	})
}

// Touches implements [Toucher].
func (s CheckRevision) Touches(pass *check.Pass) []snapshot.Ref { return podsOfRevision(pass, s.From) }

// Verify implements [Verifier].
func (s CheckRevision) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return Result{}, e.checkRevision(ctx, s.RevisionSwitch)
}

// checkRevision has a kubelet prepare the containers of h.To without running
// them. A revision with a bad image looks just like a sound one until it gets
// its volume, and by then the pod that served is gone.
func (e *Env) checkRevision(ctx context.Context, h finding.RevisionSwitch) error {
	now, err := e.read(ctx, h)
	if err != nil {
		return err
	}
	// A pod has what admission added to its template, and a node.
	model := now.to.Spec.Template
	for _, pod := range livePods(now.pods, now.to) {
		if pod.DeletionTimestamp == nil {
			model.Spec = pod.Spec
		}
	}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: now.to.Name, UID: now.to.UID}
	return e.probe(ctx, candidate{
		name: h.To.Name, namespace: h.To.Namespace, label: h.Deployment.UID, owner: owner,
		spec: &model.Spec, annotations: model.Annotations,
	})
}
