package step

import (
	"context"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
)

// ScaleUp gives Deployment the replicas that it had before [ScaleDown].
type ScaleUp struct {
	Rescued
	Deployment finding.Object
}

// Spec implements [Step].
func (s ScaleUp) Spec() Spec {
	spec := s.spec("scale-up", patchesDeployment).saying("scaling "+s.Deployment.Arg()+" up again", "ScaledUp")
	spec.Target.Workload = s.Deployment
	return spec
}

// Done implements [Change].
func (s ScaleUp) Done(pass *check.Pass) bool {
	deployment := pass.Deployments.Get(s.Deployment.Namespace, s.Deployment.Name)
	return deployment == nil || deployment.Replicas > 0 || pass.ScaledDown(s.PV.Name, deployment.Ref) == 0
}

// Act implements [Change].
func (s ScaleUp) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	deployments := e.Client.AppsV1().Deployments(s.Deployment.Namespace)
	deployment, err := getSame(ctx, deployments.Get, s.Deployment)
	if err != nil || *deployment.Spec.Replicas > 0 {
		return Result{Status: AlreadyDone}, err
	}
	replicas := attempt.Pass.ScaledDown(s.PV.Name, s.Deployment.Ref)
	_, err = patchExactly(ctx, deployments.Patch, deployment, []operation{set("/spec/replicas", replicas)})
	return wrote(err)
}
