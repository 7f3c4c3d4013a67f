//go:build linux

// Command fixnode diagnoses and repairs its machine as fix does a node, in a guest that has no control plane.
// Its arguments are the UIDs of the pods that the cluster still wants. Every other pod counts as deleted.
// With -dry-run it repairs nothing. It prints the findings and the outcome of each plan as JSON,
// and its progress on standard error.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/host"
)

func main() {
	dryRun := flag.Bool("dry-run", false, "run no plan")
	flag.Parse()
	ctx := context.Background()
	pass, err := examine(ctx, snapshot.Ref{})
	if err != nil {
		log.Fatal(err)
	}
	runner := repair.Runner{Env: step.Env{
		Nodes: node.Local{}, Examine: examine, Now: time.Now, Timeout: time.Minute,
		Progress: func(text string) { fmt.Fprintln(os.Stderr, text) },
	}}
	result := struct {
		Findings []finding.Finding
		Repairs  []repair.Outcome
	}{Findings: pass.Diagnose().Findings}
	for _, f := range result.Findings {
		if len(f.Plan) > 0 && !*dryRun {
			result.Repairs = append(result.Repairs, runner.Apply(ctx, f))
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
}

func examine(ctx context.Context, _ snapshot.Ref) (*check.Pass, error) {
	facts, err := host.Read(ctx, host.Options{})
	if err != nil {
		return nil, err
	}
	machine := facts.OnlyHost()
	machine.PodListComplete = true
	for _, uid := range flag.Args() {
		facts.Pods.Put(&snapshot.Pod{
			Meta: snapshot.Meta{Ref: snapshot.Ref{Kind: snapshot.KindPod, Namespace: "default", Name: uid}, UID: uid},
			Node: machine.Name, Phase: "Running", Mounted: true, Ready: true,
		})
	}
	return cause.Catalog().NewPass(facts, check.Settings{StuckAfter: check.DefaultStuckAfter}), nil
}
