package operator

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/internal/cause"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// standout is a cluster in which only the object of that name stands out: it has opted out, or is a paused Deployment.
type standout struct {
	client.Reader
	name string
}

func (o standout) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch deployment, whole := into.(*appsv1.Deployment); {
	case whole:
		deployment.Spec.Paused = o.name == "paused"
	case key.Name == o.name:
		into.SetAnnotations(map[string]string{healAnnotation: "false"})
	}
	return nil
}

func TestAnOptOutReachesAllThatAPlanTouches(t *testing.T) {
	in := func(kind snapshot.Kind, name string) snapshot.Meta {
		return snapshot.Meta{Ref: snapshot.Ref{Kind: kind, Namespace: "lab", Name: name}}
	}
	facts := snapshot.New()
	facts.Pods.Put(&snapshot.Pod{Meta: in(snapshot.KindPod, "bystander"), Node: "node-a", Volumes: []snapshot.PodVolume{{Claim: "shared"}}})
	facts.Claims.Put(&snapshot.Claim{Meta: in(snapshot.KindClaim, "shared"), Volume: "nfs"})
	web := in(snapshot.KindDeployment, "web")
	facts.Deployments.Put(&snapshot.Deployment{Meta: web})
	scene := cause.Catalog().Scene(facts, check.Settings{})

	node := finding.Object{Ref: snapshot.Ref{Kind: snapshot.KindNode, Name: "node-a"}}
	failover := finding.Plan{{Action: finding.TaintNode, Target: finding.Target{Node: node}}}
	rollout := finding.Plan{{Action: finding.RetireRevision, Handover: finding.Handover{Deployment: finding.Object{Ref: web.Ref}}}}
	for _, c := range []struct {
		plan         finding.Plan
		object, want string
	}{
		{failover, "unrelated", ""},
		{failover, "node-a", "OptedOut"},
		{failover, "bystander", "OptedOut"},
		{failover, "shared", "OptedOut"},
		{failover, "nfs", "OptedOut"},
		{failover, "lab", "OptedOut"},
		{rollout, "unrelated", ""},
		{rollout, "web", "OptedOut"},
		{rollout, "paused", "NeedsAPerson"},
	} {
		why, err := Policy{Namespaces: labels.Everything()}.spares(t.Context(), standout{name: c.object}, scene, finding.Finding{Plan: c.plan})
		if err != nil || reasonOf(why) != c.want {
			t.Errorf("%s, with %s: got %v, %v", c.plan[0].Action, c.object, why, err)
		}
	}
}
