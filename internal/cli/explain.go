package cli

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/dump"
	"github.com/unmoor/unmoor/internal/text/invocation"
)

// diagnosisFlags belong to every command that prints findings.
type diagnosisFlags struct {
	outputFlag
	rules      rulesFlag
	stuckAfter time.Duration
}

func (d *diagnosisFlags) bind(flags *pflag.FlagSet) {
	d.outputFlag.bind(flags)
	d.rules.bind(flags)
	flags.DurationVar(&d.stuckAfter, "stuck-after", check.DefaultStuckAfter, "how long a state must last to count as stuck")
}

func (d *diagnosisFlags) settings(program invocation.Program, connection ...string) check.Settings {
	return check.Settings{StuckAfter: d.stuckAfter, Program: program, Connection: connection, Summarize: true}
}

func (a *app) explainCommand() *cobra.Command {
	var flags diagnosisFlags
	cmd := &cobra.Command{
		Use:   "explain [FILE|DIR|-]...",
		Short: "Diagnose logs, pastes and object dumps; needs no cluster",
		Long: `Diagnose what you have at hand: the output of kubectl describe, get or events,
kubelet and driver logs, a pasted report, or objects in YAML or JSON. It also
reads directories and archives of those, such as a must-gather or support bundle.
Several inputs make one picture. With no argument it reads standard input.

` + exitCodeHelp,
		Example: `  kubectl describe pod web-7d4b9c6f8-qz1pq | unmoor explain
  kubectl get deploy,rs,pods,pvc,pv,volumeattachments -o yaml | unmoor explain
  unmoor explain kubelet.log events.txt -o json
  unmoor explain cluster-dump/ -o html > incident.html`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				if a.interactive() {
					return errors.New("nothing to explain: name a file, pipe something in, or give - and paste it")
				}
				paths = []string{dump.Stdin}
			}
			read, catalog, err := a.readForDiagnosis(cmd, &flags, dump.Reader{}, paths)
			if err != nil {
				return err
			}
			diagnosis := catalog.NewPass(read.Snapshot, flags.settings(a.program)).Diagnose()
			if len(diagnosis.Findings) == 0 && read.Damage != nil {
				return read.Damage
			}
			return a.show(flags.format, a.document(diagnosis))
		},
	}
	flags.offer(report.YAML, report.HTML, report.Wide)
	flags.bind(cmd.Flags())
	return cmd
}

// readForDiagnosis reads the inputs with the user's rules. A bundle's --stuck-after stands unless the user gave one.
func (a *app) readForDiagnosis(
	cmd *cobra.Command, flags *diagnosisFlags, reader dump.Reader, paths []string,
) (dump.Result, *check.Catalog, error) {
	catalog, err := flags.rules.catalog()
	if err != nil {
		return dump.Result{}, nil, err
	}
	reader.Matcher = catalog
	read, err := a.readInputs(cmd.Context(), reader, paths)
	if read.Bundle != nil && !cmd.Flags().Changed("stuck-after") {
		flags.stuckAfter = time.Duration(read.Bundle.StuckAfter)
	}
	return read, catalog, err
}

func (a *app) document(diagnosis check.Diagnosis) report.Diagnosis {
	unseen := slices.Clone(diagnosis.Unseen)
	for i, what := range unseen {
		unseen[i] = a.program.Spell(what)
	}
	document := report.NewDiagnosis(diagnosis.Findings, unseen)
	document.Origin, document.Checked, document.NothingExamined = diagnosis.Origin, diagnosis.Checked, diagnosis.NothingExamined
	return document
}

// show prints a diagnosis, and ends the command with the exit code that it calls for.
func (a *app) show(format report.Format, diagnosis report.Diagnosis) error {
	var err error
	switch p := a.printer(a.Out); format {
	case report.Text:
		p.Diagnosis(diagnosis)
		err = p.Err()
	case report.Wide:
		p.Wide(diagnosis, a.printer(a.Err))
		err = p.Err()
	default:
		err = diagnosis.Write(a.Out, format)
	}
	if err == nil && len(diagnosis.Findings) > 0 {
		return errUnresolved
	}
	return err
}
