package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

// completions presses Tab at the end of a line, and checks that both forms offer the same.
func completions(t *testing.T, line string) []string {
	t.Helper()
	args := strings.Split(line, " ")
	direct := unmoor(t, "", append([]string{"__complete"}, args...)...)
	if plugin := runAs(t, "kubectl_complete-unmoor", args...); plugin != direct || direct.code != 0 {
		t.Errorf("%q: unmoor gave %+v, and the plugin %+v", line, direct, plugin)
	}
	var words []string
	for offer := range strings.Lines(direct.stdout) {
		if !strings.HasPrefix(offer, ":") {
			words = append(words, strings.Fields(offer)[0])
		}
	}
	return words
}

func TestCompletion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || !strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadataList") {
			t.Errorf("%s %s asks for more than names", r.Method, r.URL)
		}
		names, ok := map[string][]string{
			"/api/v1/namespaces":                             {"default", "shop"},
			"/api/v1/nodes":                                  {"node-a", "node-b"},
			"/api/v1/namespaces/default/pods":                {"db-0", "web-1", `web\u001b[2J`},
			"/api/v1/namespaces/shop/persistentvolumeclaims": {"data"},
			"/apis/apps/v1/namespaces/shop/deployments":      {"cart"},
		}[r.URL.Path]
		if !ok {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `{"kind": "PartialObjectMetadataList", "items": [{"metadata": {"name": "%s"}}]}`, strings.Join(names, `"}}, {"metadata": {"name": "`))
	}))
	defer server.Close()
	t.Setenv("KUBECONFIG", kubeconfig(t, server.URL))
	for line, want := range map[string]string{
		"do":                          "doctor",
		"volumes --node node-b":       "node-b",
		"volumes --sort-by s":         "state size",
		"ls -n shop pvc/":             "pvc/data",
		"volumes -o ":                 "text json wide yaml name",
		"causes rollout-d":            "rollout-deadlock",
		"explain -o ":                 "text json yaml html wide",
		"fix -o ":                     "text json",
		"scan --color a":              "auto always",
		"fix --allow disruptive,l":    "disruptive,lossy",
		"lint --strategy rec":         "recreate",
		"doctor --context ":           "test",
		"lint --context t":            "test",
		"bundle -n ":                  "default shop",
		"fix --helper-namespace s":    "shop",
		"fix --fenced ":               "node-a node-b",
		"fix --released node-a,":      "node-a,node-a node-a,node-b",
		"doctor p":                    "pod/ pvc/ pv/",
		"doctor pod/":                 "pod/db-0 pod/web-1",
		"doctor pods w":               "web-1",
		"fix -n shop deploy/":         "deploy/cart",
		"bundle -n shop pvc/d":        "pvc/data",
		"doctor -n shop node/node-b":  "node/node-b",
		"doctor pod/db-0 pod/":        "pod/web-1",
		"doctor pod/db-0 pv":          "pvc/ pv/",
		"doctor pod db-0 ":            "web-1",
		"doctor db-0 ":                "web-1",
		"fix w":                       "web-1",
		"bundle d":                    "deployment/ daemonset/ db-0",
		"rescue w":                    "",
		"rescue -n shop pvc ":         "data",
		"doctor -A ":                  "",
		"doctor secret/":              "",
		"doctor -n forbidden pod/":    "",
		"doctor -n a/../default pod/": "",
		"doctor --context none pod/":  "",
	} {
		if got := completions(t, line); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestCompletionGivesUpOnASilentServer(t *testing.T) {
	// This one answers, so that only completion's own deadline ends the wait for the body within a minute.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
		case <-time.After(30 * time.Second):
			t.Error("completion is still waiting")
		}
	}))
	defer server.Close()
	if r := unmoor(t, "", "__complete", "doctor", "--kubeconfig", kubeconfig(t, server.URL), "pod/"); r.stdout != ":4\n" {
		t.Errorf("got %+v, want no names and no files", r)
	}
}
