package step

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// ScaleDown scales Deployment to 0 while its PV is replaced. Its PVC stays, so an evicted pod's successor would
// take the disk at once.
type ScaleDown struct {
	Rescued
	Deployment finding.Object
}

var patchesDeployment = Need("apps", "deployments", "get", "patch")

// Spec implements [Step].
func (s ScaleDown) Spec() Spec {
	spec := s.spec("scale-down", patchesPV, patchesDeployment, listsBudgets).
		saying("scaling "+s.Deployment.Arg()+" to 0", "ScaledDown")
	spec.Risk, spec.Target.Workload = finding.Disruptive, s.Deployment
	return spec
}

// Stops implements [Stopper].
func (s ScaleDown) Stops(ctx context.Context, e *Env) ([]corev1.Pod, error) {
	deployment, err := getSame(ctx, e.Client.AppsV1().Deployments(s.Deployment.Namespace).Get, s.Deployment)
	if err != nil {
		return nil, err
	}
	return e.podsOf(ctx, deployment)
}

// Done implements [Change].
func (s ScaleDown) Done(pass *check.Pass) bool {
	deployment := pass.Deployments.Get(s.Deployment.Namespace, s.Deployment.Name)
	return deployment == nil || deployment.Replicas == 0
}

// Act implements [Change].
func (s ScaleDown) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	if _, err := s.retainedPV(ctx, e, attempt); err != nil {
		return Result{}, err
	}
	pods, err := s.Stops(ctx, e)
	if err != nil {
		return Result{}, err
	}
	if err := e.WithinBudgets(ctx, pods); err != nil {
		return Result{}, err
	}
	deployments := e.Client.AppsV1().Deployments(s.Deployment.Namespace)
	deployment, err := getSame(ctx, deployments.Get, s.Deployment)
	if err != nil || *deployment.Spec.Replicas == 0 {
		return Result{Status: AlreadyDone}, err
	}
	if err := s.saveReplicas(ctx, e, int(*deployment.Spec.Replicas)); err != nil {
		return Result{}, err
	}
	_, err = patchExactly(ctx, deployments.Patch, deployment, []operation{set("/spec/replicas", 0)})
	return wrote(err)
}

// saveReplicas writes to the backup, since the PV itself is about to go.
func (s ScaleDown) saveReplicas(ctx context.Context, e *Env, replicas int) error {
	backup, err := s.backup(ctx, e)
	if err != nil {
		return err
	}
	state := snapshot.ParseRescue(backup.Annotations[snapshot.RescueAnnotation])
	scaled := snapshot.RescuedWorkload{Ref: s.Deployment.Ref, Replicas: replicas}
	if slices.Contains(state.Workloads, scaled) {
		return nil
	}
	same := func(w snapshot.RescuedWorkload) bool { return w.Ref == scaled.Ref }
	state.Workloads = append(slices.DeleteFunc(state.Workloads, same), scaled)
	if err := annotate(backup, snapshot.RescueAnnotation, state); err != nil {
		return err
	}
	_, err = e.writePV(ctx, backup)
	return err
}
