package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/unmoor/unmoor/test/fakeapi"
)

// drainedNode serves a node that has one VolumeAttachment left.
func drainedNode(t *testing.T) *fakeapi.Server {
	api := fakeapi.New(t, `{kind: Node, metadata: {name: a}, status: {conditions: [{type: Ready, status: "True"}]}}
---
{kind: VolumeAttachment, metadata: {name: left}, spec: {nodeName: a, source: {persistentVolumeName: data}}}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, err := api.Config(nil).Transport.RoundTrip(r)
		w.Header().Set("Content-Type", "application/json")
		if apierrors.IsForbidden(err) {
			w.WriteHeader(http.StatusForbidden)
			return
		} else if err != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		defer answer.Body.Close()
		w.WriteHeader(answer.StatusCode)
		_, _ = io.Copy(w, answer.Body) // the client reports an answer that is cut short
	}))
	t.Cleanup(server.Close)
	t.Setenv("KUBECONFIG", kubeconfig(t, server.URL))
	return api
}

func TestDrainUsage(t *testing.T) {
	drainedNode(t)
	for args, cause := range map[string]string{
		"--before-drain":                           "give node/NAME",
		"pod/a --after-drain":                      "give node/NAME",
		"node/a node/b --before-drain":             "one node at a time",
		"node/a --before-drain --after-drain":      "not both",
		"node/a --timeout 1s":                      "only with --after-drain",
		"node/a --after-drain --timeout -1s":       "negative",
		"node/a --before-drain --preflight":        "does not go with",
		"node/a --before-drain --inspect-nodes":    "needs --image",
		"node/a --before-drain -o html":            "text, json or yaml",
		"node/misspelt --before-drain":             "was not found",
		"node/misspelt --after-drain --timeout 1h": "was not found",
	} {
		unmoor(t, "", append([]string{"doctor"}, strings.Fields(args)...)...).wantCannotRun(t, cause)
	}
}

func TestAfterDrainExitCodes(t *testing.T) {
	api := drainedNode(t)
	expect := func(code int, timeout string, phrases ...string) {
		t.Helper()
		got := unmoor(t, "", "doctor", "node/a", "--after-drain", "--timeout", timeout, "-o", "json")
		for _, phrase := range phrases {
			if got.code != code || !strings.Contains(got.stdout+got.stderr, phrase) {
				t.Errorf("got %+v, want exit %d and %q", got, code, phrase)
			}
		}
	}
	expect(1, "0", `"verdict": "blocked"`, `"volumeAttachments": 1`)

	// No wait would lift a refusal.
	api.Before = func(r fakeapi.Request) error {
		if r.Resource == "volumeattachments" {
			return apierrors.NewForbidden(schema.GroupResource{}, "", io.EOF)
		}
		return nil
	}
	expect(2, "1h", `"verdict": "unknown"`)

	// The first look sees the VolumeAttachment, the second meets an outage, and then it is gone.
	looks := 0
	api.Before = func(r fakeapi.Request) error {
		if r.Resource != "nodes" {
			return nil
		}
		if looks++; looks == 2 {
			api.Remove("volumeattachments//left")
			return fakeapi.ErrDown
		}
		return nil
	}
	expect(0, "1h", "waiting: volume data is still attached to node a", "Still trying", `"verdict": "clear"`)

	api.Merge("nodes//a", "{status: {conditions: [{type: Ready, status: Unknown}]}}")
	expect(2, "100ms", "the node is not Ready")
}
