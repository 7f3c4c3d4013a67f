package repair

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// serve puts the handler in front of the world. It returns false to let the world answer.
func (w *world) serve(t *testing.T, handler func(http.ResponseWriter, *http.Request) bool) {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		if !handler(out, r) {
			w.ServeHTTP(out, r)
		}
	}))
	t.Cleanup(server.Close)
	w.Client = kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
}

func TestDiskReleasedIsSaidOnlyOfARealDetach(t *testing.T) {
	for name, c := range map[string]struct {
		attachError string
		diskStays   bool
		want        string
	}{
		"detached":                {want: "DiskReleased"},
		"the attach had failed":   {attachError: "it is on another machine", want: "it is on another machine"},
		"the node keeps the disk": {diskStays: true, want: "still has the disk"},
	} {
		w := newWorld(t)
		w.showIdle()
		own := w.facts.Attachments.All()[0]
		own.Attached, own.AttachError.Message = c.attachError == "", c.attachError
		events, deleted := make(chan string, 10), make(chan struct{}, 1)
		w.serve(t, func(out http.ResponseWriter, r *http.Request) bool {
			switch {
			case strings.HasSuffix(r.URL.Path, "/events"):
				body, _ := io.ReadAll(r.Body) // a short read fails the test
				events <- string(body)
			case r.Method == http.MethodDelete:
				deleted <- struct{}{}
			case len(deleted) > 0:
				out.WriteHeader(http.StatusNotFound)
				return true
			}
			return false
		})
		w.Nodes, w.Examine = node.Local{}, func(context.Context, snapshot.Ref) (*check.Pass, error) {
			if len(deleted) > 0 && !c.diskStays {
				w.facts.Hosts[0].Disks.Disks = nil
			}
			return w.scene(), nil
		}
		if _, err := w.run(t.Context(), w.step(t, "release-attachment")); err != nil || len(events) == 0 {
			t.Fatalf("%s: got %v, and %d Events", name, err, len(events))
		}
		for range len(events) {
			if event := <-events; !strings.Contains(event, c.want) || c.want != "DiskReleased" && strings.Contains(event, "DiskReleased") {
				t.Errorf("%s: the Event is %s", name, event)
			}
		}
	}
}

func TestAnAttachThatKeepsFailingShowsTheDriversError(t *testing.T) {
	for _, c := range []struct {
		answer           string
		changed, refused bool
	}{
		{"code = Internal desc = in use", false, true},
		{"code = Internal desc = in use", true, false},
		{"code = DeadlineExceeded", false, false},
	} {
		w, at := newWorld(t), time.Now()
		w.serve(t, func(out http.ResponseWriter, _ *http.Request) bool {
			w.mu.Lock()
			defer w.mu.Unlock()
			at = at.Add(time.Second)
			fmt.Fprintf(out, `{"metadata": {"name": "x", "uid": "uid"}, "status": {"attachError": {"time": %q, "message": %q}}}`,
				at.Format(time.RFC3339), c.answer)
			return true
		})
		again := step.RetryAttach{VolumeAttachment: finding.Object{Ref: snapshot.Ref{Name: "x"}, UID: "uid"}}
		_, err := again.Verify(t.Context(), &w.Env, step.Attempt{VolumeAttachment: &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: "x"}}, PlanChanged: c.changed})
		if err == nil || !strings.Contains(err.Error(), c.answer) || step.IsRefusal(err) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAReplacedVolumeAttachmentIsNotYetAttached(t *testing.T) {
	w := newWorld(t)
	w.serve(t, func(out http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(out, `{"metadata": {"name": "x", "uid": "successor"}, "status": {"attached": false}}`)
		return true
	})
	again := step.RetryAttach{VolumeAttachment: finding.Object{Ref: snapshot.Ref{Name: "x"}, UID: "uid"}}
	_, err := again.Verify(t.Context(), &w.Env, step.Attempt{VolumeAttachment: &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: "x"}}})
	if !step.IsTimeout(err) {
		t.Errorf("got %v, want a wait that runs out", err)
	}
}

func TestARefusedReleaseLeavesNothingThatARestartWouldDetach(t *testing.T) {
	for name, change := range map[string]func(*world){
		"the proof is gone":       func(*world) {},
		"and the PVC is not seen": func(w *world) { w.facts.PVCs = snapshot.Table[*snapshot.PVC]{} },
	} {
		w := newWorld(t)
		w.facts.Attachments.All()[0].Inline = false
		planned := w.step(t, "release-attachment")
		w.settings.Released = nil
		change(w)
		_, err := w.run(t.Context(), planned)
		if !step.IsRefusal(err) || len(w.writes) != 2 || !strings.Contains(w.writes[0], "finalizers") || !strings.HasPrefix(w.writes[1], "DELETE") {
			t.Errorf("%s: got %v, and the writes %q", name, err, w.writes)
		}
	}
}
