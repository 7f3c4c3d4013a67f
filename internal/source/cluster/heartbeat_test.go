package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/internal/source/cluster"
)

func TestAnOverdueLeaseIsMissedOnlyIfItCouldHaveBeenRenewed(t *testing.T) {
	for name, c := range map[string]struct {
		// own and other are the ages of two Leases, in seconds.
		own, other       time.Duration
		namespace, ready string
		missed           bool
	}{
		"after an outage":             {60, 55, "kube-node-lease", "True", false},
		"another has only just tried": {60, 2, "kube-node-lease", "True", false},
		"another node got through":    {60, 9, "kube-node-lease", "True", true},
		"the API server got through":  {60, 9, "kube-system", "True", true},
		"marked Unknown":              {60, 55, "kube-node-lease", "Unknown", true},
		"back, and still Unknown":     {2, 9, "kube-node-lease", "Unknown", false},
	} {
		s := &server{}
		s.add("nodes", "", "a", fmt.Sprintf(`"status": {"conditions": [{"type": "Ready", "status": %q}]}`, c.ready))
		for key, age := range map[string]time.Duration{"kube-node-lease/a": c.own, c.namespace + "/b": c.other} {
			s.objects["leases/"+key] = fmt.Sprintf(`{"metadata": {"managedFields": [{"time": %q}]}}`, time.Now().Add(-age*time.Second).Format(time.RFC3339))
		}
		front := httptest.NewServer(typedLists{s})
		t.Cleanup(front.Close)
		connection, err := cluster.Connect(&rest.Config{Host: front.URL})
		if err != nil {
			t.Fatal(err)
		}
		if beat, err := connection.Heartbeat(t.Context(), "a"); err != nil || beat.Missed != c.missed {
			t.Errorf("%s: got %+v, %v", name, beat, err)
		}
	}
}

// typedLists gives a list the kind that a typed client insists on.
type typedLists struct{ *server }

func (s typedLists) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := httptest.NewRecorder()
	s.server.ServeHTTP(answer, r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Code)
	fmt.Fprint(w, strings.Replace(answer.Body.String(), `"kind": "List"`, `"kind": "LeaseList"`, 1))
}
