package step

import (
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/mount"
	"github.com/unmoor/unmoor/test/fakeapi"
)

func TestADeletionIsFinishedOnlyWhenNothingIsLeft(t *testing.T) {
	mounted := func(place kubelet.Place, health mount.Health) func(*snapshot.Pod, *snapshot.Host) {
		return func(_ *snapshot.Pod, h *snapshot.Host) { h.Mounts = []*snapshot.Mount{{Place: place, Health: health}} }
	}
	for name, c := range map[string]struct {
		arrange func(*snapshot.Pod, *snapshot.Host)
		refusal string
	}{
		"another pod's mount":     {mounted(kubelet.Place{PodUID: "other", Plugin: kubelet.CSI}, mount.Hung), ""},
		"a sound staging mount":   {mounted(kubelet.Place{Role: kubelet.Staging}, mount.Healthy), ""},
		"a dead staging mount":    {mounted(kubelet.Place{Role: kubelet.Staging}, mount.Dead), "staging"},
		"a mount of its own":      {mounted(kubelet.Place{PodUID: "db"}, mount.Healthy), "a mount"},
		"a container runs":        {func(p *snapshot.Pod, _ *snapshot.Host) { p.Phase = "Running" }, "containers"},
		"the node is unseen":      {func(_ *snapshot.Pod, h *snapshot.Host) { h.Name = "b" }, "not seen"},
		"its directory is unseen": {func(_ *snapshot.Pod, h *snapshot.Host) { h.PodUIDs = nil }, "not seen"},
		"a process waits": {func(_ *snapshot.Pod, h *snapshot.Host) {
			h.Blocked = []snapshot.BlockedProcess{{Process: mount.Process{PodUID: "db"}}}
		}, "a process"},
	} {
		ref := snapshot.Ref{Kind: snapshot.KindPod, Namespace: "shop", Name: "db"}
		pod := &snapshot.Pod{Meta: snapshot.Meta{Ref: ref, UID: "db", Deleted: time.Now()}, Phase: "Failed"}
		facts := snapshot.New()
		facts.Hosts = []*snapshot.Host{{Name: "a", PodUIDs: []string{"db"}}}
		facts.Pods.Put(pod)
		c.arrange(pod, facts.Hosts[0])
		server := fakeapi.New(t, "{kind: Pod, metadata: {name: db, namespace: shop, uid: db}}")
		s := FinishDeletion{finding.Object{Ref: snapshot.Ref{Name: "a"}}, finding.Object{Ref: ref, UID: "db"}}
		env := &Env{Client: kubernetes.NewForConfigOrDie(server.Config(nil))}
		_, err := s.Act(t.Context(), env, Attempt{Pass: &check.Pass{View: facts.Index()}})
		if deleted := len(server.Changes()) > 0; deleted != (c.refusal == "") ||
			!deleted && (!IsRefusal(err) || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: deleted is %v, with %v", name, deleted, err)
		}
	}
}
