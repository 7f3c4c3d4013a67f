package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/inventory"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

type volumesFlags struct {
	clusterFlags
	files        []string
	node, sortBy string
	watching     bool
	// order is nil without --sort-by.
	order inventory.Order
}

func (a *app) volumesCommand() *cobra.Command {
	flags := volumesFlags{clusterFlags: clusterFlags{bare: snapshot.KindPVC}}
	cmd := &cobra.Command{
		Use:     "volumes [TYPE/NAME]...",
		Aliases: []string{"ls"},
		Short:   "List PVCs and PVs with their state, use, nodes and pods",
		Long: `List each PVC, and each PV that has none, with its state and the cause of any
trouble. It only reads. A ? marks what could not be seen, and the footer says why.

pvc/NAME, pv/NAME or a PVC's bare NAME also draws that volume's chain. A pod, a
workload or a node lists its volumes.

It exits 0 whatever the states, and 2 if it could not list what was asked for.
For an exit code that says whether anything is stuck, use unmoor doctor.`,
		Example: `  unmoor volumes -n shop
  unmoor volumes -n shop pvc/data
  unmoor volumes -A --sort-by size
  unmoor volumes --node worker-3 -w
  unmoor volumes -f cluster-dump/ -o json`,
		ValidArgsFunction: flags.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if flags.sortBy != "" {
				if flags.order, err = inventory.ParseOrder(flags.sortBy); err != nil {
					return err
				}
			}
			if _, err := flags.nodeScope(); err != nil {
				return err
			}
			if len(flags.files) > 0 {
				return a.volumesOfFiles(cmd, &flags, args)
			}
			return a.volumesOfCluster(cmd.Context(), &flags, args)
		},
	}
	flags.offer(report.Wide, report.YAML, report.Name)
	flags.bind(cmd.Flags())
	bindWatch(cmd.Flags(), &flags.watching)
	cmd.Flags().StringVarP(&flags.selector, "selector", "l", "",
		"only the PVCs and PVs with these `LABELS`, and those of the pods with them")
	cmd.Flags().StringVar(&flags.node, "node", "",
		"only the volumes on this `NODE`; of every namespace, unless -n is given")
	cmd.Flags().StringVar(&flags.sortBy, "sort-by", "",
		"a `COLUMN` such as size, -size for the reverse, or a path such as .metadata.name")
	cmd.Flags().StringArrayVarP(&flags.files, "filename", "f", nil,
		"read a dump or bundle in this `FILE` or directory, or - for standard input, and no cluster")
	flags.completeConnection(cmd)
	completeFlags(cmd, flags.completeNames(snapshot.KindNode), "node")
	completeFlags(cmd, completeFrom(func(context.Context) []string {
		return oneOf(nil, inventory.Columns...).words()
	}), "sort-by")
	return cmd
}

// nodeScope returns the scope of --node alone.
func (f *volumesFlags) nodeScope() (cluster.Scope, error) {
	if f.node == "" {
		return cluster.Scope{}, nil
	}
	return cluster.Scope{}.Aim("", "node/"+f.node)
}

func (a *app) volumesOfCluster(ctx context.Context, flags *volumesFlags, args []string) error {
	if flags.node != "" && *flags.config.Namespace == "" && len(args) == 0 {
		flags.allNamespaces = true
	}
	s, err := flags.open(a.program, args)
	if err != nil {
		return err
	}
	s.Options.Thorough, s.Options.Inventory, s.Settings.Summarize = true, true, false
	if flags.node != "" {
		s.Options.Nodes = []string{flags.node}
		// One node's chains are far less to read than the whole cluster.
		if flags.allNamespaces && flags.selector == "" {
			s.scope, _ = flags.nodeScope() // it has been checked
		}
	}
	missing := false
	look := func(ctx context.Context) (report.Volumes, error) {
		done := a.showProgress(s)
		facts, err := s.Cluster.Read(ctx, s.scope, s.Options)
		done()
		if err != nil {
			return report.Volumes{}, adviseNamespace(err, flags.allNamespaces)
		}
		document := flags.list(s.Catalog.NewPass(facts, s.Settings), s.scope)
		document.Diagnose = s.Settings.CommandLine(finding.Unmoor(s.arguments("doctor")...))
		missing = len(facts.Focus.Missing) > 0
		noNode := flags.node != "" && facts.Listed[snapshot.KindNode] && facts.Nodes.Get("", flags.node) == nil
		if noNode && len(document.Volumes) == 0 {
			err = &cluster.NotFoundError{Target: snapshot.Ref{Kind: snapshot.KindNode, Name: flags.node}}
		}
		return document, err
	}
	printer := a.volumePrinter(flags)
	if flags.watching {
		return watch(ctx, a, s, func(ctx context.Context) (report.Volumes, error) {
			document, err := look(ctx)
			// That what is watched has been deleted is news, and no outage.
			if cluster.IsGone(err) && printer.started {
				return report.NewVolumes(s.Cluster.Origin(), inventory.Inventory{Now: s.Cluster.Now()}), nil
			}
			return document, err
		}, printer.show)
	}
	document, err := look(ctx)
	if err != nil {
		return err
	}
	if err = printer.show(document); err == nil && missing {
		return errCannotRun
	}
	return err
}

// list makes the document for what the scope and the flags ask for.
func (f *volumesFlags) list(pass *check.Pass, scope cluster.Scope) report.Volumes {
	choice := inventory.Choice{Node: f.node, Named: scope.Targets}
	if !scope.Named() {
		choice.Namespace = scope.Namespace
	}
	document := report.NewVolumes(pass.Origin(), inventory.Take(pass, choice))
	if f.order != nil {
		slices.SortStableFunc(document.Volumes, f.order)
	}
	for i, what := range document.Unseen {
		document.Unseen[i] = pass.Program.Spell(what)
	}
	if choice.Namespace != "" {
		document.Where = "in namespace " + choice.Namespace
	}
	return document
}
