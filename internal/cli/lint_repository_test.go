package cli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/report"
)

// repositoryParts stand for whole files in the archives.
var repositoryParts = strings.NewReplacer(
	"WEB\n", webOnData, "DATA\n", "apiVersion: v1\n"+dataClaim,
	"DEFAULT\n", strings.Replace(webOnData, "strategy: {type: RollingUpdate}", "replicas: 1", 1),
	"RECREATE\n", strings.Replace(webOnData, "RollingUpdate", "Recreate", 1),
)

// inRepository makes the working directory one with an archive's files. A file named DIR/CHART is the sample chart.
func inRepository(t *testing.T, archive *txtar.Archive, server string) map[string]string {
	t.Helper()
	files := map[string]string{".git/HEAD": ""}
	for _, f := range archive.Files {
		if dir, isChart := strings.CutSuffix(f.Name, "CHART"); isChart {
			for _, part := range txtar.Parse([]byte(sampleChart)).Files {
				files[dir+part.Name] = strings.ReplaceAll(string(part.Data), "NAME", filepath.Base(dir))
			}
		} else {
			files[f.Name] = strings.ReplaceAll(repositoryParts.Replace(string(f.Data)), "SERVER", server)
		}
	}
	inDirectoryOf(t, files)
	return files
}

const sampleChart = `-- Chart.yaml --
{apiVersion: v2, name: NAME, version: 1.0.0}
-- values.yaml --
mode: ReadWriteOnce
-- templates/NOTES.txt --
Visit: {{ .Release.Name }}: now
-- templates/app.yaml --
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ .Release.Name }}-{{ .Chart.Name }}}
spec:
  accessModes: [{{ .Values.mode }}]
---
{{- "" }}apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
spec:
  replicas: {{ .Values.replicas | default 1 }}
  {{- with .Values.strategy }}
  strategy:
    type: {{ . }}
  {{- end }}
  template:
    spec:
      volumes:
        - name: v
          persistentVolumeClaim:
            claimName: {{ .Values.claim | default (print .Release.Name "-" .Chart.Name) }}
`

// TestLintRepositories runs the command on the first line of each archive. The lines after it are all that it reports:
// each finding, the places that it reaches, part of each thing not seen, and the files that it edits.
func TestLintRepositories(t *testing.T) {
	archives, err := filepath.Glob("testdata/repositories/*.txtar")
	if err != nil || len(archives) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	for _, name := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				t.Errorf("lint asked for %s", r.URL)
			}))
			defer server.Close()
			files := inRepository(t, archive, server.URL)
			lines := strings.Split(strings.TrimSpace(string(archive.Comment)), "\n")
			r := unmoor(t, "", append(strings.Fields(lines[0]), "-o", "json")...)
			var document report.Diagnosis
			if err := json.Unmarshal([]byte(r.stdout), &document); err != nil {
				t.Fatalf("%v: %+v", err, r)
			}
			got := describeLint(document)
			for _, name := range slices.Sorted(maps.Keys(files)) {
				if now, _ := os.ReadFile(name); string(now) != files[name] {
					got = append(got, "edited "+name)
				}
			}
			for i, want := range lines[1:min(len(lines), len(got)+1)] {
				if label, part, _ := strings.Cut(want, "…"); part != "" && strings.HasPrefix(got[i], label) && strings.Contains(got[i], part) {
					got[i] = want
				}
			}
			if diff := cmp.Diff(lines[1:], got); diff != "" {
				t.Errorf("-want +got:\n%s\n%s", diff, r.stderr)
			}
		})
	}
}

func describeLint(d report.Diagnosis) []string {
	lines := []string{}
	for _, f := range d.Findings {
		lines = append(lines, fmt.Sprintf("%s %s", f.Location, f.Cause))
		if f.Reaches == nil {
			f.Reaches = []finding.Place{{Object: f.Subject, Location: f.Location}}
		}
		for _, place := range f.Reaches {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("  %s via %s", place.Object, place.Location.Via), " via "))
		}
		if f.Obstacle != "" {
			lines = append(lines, "  no fix: "+f.Obstacle)
		}
	}
	for _, what := range d.Unseen {
		lines = append(lines, "unseen: "+what)
	}
	if d.Checked.PassedOver > 0 {
		lines = append(lines, fmt.Sprint("passed over ", d.Checked.PassedOver))
	}
	return lines
}

func TestLintStillNamesABrokenManifest(t *testing.T) {
	for name, broken := range map[string]string{
		"app.yaml": webOnData + " x: [\n", "app.json": `{"kind": "Pod", "metadata": {,}}`, "two.yaml": webOnData + dataClaim,
	} {
		for _, kustomization := range []string{"", "resources: [" + name + "]", "patches: [{path: " + name + "}]"} {
			inDirectoryOf(t, map[string]string{name: broken, "kustomization.yaml": kustomization})
			unmoor(t, "", "lint", ".").wantCannotRun(t, name+":")
		}
	}
	for _, name := range []string{"ci.yaml", "kustomization.yaml"} {
		inDirectoryOf(t, map[string]string{name: "a: 1\n b: 2\n"})
		unmoor(t, "", "lint", ".", name).wantCannotRun(t, name+":2:3: not valid YAML")
	}
}

func TestLintReadsNothingOutsideTheRepository(t *testing.T) {
	inDirectoryOf(t, map[string]string{
		"outside.yaml": webDeadlock, "repo/.git/HEAD": "", "repo/kustomization.yaml": "resources: [../outside.yaml]",
	})
	unmoor(t, "", "lint", "repo").wantLint(t, 0, "overlay repo, which cannot be built: outside.yaml is outside")

	inDirectoryOf(t, map[string]string{
		"outside.yaml": webDeadlock, "repo/.git/HEAD": "", "repo/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
		"repo/templates/all.yaml": `{{ .Files.Get "link" }}`,
	})
	if err := os.Symlink("../outside.yaml", "repo/link"); err != nil {
		t.Fatal(err)
	}
	unmoor(t, "", "lint", "repo").wantLint(t, 0, "outside.yaml is outside the repository")
}

func TestKustomizePatchesMendARenamingOverlay(t *testing.T) {
	const overlay = "resources: [../base]\nnamePrefix: prod-\nnamespace: shop\n"
	inDirectoryOf(t, map[string]string{
		"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": webOnData + "---\napiVersion: v1\n" + dataClaim,
		"prod/kustomization.yaml": overlay,
	})
	patches := unmoor(t, "", "lint", "--kustomize", "prod").stdout
	for name, content := range map[string]string{"fix.yaml": patches, "kustomization.yaml": overlay + "patches: [{path: fix.yaml}]"} {
		if err := os.WriteFile(filepath.Join("prod", name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if r := unmoor(t, "", "lint", "prod"); r.code != 0 || strings.Contains(r.stdout, "not seen") {
		t.Errorf("with the patches\n%s\ngot %+v", patches, r)
	}
}

func TestLintOfHelmsDryRun(t *testing.T) {
	const (
		status = "Release \"a\" has been upgraded. Happy Helming!\nNAME: a\nLAST DEPLOYED: Fri 10:00:00\nSTATUS: pending-upgrade\n" +
			"HOOKS:\n---\nkind: ConfigMap\nmetadata: {name: hook}\nMANIFEST:\n---\n"
		notes = "\nNOTES:\n1. Get the URL: run\n\texport A=$(kubectl get -o go-template='{{ .a }}')\n---\n* café\n"
	)
	unmoor(t, status+webDeadlock+notes, "lint").wantLint(t, 1, "stdin:15:3: error[rollout-deadlock]")
	r := unmoor(t, status+webDeadlock+notes, "lint", "--fix")
	if r.code != 0 || !strings.HasPrefix(r.stdout, status) || !strings.HasSuffix(r.stdout, notes) || !strings.Contains(r.stdout, "maxSurge: 0") {
		t.Errorf("got %+v", r)
	}
}
