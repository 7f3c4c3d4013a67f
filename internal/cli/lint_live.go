package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/lint"
)

func (f *lintFlags) bindLive(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.live, "live", false,
		"lint the cluster's own objects, and print a patch for each; changes nothing")
	cmd.Flags().BoolVarP(&f.cluster.allNamespaces, "all-namespaces", "A", false, "with --live, every namespace")
}

func (a *app) lintLive(cmd *cobra.Command, flags *lintFlags, paths []string) error {
	switch {
	case !flags.live:
		return errors.New("-A has no effect without --live")
	case len(paths) > 0:
		return errors.New("--live reads no files: choose with -n or -A. " +
			"To check files against the cluster's PVCs, use --cluster")
	}
	for _, name := range []string{"fix", "diff", "kustomize"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for files: --live prints a patch for each workload", name)
		}
	}
	s, err := flags.cluster.open(a.program, nil)
	if err != nil {
		return err
	}
	l := a.linter(flags.autofix)
	live := lint.Live{Cluster: s.Cluster, Namespace: s.scope.Namespace, Settings: s.Settings}
	result, err := l.RunLive(cmd.Context(), live)
	if err != nil {
		return adviseNamespace(err, live.Namespace == "")
	}
	return cmp.Or(a.showLint(flags, l, result), result.Blind)
}
