package cluster_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

func (s *server) count(part string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.paths), func(p string) bool { return !strings.Contains(p, part) }))
}

// kubelet answers for a node that has one PVC, of its own name.
func kubelet(w http.ResponseWriter, r *http.Request) bool {
	node, asked := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/api/v1/nodes/"), "/proxy/stats/summary")
	if asked {
		fmt.Fprintf(w, `{"pods": [{"volume": [{"pvcRef": {"namespace": "shop", "name": %q}, "usedBytes": 1},
			{"pvcRef": {"namespace": "bank", "name": "ledger"}, "usedBytes": 1}]}]}`, node)
	}
	return asked
}

func TestKubeletsAreAskedSparingly(t *testing.T) {
	t.Parallel()
	s := &server{interfere: kubelet}
	for i := range 104 {
		s.addChain("shop", strconv.Itoa(i), strconv.Itoa(i))
	}
	s.add("nodes", "", "7", `"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}`)
	if _, _, err := s.read(t, ""); err != nil || s.count("/proxy/") > 0 {
		t.Fatalf("a plain read gave %v, and asked %d kubelets", err, s.count("/proxy/"))
	}
	s.thorough = true
	facts, _, err := s.read(t, "")
	if err != nil || facts.Stats.Len() != 100 || s.count("/proxy/") != 100 || s.count("/7/proxy/") > 0 {
		t.Fatalf("got %v, after asking %d kubelets", err, s.count("/proxy/"))
	}
	for _, want := range []string{"and 2 more are full: only 100", "PVC shop/7 is full: the node is not answering"} {
		if !strings.Contains(fmt.Sprint(facts.Unseen), want) {
			t.Errorf("%q is not in %q", want, facts.Unseen)
		}
	}
}

func TestAnInventoryOfOneNodeAsksOnlyItsKubelet(t *testing.T) {
	t.Parallel()
	s := &server{interfere: kubelet}
	for _, name := range []string{"a", "b", "c"} {
		s.addChain("shop", name, name)
	}
	facts, err := s.connect(t).Read(t.Context(), cluster.Scope{Namespace: "shop"},
		cluster.Options{Matcher: cause.Catalog(), Thorough: true, Inventory: true, Nodes: []string{"b"}})
	if err != nil || facts.Stats.Get("shop", "b") == nil || s.count("/proxy/") != 1 {
		t.Errorf("got %v, after asking %d kubelets", err, s.count("/proxy/"))
	}
}

func TestAKubeletThatHangsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := &server{thorough: true}
	s.interfere = func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/hung/proxy/") {
			s.mu.Unlock()
			defer s.mu.Lock()
			<-r.Context().Done()
		}
		return kubelet(w, r)
	}
	s.addChain("shop", "hung", "hung")
	s.addChain("shop", "sound", "sound")
	facts, _, err := s.read(t, "")
	if err != nil {
		t.Fatal(err)
	}
	if facts.Stats.Get("shop", "sound") == nil || !strings.Contains(fmt.Sprint(facts.Unseen), "did not answer within") {
		t.Errorf("got %d statistics, and unseen %q", facts.Stats.Len(), facts.Unseen)
	}
}

func TestIncidentsThatCannotBeRead(t *testing.T) {
	t.Parallel()
	const group, all, own = "", "/volumeincidents", "/namespaces/shop/volumeincidents"
	for name, c := range map[string]struct {
		codes  map[string]int
		unseen string
	}{
		"no CRD":             {map[string]int{all: 404}, ""},
		"no CRD and no RBAC": {map[string]int{group: 404, all: 403, own: 403}, ""},
		"no RBAC":            {map[string]int{all: 403, own: 403}, "you are not allowed"},
		"a tenant":           {map[string]int{all: 403}, "recorded in unmoor's own"},
		"a broken server":    {map[string]int{all: 400}, "Bad Request"},
	} {
		s := &server{thorough: true, interfere: func(w http.ResponseWriter, r *http.Request) bool {
			path, ours := strings.CutPrefix(r.URL.Path, "/apis/unmoor.io/v1alpha1")
			if code := c.codes[path]; ours && code != 0 {
				return refuse(w, code, http.StatusText(code), "")
			}
			return kubelet(w, r)
		}}
		s.addChain("shop", "db", "db")
		facts, _, err := s.read(t, "")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		unseen := strings.Join(facts.Unseen, "")
		if (unseen == "") != (c.unseen == "") || !strings.Contains(unseen, c.unseen) {
			t.Errorf("%s: unseen is %q, want %q", name, unseen, c.unseen)
		}
	}
}

func TestAnIdleAttachmentIsLookedAtAgain(t *testing.T) {
	t.Parallel()
	s := &server{thorough: true}
	for _, name := range []string{"stays", "goes", "wanted-again"} {
		s.addChain("shop", name, "a")
		delete(s.objects, "pods/shop/"+name)
		s.add("persistentvolumes", "", name, `"spec": {"csi": {"driver": "disk", "volumeHandle": "`+name+`"}}`)
		s.add("volumeattachments", "", name, `"status": {"attached": true},
			"spec": {"nodeName": "a", "source": {"persistentVolumeName": "`+name+`"}}`)
	}
	s.add("nodes", "", "a", `"status": {"conditions": [{"type": "Ready", "status": "True"}]}`)
	s.interfere = func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/volumeattachments/") {
			delete(s.objects, "volumeattachments//goes")
			s.addPod("shop", "new", "a", "wanted-again")
		}
		return false
	}
	facts, _, err := s.read(t, "")
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(facts.StillIdle, []string{"stays"}) {
		t.Errorf("still idle are %q", facts.StillIdle)
	}
}
