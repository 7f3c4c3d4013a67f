package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/diagnose/cause/draining"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

const drainHelp = `--before-drain, with one node/NAME, exits 1 if a drain would strand or lose a
volume. --after-drain waits until the node holds no volume but those of the pods
that a drain leaves, and exits 1 if it still does at the --timeout. Both exit 2
if they could not see enough to tell. An image adds the node's mounts.`

const (
	// drainTimeout allows for a slow cloud, and ends before Kubernetes forces a detach, after six minutes.
	drainTimeout = 5 * time.Minute
	// drainReminder is how often a wait in which nothing changes says that it goes on.
	drainReminder = 30 * time.Second
)

// drainFlags are doctor's questions about the drain of a node.
type drainFlags struct {
	before, after bool
	timeout       time.Duration
}

func (d *drainFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&d.before, "before-drain", false, "say whether a drain of the node would strand or lose a volume")
	flags.BoolVar(&d.after, "after-drain", false, "wait until the drained node has let go of its volumes")
	flags.DurationVar(&d.timeout, "timeout", drainTimeout, "how long --after-drain waits; 0 looks once")
}

// given includes a --timeout alone, which has to be refused.
func (d *drainFlags) given(cmd *cobra.Command) bool {
	return d.before || d.after || cmd.Flags().Changed("timeout")
}

func (d *drainFlags) validate(cmd *cobra.Command, s *session, format report.Format) error {
	changed := cmd.Flags().Changed
	switch {
	case d.before && d.after:
		return errors.New("give --before-drain or --after-drain, not both")
	case !d.after && changed("timeout"):
		return errors.New("--timeout goes only with --after-drain")
	case d.timeout < 0:
		return errors.New("--timeout must not be negative")
	case len(s.scope.Targets) != 1 || !s.scope.Only(snapshot.KindNode):
		return errors.New("a drain is checked for one node at a time: give node/NAME")
	case changed("preflight") || changed("watch"):
		return errors.New("the check of a drain does not go with --preflight or -w")
	case s.wantsNodes && s.Nodes == nil:
		return errors.New("--inspect-nodes needs --image or --carrier-image")
	case !slices.Contains([]report.Format{report.Text, report.JSON, report.YAML}, format):
		return errors.New("the check of a drain is printed as text, json or yaml")
	}
	return nil
}

// checkDrain succeeds only for the verdict clear, on which a script may power the machine off.
func (a *app) checkDrain(cmd *cobra.Command, s *session, flags drainFlags, format report.Format) error {
	err := flags.validate(cmd, s, format)
	if err != nil {
		return err
	}
	s.Options.Thorough, s.Settings.Summarize = false, false
	var result report.Diagnosis
	if flags.before {
		s.scope.Drain = snapshot.BeforeDrain
		result, err = a.lookAtDrain(cmd.Context(), s.Examiner, s.scope)
	} else {
		s.scope.Drain = snapshot.AfterDrain
		result, err = a.awaitDrain(cmd.Context(), s, flags.timeout)
	}
	if err != nil {
		return err
	}
	if format == report.Text {
		p := a.printer(a.Out)
		p.Drain(result)
		err = p.Err()
	} else {
		err = result.Write(a.Out, format)
	}
	switch verdict := result.Drain.Verdict; {
	case err != nil || verdict == draining.Clear:
		return err
	case verdict == draining.Blocked:
		return errUnresolved
	default:
		return errCannotRun
	}
}

func (a *app) lookAtDrain(ctx context.Context, e examine.Examiner, scope cluster.Scope) (report.Diagnosis, error) {
	seen, err := e.Inspect(ctx, scope)
	if err != nil {
		return report.Diagnosis{}, err
	}
	result := a.document(seen.Diagnose())
	result.Drain = new(draining.Judge(seen.Pass, result.Findings))
	return result, nil
}

var errWaitOver = errors.New("waiting would not change the result")

// awaitDrain returns the first look that waiting would not improve, or else one that is taken after the timeout.
func (a *app) awaitDrain(ctx context.Context, s *session, timeout time.Duration) (result report.Diagnosis, err error) {
	waiting, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	// A probe of a mount could fail its unmount, so the node is left alone until the API state shows nothing more.
	objectsOnly := *s
	objectsOnly.Nodes = nil
	look := func(waiting context.Context) (report.Diagnosis, error) {
		seen, err := a.lookAtDrain(waiting, objectsOnly.Examiner, s.scope)
		if cluster.IsGone(err) {
			stop()
		} else if err == nil && s.Nodes != nil && seen.Drain.Verdict != draining.Blocked {
			return a.lookAtDrain(ctx, s.Examiner, s.scope)
		}
		return seen, err
	}
	progress := waitProgress{printer: a.printer(a.Err)}
	err = watch(waiting, a, &objectsOnly, look, func(seen report.Diagnosis) error {
		switch result = seen; {
		case seen.Drain.Verdict == draining.Blocked:
			progress.say(describeWait(seen))
		case seen.Drain.Silent:
			progress.say("waiting for the kubelet of " + seen.Drain.Node + " to report")
		default:
			return errWaitOver
		}
		return nil
	})
	switch {
	case errors.Is(err, errWaitOver):
		return result, nil
	case waiting.Err() != nil && ctx.Err() == nil:
		return a.lookAtDrain(ctx, s.Examiner, s.scope)
	default:
		return result, err
	}
}

func describeWait(result report.Diagnosis) string {
	text := "waiting: " + result.Findings[0].Summary
	if more := len(result.Findings) - 1; more > 0 {
		text += fmt.Sprintf(" (and %d more)", more)
	}
	return text
}

// waitProgress prints a line when it differs from the last, or that is long ago.
type waitProgress struct {
	printer *report.Printer
	last    string
	at      time.Time
}

func (w *waitProgress) say(text string) {
	if text != w.last || time.Since(w.at) >= drainReminder {
		w.last, w.at = text, time.Now()
		w.printer.Progress(text)
	}
}
