package operator

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/test/fakeapi"
)

var pvcScope = snapshot.Ref{Kind: snapshot.KindPVC, Namespace: "shop", Name: "data"}

func TestTheControllerNeverRescues(t *testing.T) {
	const (
		deleted = `{metadata: {deletionTimestamp: "2000-01-01T00:00:00Z", finalizers: [kubernetes.io/pvc-protection]}}`
		doomed  = `{spec: {persistentVolumeReclaimPolicy: Delete}}`
		begun   = `{metadata: {annotations: {unmoor.io/rescue: '{"version": 1, "reclaimPolicy": "Delete"}'}},
			spec: {persistentVolumeReclaimPolicy: Retain}}`
	)
	for name, c := range map[string]struct {
		pvc, pv string
		scope   snapshot.Ref
		says    string
	}{
		"a Terminating PVC":  {deleted, doomed, pvcScope, `"fix":"unmoor rescue -n shop pvc/data"`},
		"a half-done rescue": {deleted, begun, snapshot.Ref{Kind: snapshot.KindPV, Name: "pv"}, "rescue-unfinished"},
		"a repair beside it": {"{}", begun, deploymentScope, "A rescue of this volume has not finished"},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster := fakeapi.Deadlock(t)
			cluster.Merge("persistentvolumeclaims/shop/data", c.pvc)
			cluster.Merge("persistentvolumes//pv", c.pv)
			allowAll := func(o *Options) {
				o.Policy.Allow = []finding.Risk{finding.Safe, finding.Disruptive, finding.Lossy}
			}
			reconcileOnce(t.Context(), t, newTestController(t, cluster, nil, allowAll), c.scope)
			expectIncident(t, cluster, v1alpha1.ReasonNeedsAPerson)
			if changes := cluster.Changes(); len(changes) > 0 || !cluster.Has("volumeincidents/", c.says) {
				t.Errorf("%s: got the changes %v, and %s", name, changes, cluster.JSON("volumeincidents/"))
			}
		})
	}
}

// heldPVC is a cache with one Terminating PVC and its pod.
type heldPVC struct {
	deleted metav1.Time
	pod     corev1.Pod
}

func (h *heldPVC) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.SetDeletionTimestamp(&h.deleted)
	return nil
}

func (h *heldPVC) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	into.(*corev1.PodList).Items = []corev1.Pod{h.pod}
	return nil
}

func TestAPVCThatIsDeletedUnderItsPodDoesNotWaitToBeStuck(t *testing.T) {
	c, cache := newTestController(t, fakeapi.Deadlock(t), nil, nil), &heldPVC{deleted: metav1.Now()}
	c.cache = cache
	for want, podDeleted := range map[time.Duration]*metav1.Time{deletedTogether: nil, c.StuckAfter: &cache.deleted} {
		cache.pod.DeletionTimestamp = podDeleted
		if due, suspect := c.needsDiagnosis(t.Context(), pvcScope); !suspect || due.Sub(cache.deleted.Time) != want {
			t.Errorf("it is due after %s, want %s", due.Sub(cache.deleted.Time), want)
		}
	}
}
