package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/report"
)

func TestFixRedactsErrorsThatAreInNoSnapshot(t *testing.T) {
	const said = `the webhook denied {"apiKey":"hunter2"}`
	var out strings.Builder
	r := &fixRun{out: report.NewPrinter(&out, report.ColorNever)}
	r.out.Progress(said)
	r.conclude(finding.Finding{}, repair.Refused, said)
	if got := fmt.Sprint(&out, r.result.Repairs); strings.Count(got, `{"apiKey":"REDACTED"}`) != 3 {
		t.Errorf("got %s", got)
	}
}

func TestSuggestedCommandsRepeatNoCredential(t *testing.T) {
	var flags clusterFlags
	set := pflag.NewFlagSet("doctor", pflag.ContinueOnError)
	flags.bind(set)
	if err := set.Parse([]string{
		"--server", "https://app:hunter2@api.example", "--token", "hunter2",
		"--proxy-url", "http://app:hunter2@proxy.example",
	}); err != nil {
		t.Fatal(err)
	}
	want := "--proxy-url http://app:REDACTED@proxy.example --server https://app:REDACTED@api.example --token TOKEN"
	if got := strings.Join(flags.repeat(), " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
