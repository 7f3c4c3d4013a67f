package repair

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	case strings.Contains(r.URL.Path, "replicasets"):
		err = encoder.Encode(appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{UID: "new"}})
	default:
		owners := []metav1.OwnerReference{{UID: "new", Controller: new(true)}}
		err = encoder.Encode(corev1.PodList{Items: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{OwnerReferences: owners}, Status: s.status(s.start)}}})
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
		"it fails after its migration":  {story: story{status: migrates(90*time.Second, never)}, rollback: 90*time.Second + timeout},
		"a migration ends just in time": {story: story{status: migrates(timeout-5*time.Second, 15*time.Second)}, want: Done},
		"a new leader comes after it":   {story: story{status: migrates(0, 35*time.Second)}, firstWait: 10 * time.Second, want: Done},
		"it served, and falters":        {story: story{replicas: 2, status: falters}, want: Failed},
		"its owner has opted out since": {story: story{status: migrates(0, never)}, objection: "opted out", want: Failed},
	} {
		synctest.Test(t, func(t *testing.T) {
			c.start, c.replicas = time.Now(), max(c.replicas, 1)
			var rollback time.Duration
			r := &Runner{
				Client: kubernetes.NewForConfigOrDie(&rest.Config{Host: "http://cluster.invalid", Transport: c.story, QPS: -1}),
				Now:    time.Now, Progress: func(string) {}, Timeout: timeout, FirstWait: c.firstWait, Patient: true,
				Objection: func(context.Context) (string, error) { return c.objection, nil },
				Begin: func(_ context.Context, step finding.Step) {
					if step.Fallback {
						rollback = time.Since(c.start)
					}
				},
			}
			named := func(name string) finding.Object {
				return finding.Object{Ref: snapshot.Ref{Namespace: "shop", Name: name}, UID: name}
			}
			h := finding.Handover{Deployment: named("db"), From: named("old"), To: named("new")}
			result, _, err := r.steps(t.Context(), finding.Plan{
				{Action: finding.AwaitRevision, Handover: h}, {Action: finding.RestoreRevision, Handover: h.Reversed(), Fallback: true},
			})
			if (rollback-c.rollback).Abs() > time.Second || c.rollback == 0 && result != c.want {
				t.Errorf("%s: ended %s (%v), with a rollback after %s", name, result, err, rollback)
			}
		})
	}
}
