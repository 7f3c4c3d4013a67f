package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"runtime"
	"strings"
	"testing"
	"time"
)

// oneStuckPod serves namespace shop, whose one pod has been so for age. It is terminating, or else cannot find its device.
func oneStuckPod(t *testing.T, terminating bool, age time.Duration, admin bool) {
	t.Helper()
	now := time.Now().UTC()
	since, deleted, event := now.Add(-age).Format(time.RFC3339), "", ""
	if terminating {
		deleted = fmt.Sprintf(`, "deletionTimestamp": %q`, since)
	} else {
		event = fmt.Sprintf(`{"apiVersion": "v1", "kind": "Event", "metadata": {"name": "db.1", "namespace": "shop"}, "type": "Warning",
			"involvedObject": {"kind": "Pod", "name": "db", "namespace": "shop", "uid": "1"}, "source": {"host": "node-a"},
			"reason": "FailedMount", "lastTimestamp": %q,
			"message": "MountVolume.MountDevice failed for volume \"pvc-1\" : rpc error: code = NotFound desc = failed to find device path"}`,
			now.Format(time.RFC3339))
	}
	items := map[string]string{"events": event, "pods": fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod",
		"metadata": {"name": "db", "namespace": "shop", "uid": "1", "creationTimestamp": %q%s}, "status": {"phase": "Pending"},
		"spec": {"nodeName": "node-a", "volumes": [{"name": "data", "csi": {"driver": "disk.example"}}]}}`, since, deleted)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", now.Format(http.TimeFormat))
		switch {
		case !admin && !strings.Contains(r.URL.Path, "/namespaces/shop/"):
			http.Error(w, "no", http.StatusForbidden)
		case path.Base(r.URL.Path) == "node-a":
			http.NotFound(w, r)
		default:
			fmt.Fprintf(w, `{"kind": "List", "items": [%s]}`, items[path.Base(r.URL.Path)])
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("KUBECONFIG", kubeconfig(t, server.URL))
}

func TestSaysWhatComesNext(t *testing.T) {
	visit := "kubectl unmoor doctor -n shop --carrier-image busybox"
	if runtime.GOOS != "linux" {
		visit = "kubectl unmoor doctor -n shop --image IMAGE"
	}
	const young, old = 10 * time.Second, time.Hour
	for _, c := range []struct {
		name, args         string
		terminating, admin bool
		age                time.Duration
		code               int
		want               string
	}{
		{"just deleted", "doctor -n shop", true, true, young, 0, "whether pod shop/db is stuck: it is terminating, and it is too early to tell. Look again in 20s"},
		{"just made", "doctor -n shop", false, true, young, 0, "it is starting, and it is too early to tell. Look again in 20s"},
		{"no device", "doctor -n shop --context test", false, true, old, 1, "To have it look, run: " + visit + " --context test $"},
		{"a tenant", "doctor -n shop --context test", true, false, old, 1, "ask a cluster admin to run: " + visit + " $"},
		{"a tenant with -A", "doctor -A", true, false, old, 2, "In place of -A, give -n"},
		{"no repair", "fix -n shop --all", true, false, old, 1, "not fixed: fix has no repair for this from what it could see. Nothing was changed."},
	} {
		t.Run(c.name, func(t *testing.T) {
			oneStuckPod(t, c.terminating, c.age, c.admin)
			got := runAs(t, "kubectl-unmoor", strings.Fields(c.args)...)
			if said := strings.Join(strings.Fields(got.stdout+got.stderr), " ") + " $"; got.code != c.code || !strings.Contains(said, c.want) {
				t.Errorf("got %+v, want exit %d and %q", got, c.code, c.want)
			}
		})
	}
}
