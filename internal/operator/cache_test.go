package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// podServer lists one pod to a page, or streams them.
type podServer struct {
	pods    []*corev1.Pod
	streams bool
	// watches has each watch that is opened.
	watches chan *watch.RaceFreeFakeWatcher
}

func (s *podServer) list(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.Limit == 0 || options.ResourceVersion != "" {
		return nil, errors.New("this would be answered with every pod at once")
	}
	at, _ := strconv.Atoi(options.Continue)
	page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "9"}, Items: []corev1.Pod{*s.pods[at].DeepCopy()}}
	if at+1 < len(s.pods) {
		page.Continue = strconv.Itoa(at + 1)
	}
	return page, nil
}

func (s *podServer) watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events := watch.NewRaceFreeFake()
	if options.SendInitialEvents != nil {
		if !s.streams {
			return nil, apierrors.NewBadRequest("sendInitialEvents is forbidden")
		}
		for _, pod := range s.pods {
			events.Add(pod.DeepCopy())
		}
		end := metav1.ObjectMeta{ResourceVersion: "9", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}
		events.Action(watch.Bookmark, &corev1.Pod{ObjectMeta: end})
	}
	s.watches <- events
	return events, nil
}

func podIn(phase corev1.PodPhase, name, version string, source corev1.VolumeSource) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}, Status: corev1.PodStatus{Phase: phase},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}, Volumes: []corev1.Volume{{VolumeSource: source}}},
	}
}

func TestTheCacheHoldsOnlyWhatMattersAndOnlyOnce(t *testing.T) {
	claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	share := corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{}}
	for name, streams := range map[string]bool{"paged": false, "streamed": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &podServer{streams: streams, watches: make(chan *watch.RaceFreeFakeWatcher, 1), pods: []*corev1.Pod{
					podIn(corev1.PodRunning, "web", "1", share), podIn(corev1.PodPending, "new", "2", share),
					podIn(corev1.PodRunning, "db", "3", claim), podIn(corev1.PodPending, "queue", "4", claim),
				}}
				informer := newSparingInformer(&toolscache.ListWatch{ListWithContextFunc: server.list, WatchFuncWithContext: server.watch}, &corev1.Pod{}, 0, nil)
				go informer.RunWithContext(t.Context())
				want := func(when, held string) {
					t.Helper()
					time.Sleep(time.Minute)
					var got []string
					for _, stored := range informer.GetStore().List() {
						pod := stored.(*corev1.Pod)
						if got = append(got, pod.Name+":"+pod.ResourceVersion); pod.Spec.Containers != nil {
							t.Errorf("%s, %s is held whole", when, pod.Name)
						}
					}
					if slices.Sort(got); fmt.Sprint(got) != held {
						t.Fatalf("%s, the cache holds %v, want %s", when, got, held)
					}
				}
				want("at first", "[db:3 new:2 queue:4]")
				before, _, _ := informer.GetStore().GetByKey("db")

				events, leaving := <-server.watches, podIn(corev1.PodRunning, "web", "11", share)
				leaving.DeletionTimestamp = new(metav1.Now())
				events.Modify(podIn(corev1.PodRunning, "new", "10", share))
				events.Modify(leaving)
				want("when one pod has started and another is deleted", "[db:3 queue:4 web:11]")

				server.pods = []*corev1.Pod{server.pods[2], podIn(corev1.PodRunning, "queue", "12", claim)}
				events.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
				want("after a second listing", "[db:3 queue:12]")
				if after, _, _ := informer.GetStore().GetByKey("db"); after != before {
					t.Error("the second listing made another copy of a pod that had not changed")
				}

				(<-server.watches).Delete(podIn(corev1.PodRunning, "db", "13", claim))
				want("when a pod has gone", "[queue:12]")
			})
		})
	}
}
