package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/inventory"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// Volumes is what volumes prints.
type Volumes struct {
	Version int `json:"version"`
	snapshot.Origin
	inventory.Inventory
	// Where words the part of the cluster, such as "in namespace shop".
	Where string `json:"-"`
	// Diagnose is the command that says more of their causes.
	Diagnose string `json:"-"`
}

// NewVolumes returns the document for an inventory.
func NewVolumes(origin snapshot.Origin, all inventory.Inventory) Volumes {
	all.Volumes, all.Unknown, all.Unseen = orEmpty(all.Volumes), orEmpty(all.Unknown), orEmpty(all.Unseen)
	return Volumes{Version: documentVersion, Origin: origin, Inventory: all}
}

// Write writes the volumes as JSON, YAML or names.
func (d Volumes) Write(w io.Writer, format Format) error {
	if format != Name {
		return writeData(w, format, d)
	}
	var names strings.Builder
	for _, v := range d.Volumes {
		names.WriteString(safetext.Line(v.Ref().Arg()) + "\n")
	}
	_, err := io.WriteString(w, names.String())
	return err
}

// SpansNamespaces reports whether its PVCs are in more than one.
func (d Volumes) SpansNamespaces() bool {
	namespaces := map[string]bool{}
	for _, v := range d.Volumes {
		if v.PVC != "" {
			namespaces[v.Namespace] = true
		}
	}
	return len(namespaces) > 1
}

// WriteStreamed writes the volumes as one of many documents: a line of JSON, or a document of YAML.
func (d Volumes) WriteStreamed(w io.Writer, format Format) error { return writeStreamed(w, format, d) }

// Volumes prints the table, the chains that were asked for, and the footer.
func (p *Printer) Volumes(d Volumes, table *VolumeTable) {
	if len(d.Volumes) == 0 {
		none := "No volumes were found "
		if len(d.Unseen) > 0 {
			none = "No volumes could be seen "
		}
		p.paragraph("", "  ", plain, strings.TrimSpace(none+d.Where)+".")
		p.unseen(d.Unseen)
		return
	}
	p.VolumeRows(d, table)
	for _, v := range d.Volumes {
		if v.Chain != nil {
			p.volumeChain(v)
		}
	}
	p.line()
	p.paragraph("", "  ", strong, d.tally())
	p.paragraph("", "  ", plain,
		"Idle capacity: "+describeTotal(d.Idle)+". Released capacity: "+describeTotal(d.Released)+".")
	if d.Idle != nil && d.Idle.Volumes > 0 {
		p.paragraph("", "  ", faint, "An idle volume has no pod now. Its data may still be wanted.")
	}
	if slices.ContainsFunc(d.Volumes, func(v *inventory.Volume) bool { return v.DataAtRisk }) {
		p.paragraph("", "  ", bad,
			"The data of a Terminating PVC may be deleted once its pods stop. Do not stop them yet.")
	}
	if slices.ContainsFunc(d.Volumes, func(v *inventory.Volume) bool { return v.Cause != "" }) {
		p.command("For the causes and what to do: ", d.Diagnose)
	}
	if unknown := headings(table.among(d.Unknown)); len(unknown) > 0 {
		p.paragraph("", "  ", wary,
			"These columns could not be filled where they show ?: "+strings.Join(unknown, ", ")+".")
	}
	p.unseen(d.Unseen)
}

func (p *Printer) volumeChain(v *inventory.Volume) {
	p.line()
	p.chain(v.Chain)
	if len(v.Chain.Branches) == 0 {
		end := "no pod"
		if v.Lacks(inventory.ColumnPods) {
			end = "pods not seen"
		}
		p.line("    └─ ", end)
	}
	if v.Cause != "" {
		p.paragraph("  "+paint(bad, v.Cause+":")+" ", "    ", plain, v.Summary)
	}
}

// tally counts the volumes in each state.
func (d Volumes) tally() string {
	counts := map[inventory.State]int{}
	for _, v := range d.Volumes {
		counts[v.State]++
	}
	var parts []string
	for _, state := range inventory.States {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	return counted(len(d.Volumes), "volume") + ": " + strings.Join(parts, ", ") + "."
}

func describeTotal(total *inventory.Total) string {
	switch {
	case total == nil:
		return "unknown"
	case total.Volumes == 0:
		return "none"
	default:
		return binarySize(total.Bytes) + " in " + counted(total.Volumes, "volume")
	}
}
