package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/andmore"
)

const (
	// manyFindings is how many take several screens, and so get a summary.
	manyFindings = 4
	// mostSummarized keeps the summary on one screen.
	mostSummarized = 20
)

var (
	summaryColumns = []string{"SEVERITY", "CAUSE", "NAMESPACE", "OBJECT"}
	wideColumns    = slices.Concat(summaryColumns, []string{"NODE", "CONFIDENCE", "OUTLOOK", "SUMMARY"})
)

func summaryRow(f finding.Finding) []string {
	severity := string(f.Severity)
	if f.DataAtRisk {
		severity = "data-at-risk"
	}
	return []string{severity, f.Cause, f.Subject.Namespace, shortArg(f.Subject)}
}

func wideRow(f finding.Finding) []string {
	return append(summaryRow(f), f.Node, string(f.Confidence), string(f.Outlook), f.Summary)
}

// shortArg is the TYPE/NAME that a person would type, or the name of what is no Kubernetes object.
func shortArg(ref snapshot.Ref) string {
	switch ref.Kind {
	case snapshot.KindPVC, snapshot.KindPV, snapshot.KindVolumeAttachment:
		return ref.Kind.Resource().Short + "/" + ref.Name
	case snapshot.KindPath, snapshot.KindInput:
		return ref.Name
	default:
		return ref.Arg()
	}
}

// summary lists the first findings, and counts the rest by cause.
func (p *Printer) summary(d Diagnosis) {
	p.paragraph("", "  ", strong, d.tally()+":")
	listed := min(len(d.Findings), mostSummarized)
	rows := [][]string{slices.Clone(summaryColumns)}
	for _, f := range d.Findings[:listed] {
		rows = append(rows, summaryRow(f))
	}
	p.table(rows)
	if rest := d.Findings[listed:]; len(rest) > 0 {
		p.paragraph("", "  ", plain, andmore.Rest(len(rest))+": "+countByCause(rest))
	}
	p.line()
}

func countByCause(findings []finding.Finding) string {
	var causes []string
	counts := map[string]int{}
	for _, f := range findings {
		if counts[f.Cause]++; counts[f.Cause] == 1 {
			causes = append(causes, f.Cause)
		}
	}
	for i, cause := range causes {
		causes[i] = fmt.Sprintf("%d %s", counts[cause], cause)
	}
	return strings.Join(causes, ", ")
}

// Wide prints one line for each finding. All else goes to aside, so that the lines can be piped.
func (p *Printer) Wide(d Diagnosis, aside *Printer) {
	if len(d.Findings) == 0 {
		aside.conclusion(d, d.caveat())
		return
	}
	rows := [][]string{slices.Clone(wideColumns)}
	for _, f := range d.Findings {
		rows = append(rows, wideRow(f))
	}
	p.table(rows)
	aside.rescues(d.Findings...)
	aside.unseen(d.Unseen)
}

// rescues prints what cannot wait for a second command: how to save the data that is at risk.
func (p *Printer) rescues(findings ...finding.Finding) {
	said := false
	for _, f := range findings {
		if f.DataAtRisk && f.Fix != "" {
			if !said {
				p.paragraph("", "  ", wary, "Data is at risk. "+proviso(f))
			}
			said = true
			p.command("  ", f.Fix)
		}
	}
}
