package step

import (
	"context"

	"github.com/unmoor/unmoor/internal/model/finding"
)

// CheckSuccessor refuses unless the pod that would replace Pod could start. Whatever deleted a PVC may have
// deleted its Secrets and ConfigMaps too.
type CheckSuccessor struct{ Pod finding.Object }

// Spec implements [Step].
func (s CheckSuccessor) Spec() Spec {
	return Spec{
		Action: "check-successor", Risk: finding.Safe, Repairs: []Repair{Rescue}, Probes: true,
		Target: finding.Target{Pod: s.Pod}, RBAC: probeRBAC,
	}
}

// Verify implements [Verifier].
func (s CheckSuccessor) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return Result{}, e.checkSuccessorOf(ctx, s.Pod)
}
