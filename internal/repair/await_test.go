package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// story is a Deployment whose new pod goes through the given states. It uses no socket, so that minutes pass at once.
type story struct {
	replicas int32
	start    time.Time
	status   func(start time.Time) corev1.PodStatus
	// evictedEvery, if set, is how long each pod lasts.
	evictedEvery time.Duration
	// patches are told of each write.
	patches *strings.Builder
}

func (s story) RoundTrip(r *http.Request) (*http.Response, error) {
	out := httptest.NewRecorder()
	out.Header().Set("Content-Type", "application/json")
	var err error
	switch encoder := json.NewEncoder(out); {
	case strings.Contains(r.URL.Path, "deployments"):
		err = encoder.Encode(appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{UID: "db"},
			Spec:       appsv1.DeploymentSpec{Replicas: &s.replicas, ProgressDeadlineSeconds: new(int32(1800)), Selector: &metav1.LabelSelector{}},
		})
	case r.Method == http.MethodPatch:
		_, err = io.Copy(s.patches, r.Body)
		out.Body.WriteString("{}")
	case strings.HasSuffix(r.URL.Path, "replicasets/old"):
		record := map[string]string{snapshot.RetirementAnnotation: `{"version":1,"phase":"retired","uid":"old"}`}
		err = encoder.Encode(appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "old", Namespace: "shop", UID: "old", Annotations: record}})
	case strings.Contains(r.URL.Path, "replicasets"):
		err = encoder.Encode(appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{UID: "new"}})
	default:
		owners := []metav1.OwnerReference{{UID: "new", Controller: new(true)}}
		born := s.start.Add(time.Since(s.start).Truncate(cmp.Or(s.evictedEvery, 24*time.Hour)))
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(born.String()), OwnerReferences: owners}, Status: s.status(born)}
		err = encoder.Encode(corev1.PodList{Items: []corev1.Pod{pod}})
	}
	return out.Result(), err
}

var readyPod = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}

// migrates runs an init container, and then warms up.
func migrates(migration, warmUp time.Duration) func(time.Time) corev1.PodStatus {
	runningSince := func(at time.Time) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at)}}}}
	}
	return func(start time.Time) corev1.PodStatus {
		switch since := time.Since(start); {
		case since < migration:
			return corev1.PodStatus{Phase: corev1.PodPending, InitContainerStatuses: runningSince(start)}
		case since < migration+warmUp:
			return corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: runningSince(start.Add(migration))}
		}
		return readyPod
	}
}

func TestWhenARevisionIsTakenBackUnasked(t *testing.T) {
	const timeout, never = time.Minute, 24 * time.Hour
	falters := func(start time.Time) corev1.PodStatus {
		if time.Since(start) > timeout-2*time.Second {
			return corev1.PodStatus{Phase: corev1.PodRunning}
		}
		return readyPod
	}
	for name, c := range map[string]struct {
		story
		firstWait time.Duration
		objection string
		want      Result
		// rollback is when that begins, if it does.
		rollback time.Duration
	}{
		"it never starts":               {story: story{status: migrates(0, never)}, rollback: timeout},
		"each pod is evicted":           {story: story{status: migrates(0, never), evictedEvery: timeout / 2}, rollback: timeout},
		"it fails after its migration":  {story: story{status: migrates(90*time.Second, never)}, rollback: 90*time.Second + timeout},
		"a migration ends just in time": {story: story{status: migrates(timeout-5*time.Second, 15*time.Second)}, want: Done},
		"a new leader comes after it":   {story: story{status: migrates(0, 35*time.Second)}, firstWait: 10 * time.Second, want: Done},
		"it served, and falters":        {story: story{replicas: 2, status: falters}, want: Failed},
		"its owner has opted out since": {story: story{status: migrates(0, never)}, objection: "opted out", want: Failed},
	} {
		synctest.Test(t, func(t *testing.T) {
			c.start, c.replicas, c.patches = time.Now(), max(c.replicas, 1), new(strings.Builder)
			ctx, stop := context.WithTimeout(t.Context(), 10*timeout)
			defer stop()
			var rollback time.Duration
			r := &Runner{
				Client: kubernetes.NewForConfigOrDie(&rest.Config{Host: "http://cluster.invalid", Transport: c.story, QPS: -1}),
				Now:    time.Now, Progress: func(string) {}, Timeout: timeout, FirstWait: c.firstWait, Patient: true,
				Objection: func(context.Context) (string, error) { return c.objection, nil },
				Begin: func(_ context.Context, step finding.Step) {
					if step.Fallback {
						rollback = time.Since(c.start)
						stop()
					}
				},
			}
			named := func(name string) finding.Object {
				return finding.Object{Ref: snapshot.Ref{Namespace: "shop", Name: name}, UID: name}
			}
			h := finding.Handover{Deployment: named("db"), From: named("old"), To: named("new")}
			result, _, err := r.steps(ctx, finding.Plan{
				{Action: finding.AwaitRevision, Handover: h}, {Action: finding.RestoreRevision, Handover: h.Reversed(), Fallback: true},
			})
			if (rollback-c.rollback).Abs() > time.Second || c.rollback == 0 && result != c.want {
				t.Errorf("%s: ended %s (%v), with a rollback after %s", name, result, err, rollback)
			}
			if kept := strings.Contains(c.patches.String(), "noRollback"); kept != (c.replicas > 1) {
				t.Errorf("%s: a later run is told %s", name, c.patches)
			}
		})
	}
}

func TestAPodServesBeforeItsMinReadySecondsAreOver(t *testing.T) {
	deployment := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(1)), MinReadySeconds: 120}}
	revision := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{UID: "new"}}
	pods := []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{UID: "new", Controller: new(true)}}}, Status: readyPod}}
	watch := readiness{wary: true}
	start := time.Now()
	for _, after := range []time.Duration{0, time.Second, time.Minute} {
		if waiting := watch.observe(deployment, revision, pods, start.Add(after)); waiting == "" || watch.served != (after > settle) {
			t.Errorf("after %s: waits for %q, and served is %t", after, waiting, watch.served)
		}
	}
}
