package snapshot_test

import (
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

func TestOrphanedUsers(t *testing.T) {
	name := snapshot.Ref{Kind: snapshot.KindPVC, Namespace: "shop", Name: "data"}
	scheduled := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	earlier, later := scheduled.Add(-time.Hour), scheduled.Add(time.Hour)
	for title, c := range map[string]struct {
		// newPVC is when another PVC took the name, if one did.
		released, newPVC time.Time
		want             int
	}{
		"its PVC has gone":               {later, time.Time{}, 1},
		"the name was taken later":       {later, later, 1},
		"the pod came after the new PVC": {earlier, earlier, 0},
		"the PV was released before it":  {earlier, later, 0},
	} {
		s, pv := snapshot.New(), &snapshot.PV{Phase: "Released", PhaseSince: c.released, PVC: name}
		s.Pods.Put(&snapshot.Pod{
			Meta: snapshot.Meta{Ref: snapshot.Ref{Namespace: "shop", Name: "db"}},
			Node: "a", Mounted: true, Since: scheduled, Volumes: []snapshot.PodVolume{{PVC: "data"}},
		})
		if !c.newPVC.IsZero() {
			s.PVCs.Put(&snapshot.PVC{Meta: snapshot.Meta{Ref: name, Created: c.newPVC}, PV: "empty"})
		}
		if got := len(s.Index().OrphanedUsers(pv)); got != c.want {
			t.Errorf("%s: got %d pods, want %d", title, got, c.want)
		}
	}
}
