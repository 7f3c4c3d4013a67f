package docs_test

import (
	"os"
	"strings"
	"testing"
)

func TestDocumentsNameTheClusterAndTheTime(t *testing.T) {
	serveCluster(t, readFile(t, exampleDump))
	enterWorkspace(t)
	config, err := os.ReadFile(os.Getenv("KUBECONFIG"))
	must(t, err)
	_, host, _ := strings.Cut(string(config), `"http://`)
	host, _, _ = strings.Cut(host, `"`)
	const context, time = `"context": "test"`, `"time": "2026-12-25T08:24:45Z"`
	server, withCredentials := `"server": "http://`+host+`"`, " --server http://admin:hunter@"+host+"?token=hunter"
	unmoor(t, "", "bundle", "-f", "saved.tar.gz")

	for _, c := range []struct {
		command string
		shows   []string
		lacks   string
	}{
		{"doctor -o json", []string{context, server, time}, "hunter"},
		{"doctor -o html", []string{"<code>test</code>", host, "2026-12-25 08:24:45Z"}, "hunter"},
		{"doctor --preflight -o json", []string{server, time}, "hunter"},
		{"fix --all --dry-run -o json", []string{server, time}, "hunter"},
		{"rescue -n default --all --dry-run -o json", []string{server, time}, "hunter"},
		{"explain saved.tar.gz -o json", []string{context, time}, host},
		{"explain saved.tar.gz -o html", []string{"<code>test</code>", "2026-12-25 08:24:45Z"}, host},
		{"explain " + exampleDump + " -o json", []string{`"findings"`}, "\n  \"time\""},
		{"doctor -o json" + withCredentials, []string{server}, context},
		{"fix --all --dry-run -o json" + withCredentials, []string{server}, "hunter"},
	} {
		got := unmoor(t, "", strings.Fields(c.command)...)
		for _, want := range c.shows {
			if !strings.Contains(got.stdout, want) || strings.Contains(got.stdout+got.stderr, c.lacks) {
				t.Errorf("%s: want %s, and no %q:\n%s%s", c.command, want, c.lacks, got.stdout, got.stderr)
			}
		}
	}
}
