package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/report"
)

func stuckPVCs(count int) report.Diagnosis {
	var findings []finding.Finding
	for i := range count {
		findings = append(findings, finding.Finding{
			Cause: "deletion-blocked", Severity: finding.Error, Summary: "it has waited\nfor 5m",
			Subject: snapshot.Ref{Kind: snapshot.KindPVC, Namespace: "shop", Name: fmt.Sprint("data-", i)},
		})
	}
	return report.NewDiagnosis(findings, []string{"nodes: you are not allowed to read them"})
}

func inText(d report.Diagnosis) string {
	var out strings.Builder
	report.NewPrinter(&out, report.ColorNever).Diagnosis(d)
	return out.String()
}

func TestManyFindingsStartWithASummary(t *testing.T) {
	if text := inText(stuckPVCs(3)); strings.Contains(text, "SEVERITY") {
		t.Errorf("three findings have a summary:\n%s", text)
	}
	d := stuckPVCs(25)
	summary, details, _ := strings.Cut(inText(d), "\n\n")
	if !strings.HasPrefix(summary, "25 errors found:\nSEVERITY") || strings.Count(summary, "pvc/data-") != 20 ||
		!strings.HasSuffix(summary, "and 5 more: 5 deletion-blocked") || strings.Count(details, "error[") != 25 {
		t.Errorf("got:\n%s", inText(d))
	}

	d.Findings[0].DataAtRisk, d.Findings[0].Fix = true, "unmoor rescue -n shop pvc/data-0"
	before, after, _ := strings.Cut(inText(d), "SEVERITY")
	if !strings.HasPrefix(before, "error[") || !strings.Contains(before, "unmoor rescue") ||
		!strings.Contains(after, "\ndata-at-risk ") || strings.Count(after, "error[") != 24 {
		t.Errorf("want the data that is at risk before the summary:\n%s", inText(d))
	}
}

func TestWideHasOneLineForEachFinding(t *testing.T) {
	d := stuckPVCs(25)
	d.Findings[0].DataAtRisk, d.Findings[0].Fix = true, "unmoor rescue -n shop pvc/data-0"
	var out, aside strings.Builder
	report.NewPrinter(&out, report.ColorNever).Wide(d, report.NewPrinter(&aside, report.ColorNever))
	lines := slices.Collect(strings.Lines(out.String()))
	if len(lines) != 26 || !strings.HasPrefix(lines[1], "data-at-risk  deletion-blocked  shop       pvc/data-0 ") {
		t.Errorf("got:\n%s", &out)
	}
	if !strings.Contains(aside.String(), d.Findings[0].Fix) || !strings.Contains(aside.String(), "not seen: nodes") {
		t.Errorf("beside it:\n%s", &aside)
	}
}

func TestWhatCountsAsAChange(t *testing.T) {
	before, now := stuckPVCs(4), stuckPVCs(5)
	now.Findings[0].Summary, now.Findings[0].Count = "it has waited\nfor 1h6m", 9
	now.Findings[1].DataAtRisk = true
	now.Findings[2].Summary = "it is gone"
	now.Findings = slices.Delete(now.Findings, 3, 4)
	var got []string
	for _, change := range now.ChangesSince(before.Findings) {
		got = append(got, fmt.Sprint(change.Type, " ", change.Finding.Subject.Name))
	}
	if want := []string{"MODIFIED data-1", "MODIFIED data-2", "ADDED data-4", "DELETED data-3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
