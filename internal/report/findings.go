package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/draining"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Diagnosis is what explain and doctor print.
type Diagnosis struct {
	Version int `json:"version"`
	snapshot.Origin
	Findings []finding.Finding `json:"findings"`
	Checked  snapshot.Checked  `json:"checked"`
	// NothingExamined is set if the lack of findings says nothing of any volume.
	NothingExamined *finding.Advice `json:"nothingExamined,omitempty"`
	Unseen          []string        `json:"unseen"`
	// Host is what scan looked at.
	Host *Host `json:"host,omitempty"`
	// Drain is the answer of doctor --before-drain or --after-drain.
	Drain *draining.Outcome `json:"drain,omitempty"`
}

// NewDiagnosis returns the document for these findings.
func NewDiagnosis(findings []finding.Finding, unseen []string) Diagnosis {
	return Diagnosis{Version: documentVersion, Findings: orEmpty(findings), Unseen: orEmpty(unseen)}
}

// Write writes the diagnosis as JSON, YAML or HTML.
func (d Diagnosis) Write(w io.Writer, format Format) error {
	if format == HTML {
		return d.writeHTML(w)
	}
	return writeData(w, format, d)
}

// Diagnosis prints each finding in full, and what could not be seen. Many findings get a summary first, which only
// one whose data is at risk precedes.
func (p *Printer) Diagnosis(d Diagnosis) {
	if d.Host != nil {
		p.host(d.Host)
	}
	p.findings(d)
	p.conclusion(d, d.caveat())
	if len(d.Findings) > 1 {
		p.line()
		p.paragraph("", "  ", strong, d.tally()+". Start with the first.")
	}
}

func (p *Printer) findings(d Diagnosis) {
	summaryAt := 0
	if len(d.Findings) > 0 && d.Findings[0].DataAtRisk {
		summaryAt = 1
	}
	for i, f := range d.Findings {
		if i > 0 {
			p.line()
			if before := d.Findings[i-1]; f.Cause == before.Cause && f.Why == before.Why {
				f.Why = "As above."
			}
		}
		if i == summaryAt && len(d.Findings) >= manyFindings {
			p.summary(d)
		}
		p.finding(f)
	}
}

// tally sums the diagnosis up in a few words.
func (d Diagnosis) tally() string {
	warnings := 0
	for _, f := range d.Findings {
		if f.Severity == finding.Warning {
			warnings++
		}
	}
	switch errors := len(d.Findings) - warnings; {
	case errors > 0 && warnings > 0:
		return fmt.Sprintf("%s and %s found", counted(errors, "error"), counted(warnings, "warning"))
	case errors > 0:
		return counted(errors, "error") + " found"
	case warnings > 0:
		return counted(warnings, "warning") + " found"
	case d.NothingExamined != nil:
		return "No volume was examined"
	case len(d.Unseen) > 0:
		return "No volume trouble found in what could be seen"
	default:
		return "No volume trouble found"
	}
}

// endsInCommand matches a sentence whose last words are a command to run.
var endsInCommand = regexp.MustCompile(`^(.*?(?::| add| run)) ((?:sudo )?(?:kubectl|unmoor) (?:\S*[^\s,.;:] )*\S*[^\s.])$`)

func (p *Printer) unseen(unseen []string) {
	if len(unseen) > 0 {
		p.line()
	}
	p.Unseen(unseen)
}

// Unseen prints what could not be read.
func (p *Printer) Unseen(unseen []string) {
	for _, what := range unseen {
		command := ""
		if match := endsInCommand.FindStringSubmatch(what); match != nil && shownWidth("not seen: "+what) > p.width {
			what, command = match[1], match[2]
		}
		p.paragraph(paint(wary, "not seen:")+" ", "  ", plain, what)
		if command != "" {
			p.command("    ", command)
		}
	}
}

var outlooks = map[finding.Outlook]string{
	finding.Restore: "data is gone, and must be restored",
	finding.Act:     "it will not clear by itself",
	finding.Upgrade: "a known bug",
	finding.Collect: "more evidence is needed",
	finding.Wait:    "it should clear by itself",
}

func describeOutlook(f finding.Finding) string {
	if f.FixedIn != "" {
		return outlooks[f.Outlook] + ", fixed in " + f.FixedIn
	}
	if f.MayClear != "" {
		return "it may clear when " + f.MayClear
	}
	return outlooks[f.Outlook]
}

func (p *Printer) finding(f finding.Finding) {
	p.headline(f)
	p.related(f)
	for _, evidence := range f.Evidence {
		where := evidence.Source
		if evidence.Count > 1 {
			where += fmt.Sprintf(" (%d times)", evidence.Count)
		}
		p.line("  ", paint(faint, where))
		p.paragraph("    ", "    ", plain, evidence.Text)
	}
	if len(f.Evidence) > 0 {
		p.line()
	}
	p.guidance(f)
}

// guidance prints why the trouble came about, and what to do and not to do.
func (p *Printer) guidance(f finding.Finding) {
	if f.Why != "" {
		p.paragraph(label(strong, "why"), margin, plain, f.Why)
	}
	if f.Waiting.On != "" {
		p.paragraph(label(strong, "now"), margin, plain, f.Waiting.Text)
	}
	if first := proviso(f); first != "" {
		p.paragraph(label(good, "fix"), margin, wary, first)
		p.command(margin+"  ", f.Fix)
	} else if f.Fix != "" {
		p.command(label(good, "fix"), f.Fix)
	}
	if f.Obstacle != "" {
		p.paragraph(label(wary, "note"), margin, plain, f.Obstacle)
	}
	p.advice("do", f.Advice)
	p.advice("later", f.Prevent)
	if f.Avoid != "" {
		p.paragraph(label(bad, "avoid"), margin, plain, f.Avoid)
	}
}

// heading is what comes before a finding's summary.
func heading(f finding.Finding) string {
	style := bad
	if f.Severity != finding.Error {
		style = wary
	}
	return paint(style, fmt.Sprintf("%s[%s]", f.Severity, f.Cause)) + ": "
}

// headline prints what the trouble is, how sure that is, and where the chain breaks.
func (p *Printer) headline(f finding.Finding) {
	p.paragraph(heading(f), "  ", strong, f.Summary)
	facts := fmt.Sprintf("%s; %s", f.Confidence, describeOutlook(f))
	if f.Count > 1 {
		facts += fmt.Sprintf("; seen %d times", f.Count)
	}
	p.paragraph("  ", "  ", faint, "("+facts+")")
	p.line()
	if f.Chain != nil {
		p.chain(f.Chain)
		p.line()
	}
	if f.First != nil {
		p.advice("first", []finding.Advice{*f.First})
		p.line()
	}
}

func (p *Printer) advice(word string, advice []finding.Advice) {
	prefix := label(strong, word)
	for i, one := range advice {
		number, indent := "", margin
		if len(advice) > 1 {
			number, indent = fmt.Sprintf("%d. ", i+1), margin+"   "
		}
		p.paragraph(prefix+number, indent, plain, one.Text)
		prefix = margin
		for _, command := range one.Commands {
			p.command(indent+"  ", command)
		}
		for line := range strings.Lines(one.Manifest) {
			p.command(indent+"  ", strings.TrimSuffix(line, "\n"))
		}
	}
}

// proviso is what must be true before a command is run that gives the user's word.
func proviso(f finding.Finding) string {
	switch command := f.Fix; {
	case f.DataAtRisk:
		return "If the deletion was a mistake, run this now, and do not stop its pods:"
	case strings.Contains(command, " --fenced "):
		return "Only once you have seen that the machine is off, and will stay off:"
	case strings.Contains(command, " --released "):
		return "Only if you know that nothing on that node uses the disk:"
	}
	return ""
}
