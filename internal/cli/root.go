// Package cli binds flags to the pipeline. Its commands hold no rules of their own.
package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/report/version"
	"github.com/unmoor/unmoor/internal/text/invocation"
)

// Streams are the standard streams of one run.
type Streams struct {
	In  io.Reader
	Out io.Writer
	Err io.Writer
}

// app is what every command shares.
type app struct {
	Streams
	color   report.ColorMode
	program invocation.Program
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	return RunAs(ctx, invocation.Name, args, streams)
}

// RunAs is Run for an executable that may have one of the names that kubectl looks for.
func RunAs(ctx context.Context, executable string, args []string, streams Streams) int {
	// client-go logs the errors that it also returns.
	klog.SetLogger(logr.Discard())

	a := &app{Streams: streams, color: report.ColorAuto}
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(executable)), ".exe") {
	case invocation.CompleterName:
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
		fallthrough
	case invocation.PluginName:
		a.program = invocation.Plugin()
	}
	root := a.rootCommand()
	root.SetArgs(args)
	return a.finish(ctx, root.ExecuteContext(ctx))
}

// RootCommand returns the tree of commands, for those who describe it and run nothing.
func RootCommand() *cobra.Command { return (&app{color: report.ColorAuto}).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     invocation.Name,
		Version: version.Read().Version,
		Short:   "Find out why a Kubernetes volume is stuck, and free it without losing data",
		Long: `unmoor finds out why a Kubernetes volume is stuck, and frees it without losing
data. Diagnosis needs no support from the storage driver. Which repairs need a
manual override depends on the driver.

` + exitCodeHelp,
		Example: `  unmoor doctor -n shop              # what is stuck, and why
  unmoor fix -n shop deployment/db   # plan, ask, repair and verify
  unmoor explain kubelet.log         # with only a log or a paste
  sudo unmoor scan                   # on a node`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	root.PersistentFlags().Var(oneOf(&a.color, report.ColorAuto, report.ColorAlways, report.ColorNever),
		"color", "when to use colour")
	addGroup(root, "Find out why:", a.doctorCommand(), a.volumesCommand(), a.explainCommand(), a.scanCommand(), a.deviceCommand(), a.bundleCommand(), a.causesCommand())
	addGroup(root, "Free it:", a.fixCommand(), a.rescueCommand(), a.unmountCommand(), a.rmCommand())
	addGroup(root, "Keep it from coming back:", a.lintCommand(), a.postRenderCommand(), a.controllerCommand(), a.agentCommand())
	root.AddCommand(a.versionCommand(), a.helperCommand())
	root.SetVersionTemplate(version.Read().String() + "\n")
	// Declared here so that cobra does not give it -v, which in kubectl is verbosity.
	root.Flags().Bool("version", false, "print the version")
	if a.program.IsPlugin() {
		a.presentAsPlugin(root)
	}
	eachCommand(root, offerCompletions)
	shortenHelp(root)
	return root
}

// eachCommand visits cmd and all that is beneath it.
func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

// printer writes text for a person to w.
func (a *app) printer(w io.Writer) *report.Printer {
	return report.NewPrinter(w, a.color)
}
