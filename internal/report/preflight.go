package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
)

// Preflight is what doctor --preflight prints.
type Preflight struct {
	Version int    `json:"version"`
	Context string `json:"context"`
	snapshot.Origin
	// Namespace is that of the workloads, or empty for all.
	Namespace string `json:"namespace,omitempty"`
	// HelperNode is where a helper pod was seen to work.
	HelperNode string             `json:"helperNode,omitempty"`
	Repairs    []repair.Readiness `json:"repairs"`
}

// Write writes it for a program.
func (r Preflight) Write(w io.Writer, format Format) error {
	r.Version = documentVersion
	return writeData(w, format, r)
}

// Preflight prints which repairs could run, and each thing that is missing once.
func (p *Printer) Preflight(result Preflight) {
	p.paragraph("", "", plain, fmt.Sprintf("Repairs in context %s, for %s:", result.Context,
		cmp.Or(result.Namespace, "all namespaces")))
	p.line()
	var missing []string
	for _, r := range result.Repairs {
		state, detail := paint(good, "ready  "), r.Flags
		if len(r.Missing) > 0 {
			state, detail = paint(bad, "blocked"), "lacks"
		} else if detail != "" {
			detail = "with " + detail
		}
		for _, what := range r.Missing {
			if !slices.Contains(missing, what) {
				missing = append(missing, what)
			}
			detail += fmt.Sprintf(" [%d]", slices.Index(missing, what)+1)
		}
		p.paragraph(fmt.Sprintf("  %s  %-29s ", state, r.Repair), fmt.Sprintf("%41s", ""), faint, cmp.Or(detail, "as it is"))
	}
	if len(missing) > 0 || result.HelperNode != "" {
		p.line()
	}
	for i, what := range missing {
		p.paragraph(fmt.Sprintf("  [%d] ", i+1), "      ", plain, what)
	}
	if result.HelperNode != "" {
		p.paragraph("", "", plain, "A helper pod ran on "+result.HelperNode+", and was removed.")
	}
}
