package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// Repairs is what fix and rescue print. Its findings are those that the command started from.
type Repairs struct {
	Diagnosis
	// Context is the kubectl context that was acted on.
	Context string           `json:"context"`
	Repairs []repair.Outcome `json:"repairs"`
	// Remaining are the findings that still stand.
	Remaining []finding.Finding `json:"remaining"`
}

// Record adds an outcome, and prints it.
func (r *Repairs) Record(p *Printer, o repair.Outcome) {
	o.Reason = safetext.Redact(o.Reason) // a refusal before the plan starts may quote the API server
	r.Repairs = append(r.Repairs, o)
	p.Outcome(o)
}

// Has reports whether a plan has ended in one of these ways.
func (r *Repairs) Has(results ...repair.Result) bool {
	return slices.ContainsFunc(r.Repairs, func(o repair.Outcome) bool { return slices.Contains(results, o.Result) })
}

// WriteJSON writes the repairs for a program.
func (r Repairs) WriteJSON(w io.Writer) error {
	r.Repairs, r.Remaining = orEmpty(r.Repairs), orEmpty(r.Remaining)
	return writeJSON(w, r)
}

// Plans prints each finding with what fix would do about it, and where.
func (p *Printer) Plans(d Diagnosis, where string) {
	if len(d.Findings) == 0 {
		p.Diagnosis(d)
		return
	}
	for _, f := range d.Findings {
		if len(f.Plan) == 0 {
			p.finding(f)
			p.line()
			continue
		}
		p.Plan(f, where)
	}
	p.checked(d)
	p.unseen(d.Unseen)
	p.line()
}

// Plan prints one finding and its plan.
func (p *Printer) Plan(f finding.Finding, where string) {
	p.headline(f)
	p.line("  ", paint(strong, "Plan"), ", ", paint(strong, where), ":")
	for i, step := range f.Plan {
		summary, style := step.Summary, wary
		if step.Fallback {
			summary = "Only if that fails: " + summary
		}
		if step.Risk == finding.Safe {
			style = good
		}
		p.paragraph(fmt.Sprintf("  %d. %s ", i+1, paint(style, "["+string(step.Risk)+"]")), "     ", plain, summary)
	}
	p.line()
	if len(f.Prevent) > 0 {
		p.advice("later", f.Prevent)
		p.line()
	}
}

// NoRepair ends a run whose findings have no plan, so that their advice is not taken for work done.
func (p *Printer) NoRepair(d Diagnosis) {
	reason := "fix has no repair for this"
	if len(d.Unseen) > 0 {
		reason += " from what it could see"
	}
	p.paragraph(paint(wary, "not fixed")+": ", "  ", plain, reason+". Nothing was changed. What to do next is above.")
}

// Outcome prints how one plan ended, and what to run next.
func (p *Printer) Outcome(o repair.Outcome) {
	style := bad
	switch o.Result {
	case repair.Done, repair.Cleared:
		style = good
	case repair.Planned, repair.Refused, repair.Partial:
		style = wary
	case repair.RolledBack, repair.Failed:
	}
	heading := string(o.Result)
	if o.StillStarting {
		style, heading = wary, "timed out" // "failed" would invite a rollback
	}
	p.paragraph(paint(style, heading)+": ", "  ", plain, o.Reason)
	for _, move := range o.Quarantined {
		p.paragraph(label(wary, "kept"), margin, plain, fmt.Sprintf("What was at %s is in %s, on %s.", move.From, move.To, move.Node))
	}
	for _, loss := range o.LostWrites {
		p.paragraph(label(bad, "lost"), margin, plain, loss.String())
	}
	prefix := label(strong, "next")
	for _, command := range o.Next {
		p.command(prefix, command)
		prefix = margin
	}
}

// Remaining prints the findings that outlasted the repairs.
func (p *Printer) Remaining(findings []finding.Finding) {
	for _, f := range findings {
		p.paragraph(paint(wary, "remains")+"["+paint(plain, f.Cause)+"]: ", "  ", plain, f.Summary)
	}
}
