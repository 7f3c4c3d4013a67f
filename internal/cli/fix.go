package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node/helper"
	"github.com/unmoor/unmoor/internal/provider/fence"
	"github.com/unmoor/unmoor/teardown"
)

const (
	defaultTimeout      = 5 * time.Minute
	defaultFenceTimeout = 20 * time.Second
)

type fixFlags struct {
	clusterFlags
	changeFlags
	nodes      nodeFlags
	all, local bool
	roots      []string
	undo       bool
	noRollback bool
	allow      allowFlag
	timeout    time.Duration
	// timeoutGiven makes it a bound, even on a disk that is still making progress.
	timeoutGiven bool

	released []string
	fence    fence.Config
}

func (a *app) fixCommand() *cobra.Command {
	flags := fixFlags{clusterFlags: clusterFlags{bare: snapshot.KindPod}}
	cmd := &cobra.Command{
		Use:   "fix (TYPE/NAME... | --all | -A | --local)",
		Short: "Plan a repair, show it, ask, apply it and verify the result",
		Long: `Diagnose, show the plan, ask, apply it, and wait until the workload is back.
Each step diagnoses again just before it acts. A run that was killed can simply be
run again.

It takes names as doctor does, and repairs only what doctor reports for them.

A step that stops a running pod needs --allow disruptive, and one that may drop
unstored writes needs --allow lossy. To take disks from a node that cannot
answer, see that it is off, and give --fenced or --fence-command.

Mounts and directories show only on their node. With --image or --carrier-image,
unmoor starts a short-lived privileged pod there.

` + exitCodeHelp,
		Example: `  unmoor fix -n shop deployment/db --dry-run
  unmoor fix -n shop deployment/db --allow disruptive
  unmoor fix -n shop pod/db-0 --carrier-image busybox --allow lossy
  unmoor fix -n shop deployment db cache --allow disruptive
  unmoor fix node/worker-3 --fenced worker-3
  sudo unmoor fix --local`,
		ValidArgsFunction: flags.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.validate(args); err != nil {
				return err
			}
			flags.timeoutGiven = cmd.Flags().Changed("timeout")
			run := &fixRun{app: a, flags: &flags}
			run.hasBareWord = slices.ContainsFunc(args, func(arg string) bool { return !strings.Contains(arg, "/") })
			if flags.local {
				if err := helper.EnterKubelet(cmd.Context(), ""); err != nil {
					return err
				}
				return run.onThisMachine(cmd.Context())
			}
			var err error
			run.fence, err = fence.New(flags.fence)
			if err != nil {
				return err
			}
			if run.session, err = flags.open(a.program, args); err != nil {
				return err
			}
			if flags.undo && (len(run.scope.Targets) > 1 || !run.scope.Only(snapshot.KindDeployment)) {
				return errors.New("--undo takes one deployment/NAME")
			}
			done, err := a.reachNodes(run.session, flags.nodes)
			if err != nil {
				return err
			}
			defer done()
			return run.onCluster(cmd.Context())
		},
	}
	set := cmd.Flags()
	flags.clusterFlags.bind(set)
	flags.changeFlags.bind(set)
	flags.nodes.bind(set)
	set.BoolVar(&flags.all, "all", false, "everything in the namespace")
	set.BoolVar(&flags.local, "local", false, "this machine, with no API server")
	set.StringArrayVar(&flags.roots, "kubelet-root", nil,
		"with --local, look at this `DIR` and search for no other; may be repeated")
	set.StringVar(&flags.nodes.Quarantine, "quarantine", teardown.DefaultQuarantine,
		"the `DIR` on a node that takes its stray files")
	set.BoolVar(&flags.undo, "undo", false, "roll back to the revision that an earlier fix scaled to 0")
	set.BoolVar(&flags.noRollback, "no-rollback", false,
		"never roll back to the old revision, even if the new one does not start")
	set.Var(&flags.allow, "allow", "accept steps of this risk: disruptive (stops a running pod) or lossy (may drop unstored writes)")
	set.StringSliceVar(&flags.fence.Fenced, "fenced", nil,
		"manual override: assert that this `NODE` is off, and stays off")
	set.StringVar(&flags.fence.Command, "fence-command", "",
		"a `COMMAND` that exits 0 only if the machine in $UNMOOR_NODE and $UNMOOR_PROVIDER_ID is off")
	set.DurationVar(&flags.fence.CommandTimeout, "fence-timeout", defaultFenceTimeout,
		"how long the fence command may take")
	set.StringSliceVar(&flags.released, "released", nil,
		"manual override: assert that nothing on this `NODE` uses the disk, nor on any machine outside the cluster")
	set.DurationVar(&flags.timeout, "timeout", defaultTimeout,
		"how long to wait for the workload to come back; a new revision is then rolled back only if it has failed. "+
			"The default grows, to at most 15m, while a disk is making progress")
	flags.completeConnection(cmd)
	completeFlags(cmd, flags.completeNames(snapshot.KindNode), "fenced", "released")
	for _, other := range []string{"all", "all-namespaces", "undo", "fenced", "fence-command", "released", "image", "carrier-image"} {
		cmd.MarkFlagsMutuallyExclusive("local", other)
	}
	return cmd
}

func (f *fixFlags) validate(args []string) error {
	switch named := len(args) > 0; {
	case named && f.all:
		return errors.New("give a TYPE/NAME or --all, not both")
	case named && f.local:
		return errors.New("give a TYPE/NAME or --local, not both")
	case !named && !f.all && !f.allNamespaces && !f.local:
		return errors.New("say what to fix: a TYPE/NAME, --all for the namespace, -A for the cluster, or --local for this machine")
	case len(f.roots) > 0 && !f.local:
		return errors.New("--kubelet-root goes with --local")
	case f.timeout <= 0, f.fence.CommandTimeout <= 0:
		return errors.New("--timeout and --fence-timeout must be more than zero")
	}
	for _, nodes := range [][]string{f.fence.Fenced, f.released} {
		for i, name := range nodes {
			if nodes[i] = strings.TrimPrefix(name, "node/"); nodes[i] == "" || strings.Contains(nodes[i], "/") {
				return fmt.Errorf("%q is not the name of a node", name)
			}
		}
	}
	return nil
}
