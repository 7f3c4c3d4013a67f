package bench

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
)

// An apiServer serves a cluster that is too large to build, over TLS and HTTP/2 on a loopback port.
type apiServer struct {
	*httptest.Server
	scheme *runtime.Scheme
	codecs serializer.CodecFactory

	mu sync.Mutex
	// requests counts by verb and resource, such as "list pods".
	requests map[string]int
	// written has what clients have written, by path. It can be read back by name, and is in no list.
	written map[string]runtime.Object
	// expired is closed to end the watches that are open.
	expired chan struct{}
	// silent has the nodes that have stopped renewing, and since when.
	silent map[string]time.Time
}

// A kind is one resource of the API, with its objects.
type kind struct {
	schema.GroupVersionKind
	plural     string
	namespaced bool
	objects    []client.Object
}

// served has, by group and version, the kinds that the controller may ask for. A star marks those with no namespace.
var served = map[string]string{
	"v1":                           "Pod PersistentVolumeClaim Event *PersistentVolume *Node *Namespace",
	"apps/v1":                      "ReplicaSet Deployment StatefulSet DaemonSet",
	"storage.k8s.io/v1":            "*VolumeAttachment *CSINode *CSIDriver *StorageClass",
	"coordination.k8s.io/v1":       "Lease",
	"events.k8s.io/v1":             "Event",
	v1alpha1.GroupVersion.String(): "VolumeIncident",
}

func newAPIServer(b *testing.B, objects []client.Object) *apiServer {
	s := &apiServer{
		scheme: runtime.NewScheme(), requests: map[string]int{}, written: map[string]runtime.Object{},
		expired: make(chan struct{}), silent: map[string]time.Time{},
	}
	must(b, errors.Join(clientgoscheme.AddToScheme(s.scheme), v1alpha1.AddToScheme(s.scheme), metav1.AddMetaToScheme(s.scheme)))
	s.codecs = serializer.NewCodecFactory(s.scheme)
	byKind := map[string][]client.Object{}
	for _, o := range objects {
		name := o.GetObjectKind().GroupVersionKind().Kind
		byKind[name] = append(byKind[name], o)
	}
	routes := http.NewServeMux()
	discover := func(at string, answer runtime.Object) {
		routes.HandleFunc(at, func(w http.ResponseWriter, _ *http.Request) {
			s.count("discover")
			w.Header().Set("Content-Type", runtime.ContentTypeJSON)
			_ = json.NewEncoder(w).Encode(answer) // the client reports an answer that is cut short
		})
	}
	var groups metav1.APIGroupList
	for groupVersion, kinds := range served {
		root, resources := "/api/v1", &metav1.APIResourceList{GroupVersion: groupVersion}
		if group, version, named := strings.Cut(groupVersion, "/"); named {
			root = "/apis/" + groupVersion
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: group, Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: groupVersion, Version: version}}})
		}
		for word := range strings.FieldsSeq(kinds) {
			name, global := strings.CutPrefix(word, "*")
			k := kind{GroupVersionKind: schema.FromAPIVersionAndKind(groupVersion, name), namespaced: !global, objects: byKind[name]}
			resource, _ := meta.UnsafeGuessKindToResource(k.GroupVersionKind)
			k.plural = resource.Resource
			resources.APIResources = append(resources.APIResources, metav1.APIResource{
				Name: k.plural, Kind: name, Namespaced: k.namespaced, ShortNames: shortNames[name],
			})
			s.route(routes, root, k)
		}
		discover(root, resources)
	}
	s.serveKubelets(routes, byKind["Pod"])
	discover("/api", &metav1.APIVersions{Versions: []string{"v1"}})
	discover("/apis", &groups)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.count(r.Method + " " + r.URL.Path)
		http.NotFound(w, r)
	})
	s.Server = httptest.NewUnstartedServer(routes)
	s.EnableHTTP2 = true
	s.StartTLS()
	return s
}

// kubeconfig writes one that leads to the server, and returns its path.
func (s *apiServer) kubeconfig(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "kubeconfig")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	must(b, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"bench": {Server: s.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"bench": {Token: "unchecked"}},
		Contexts:       map[string]*clientcmdapi.Context{"bench": {Cluster: "bench", AuthInfo: "bench"}},
		CurrentContext: "bench",
	}, path))
	return path
}

func (s *apiServer) route(routes *http.ServeMux, root string, k kind) {
	handle := func(w http.ResponseWriter, r *http.Request) {
		x := exchange{apiServer: s, kind: k, w: w, r: r}
		verb, serve := strings.ToLower(r.Method), x.write
		switch {
		case r.Method != http.MethodGet:
		case r.PathValue("name") != "":
			serve = x.get
		case r.FormValue("sendInitialEvents") != "":
			verb, serve = "stream", func() {
				x.refuse(apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", nil))
			}
		case r.FormValue("watch") != "":
			verb, serve = "watch", x.watch
		default:
			verb, serve = "list", x.list
		}
		s.count(verb + " " + k.plural)
		serve()
	}
	routes.HandleFunc(root+"/"+k.plural, handle)
	if k.namespaced {
		root += "/namespaces/{namespace}"
		routes.HandleFunc(root+"/"+k.plural, handle)
	}
	routes.HandleFunc(root+"/"+k.plural+"/{name}", handle)
}

func (s *apiServer) count(request string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[request]++
}

// counted returns the requests since the last call of forget.
func (s *apiServer) counted() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.requests)
}

func (s *apiServer) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.requests)
}
