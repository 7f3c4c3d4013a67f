package cause_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/dump"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// A cause's fixtures are testdata/ID.txtar, and a driver's are testdata/drivers/PROFILE.txtar.
// Each section is one input:
//
//	-- what the case shows: CAUSE[/CONFIDENCE] ... --
//	#lint, if the input is a manifest
//	#before-drain or #after-drain, if it is a cluster: see drain
//	#says a phrase of the text output
//	#lacks a phrase that must not be in it
//	the input
//
// The causes after the colon are all the findings, in order, or "none".
func TestFixtures(t *testing.T) {
	causes, _ := filepath.Glob("testdata/*.txtar")
	drivers, _ := filepath.Glob("testdata/drivers/*.txtar")
	files := slices.Concat(causes, drivers)
	if len(files) == 0 {
		t.Fatal("no fixtures")
	}
	var shown strings.Builder
	skipped := false
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, section := range archive.Files {
			at := strings.LastIndex(section.Name, ": ")
			ran := false
			t.Run(filepath.Base(file)+"/"+section.Name[:at], func(t *testing.T) {
				ran = true
				shown.WriteString(checkFixture(t, section.Data, strings.Fields(section.Name[at+2:])))
			})
			skipped = skipped || !ran
		}
	}
	if !skipped {
		checkEveryRuleIsShown(t, shown.String())
	}
}

// checkEveryRuleIsShown finds the rules that have no fixture, or that another rule always hides.
func checkEveryRuleIsShown(t *testing.T, shown string) {
	field := regexp.MustCompile(`\{\w+\}`)
	expect := func(id, summary string, advice []finding.Advice) {
		text := summary
		if len(advice) > 0 {
			text = advice[0].Text
		}
		longest := slices.MaxFunc(field.Split(text, -1), func(a, b string) int { return len(a) - len(b) })
		if !strings.Contains(shown, strings.Join(strings.Fields(longest), " ")) {
			t.Errorf("%s: no fixture shows %q", id, text)
		}
	}
	for _, c := range cause.Catalog().Causes() {
		for _, s := range c.Signatures {
			if s.Rank != check.General || len(s.Advice) > 0 {
				expect(c.ID, s.Summary, s.Advice)
			}
		}
		for _, r := range c.AdviceRules {
			expect(c.ID, r.Summary, r.Wording.Advice)
		}
	}
}

var directive = regexp.MustCompile(`(?m)^#(says|lacks) (.*)\n`)

// checkFixture returns the text output on one line.
func checkFixture(t *testing.T, fixture []byte, want []string) string {
	read := explain
	input, isManifest := bytes.CutPrefix(directive.ReplaceAll(fixture, nil), []byte("#lint\n"))
	if isManifest {
		read = lint
	}
	var diagnosis report.Diagnosis
	var out bytes.Buffer
	if printer := report.NewPrinter(&out, report.ColorNever); drainDirective.Match(input) {
		diagnosis = drain(t, string(input))
		printer.Drain(diagnosis)
	} else {
		found := read(t, input)
		diagnosis = report.NewDiagnosis(found.Findings, found.Unseen)
		printer.Diagnosis(diagnosis)
	}

	var got []string
	for i, f := range diagnosis.Findings {
		if i < len(want) && strings.Contains(want[i], "/") {
			got = append(got, fmt.Sprintf("%s/%s", f.Cause, f.Confidence))
		} else {
			got = append(got, f.Cause)
		}
		wantNamespaces(t, f)
		if len(f.Evidence) == 0 || f.Subject.Name == "" {
			t.Errorf("%s has no evidence or no subject", f.Cause)
		}
	}
	if len(got) == 0 {
		got = []string{"none"}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, d := range directive.FindAllStringSubmatch(string(fixture), -1) {
		if strings.Contains(text, d[2]) != (d[1] == "says") {
			t.Errorf("not true: the output %s %q", d[1], d[2])
		}
	}
	if t.Failed() {
		t.Log("\n" + out.String())
	}
	return text
}

func explain(t *testing.T, input []byte) check.Diagnosis {
	t.Helper()
	read, err := dump.Read(t.Context(), []string{dump.Stdin}, bytes.NewReader(input), cause.Catalog())
	if err != nil || read.Damage != nil {
		t.Fatalf("cannot read the fixture: %v %v", err, read.Damage)
	}
	return cause.Catalog().NewPass(read.Snapshot, check.Settings{StuckAfter: check.DefaultStuckAfter, Program: []string{"unmoor"}}).Diagnose()
}

func lint(t *testing.T, input []byte) check.Diagnosis {
	t.Helper()
	file, err := manifest.NewFile(manifest.StdinName, input)
	if err != nil {
		t.Fatal(err)
	}
	facts, err := manifest.Read([]*manifest.File{file}, "")
	if err != nil {
		t.Fatalf("cannot read the fixture: %v", err)
	}
	return cause.Catalog().NewPass(facts, check.Settings{Program: []string{"unmoor"}}).Diagnose()
}

func TestEveryCauseHasAFixture(t *testing.T) {
	for _, c := range cause.Catalog().Causes() {
		fixtures, err := os.ReadFile(filepath.Join("testdata", c.ID+".txtar"))
		if err != nil || !regexp.MustCompile(`(?m)^-- .*: `+c.ID+`\b`).Match(fixtures) {
			t.Errorf("no fixture finds %s: %v", c.ID, err)
		}
	}
}

func TestEverySignatureCanBeFilteredFor(t *testing.T) {
	for _, pattern := range cause.Catalog().Unfiltered() {
		t.Errorf("%s needs no particular word, so it would run on every line of a log", pattern)
	}
}

func BenchmarkNewCatalog(b *testing.B) {
	for b.Loop() {
		if _, err := cause.CatalogWith(nil); err != nil {
			b.Fatal(err)
		}
	}
}
