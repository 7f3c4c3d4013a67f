package docs_test

import (
	"encoding/json"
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
	switch {
	case len(c.objects.Items) == 0:
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews"):
		fmt.Fprint(w, `{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "status": {"allowed": true}}`)
	case r.Method != http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
	default:
		_, _ = w.Write(c.read(r.URL.Path))
	}
}

// read returns the object or the list at a path.
func (c *cluster) read(path string) []byte {
	items := []json.RawMessage{}
	for _, object := range c.objects.Items {
		plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		encoded, _ := object.MarshalJSON() // it was decoded from JSON
		if strings.HasSuffix(path, "/"+plural.Resource+"/"+object.GetName()) {
			return encoded
		} else if strings.HasSuffix(path, "/"+plural.Resource) {
			items = append(items, encoded)
		}
	}
	list, _ := json.Marshal(map[string][]json.RawMessage{"items": items})
	return list
}
