package cluster_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/internal/source/object"
)

// server stands in for an API server, to give answers that a real one seldom does.
type server struct {
	// objects is keyed by resource/namespace/name, or resource//name.
	objects map[string]string
	// interfere may answer a request itself, and reports whether it did.
	interfere func(w http.ResponseWriter, r *http.Request) bool
	thorough  bool

	mu    sync.Mutex
	paths []string
}

func (s *server) add(resource, namespace, name, fields string) {
	if s.objects == nil {
		s.objects = map[string]string{}
	}
	s.objects[resource+"/"+namespace+"/"+name] = fmt.Sprintf(`{"metadata": {"namespace": %q, "name": %q}, %s}`, namespace, name, fields)
}

// addChain adds a running pod with a PVC, volume and VolumeAttachment of its own name.
func (s *server) addChain(namespace, name, node string) {
	s.addPod(namespace, name, node, name)
	s.add("persistentvolumeclaims", namespace, name, fmt.Sprintf(`"spec": {"volumeName": %q}`, name))
	s.add("persistentvolumes", "", name, fmt.Sprintf(`"spec": {"claimRef": {"namespace": %q, "name": %q}}`, namespace, name))
	s.add("volumeattachments", "", name, fmt.Sprintf(`"spec": {"nodeName": %q, "source": {"persistentVolumeName": %q}}`, node, name))
	s.add("nodes", "", node, `"spec": {}`)
}

func (s *server) addPod(namespace, name, node, claim string) {
	s.add("pods", namespace, name, fmt.Sprintf(`"status": {"phase": "Running"},
		"spec": {"nodeName": %q, "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": %q}}]}`, node, claim))
}

func refuse(w http.ResponseWriter, code int, reason, more string) bool {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, "reason": %q, "message": %[2]q %s}`, code, reason, more)
	return true
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paths = append(s.paths, r.URL.Path)
	w.Header().Set("Content-Type", "application/json")
	if s.interfere != nil && s.interfere(w, r) {
		return
	}
	_, rest, _ := strings.Cut(r.URL.Path, "/v1/")
	parts, namespace := strings.Split(rest, "/"), ""
	if len(parts) > 2 {
		namespace, parts = parts[1], parts[2:]
	}
	if len(parts) == 2 {
		if found, ok := s.objects[parts[0]+"/"+namespace+"/"+parts[1]]; ok {
			fmt.Fprint(w, found)
		} else {
			refuse(w, http.StatusNotFound, "NotFound", fmt.Sprintf(`, "details": {"name": %q}`, parts[1]))
		}
		return
	}
	query := r.URL.Query()
	limit, _ := strconv.Atoi(query.Get("limit"))
	node, byNode := strings.CutPrefix(query.Get("fieldSelector"), "spec.nodeName=")
	var items []string
	next := ""
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		if !strings.HasPrefix(key, path.Join(parts[0], namespace)+"/") || key < strings.TrimSuffix(query.Get("continue"), " anew") ||
			byNode && !strings.Contains(s.objects[key], strconv.Quote(node)) {
			continue
		}
		if limit > 0 && len(items) == limit {
			next = key
			break
		}
		items = append(items, s.objects[key])
	}
	fmt.Fprintf(w, `{"kind": "List", "metadata": {"continue": %q}, "items": [%s]}`, next, strings.Join(items, ","))
}

func (s *server) connect(t *testing.T) *cluster.Cluster {
	t.Helper()
	front := httptest.NewServer(s)
	t.Cleanup(front.Close)
	connection, err := cluster.Connect(&rest.Config{Host: front.URL})
	if err != nil {
		t.Fatal(err)
	}
	return connection
}

// read starts from namespace shop. It returns the snapshot, and every object that went into it.
func (s *server) read(t *testing.T, target string) (*snapshot.Snapshot, []string, error) {
	t.Helper()
	var err error
	scope := cluster.Scope{Namespace: "shop"}
	if target != "" {
		if scope, err = scope.Aim(snapshot.KindPod, strings.Fields(target)...); err != nil {
			t.Fatal(err)
		}
	}
	var kept []string
	facts, err := s.connect(t).Read(t.Context(), scope, cluster.Options{
		Matcher: cause.Catalog(), Thorough: s.thorough,
		Keep: func(one object.Parsed, _ bool) { kept = append(kept, one.Ref().Arg()) },
	})
	return facts, kept, err
}

func TestListsSurviveABusyServer(t *testing.T) {
	type fault func(s *server, w http.ResponseWriter, token string)
	for name, c := range map[string]struct {
		fault
		// pages is how many are asked for, and wait how long the server must be left alone.
		pages int
		wait  time.Duration
	}{
		"throttled with Retry-After": {func(_ *server, w http.ResponseWriter, _ string) {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "Too many requests", http.StatusTooManyRequests)
		}, 4, time.Second},
		"throttled without": {func(_ *server, w http.ResponseWriter, _ string) {
			http.Error(w, "slow down", http.StatusTooManyRequests)
		}, 4, time.Second / 4},
		"expired, with a way on": {func(_ *server, w http.ResponseWriter, token string) {
			refuse(w, http.StatusGone, "Expired", fmt.Sprintf(`, "metadata": {"continue": "%s anew"}`, token))
		}, 4, 0},
		"expired, and a pod of the first page is gone": {func(s *server, w http.ResponseWriter, _ string) {
			delete(s.objects, "pods/shop/0007")
			refuse(w, http.StatusGone, "Expired", "")
		}, 5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &server{}
			for i := range 1200 {
				s.add("pods", "shop", fmt.Sprintf("%04d", i), `"spec": {}`)
			}
			var asked []time.Time
			s.interfere = func(w http.ResponseWriter, r *http.Request) bool {
				if !strings.HasSuffix(r.URL.Path, "/pods") {
					return false
				}
				if asked = append(asked, time.Now()); len(asked) == 2 {
					c.fault(s, w, r.URL.Query().Get("continue"))
				}
				return len(asked) == 2
			}
			_, got, err := s.read(t, "")
			if err != nil {
				t.Fatal(err)
			}
			var want []string
			for _, key := range slices.Sorted(maps.Keys(s.objects)) {
				want = append(want, "pod/"+path.Base(key))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-served +read):\n%s", diff)
			}
			if len(asked) != c.pages || asked[2].Sub(asked[1]) < c.wait {
				t.Errorf("asked at %v, want %d times with a wait of %s after the second", asked, c.pages, c.wait)
			}
		})
	}
}

func TestAListThatCannotFinishIsAnError(t *testing.T) {
	for says, fault := range map[string]func(http.ResponseWriter){
		"Expired":    func(w http.ResponseWriter) { refuse(w, http.StatusGone, "Expired", "") },
		"cut short":  func(w http.ResponseWriter) { fmt.Fprint(w, `{"kind": "PodList", "items": [{"metadata"`) },
		"not a list": func(w http.ResponseWriter) { fmt.Fprint(w, `{"login": "required"}`) },
	} {
		s := &server{interfere: func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Has("continue") {
				fault(w)
			}
			return r.URL.Query().Has("continue")
		}}
		for i := range 501 {
			s.add("pods", "shop", strconv.Itoa(i), `"spec": {}`)
		}
		if _, _, err := s.read(t, ""); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}

func TestChainsAreWholeAndNoWider(t *testing.T) {
	s := &server{}
	s.addChain("shop", "db", "a")
	s.addPod("shop", "backup", "b", "db")
	s.addChain("shop", "web", "b")
	s.addChain("bank", "ledger", "a")
	s.addPod("bank", "audit", "gone", "ledger")
	db := "node/a node/b persistentvolume/db persistentvolumeclaim/db pod/backup pod/db volumeattachment/db"
	ledger := "node/a persistentvolume/ledger persistentvolumeclaim/ledger pod/audit pod/ledger volumeattachment/ledger"
	for target, want := range map[string]string{
		"pod/backup": db, "pvc/db": db, "pv/db": db, "volumeattachment/db": db,
		"pv/ledger": ledger, "ns/bank": ledger, "node/gone": ledger, "node/a": db + " " + ledger,
	} {
		facts, got, err := s.read(t, target)
		if err != nil {
			t.Fatal(err)
		}
		slices.Sort(got)
		if diff := cmp.Diff(slices.Compact(slices.Sorted(strings.FieldsSeq(want))), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", target, diff)
		}
		for _, kind := range []snapshot.Kind{snapshot.KindPod, snapshot.KindPVC, snapshot.KindPV, snapshot.KindVolumeAttachment, snapshot.KindNode} {
			if !facts.Listed[kind] {
				t.Errorf("%s: %s is not listed", target, kind)
			}
		}
	}
}

func TestAnAttachmentFindsItsPodWithoutItsVolume(t *testing.T) {
	s := &server{}
	s.addChain("bank", "ledger", "a")
	delete(s.objects, "persistentvolumes//ledger")
	if _, got, err := s.read(t, "volumeattachment/ledger"); err != nil || !slices.Contains(got, "pod/ledger") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFailingAttachLeadsToWhatIsInItsWay(t *testing.T) {
	s := &server{}
	s.addChain("shop", "db", "a")
	s.addChain("bank", "ledger", "a")
	s.add("persistentvolumes", "", "db", `"spec": {"csi": {"driver": "disk", "volumeHandle": "7"}}`)
	s.add("volumeattachments", "", "db", `"spec": {"nodeName": "a", "source": {"persistentVolumeName": "db"}}, "status": {"attachError": {"message": "no"}}`)
	s.add("nodes", "", "holder", `"status": {"volumesInUse": ["kubernetes.io/csi/disk^7"]}`)
	s.add("nodes", "", "bystander", `"spec": {}`)
	for limit, full := range map[int]bool{1: true, 2: false} {
		s.add("csinodes", "", "a", fmt.Sprintf(`"spec": {"drivers": [{"name": "disk", "allocatable": {"count": %d}}]}`, limit))
		_, got, err := s.read(t, "pod/db")
		if err != nil || slices.Contains(got, "volumeattachment/ledger") != full || !slices.Contains(got, "node/holder") || slices.Contains(got, "node/bystander") {
			t.Errorf("with %d slots: got %q, %v", limit, got, err)
		}
	}
}

func TestOnlyNotFoundMeansAbsent(t *testing.T) {
	forbid := func(w http.ResponseWriter) bool { return refuse(w, http.StatusForbidden, "Forbidden", "") }
	for name, c := range map[string]struct {
		// where is part of the paths that get the answer.
		where  string
		answer func(http.ResponseWriter) bool
		kind   snapshot.Kind
		unseen string
	}{
		"an absent object":  {"nothing", nil, snapshot.KindCSINode, ""},
		"a forbidden kind":  {"/persistentvolumeclaims", forbid, snapshot.KindPVC, "persistentvolumeclaims: you are not allowed to read them"},
		"list without get":  {"/persistentvolumeclaims/db", forbid, snapshot.KindPVC, ""},
		"another namespace": {"/bank/pods", forbid, snapshot.KindPod, "pods: you are not allowed to read them"},
		"a kind that the server lacks": {"/csinodes", func(w http.ResponseWriter) bool {
			return refuse(w, http.StatusNotFound, "NotFound", `, "details": {}`)
		}, snapshot.KindCSINode, "csinodes: the API server does not serve them"},
	} {
		s := &server{interfere: func(w http.ResponseWriter, r *http.Request) bool {
			return strings.Contains(r.URL.Path, c.where) && c.answer(w)
		}}
		s.addChain("shop", "db", "a")
		s.addChain("bank", "ledger", "a")
		facts, _, err := s.read(t, "node/a")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if unseen := strings.Join(facts.Unseen, "; "); unseen != c.unseen || facts.Listed[c.kind] != (unseen == "") {
			t.Errorf("%s: got unseen %q and listed %v, want %q", name, unseen, facts.Listed, c.unseen)
		}
	}
}

func TestManyNamesBecomeOneList(t *testing.T) {
	s := &server{}
	for i := range 200 {
		s.addChain("shop", strconv.Itoa(i), "a")
	}
	s.addChain("bank", "ledger", "a")
	facts, _, err := s.read(t, "")
	if err != nil || facts.PVs.Len() != 200 || len(s.paths) > 20 {
		t.Errorf("got %v, and %d volumes in %d requests; want the namespace's 200 in a few", err, facts.PVs.Len(), len(s.paths))
	}
}

func TestAClaimsNameIsNotAPath(t *testing.T) {
	s := &server{}
	s.addPod("shop", "db", "a", "../secrets/db")
	if _, _, err := s.read(t, "pod/db"); err != nil || strings.Contains(strings.Join(s.paths, " "), "secrets") {
		t.Errorf("got %v after asking for %q", err, s.paths)
	}
}
