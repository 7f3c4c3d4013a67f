package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/bundle"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/internal/source/dump"
	"github.com/unmoor/unmoor/internal/source/object"
)

const (
	rescueOfDB = `"version": 1, "at": "2026-01-01T00:00:00Z", "reclaimPolicy": "Delete",
		"workloads": [{"kind": "Deployment", "namespace": "shop", "name": "db"}]`
	backupOfOld = `, "backupOf": {"name": "old", "uid": "1",
		"pvc": {"kind": "PersistentVolumeClaim", "namespace": "shop", "name": "data"}}`
)

// halfRescued has lost its PVC, so that nothing leads to the PV.
func halfRescued(pv, rescue, claimRef string) *server {
	s := &server{}
	s.addChain("shop", "other", "a")
	s.add("deployments", "shop", "db", `"spec": {"replicas": 0}`)
	s.objects["persistentvolumes//"+pv] = fmt.Sprintf(`{"metadata": {"name": %q, "annotations": {%q: %q, %q: %q}},
		"spec": {"persistentVolumeReclaimPolicy": "Retain", "claimRef": {%s}}}`,
		pv, snapshot.RescueAnnotation, "{"+rescue+"}", snapshot.SavedPVCAnnotation, "private words", claimRef)
	return s
}

func fixesOf(facts *snapshot.Snapshot) (fixes string) {
	for _, f := range cause.Catalog().NewPass(facts, check.Settings{}).Diagnose().Findings {
		if f.Cause == "rescue-unfinished" {
			fixes += f.Fix
		}
	}
	return fixes
}

func TestEveryScopeFindsItsHalfDoneRescue(t *testing.T) {
	t.Parallel()
	const want = "unmoor rescue pv/old"
	for _, s := range []*server{
		halfRescued("old", rescueOfDB, `"namespace": "shop", "name": "data"`),
		halfRescued("old-rescue", rescueOfDB+backupOfOld, ""),
	} {
		check := func(target, want string) {
			if facts, _, err := s.read(t, target); err != nil {
				t.Errorf("%q: %v", target, err)
			} else if got := fixesOf(facts); got != want {
				t.Errorf("%q: got %q, want %q", target, got, want)
			}
		}
		for _, target := range []string{"", "pvc/data", "pv/old"} {
			check(target, want)
		}
		check("pod/other", "")
		s.addPod("shop", "waiter", "", "data")
		check("pod/waiter", want)
		delete(s.objects, "pods/shop/waiter")
		delete(s.objects, "pods/shop/other")
		check("deployment/db", want)
		for _, target := range []string{"pvc/typo", "pv/typo"} {
			if _, _, err := s.read(t, target); !errors.As(err, new(*cluster.NotFoundError)) {
				t.Errorf("%s: got %v", target, err)
			}
		}
	}
}

func TestAUserWhoMayNotListPVsMissesNothingElse(t *testing.T) {
	t.Parallel()
	s := &server{interfere: func(w http.ResponseWriter, r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/persistentvolumes") && refuse(w, http.StatusForbidden, "Forbidden", "")
	}}
	s.addChain("shop", "db", "a")
	if facts, _, err := s.read(t, ""); err != nil || !facts.Listed[snapshot.KindPV] || len(facts.Unseen) > 0 {
		t.Errorf("got %v and %+v", err, facts)
	}
}

func TestABundleKeepsARescueAndNotItsCopyOfThePVC(t *testing.T) {
	t.Parallel()
	var builder bundle.Builder
	var packed bytes.Buffer
	facts, err := halfRescued("old-rescue", rescueOfDB+backupOfOld, "").connect(t).Read(t.Context(),
		cluster.Scope{Namespace: "shop"}, cluster.Options{Matcher: cause.Catalog(), Keep: func(one object.Parsed, m bool) {
			if raw, _ := one.JSON(); bytes.Contains(raw, []byte("private")) {
				t.Errorf("it keeps %s", raw)
			}
			builder.Keep(one, m)
		}})
	if err != nil {
		t.Fatal(err)
	}
	if err := builder.Write(&packed, facts, "", 0); err != nil {
		t.Fatal(err)
	}
	read, err := dump.Read(t.Context(), []string{dump.Stdin}, &packed, cause.Catalog())
	if err != nil || fixesOf(read.Snapshot) != "unmoor rescue pv/old" {
		t.Errorf("got %v and %+v", err, read.Snapshot.PVs.Get("", "old-rescue"))
	}
}
