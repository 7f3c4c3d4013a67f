package bench

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// periods are how often a kubelet writes when nothing has changed. Nodes take turns, evenly
// spaced, and a resourceVersion is the time of a write, so the server need keep no history.
var periods = map[string]time.Duration{"Lease": 10 * time.Second, "Node": 5 * time.Minute}

func version(at time.Time) string { return strconv.FormatInt(at.UnixNano(), 10) }

func timeOf(version string) time.Time {
	nanoseconds, _ := strconv.ParseInt(version, 10, 64)
	return time.Unix(0, nanoseconds)
}

// turn is the time between one object's write and the next one's, or 0 for a kind that never changes.
func (k kind) turn() int64 { return int64(periods[k.Kind]) / int64(max(len(k.objects), 1)) }

// current returns an object as its latest write left it.
func (x exchange) current(i int, at time.Time) client.Object {
	o, count := x.objects[i], int64(len(x.objects))
	if x.turn() == 0 {
		return o
	}
	if since, silent := x.silentSince(o.GetName()); silent && since.Before(at) {
		at = since
	}
	turns := at.UnixNano() / x.turn()
	written := time.Unix(0, (turns-(turns-int64(i))%count)*x.turn())
	switch shared := o.(type) {
	case *coordinationv1.Lease:
		lease := *shared
		lease.Spec.RenewTime, lease.ManagedFields = new(metav1.NewMicroTime(written)), slices.Clone(lease.ManagedFields[:1])
		lease.ManagedFields[0].Time = new(metav1.NewTime(written))
		o = &lease
	case *corev1.Node:
		o = new(*shared)
	}
	o.SetResourceVersion(version(written))
	return o
}

func (x exchange) watch() {
	x.mu.Lock()
	expired := x.expired
	x.mu.Unlock()
	format, out := x.format(), http.NewResponseController(x.w)
	x.w.Header().Set("Content-Type", format.MediaType+";stream=watch")
	events := streaming.NewEncoder(format.StreamSerializer.NewFrameWriter(x.w), format.StreamSerializer.Serializer)
	send := func(what watch.EventType, o runtime.Object) {
		// A client that has gone ends the request's context.
		raw, _ := runtime.Encode(format.Serializer, o)
		_ = events.Encode(&metav1.WatchEvent{Type: string(what), Object: runtime.RawExtension{Raw: raw}})
		_ = out.Flush()
	}
	_ = out.Flush()
	var ticks <-chan time.Time
	var sent int64
	if x.turn() > 0 {
		ticks, sent = time.Tick(time.Duration(x.turn())), timeOf(x.r.FormValue("resourceVersion")).UnixNano()/x.turn()
	}
	for {
		select {
		case <-x.r.Context().Done():
			return
		case <-expired:
			send(watch.Error, statusOf(apierrors.NewResourceExpired("too old resource version")))
			return
		case now := <-ticks:
			for sent < now.UnixNano()/x.turn() {
				sent++
				i := int(sent % int64(len(x.objects)))
				if _, silent := x.silentSince(x.objects[i].GetName()); !silent {
					send(watch.Modified, x.shown(i, time.Unix(0, sent*x.turn())))
				}
			}
		}
	}
}

// expireWatches makes each client list everything again, as after a restart of the API server.
func (s *apiServer) expireWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.expired)
	s.expired = make(chan struct{})
}

func (s *apiServer) silence(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silent[node] = time.Now()
}

func (s *apiServer) silentSince(node string) (since time.Time, silent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	since, silent = s.silent[node]
	return since, silent
}
