package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

func written(t rapid.TB, d report.Diagnosis, format report.Format) string {
	t.Helper()
	var out strings.Builder
	if format == report.Text {
		report.NewPrinter(&out, report.ColorNever).Diagnosis(d)
	} else if err := d.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func diagnosisOf(findings ...finding.Finding) report.Diagnosis {
	return report.NewDiagnosis(findings, nil)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestManyPodsStayReadable(t *testing.T) {
	f := finding.Finding{
		Cause: "on-fire", Severity: finding.Error, Confidence: finding.Likely, Outlook: finding.Act, Count: 731,
		Chain: &finding.Chain{Links: []string{"claim shop/media"}},
	}
	for i := range 200 {
		pod := snapshot.Ref{Kind: snapshot.KindPod, Namespace: "shop", Name: fmt.Sprintf("web-7d4b9c6f8-%05d", i)}
		f.Related = append(f.Related, pod)
		f.Chain.Branches = append(f.Chain.Branches, finding.Branch{Node: fmt.Sprint("node-", i%40), Attachment: "attached", Pod: pod.Name, Status: "Running"})
	}
	f.Chain.Branches[150].Attachment, f.Chain.Branches[150].Broken = "blocked", true

	text := written(t, diagnosisOf(f), report.Text)
	wantAll(t, text, "seen 731 times", "blocked  ✗ web-7d4b9c6f8-00150", "40 nodes  attached → 195 more pods", "200 pods:", "shop/web-7d4b9c6f8-00007", "192 more")
	lines := strings.Split(text, "\n")
	for _, line := range lines {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	if len(lines) > 24 {
		t.Errorf("%d lines do not fit a screen:\n%s", len(lines), text)
	}
	for _, format := range []report.Format{report.JSON, report.YAML, report.HTML} {
		wantAll(t, written(t, diagnosisOf(f), format), "web-7d4b9c6f8-00199")
	}
}

func TestTallyEndsManyFindings(t *testing.T) {
	bad, wary := finding.Finding{Severity: finding.Error}, finding.Finding{Severity: finding.Warning}
	if text := written(t, diagnosisOf(bad, bad, wary), report.Text); !strings.HasSuffix(text, "\n2 errors and 1 warning found. Start with the first.\n") {
		t.Errorf("no tally ends:\n%s", text)
	}
	if text := written(t, diagnosisOf(bad), report.Text); strings.Contains(text, "found") {
		t.Errorf("one finding needs no tally:\n%s", text)
	}
}

func TestCommandsAndPathsStayWhole(t *testing.T) {
	path := "/var/lib/kubelet/pods/" + strings.Repeat("0123456789-", 9)
	const collect = "kubectl get leases -n kube-node-lease -o yaml"
	d := diagnosisOf(finding.Finding{Summary: "see " + path + " now", Fix: "unmoor rm --allow lossy " + path})
	d.Unseen = []string{"what happened later. For a better clock, add " + collect}
	wantAll(t, written(t, d, report.Text), "\n  "+path+"\n", "unmoor rm --allow lossy "+path+"\n", collect+"\n")
}

func TestWhenClaimsNoMoreThanTheInput(t *testing.T) {
	instant := time.Date(2026, 3, 12, 3, 14, 7, 0, time.UTC)
	for want, when := range map[string]snapshot.LogTime{
		`,"when":{"time":"2026-03-12T03:14:07Z"}`: {Time: instant.In(time.FixedZone("", 3600))},
		`,"when":{"stamp":"2026-03-12 03:14:07"}`: {Time: instant, Input: "driver.log"},
		`,"when":{"stamp":"Mar 12 03:14:07"}`:     {Time: instant.AddDate(-2026, 0, 0), Input: "kubelet.log"},
		`,"when":{"ageSeconds":90}`:               {Age: 90 * time.Second, Input: "events.txt"},
		``:                                        {Input: "paste.txt", Line: 3},
	} {
		got, err := json.Marshal(finding.Evidence{When: when})
		if want = `{"source":"","text":""` + want + `}`; err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func TestTimelineOrdersEachClockApart(t *testing.T) {
	aged := func(input string, age time.Duration) finding.Evidence {
		return finding.Evidence{When: snapshot.LogTime{Age: age, Input: input}}
	}
	d := diagnosisOf(finding.Finding{Evidence: []finding.Evidence{aged("a", 4*time.Minute), aged("b", 20*time.Minute), aged("a", 30*time.Minute)}})
	_, rest, _ := strings.Cut(written(t, d, report.HTML), `id="timeline"`)
	for _, next := range []string{"events in a", "26m in all", "<b>30m ago", "<b>4m ago</b><small>26m later", "events in b", "<b>20m ago"} {
		var found bool
		if _, rest, found = strings.Cut(rest, next); !found {
			t.Fatalf("%q is missing, or out of order", next)
		}
	}
}

// awkward is text made of what terminals obey, and what YAML reads as something else.
var awkward = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
		"\x1b[2J", "\x1b]0;x\a", "\u009b", "\u0085", "\u202e", "\u2066", "\u061c", "\u2028", "\ufeff", "\x7f", "\x00", "\xff", "\r", "\t", "\n",
		"a", " ", ": ", " #", `\`, `"`, "'", "no", "On", "y", "null", "true", "~", "1:30", "0o7", "1e3", "2026-03-12", "<<", "---",
	})), 0, 4).Draw(t, "parts"), "")
})

func diagnosisWith(text string) report.Diagnosis {
	pod := snapshot.Ref{Kind: snapshot.KindPod, Namespace: text, Name: text}
	f := finding.Finding{
		Subject: pod, Related: []snapshot.Ref{pod}, Summary: text, Why: text, Fix: text, Obstacle: text, FixedIn: text, Count: 2,
		Evidence: []finding.Evidence{{Source: text, Text: text, When: snapshot.LogTime{Age: time.Minute, Input: text}}},
		Advice:   []finding.Advice{{Text: text, Commands: []string{text}, Manifest: text}},
		First:    &finding.Advice{Text: text, Commands: []string{text}},
		Chain:    &finding.Chain{Links: []string{text}, Branches: []finding.Branch{{Node: text, Attachment: text, Pod: text, Status: text, Note: text}}},
	}
	return report.NewDiagnosis([]finding.Finding{f}, []string{text})
}

func TestNoFormatPassesAControlCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := diagnosisWith(awkward.Draw(t, "text"))
		for _, format := range []report.Format{report.Text, report.JSON, report.YAML, report.HTML} {
			out := written(t, d, format)
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool {
				return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
			}) {
				t.Fatalf("%s passed one", format)
			}
		}
	})
}

func TestYAMLIsTheJSONDocument(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkward.Draw(t, "text")
		d := diagnosisWith(text)
		var fromJSON, fromYAML struct{ Findings, Unseen []any }
		if err := json.Unmarshal([]byte(written(t, d, report.JSON)), &fromJSON); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(written(t, d, report.YAML)), &fromYAML); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(fromJSON, fromYAML); diff != "" {
			t.Fatal(diff)
		}
		if utf8.ValidString(text) && fromJSON.Unseen[0] != text {
			t.Fatalf("read back %q", fromJSON.Unseen[0])
		}
	})
}

func TestAManualOverrideComesAfterWhatToCheckFirst(t *testing.T) {
	for fix, want := range map[string]string{
		"unmoor fix node/a --fenced a":    "Only once you have seen that the machine is off",
		"unmoor fix pv/data --released a": "Only if you know that nothing on that node uses the disk",
	} {
		for _, format := range []report.Format{report.Text, report.HTML} {
			if before, _, found := strings.Cut(written(t, diagnosisOf(finding.Finding{Fix: fix}), format), fix); !found || !strings.Contains(before, want) {
				t.Errorf("%s: %q does not follow %q", format, fix, want)
			}
		}
	}
}

func TestANewlineInANameStaysTextInHTML(t *testing.T) {
	d := diagnosisWith("one\ntwo")
	d.Findings[0].Advice[0].Manifest = "spec:\n  replicas: 1\n"
	d.Host = &report.Host{Name: "one\ntwo"}
	page := written(t, d, report.HTML)
	if strings.Contains(page, "one\ntwo") {
		t.Errorf("a name is broken over two lines:\n%s", page)
	}
	wantAll(t, page, safetext.Line("one\ntwo"), "spec:\n  replicas: 1\n")
}
