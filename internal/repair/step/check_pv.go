package step

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CheckPV refuses unless the API server would admit the PV that a later step creates.
type CheckPV struct{ Rescued }

// Spec implements [Step].
func (s CheckPV) Spec() Spec { return s.spec("check-pv", createsPV).checking() }

// Verify implements [Verifier].
func (s CheckPV) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return Result{}, e.Retry(ctx, func(ctx context.Context) error {
		if err := s.createPV(ctx, e, metav1.DryRunAll); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
}
