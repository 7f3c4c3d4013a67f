package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/internal/source/dump"
)

// volumesOfFiles lists every namespace unless it is given one, since files have no context.
func (a *app) volumesOfFiles(cmd *cobra.Command, flags *volumesFlags, args []string) error {
	scope := cluster.Scope{Selector: flags.selector}
	if !flags.allNamespaces {
		scope.Namespace = *flags.config.Namespace
	}
	scope, err := scope.Aim(flags.bare, args...)
	switch {
	case err != nil:
		return err
	case flags.watching:
		return errors.New("-w watches a cluster, and does not go with -f")
	case scope.Named() && scope.Selector != "":
		return errNameAndSelector
	}
	var reader dump.Reader
	if scope.Selector != "" {
		if reader.Selector, err = labels.Parse(scope.Selector); err != nil {
			return fmt.Errorf("%q is not a label selector: %w", scope.Selector, err)
		}
	}
	read, catalog, err := a.readForDiagnosis(cmd, &flags.diagnosisFlags, reader, flags.files)
	if err != nil {
		return err
	}
	facts := read.Snapshot
	switch {
	case read.Damage != nil:
		return read.Damage
	case read.Bundle != nil && scope.Selector != "":
		return errors.New("a bundle keeps no labels, so -l cannot choose from it")
	case facts.PVCs.Len()+facts.PVs.Len() == 0 && !facts.Listed[snapshot.KindPVC]:
		return errors.New("the input has no PVC or PV: " +
			"give the output of kubectl get pvc,pv,pods,volumeattachments -A -o yaml")
	}
	if scope.Targets, err = locate(facts, scope.Targets); err != nil {
		return err
	}
	if roots := slices.Concat(scope.Targets, facts.Input.Selected); len(roots) > 0 {
		facts.Focus = snapshot.Focus{Roots: roots}
	} else if scope.Selector != "" {
		facts = snapshot.New() // with no roots, the focus would be everything
	}
	settings := check.Settings{StuckAfter: flags.stuckAfter, Program: a.program}
	document := flags.list(catalog.NewPass(facts, settings), scope)
	document.Diagnose = a.program.Command(append([]string{"explain"}, flags.files...)...)
	return a.volumePrinter(flags).show(document)
}

// locate finds the targets in the input. One that was given no namespace may be in any.
func locate(facts *snapshot.Snapshot, targets []snapshot.Ref) (found []snapshot.Ref, err error) {
	if len(targets) == 0 {
		return nil, nil
	}
	known := map[snapshot.Ref]bool{}
	node := func(name string) snapshot.Ref { return snapshot.Ref{Kind: snapshot.KindNode, Name: name} }
	for _, pod := range facts.Pods.All() {
		known[pod.Ref], known[pod.Owner], known[node(pod.Node)] = true, true, true
	}
	for _, revision := range facts.ReplicaSets.All() {
		known[revision.Owner] = true
	}
	for _, pvc := range facts.PVCs.All() {
		known[pvc.Ref], known[snapshot.Ref{Kind: snapshot.KindPV, Name: pvc.PV}] = true, true
	}
	for _, a := range facts.Attachments.All() {
		known[node(a.Node)] = true
	}
	for _, target := range targets {
		before := len(found)
		for ref := range known {
			if ref.MayBe(target) {
				found = append(found, ref)
			}
		}
		if facts.MetaOf(target) != nil {
			found = append(found, target)
		}
		if len(found) == before {
			return nil, fmt.Errorf("%w in the input", &cluster.NotFoundError{Target: target})
		}
	}
	return found, nil
}
