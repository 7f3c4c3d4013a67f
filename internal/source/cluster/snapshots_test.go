package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

func TestVolumeSnapshotsOfADisk(t *testing.T) {
	t.Parallel()
	const pv = "pvc-11111111-2222-3333-4444-555555555555"
	const group, all, own = "", "/volumesnapshotcontents", "/namespaces/shop/volumesnapshots"
	data := snapshot.Ref{Namespace: "shop", Name: "data"}
	for name, c := range map[string]struct {
		of        cluster.SnapshotSource
		codes     map[string]int
		want, err string
	}{
		"by PVC":              {of: cluster.SnapshotSource{PVC: data}, want: "shop/new shop/old "},
		"by handle":           {of: cluster.SnapshotSource{Handle: "vol-7"}, want: "bank/theirs "},
		"by the PV's name":    {of: cluster.SnapshotSource{PV: pv}, want: "shop/old "},
		"a name that is part": {of: cluster.SnapshotSource{PV: "vol"}},
		"no CRD":              {cluster.SnapshotSource{PVC: data}, map[string]int{own: 404}, "", "no VolumeSnapshot API"},
		"nor RBAC":            {cluster.SnapshotSource{PVC: data}, map[string]int{own: 403, group: 404}, "", "no Volume"},
		"no RBAC":             {cluster.SnapshotSource{PVC: data}, map[string]int{own: 403}, "", "not allowed"},
		"a tenant": {
			cluster.SnapshotSource{PVC: data, PV: pv}, map[string]int{all: 403}, "shop/new shop/old ", "not allowed",
		},
	} {
		s := &server{objects: map[string]string{}, interfere: func(w http.ResponseWriter, r *http.Request) bool {
			code := c.codes[strings.TrimPrefix(r.URL.Path, "/apis/snapshot.storage.k8s.io/v1")]
			return code != 0 && refuse(w, code, http.StatusText(code), "")
		}}
		for day, one := range [][4]string{
			{"shop", "old", "data", "zones/a/disks/" + pv},
			{"shop", "new", "data", "vol-8"},
			{"shop", "other", "logs", "vol-9"},
			{"bank", "theirs", "data", "vol-7"},
		} {
			s.objects["volumesnapshots/"+one[0]+"/"+one[1]] = fmt.Sprintf(`{"metadata": {"namespace": %q, "name": %q,
				"creationTimestamp": "2026-01-0%dT00:00:00Z"}, "spec": {"source": {"persistentVolumeClaimName": %q}},
				"status": {"boundVolumeSnapshotContentName": %[2]q, "restoreSize": "1Gi", "readyToUse": true}}`,
				one[0], one[1], day+1, one[2])
			s.add("volumesnapshotcontents", "", one[1],
				`"spec": {"source": {"volumeHandle": "`+one[3]+`"}}, "status": {"restoreSize": 1073741824}`)
		}
		found, err := s.connect(t).VolumeSnapshots(t.Context(), c.of)
		var got strings.Builder
		for _, one := range found {
			if got.WriteString(one.String() + " "); one.Size != "1Gi" || !one.Ready {
				t.Errorf("%s: got %+v", name, one)
			}
		}
		if got.String() != c.want || (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) {
			t.Errorf("%s: got %q and %v", name, got.String(), err)
		}
	}
}
