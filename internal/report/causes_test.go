package report_test

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/provider/driver"
	"github.com/unmoor/unmoor/internal/report"
)

var update = flag.Bool("update", false, "rewrite docs/causes.md and docs/schemas")

func TestCausesPageIsCurrent(t *testing.T) {
	wantPage(t, "causes.md", report.NewCauses("unmoor", cause.Catalog().Causes()...).Markdown())
}

func TestDriversPageIsCurrent(t *testing.T) {
	wantPage(t, "drivers.md", report.DriversPage(driver.All()))
}

func wantPage(t *testing.T, name, want string) {
	t.Helper()
	path := "../../docs/" + name
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil || strings.ReplaceAll(string(got), "\r", "") != want {
		t.Errorf("docs/%s is stale or missing: run make docs", name)
	}
}

func TestCatalogueLeavesNoPlaceholder(t *testing.T) {
	page := report.NewCauses("unmoor", cause.Catalog().Causes()...).Markdown()
	if left := regexp.MustCompile(`.*\{[a-z][A-Za-z]*\}.*`).FindAllString(page, -1); left != nil {
		t.Errorf("placeholders are left in %q", left)
	}
}

func TestPlaceholdersReadNaturally(t *testing.T) {
	page := report.NewCauses("unmoor", &check.Cause{
		ID: "on-fire", Title: "{volume} is on fire", Stage: check.Attach,
		Why:    "{pod} wrote too fast. {node} holds {volume} in /pods/*/<name>.",
		Advice: []finding.Advice{{Text: "Stop {pod}:", Commands: []string{"kubectl -n {namespace} delete pod {pod}"}}},
	}).Markdown()
	for _, want := range []string{
		`**A volume is on fire.** The pod wrote too fast. The node holds the volume in /pods/\*/\<name>.`,
		"Stop the pod:\n\n```sh\nkubectl -n NAMESPACE delete pod POD\n```",
		"Broken link: VolumeAttachment",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
}
