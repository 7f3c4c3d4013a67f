package docs_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// A cluster answers reads from a dump, which is enough to have the commands print their documents.
type cluster struct {
	objects  unstructured.UnstructuredList
	requests atomic.Int64
}

// serveCluster makes a dump the cluster of the kubeconfig. With no dump, every request is unauthorized.
func serveCluster(t *testing.T, dump string) *cluster {
	t.Helper()
	c := &cluster{}
	if dump != "" {
		must(t, yaml.Unmarshal([]byte(dump), &c.objects))
	}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	config := filepath.Join(t.TempDir(), "kubeconfig")
	writeFile(t, config, fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
  contexts: [{name: test, context: {cluster: test}}], clusters: [{name: test, cluster: {server: %q}}]}`, server.URL))
	t.Setenv("KUBECONFIG", config)
	return c
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.requests.Add(1)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Date", "Fri, 25 Dec 2026 08:24:45 GMT") // when the example was dumped
	switch {
	case len(c.objects.Items) == 0:
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews"):
		fmt.Fprint(w, `{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "status": {"allowed": true}}`)
	case r.Method != http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case strings.Contains(r.URL.Path, "/nodes"):
		w.WriteHeader(http.StatusForbidden) // the dump has none, which a list would take for proof
	case r.URL.Query().Has("limit"):
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "List", "items": [%s]}`, bytes.Join(c.at(r.URL.Path), []byte(",")))
	case len(c.at(r.URL.Path)) == 0:
		w.WriteHeader(http.StatusNotFound)
	default:
		fmt.Fprintf(w, "%s", c.at(r.URL.Path)[0])
	}
}

// at returns the object that a path names, or those that it lists.
func (c *cluster) at(path string) (objects [][]byte) {
	for _, object := range c.objects.Items {
		plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if list := "/" + plural.Resource; strings.HasSuffix(path, list) || strings.HasSuffix(path, list+"/"+object.GetName()) {
			encoded, _ := object.MarshalJSON() // it was decoded from JSON
			objects = append(objects, encoded)
		}
	}
	return objects
}
