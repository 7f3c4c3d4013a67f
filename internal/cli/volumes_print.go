package cli

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/report"
)

// A volumePrinter prints a first list in full, and of each later one what has changed.
type volumePrinter struct {
	*app
	*volumesFlags
	table   *report.VolumeTable
	started bool
	last    report.Volumes
}

func (a *app) volumePrinter(flags *volumesFlags) *volumePrinter {
	return &volumePrinter{app: a, volumesFlags: flags, table: report.NewVolumeTable(flags.format)}
}

func (v *volumePrinter) show(document report.Volumes) error {
	first, last, changes := !v.started, v.last, document
	v.started, v.last = true, document
	if !first {
		if changes = document.Since(last); len(changes.Volumes) == 0 && slices.Equal(document.Unseen, last.Unseen) {
			return nil
		}
	}
	isData := v.format == report.JSON || v.format == report.YAML
	p := v.printer(v.Out)
	switch {
	case isData && v.watching:
		return document.WriteStreamed(v.Out, v.format)
	case isData:
		return document.Write(v.Out, v.format)
	case !v.watching && v.format != report.Name:
		p.Volumes(document, v.table)
		return p.Err()
	}
	// Names and a watch's rows have no footer, and stay fit for a pipe.
	said := func(what string) bool { return slices.Contains(last.Unseen, what) }
	v.printer(v.Err).Unseen(slices.DeleteFunc(slices.Clone(document.Unseen), said))
	if v.format == report.Name {
		if first && document.SpansNamespaces() {
			fmt.Fprintln(v.Err, "These PVCs are in several namespaces, which a name does not show. Give -n for one.")
		}
		return changes.Write(v.Out, v.format)
	}
	p.VolumeRows(changes, v.table)
	return p.Err()
}
