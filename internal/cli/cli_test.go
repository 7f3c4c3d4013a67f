package cli_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/cli"
)

type result struct {
	code           int
	stdout, stderr string
}

func unmoor(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := cli.Run(t.Context(), args, cli.Streams{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr})
	return result{code, stdout.String(), stderr.String()}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantCannotRun checks for one line that names the cause, and exit 2.
func (r result) wantCannotRun(t *testing.T, cause string) {
	t.Helper()
	if r.code != 2 || r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || !strings.Contains(r.stderr, cause) {
		t.Errorf("got %+v, want exit 2 and one line with %q", r, cause)
	}
}

func TestBadFiles(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n"
	for _, c := range []struct{ name, content, cause string }{
		{"program", "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x3e\x00", "is binary"},
		{"nothing.txt", " \n", "is empty"},
		{"denied.yaml", "Error from server (Forbidden): pods is forbidden: User \"a\" cannot list\n", "only kubectl's error"},
		{"unclosed.yaml", pod + "spec: [one\n", "unclosed.yaml:5: broken YAML"},
		{"tab.yaml", pod + "spec:\n\tnodeName: a\n", "tab.yaml:6: broken YAML"},
		{"second.yaml", pod + "---\nkind: Pod\n  bad: indent\n", "second.yaml:7: broken YAML"},
		{"no-objects.yaml", "values: {a\n", "broken YAML"},
		{"saved.txt", pod + "spec: [one\n", "broken YAML"},
		{"type.yaml", pod + "spec:\n  volumes: none\n", "/spec/volumes has the wrong type"},
		{"cut.yaml", "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: web\n", "ends in the middle"},
		{"cut.json", `{"apiVersion": "v1", "items": [{"kind": "Pod",`, "ends in the middle"},
		{"comma.json", "{\n\"kind\": \"Pod\",\n\"metadata\": {\"name\": \"web\",,}\n}", "comma.json:3: broken JSON"},
	} {
		t.Run(c.name, func(t *testing.T) {
			unmoor(t, "", "explain", writeFile(t, c.name, c.content)).wantCannotRun(t, c.cause)
		})
	}
	unmoor(t, "", "explain", filepath.Join(t.TempDir(), "absent")).wantCannotRun(t, "cannot read")
	unmoor(t, "", "explain", t.TempDir()).wantCannotRun(t, "holds no text")
	unmoor(t, pod+"spec: [one\n", "explain").wantCannotRun(t, "stdin:5: broken YAML")
}

func kubeconfig(t *testing.T, server string) string {
	t.Helper()
	return writeFile(t, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
  contexts: [{name: test, context: {cluster: test}}], clusters: [{name: test, cluster: {server: %q}}]}`, server))
}

func TestBadUsage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("bad usage reached the server") }))
	defer server.Close()
	t.Setenv("KUBECONFIG", kubeconfig(t, server.URL))
	for args, cause := range map[string]string{
		"doctr":                        `unknown command "doctr"`,
		"explain -o xml":               "choose from text, json",
		"doctor pod":                   "is a type, and no name follows it",
		"fix deployments.apps":         "is a type, and no name follows it",
		"doctor -w -o html":            "does not go with --watch",
		"doctor -w --preflight":        "none of the others can be",
		"doctor pod/":                  "is not TYPE/NAME",
		"doctor sc fast":               `unknown type "sc"`,
		"fix pvc/a b":                  "give every name as TYPE/NAME",
		"fix a pvc/b":                  "give every name as TYPE/NAME",
		"fix pod pvc/b":                "give every name as TYPE/NAME",
		"fix ns/shop pod/a":            "a namespace goes with no other name",
		"fix deploy a b --undo":        "--undo takes one deployment/NAME",
		"doctor a b -l app=db":         "not both",
		"rescue data":                  "is not TYPE/NAME",
		"rescue pod data":              "rescue takes a pvc/NAME or a pv/NAME",
		"rescue pvc a b":               "at a time",
		"doctor teapot/web":            `unknown type "teapot"`,
		"doctor pod/../secrets/x":      "not a valid name",
		"doctor -A pod/web":            "give -n",
		"doctor --context absent":      `"absent"`,
		"fix":                          "say what to fix",
		"fix --all pod/web":            "not both",
		"fix --all --undo":             "--undo takes one deployment/NAME",
		"fix --all --allow everything": "choose from safe, disruptive, lossy",
	} {
		t.Run(args, func(t *testing.T) { unmoor(t, "", strings.Fields(args)...).wantCannotRun(t, cause) })
	}
}

func TestNoCluster(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	unmoor(t, "", "doctor").wantCannotRun(t, "no kubeconfig")
	unmoor(t, "", "doctor", "--kubeconfig", writeFile(t, "config", "clusters: [")).wantCannotRun(t, "cannot read the kubeconfig")

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	config := kubeconfig(t, "https://"+silent.Addr().String())
	unmoor(t, "", "doctor", "--kubeconfig", config).wantCannotRun(t, "no answer within")
	silent.Close()
	unmoor(t, "", "fix", "--all", "--kubeconfig", config).wantCannotRun(t, "cannot reach the API server")

	for status, cause := range map[int]string{http.StatusUnauthorized: "log in again", http.StatusOK: "cannot read pods"} {
		stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, "<html>Sign in</html>")
		}))
		unmoor(t, "", "doctor", "--kubeconfig", kubeconfig(t, stranger.URL)).wantCannotRun(t, cause)
		stranger.Close()
	}
}
