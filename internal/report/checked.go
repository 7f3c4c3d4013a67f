package report

import (
	"strings"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/invocation"
)

// describeChecked says in one sentence what was examined.
func describeChecked(c snapshot.Checked) string {
	var parts []string
	add := func(n int, noun string, evenIfNone bool) {
		if n > 0 || evenIfNone {
			parts = append(parts, counted(n, noun))
		}
	}
	add(c.Workloads, "workload", false)
	add(c.Pods, "pod", false)
	add(c.PVCs, "PVC", false)
	add(c.PVs, "PV", false)
	add(c.Attachments, "VolumeAttachment", false)
	add(c.Classes, "StorageClass", false)
	add(c.Nodes, "node", false)
	add(c.Mounts, "mount", c.InspectedNodes > 0)
	add(c.Events, "event", false)
	add(c.LogLines, "log line", false)

	list := "no objects"
	if last := len(parts) - 1; last > 0 {
		list = strings.Join(parts[:last], ", ") + " and " + parts[last]
	} else if last == 0 {
		list = parts[0]
	}
	if c.Files > 0 {
		list += " in " + counted(c.Files, "file")
	}
	if c.PassedOver > 0 {
		list += ". Passed over " + counted(c.PassedOver, "file") + " with no Kubernetes objects"
	}
	return "Checked " + list + "."
}

// caveat says what an all-clear leaves open, if the nodes' own state was not seen.
func (d Diagnosis) caveat() string {
	if len(d.Findings) > 0 || d.NothingExamined != nil || d.Checked.InspectedNodes > 0 {
		return ""
	}
	return "Mounts were not examined. To examine a node's, run there: " + invocation.OnNode("scan")
}

// conclusion ends a result with what was and was not examined, and the tally where no finding speaks for itself.
func (p *Printer) conclusion(d Diagnosis, caveat string) {
	switch nothing := d.NothingExamined; {
	case len(d.Findings) > 0:
		p.line()
	case nothing != nil:
		p.paragraph("", "", wary, nothing.Text)
		for _, command := range nothing.Commands {
			p.command("  ", command)
		}
	default:
		p.line(d.tally(), ".")
	}
	p.checked(d)
	if caveat != "" {
		p.paragraph("", "  ", plain, caveat)
	}
	p.unseen(d.Unseen)
}

func (p *Printer) checked(d Diagnosis) { p.paragraph("", "  ", faint, describeChecked(d.Checked)) }
