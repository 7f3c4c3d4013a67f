package cli_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/report"
)

const (
	dataClaim = "kind: PersistentVolumeClaim\nmetadata: {name: data}\nspec: {accessModes: [ReadWriteOnce]}\n"
	webOnData = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  strategy: {type: RollingUpdate}
  template:
    spec:
      volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]
`
	webDeadlock = webOnData + "---\n" + dataClaim
	zonalClass  = "kind: StorageClass\nmetadata: {name: fast}\nprovisioner: ebs.csi.aws.com\n"
)

// inDirectoryOf makes the working directory one that holds these files.
func inDirectoryOf(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func (r result) wantLint(t *testing.T, code int, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if r.code != code || !strings.Contains(strings.Join(strings.Fields(r.stdout), " "), phrase) {
			t.Errorf("got %+v, want exit %d and %q", r, code, phrase)
		}
	}
}

func TestLintExitCodes(t *testing.T) {
	t.Setenv("KUBECONFIG", writeFile(t, "config", "clusters: [")) // it is not read
	unmoor(t, webDeadlock, "lint").wantLint(t, 1, "stdin:5:3: error[rollout-deadlock]")
	unmoor(t, webDeadlock, "lint", "--fail-on", "warning").wantLint(t, 1, "error[")
	unmoor(t, webDeadlock, "lint", "--fail-on", "never").wantLint(t, 0, "error[")
	unmoor(t, zonalClass, "lint").wantLint(t, 0, "warning[zonal-immediate-binding]")
	unmoor(t, zonalClass, "lint", "--fail-on", "warning").wantLint(t, 1, "warning[")
	unmoor(t, dataClaim, "lint", "--fail-on", "warning").wantLint(t, 0, "No volume trouble found.")
	unmoor(t, webOnData, "lint", "--fail-on", "warning").wantLint(t, 0, "not seen: PVC default/data")
	unmoor(t, "", "lint", writeFile(t, "ci.yaml", "on: push\n"), writeFile(t, "empty.yaml", "")).wantLint(t, 0, "not seen: any Kubernetes object")
	unmoor(t, "kind: DEPLOYMENT\nmetadata: {name: db}\n", "lint", "-").wantLint(t, 0, "must be written Deployment")
}

func TestLintBadInput(t *testing.T) {
	inDirectoryOf(t, map[string]string{"web.yaml": webDeadlock, "broken.yaml": "a: 1\n b: 2\n"})
	for args, cause := range map[string]string{
		"":                        "standard input is empty",
		"web.yaml -":              "standard input is empty",
		"web.yaml broken.yaml":    "broken.yaml:2:3: not valid YAML",
		"absent.yaml":             "absent.yaml",
		"web.yaml --fail-on all":  "choose from error, warning, never",
		"web.yaml --context prod": "--context has no effect without --cluster",
	} {
		unmoor(t, "\n", strings.Fields("lint "+args)...).wantCannotRun(t, cause)
	}
}

func TestLintNamespace(t *testing.T) {
	input := strings.Replace(webDeadlock, "{name: data}", "{name: data, namespace: shop}", 1)
	unmoor(t, input, "lint").wantLint(t, 0, "not seen: PVC default/data")
	unmoor(t, input, "lint", "-n", "shop").wantLint(t, 1, "fix unmoor lint --fix -n shop -")
}

func TestLintOrdersAndSaysThingsOnce(t *testing.T) {
	app := func(name string) string {
		return strings.NewReplacer("web", name, " data", " "+name).Replace(webDeadlock)
	}
	inDirectoryOf(t, map[string]string{"a.yaml": zonalClass, "b.yaml": app("z") + "---\n" + app("y"), "c.yaml": app("x")})
	text := unmoor(t, "", "lint", "c.yaml", "b.yaml", "a.yaml").stdout
	got := strings.Join(regexp.MustCompile(`(?m)^\S+: \w+`).FindAllString(text, -1), ", ")
	if want := "b.yaml:5:3: error, b.yaml:18:3: error, c.yaml:5:3: error, a.yaml:1:1: warning"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for word, want := range map[string]int{"why": 2, "do": 2, "avoid": 2, "fix": 3} {
		if strings.Count(text, "\n  "+word+" ") != want {
			t.Errorf("want %s %d times:\n%s", word, want, text)
		}
	}
}

func TestLintSuggestsAFixThatWorks(t *testing.T) {
	for args, want := range map[string]string{
		".":                         "unmoor lint --fix .",
		"-- -web.yaml claims":       "unmoor lint --fix -- -web.yaml claims",
		"a b c ./-web.yaml claims/": "unmoor lint --fix ./-web.yaml claims/",
	} {
		inDirectoryOf(t, map[string]string{"-web.yaml": webOnData, "claims/data.yaml": dataClaim, "a": "", "b": "", "c": ""})
		var document report.Diagnosis
		if err := json.Unmarshal([]byte(unmoor(t, "", strings.Fields("lint -o json "+args)...).stdout), &document); err != nil {
			t.Fatal(err)
		}
		if f := document.Findings[0]; f.Fix != want || filepath.Base(f.Location.File) != "-web.yaml" || f.Location.Line != 5 {
			t.Errorf("%s: got %q at %s, want %q", args, f.Fix, f.Location, want)
		}
		unmoor(t, "", strings.Fields(want)[1:]...)
		unmoor(t, "", "lint", ".").wantLint(t, 0, "No volume trouble found.")
	}
	unmoor(t, "# Source: c/templates/web.yaml\n"+webDeadlock, "lint").wantLint(t, 1, "from c/templates/web.yaml", "--post-renderer-args post-render")
}

func TestLintWithoutItsCluster(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	unmoor(t, webOnData, "lint", "--cluster").wantCannotRun(t, "no kubeconfig")

	// A server that knows no such path has not said that the PVC is absent.
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	unmoor(t, webOnData, "lint", "--cluster", "--kubeconfig", kubeconfig(t, stranger.URL)).wantCannotRun(t, "cannot read PVC default/data")
}

func TestLintOutputFormats(t *testing.T) {
	for format, want := range map[string]string{"github": "::error title=rollout-deadlock::", "sarif": `"ruleId": "rollout-deadlock"`} {
		unmoor(t, webDeadlock, "lint", "-o", format).wantLint(t, 1, want)
	}
	if r := unmoor(t, webDeadlock, "lint", "--diff"); r.code != 1 || strings.Contains(r.stdout, "error[") || !strings.Contains(r.stderr, "error[") {
		t.Errorf("the findings belong on standard error, beside a diff: %+v", r)
	}
}
