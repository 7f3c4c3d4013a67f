package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/report"
)

// recreating returns a Deployment that has no deadlock of its own on PVC data. Its claimName is on line 8 of 9.
func recreating(name, metadata, spec string) string {
	return strings.NewReplacer("{name: web}", "{name: "+name+metadata+"}",
		"  strategy: {type: RollingUpdate}\n", "  strategy: {type: Recreate}\n", "claimName: data}}]\n",
		"claimName: data}}]\n"+spec,
	).Replace(webOnData) + "---\n"
}

// reaches returns a line for each finding, with the names and lines that it reaches.
func reaches(t *testing.T, input string) (lines []string) {
	t.Helper()
	var document report.Diagnosis
	if err := json.Unmarshal([]byte(unmoor(t, input, "lint", "-o", "json").stdout), &document); err != nil {
		t.Fatal(err)
	}
	for _, f := range document.Findings {
		words := []string{f.Cause, string(f.Confidence)}
		for _, place := range f.Reaches {
			words = append(words, fmt.Sprintf("%s:%d", place.Object.Name, place.Location.Line))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

const twoOfOneSpec = `kind: List
items:
  - kind: Deployment
    metadata: {name: web, namespace: a}
    spec: &spec
      template:
        spec:
          securityContext: {fsGroup: 1}
          volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]
  - {kind: Deployment, metadata: {name: api, namespace: b}, spec: *spec}
  - kind: PersistentVolumeClaim
    metadata: {name: data, namespace: a}
    spec: &pvc {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Ti}}}
  - {kind: PersistentVolumeClaim, metadata: {name: data, namespace: b}, spec: *pvc}
`

func TestLintReportsAMistakeOnce(t *testing.T) {
	a, b, c := recreating("a", "", ""), recreating("b", "", ""), recreating("c", "", "")
	ignored := func(name string) string { return recreating(name, ", annotations: {unmoor.io/ignore: all}", "") }
	jobs := strings.ReplaceAll(strings.ReplaceAll(a+b, "Deployment", "Job"), "apps/", "batch/")
	for name, test := range map[string]struct {
		input string
		want  []string
	}{
		"three on a PVC":       {a + b + c + dataClaim, []string{"shared-rwo-claim certain b:17 a:8 c:26"}},
		"the first is ignored": {ignored("a") + b + c + dataClaim, []string{"shared-rwo-claim certain c:26 b:17"}},
		"all but one are":      {ignored("a") + b + ignored("c") + dataClaim, nil},
		"replicas and a rival": {
			recreating("a", "", "  replicas: 2\n") + b + dataClaim,
			[]string{"shared-rwo-claim certain a:9 b:18"},
		},
		"replicas alone": {
			recreating("a", "", "  replicas: 2\n") + dataClaim,
			[]string{"shared-rwo-claim certain"},
		},
		"Jobs alone":        {jobs + dataClaim, []string{"shared-rwo-claim likely b:17 a:8"}},
		"Jobs and a server": {jobs + c + dataClaim, []string{"shared-rwo-claim certain b:17 a:8 c:26"}},
		"two PVCs": {
			a + b + dataClaim + "---\n" + strings.ReplaceAll(c+recreating("d", "", "")+dataClaim, " data", " logs"),
			[]string{"shared-rwo-claim certain b:17 a:8", "shared-rwo-claim certain d:39 c:30"},
		},
		"an alias": {twoOfOneSpec, []string{
			"rollout-deadlock certain", "rollout-deadlock certain",
			"fsgroup-on-large-volume likely web:8 api:8",
		}},
	} {
		if got := reaches(t, test.input); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestLintShowsWhatAMistakeReaches(t *testing.T) {
	input := recreating("a", "", "") + recreating("b", "", "") + recreating("c", "", "") + dataClaim
	unmoor(t, input, "lint").wantLint(t, 1, "Deployment b and 2 other workloads all use PVC data",
		"stdin:26:51: Deployment c")
	unmoor(t, input, "lint", "-o", "github").wantLint(t, 1, "In stdin:26:51: Deployment c")
	unmoor(t, input, "lint", "-o", "sarif").wantLint(t, 1, `"relatedLocations": [ { "id": 1,`,
		`"startLine": 26, "startColumn": 51 } }, "message": { "text": "Deployment c" }`)
}

// An alias gives two workloads one strategy, on one line. Each of them needs the edit.
func TestLintFixReachesEveryWorkload(t *testing.T) {
	input := strings.Replace(twoOfOneSpec, "      template:", "      strategy: {type: RollingUpdate}\n      template:",
		1)
	if got := reaches(t, input); len(got) != 2 || got[0] != "rollout-deadlock certain web:6 api:6" {
		t.Fatalf("got %q", got)
	}
	if r := unmoor(t, input, "lint", "--kustomize"); strings.Count(r.stdout, "maxSurge: 0") != 2 {
		t.Errorf("want a patch for each: %+v", r)
	}
}
