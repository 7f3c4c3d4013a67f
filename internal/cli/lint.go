package cli

import (
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/lint"
	"github.com/unmoor/unmoor/internal/lint/autofix"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// never is the --fail-on that no finding meets.
const never finding.Severity = "never"

type lintFlags struct {
	outputFlag
	cluster    clusterFlags
	useCluster bool
	live       bool
	autofix    lint.Autofix
	failOn     finding.Severity
}

func (a *app) lintCommand() *cobra.Command {
	flags := &lintFlags{failOn: finding.Error}
	cmd := &cobra.Command{
		Use:   "lint [FILE|DIR|-]...",
		Short: "Find volume trouble in manifests before they ship; needs no cluster",
		Long: `Find the rollouts that will deadlock on a volume, the pods that cannot share one,
and lesser risks, in YAML or JSON manifests. In a directory it lints what would be
deployed: it builds Kustomize overlays, renders Helm charts, and follows Flux and
Argo CD to both, with no network. Other files are passed over.
With no argument it reads standard input. To silence a rule for one object, list
the rule in its annotation unmoor.io/ignore.

` + exitCodeHelp,
		Example: `  helm template ./chart | unmoor lint
  unmoor lint .
  unmoor lint deploy/ --fail-on warning -o sarif > unmoor.sarif
  unmoor lint web.yaml --cluster -n shop
  unmoor lint --fix deploy/`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if flags.live || flags.cluster.allNamespaces {
				return a.lintLive(cmd, flags, paths)
			}
			if len(paths) == 0 && a.interactive() {
				return errors.New("nothing to lint: name a file or directory, " +
					"or pipe a chart in: helm template CHART | unmoor lint")
			}
			if len(paths) == 0 {
				paths = []string{manifest.Stdin}
			}
			l := a.linter(flags.autofix)
			l.Paths = paths
			// Helm and Kustomize log warnings that name no file, and have no bearing on volumes.
			log.SetOutput(io.Discard)
			if err := flags.connect(l); err != nil {
				return err
			}
			if slices.Contains(paths, manifest.Stdin) {
				a.askForPaste("the manifests")
			}
			result, err := l.Run(cmd.Context())
			if err != nil {
				return err
			}
			return a.showLint(flags, l, result)
		},
	}
	flags.bind(cmd)
	return cmd
}

func (f *lintFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.offer(report.SARIF, report.GitHub)
	f.outputFlag.bind(flags)
	flags.Var(oneOf(&f.failOn, finding.Error, finding.Warning, never), "fail-on", "the least severity that gives exit 1")

	flags.BoolVar(&f.useCluster, "cluster", false, "look up in the cluster the PVCs that the input does not declare")
	// This leaves out kubectl's own --cluster, whose name is taken, and what only doctor and fix have.
	f.cluster.bind(pflag.NewFlagSet("", pflag.ContinueOnError))
	flags.AddFlagSet(f.cluster.connection)
	flags.Lookup("namespace").Usage = "the `NAMESPACE` of the objects that name none, or the one for --live"
	f.cluster.completeConnection(cmd)
	f.bindLive(cmd)

	flags.BoolVar(&f.autofix.InPlace, "fix", false,
		"fix each rollout deadlock in place; standard input goes to standard output")
	flags.BoolVar(&f.autofix.Diff, "diff", false, "print what --fix would change, and change nothing")
	flags.BoolVar(&f.autofix.Kustomize, "kustomize", false, "print the fixes as Kustomize patches, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("fix", "kustomize")
	cmd.MarkFlagsMutuallyExclusive("diff", "kustomize")
	bindStrategy(flags, &f.autofix.Strategy)
}

func bindStrategy(flags *pflag.FlagSet, strategy *autofix.Strategy) {
	*strategy = autofix.Rolling
	flags.Var(oneOf(strategy, autofix.Rolling, autofix.Recreate), "strategy",
		"how to fix a deadlock: with maxSurge: 0, or with type: Recreate")
}

func (a *app) linter(fix lint.Autofix) *lint.Linter {
	return &lint.Linter{
		Catalog: cause.Catalog(), Program: a.program, Autofix: fix,
		Stdin: a.In, Stdout: a.Out, Stderr: a.Err,
	}
}

// connect gives the linter its namespace and, with --cluster, a cluster.
func (f *lintFlags) connect(l *lint.Linter) error {
	l.Namespace = *f.cluster.config.Namespace
	if l.Namespace != "" {
		l.Flags = []string{"-n", l.Namespace}
	}
	connection := f.cluster.repeat()
	if !f.useCluster && len(connection) > 0 {
		flag, _, _ := strings.Cut(connection[0], "=")
		return errors.New(flag + " has no effect without --cluster")
	}
	if !f.useCluster {
		return nil
	}
	s, err := f.cluster.open(l.Program, nil)
	if err != nil {
		return fmt.Errorf("--cluster: %w", err)
	}
	l.Namespace, l.Flags = s.scope.Namespace, slices.Concat(l.Flags, []string{"--cluster"}, connection)
	l.Cluster = &lint.Cluster{Client: s.Cluster.Client.CoreV1(), Context: s.context}
	return nil
}

// showLint prints the findings, and ends the command with the exit code that --fail-on calls for.
func (a *app) showLint(flags *lintFlags, l *lint.Linter, result lint.Result) error {
	out := a.Out
	if result.UsedStdout {
		out = a.Err
	}
	document := report.Lint{
		Diagnosis: a.document(result.Diagnosis),
		Rules:     report.NewCauses(a.program.Command(), l.Rules()...),
	}
	var err error
	if flags.format == report.Text {
		p := a.printer(out)
		p.Lint(document)
		err = p.Err()
	} else {
		err = document.Write(out, flags.format)
	}
	fails := func(f finding.Finding) bool { return flags.failOn == finding.Warning || f.Severity == flags.failOn }
	if err == nil && slices.ContainsFunc(result.Findings, fails) {
		return errUnresolved
	}
	return err
}
