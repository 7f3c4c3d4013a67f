package cli

import (
	"context"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// doctorWatch is one run of doctor --watch.
type doctorWatch struct {
	*app
	*session
	format report.Format
	// started is true once the first look has been shown.
	started bool
	// shown are the findings that stand, as far as the user knows, and unseen is that of the latest look.
	shown  []finding.Finding
	unseen []string
}

func (w *doctorWatch) run(ctx context.Context) error {
	return watch(ctx, w.app, w.session, w.look, w.showChanges)
}

func (w *doctorWatch) look(ctx context.Context) (report.Diagnosis, error) {
	seen, err := w.lookAtScope(ctx)
	if w.started && cluster.IsGone(err) {
		return w.document(check.Diagnosis{Origin: w.Cluster.Origin(), Unseen: []string{err.Error()}}), nil
	} else if err != nil {
		return report.Diagnosis{}, err
	}
	// No privileged pod idles until the next look.
	if w.ReleaseNode != nil {
		for _, host := range seen.Hosts {
			w.ReleaseNode(host.Name)
		}
		for _, name := range seen.Unreached {
			w.ReleaseNode(name)
		}
	}
	if w.started {
		// The hints of diagnosisOf come and go with every pod that starts.
		return w.document(seen.Diagnose()), nil
	}
	return w.document(w.diagnosisOf(seen)), nil
}

func (w *doctorWatch) showChanges(d report.Diagnosis) error {
	changes, lost := d.ChangesSince(w.shown), report.UnseenSince(w.unseen, d.Unseen)
	first := !w.started
	w.started, w.shown, w.unseen = true, slices.Clone(d.Findings), d.Unseen
	// An API server that has just started refuses or lacks some kinds for a moment, and what only they
	// show has not cleared. So a look that sees less than the one before leaves that to the next.
	changes = slices.DeleteFunc(changes, func(c report.FindingChange) bool {
		doubted := c.Type == report.Deleted && len(lost) > 0
		if doubted {
			w.shown = append(w.shown, c.Finding)
		}
		return doubted
	})

	out, aside := w.printer(w.Out), w.printer(w.Err)
	switch {
	case w.format == report.Text && first:
		out.Diagnosis(d)
	case w.format == report.Text:
		out.Unseen(lost)
		out.FindingChanges(changes)
	case w.format == report.Wide:
		aside.Unseen(lost)
		out.WideChanges(changes, first, aside)
	default:
		aside.Unseen(lost)
		for _, change := range changes {
			if err := change.Write(w.Out, w.format); err != nil {
				return err
			}
		}
	}
	if first {
		aside.Progress("watching for changes. Ctrl-C stops")
	}
	return out.Err()
}
