package cli

import (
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
	first, changes := !v.started, document
	if !first {
		if changes = document.Since(v.last); len(changes.Volumes) == 0 {
			return nil
		}
	}
	v.started, v.last = true, document
	p := v.printer(v.Out)
	switch v.format {
	case report.Name:
		if first {
			v.printer(v.Err).Unseen(document.Unseen)
		}
		return changes.Write(v.Out, v.format)
	case report.JSON, report.YAML:
		if v.watching {
			return document.WriteStreamed(v.Out, v.format)
		}
		return document.Write(v.Out, v.format)
	default:
		if first {
			p.Volumes(document, v.table)
		} else {
			p.VolumeRows(changes, v.table)
		}
		return p.Err()
	}
}
