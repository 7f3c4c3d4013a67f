package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// FindingChange is what doctor --watch prints for each change.
type FindingChange struct {
	Version int `json:"version"`
	snapshot.Origin
	Type ChangeType `json:"type"`
	// Finding is as it was last seen, if it has cleared.
	Finding finding.Finding `json:"finding"`
	// Unseen is that of the look which showed the change.
	Unseen []string `json:"unseen"`
}

// ChangesSince returns how the findings differ from earlier ones. That one has lasted longer is no change.
func (d Diagnosis) ChangesSince(before []finding.Finding) []FindingChange {
	type identity struct {
		cause   string
		subject snapshot.Ref
	}
	key := func(f finding.Finding) identity { return identity{f.Cause, f.Subject} }
	var changes []FindingChange
	for _, change := range Changes(before, d.Findings, key, sameTrouble) {
		changes = append(changes, FindingChange{documentVersion, d.Origin, change.Type, change.Item, d.Unseen})
	}
	return changes
}

func sameTrouble(a, b finding.Finding) bool {
	return a.Severity == b.Severity && a.Confidence == b.Confidence && a.Outlook == b.Outlook &&
		a.Variant == b.Variant && a.DataAtRisk == b.DataAtRisk && a.Harming == b.Harming &&
		a.Fix == b.Fix && (a.First == nil) == (b.First == nil) && slices.Equal(a.Related, b.Related) &&
		timeless(a.Summary) == timeless(b.Summary) && timeless(a.Obstacle) == timeless(b.Obstacle)
}

// amount matches a word that starts with a digit: an age, a count or a size.
var amount = regexp.MustCompile(`(^|[\s(])\d[\w.]*`)

func timeless(text string) string { return amount.ReplaceAllString(text, "${1}N") }

// UnseenSince returns what could not be seen now, and could before.
func UnseenSince(before, now []string) []string {
	return slices.DeleteFunc(slices.Clone(now), func(what string) bool {
		return slices.ContainsFunc(before, func(earlier string) bool { return timeless(earlier) == timeless(what) })
	})
}

// Write writes the change as one line of JSON, or one document of a YAML stream.
func (c FindingChange) Write(w io.Writer, format Format) error { return writeStreamed(w, format, c) }

func (c FindingChange) clock() string { return c.Time.Local().Format(time.TimeOnly) }

// FindingChanges prints a finding that is new or changed in full, and one that has cleared in a line.
func (p *Printer) FindingChanges(changes []FindingChange) {
	for _, c := range changes {
		p.line()
		switch c.Type {
		case Deleted:
			heading, words := paint(good, c.clock()+" cleared:"), fmt.Sprintf("%s of %s", c.Finding.Cause, describeSubject(c.Finding.Subject))
			if c.Finding.DataAtRisk {
				heading, words = paint(wary, c.clock()+" ended:"), words+". Unless its PV was retained, the data is deleted."
			}
			p.paragraph(heading+" ", "  ", plain, words)
			continue
		case Added:
			p.line(paint(strong, c.clock()+" new:"))
		case Modified:
			p.line(paint(strong, c.clock()+" changed:"))
		}
		p.finding(c.Finding)
	}
}

func describeSubject(ref snapshot.Ref) string {
	if ref.Namespace == "" {
		return shortArg(ref)
	}
	return shortArg(ref) + " in " + ref.Namespace
}

// WideChanges is [Printer.Wide] for changes.
func (p *Printer) WideChanges(changes []FindingChange, withHeader bool, aside *Printer) {
	var rows [][]string
	if withHeader {
		rows = append(rows, append([]string{"TIME", "EVENT"}, wideColumns...))
	}
	var standing []finding.Finding
	for _, c := range changes {
		rows = append(rows, append([]string{c.clock(), string(c.Type)}, wideRow(c.Finding)...))
		if c.Type != Deleted {
			standing = append(standing, c.Finding)
		}
	}
	if len(rows) > 0 {
		p.table(rows)
	}
	aside.rescues(standing...)
}
