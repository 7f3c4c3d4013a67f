//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

func (d deadlock) waitFor(what, want string, args ...string) {
	d.t.Helper()
	must(d.t, lab.Wait(d.t.Context(), what, func(context.Context) error {
		if got := d.kubectl(args...); got != want {
			return errors.New(got)
		}
		return nil
	}))
}

func TestFixHonoursADisruptionBudget(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{Deployment: func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(2)) }})
	allows := func(pods string) {
		d.waitFor("the budget", pods, "get", "pdb", "keep", "-o", "jsonpath={.status.disruptionsAllowed}")
	}
	// The budget comes between the plan and the step, and would let either pod go, but not both.
	asked := d.ask(d.command("fix", "--allow", "disruptive")...)
	d.kubectl("create", "pdb", "keep", "--selector", "app="+d.Name, "--min-available", "1")
	allows("1")
	check := d.unchanged()
	asked.answer("y").exits(3).says("PodDisruptionBudget keep lets 1 of its pods stop now, and this would stop 2")
	d.run(3, d.fix("--dry-run")...).says("PodDisruptionBudget keep")
	check()

	d.kubectl("patch", "pdb", "keep", "--type", "merge", "-p", `{"spec":{"minAvailable":0}}`)
	allows("2")
	d.run(0, d.fix()...)
	d.serves("v2")
	if ready := d.deployment().Status.ReadyReplicas; ready != 2 {
		t.Errorf("%d replicas are Ready, want 2", ready)
	}
	if events := d.kubectl("get", "events", "--field-selector", "reason=RevisionRetired", "-o", "jsonpath={.items[*].involvedObject.kind}"); events != "Deployment" {
		t.Errorf("the change left events on %q, want one on the Deployment", events)
	}
}

func TestFixOfAPausedRolloutUnderGitOps(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	d.kubectl("label", "deployment", d.Name, "kustomize.toolkit.fluxcd.io/name=shop")
	d.kubectl("rollout", "pause", "deployment/"+d.Name)

	// Both see the deadlock, and only one acts on it.
	first, second := d.ask(d.command("fix", "--allow", "disruptive")...), d.ask(d.command("fix", "--allow", "disruptive")...)
	first.answer("y").reaches("probe pod unmoor-probe-")
	second.answer("y").exits(0).says("another run of unmoor", "cleared:")
	first.exits(0).says("Flux (Kustomization shop) manages this Deployment", "done:")
	d.serves("v2")
	if !d.deployment().Spec.Paused {
		t.Error("the rollout is no longer paused")
	}
}

func TestARollbackDoesNotFinishDeletingAClaim(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	d.run(0, d.fix()...)
	d.kubectl("delete", "pvc", d.Volume.Claim, "--wait=false")
	defer d.unchanged()()
	d.run(3, d.fix("--undo")...).says("is being deleted")
	d.serves("v2")
}
