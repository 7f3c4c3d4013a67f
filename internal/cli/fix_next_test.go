package cli

import (
	"io"
	"slices"
	"testing"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// The wait also ends for a workload that is scaled to nothing.
func TestDoneDoesNotClaimThatPodsExist(t *testing.T) {
	wait := step.AwaitWorkload{}
	wait.Workload.Ref = snapshot.Ref{Kind: snapshot.KindDeployment, Namespace: "shop", Name: "db"}
	r := &fixRun{out: report.NewPrinter(io.Discard, report.ColorNever)}
	r.report(finding.Finding{Plan: finding.Plan{step.New(wait, finding.Step{})}}, repair.Outcome{Result: repair.Done})
	if got, want := r.result.Repairs[0].Reason, "every step is done, and no pod of deployment/db in shop is left waiting."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A pod that was named may be gone by then, so its Deployment is added.
func TestCarryingOnKeepsEveryName(t *testing.T) {
	r := &fixRun{out: report.NewPrinter(io.Discard, report.ColorNever), session: &session{}, flags: &fixFlags{}}
	var err error
	if r.scope, err = (cluster.Scope{Namespace: "shop"}).Aim("", "pod/db-1", "deploy/cache"); err != nil {
		t.Fatal(err)
	}
	db := snapshot.Ref{Kind: snapshot.KindDeployment, Namespace: "shop", Name: "db"}
	plan := finding.Plan{{RevisionSwitch: finding.RevisionSwitch{Deployment: finding.Object{Ref: db}}}}
	r.report(finding.Finding{Plan: plan}, repair.Outcome{Result: repair.Failed})
	want := []string{
		"unmoor fix -n shop pod/db-1 deployment/cache deployment/db --allow disruptive",
		"unmoor fix -n shop deployment/db --allow disruptive --undo",
	}
	if got := r.result.Repairs[0].Next; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
