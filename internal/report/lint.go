package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/unmoor/unmoor/internal/model/finding"
)

// Lint is a diagnosis of manifests. Each of its findings has a Location, unless it is about a live object.
type Lint struct {
	Diagnosis
	// Rules are the causes that were looked for.
	Rules Causes
}

// Write writes the findings for a program.
func (l Lint) Write(w io.Writer, format Format) error {
	switch format {
	case SARIF:
		return writeJSON(w, l.sarif())
	case GitHub:
		return l.writeAnnotations(w)
	default:
		return l.Diagnosis.Write(w, format)
	}
}

// Lint prints each finding as a compiler would. What holds for several is said of the first.
func (p *Printer) Lint(l Lint) {
	said := remarks{}
	for i, f := range l.Findings {
		if i > 0 {
			p.line()
		}
		p.located(f)
		if f.First != nil {
			p.advice("first", []finding.Advice{*f.First})
		}
		p.guidance(said.omit(f))
	}
	p.conclusion(l.Diagnosis, "")
	if len(l.Findings) > 1 {
		p.line()
		p.line(paint(strong, l.tally()+"."))
	}
}

// located wraps nothing, since editors and grep take a finding to be one line.
func (p *Printer) located(f finding.Finding) {
	place := ""
	if f.Location != nil {
		place = paint(strong, f.Location.String()) + ": "
	}
	p.line(place, heading(f), paint(strong, f.Summary))
	if f.Location != nil && f.Location.Template != "" {
		p.line(label(strong, "from"), paint(plain, f.Location.Template))
	}
	if via := onlyVia(f); via != "" {
		p.line(label(strong, "via"), paint(plain, via))
	}
	if f.ManagedBy != "" {
		p.line(label(strong, "owner"), paint(plain, f.ManagedBy))
	}
	prefix := label(strong, "seen")
	for _, evidence := range f.Evidence {
		p.line(prefix, paint(faint, evidence.Source+":"), " ", paint(plain, evidence.Text))
		prefix = margin
	}
	prefix = label(strong, "in")
	for _, place := range f.Reaches {
		p.line(prefix, paint(plain, describePlace(place)))
		prefix = margin
	}
}

// onlyVia returns what the finding's object was built through, unless its places say that.
func onlyVia(f finding.Finding) string {
	if f.Location == nil || len(f.Reaches) > 0 {
		return ""
	}
	return f.Location.Via
}

// reached names a place's object, and the way to it.
func reached(place finding.Place) string {
	object := string(place.Object.Kind) + " " + place.Object.String()
	switch {
	case place.Location == nil:
		return object + ", managed by " + place.ManagedBy
	case place.Location.Via != "":
		return object + ", via " + place.Location.Via
	}
	return object
}

func describePlace(place finding.Place) string {
	if place.Location == nil {
		return reached(place)
	}
	return place.Location.String() + ": " + reached(place)
}

// remarks holds what has been said of each cause.
type remarks map[[2]string]bool

// omit returns f without the guidance that an earlier finding of its cause has given.
func (r remarks) omit(f finding.Finding) finding.Finding {
	repeats := func(text string) bool {
		key := [2]string{f.Cause, text}
		before := r[key]
		r[key] = true
		return before
	}
	given := func(advice finding.Advice) bool { return repeats(fmt.Sprint(advice)) }
	if repeats(f.Why) {
		f.Why = ""
	}
	if repeats(f.Avoid) {
		f.Avoid = ""
	}
	f.Advice, f.Prevent = slices.DeleteFunc(slices.Clone(f.Advice),
		given), slices.DeleteFunc(slices.Clone(f.Prevent), given)
	return f
}

// account is a finding's summary with its template and evidence, for a form that has one text for all three.
func account(f finding.Finding) []string {
	lines := []string{capital(f.Summary) + "."}
	if f.Location != nil && f.Location.Template != "" {
		lines = append(lines, "Rendered from "+f.Location.Template)
	}
	if via := onlyVia(f); via != "" {
		lines = append(lines, "Built via "+via)
	}
	if f.ManagedBy != "" {
		lines = append(lines, "Managed by "+f.ManagedBy)
	}
	for _, evidence := range f.Evidence {
		lines = append(lines, evidence.Source+": "+evidence.Text)
	}
	for _, place := range f.Reaches {
		lines = append(lines, "In "+describePlace(place))
	}
	if f.First != nil {
		lines = append(append(lines, f.First.Text), f.First.Commands...)
	}
	if f.Fix != "" {
		lines = append(lines, "Fix: "+f.Fix)
	}
	return lines
}
