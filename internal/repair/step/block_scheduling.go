package step

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// BlockScheduling taints Node, so that the replacements of Pods stay off it until PV is unstaged there.
// A cordon would not hold a DaemonSet back, and could not be told from an administrator's.
type BlockScheduling struct {
	Node, PV finding.Object
	// Pods are those that the plan goes on to evict.
	Pods []finding.Object
}

// Spec implements [Step].
func (s BlockScheduling) Spec() Spec {
	return Spec{
		Action: "block-scheduling", Risk: finding.Disruptive, Where: InClusterSeeingNode, Repairs: []Repair{Restage},
		Target: finding.Target{Node: s.Node, Volume: s.PV},
		RBAC:   slices.Concat(editsNode, ClusterWide("policy", "poddisruptionbudgets", "list")),
		Lock:   lockRestage(s.Node, snapshot.RestageTaint(s.PV.Name)), Guard: Guard{Subject: s.Node.Ref},
		Progress: "keeping new pods off " + s.Node.Arg(), Event: "SchedulingBlocked",
	}
}

// lockRestage outranks the locks of the plan's other steps. So no other run removes the taint of one that is at work.
func lockRestage(node finding.Object, taint string) Lock {
	return Lock{Object: node.Ref, Part: taint, Rank: rankPodDir + 1}
}

// Stops implements [Stopper]. No pod comes back until all have stopped, so their budgets must allow that at once.
func (s BlockScheduling) Stops(ctx context.Context, e *Env) (pods []corev1.Pod, err error) {
	for _, want := range s.Pods {
		pod, err := getSame(ctx, e.Client.CoreV1().Pods(want.Namespace).Get, want)
		if err == nil {
			pods = append(pods, *pod)
		} else if !IsRefusal(err) {
			return nil, err
		}
	}
	return pods, nil
}

// Prepare proves of every pod that it can be evicted and replaced, before the first is.
func (s BlockScheduling) Prepare(ctx context.Context, e *Env) (Change, error) {
	if err := e.Retry(ctx, func(ctx context.Context) error { return s.checkPods(ctx, e) }); err != nil {
		return s, err
	}
	for _, pod := range s.Pods {
		if _, err := (EvictPod{Node: s.Node, Pod: pod}).Prepare(ctx, e); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s BlockScheduling) checkPods(ctx context.Context, e *Env) error {
	pods, err := s.Stops(ctx, e)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		template, err := e.successorOf(ctx, &pod)
		if err != nil {
			return err
		}
		// An admission webhook may add tolerations that the template lacks.
		tolerations, how := slices.Concat(template.Spec.Tolerations, pod.Spec.Tolerations), ""
		switch {
		case template.Spec.NodeName == s.Node.Name:
			how = "its template has a nodeName"
		case slices.ContainsFunc(tolerations, toleratesEveryKey):
			how = "it tolerates every taint"
		default:
			continue
		}
		return Refuse("the replacement of pod %s could get the same broken mount on %s, since %s. Scale its workload to 0, "+
			"and back up once the pod is gone", pod.Name, s.Node.Name, how)
	}
	return e.WithinBudgets(ctx, pods)
}

func toleratesEveryKey(t corev1.Toleration) bool {
	return t.Key == "" && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
}

// Done implements [Change].
func (s BlockScheduling) Done(pass *check.Pass) bool {
	return hasRestageTaint(pass, s.Node, snapshot.RestageTaint(s.PV.Name))
}

func hasRestageTaint(pass *check.Pass, node finding.Object, key string) bool {
	known := pass.Nodes.Get("", node.Name)
	return known != nil && slices.ContainsFunc(known.Restaging, func(t snapshot.Taint) bool { return t.Key == key })
}

// Act implements [Change].
func (s BlockScheduling) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return e.setRestageTaint(ctx, s.Node, snapshot.RestageTaint(s.PV.Name), true)
}

// setRestageTaint adds or removes one taint, and in the same write keeps the label in step.
func (e *Env) setRestageTaint(ctx context.Context, want finding.Object, key string, wanted bool) (Result, error) {
	nodes := e.Client.CoreV1().Nodes()
	node, err := getSame(ctx, nodes.Get, want)
	if err != nil {
		return Result{}, err
	}
	taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
		return t.Key == key && t.Value == snapshot.RestageVersion
	})
	if has := len(taints) < len(node.Spec.Taints); has == wanted {
		return Result{Status: AlreadyDone}, nil
	} else if wanted {
		taints = append(taints, corev1.Taint{
			Key: key, Value: snapshot.RestageVersion, Effect: corev1.TaintEffectNoSchedule,
			TimeAdded: new(metav1.NewTime(e.Now())),
		})
	}
	labels := map[string]string{}
	maps.Copy(labels, node.Labels)
	delete(labels, snapshot.RestageLabel)
	if slices.ContainsFunc(taints, IsRestageTaint) {
		labels[snapshot.RestageLabel] = snapshot.RestageVersion
	}
	_, err = patchExactly(ctx, nodes.Patch, node, []operation{set("/spec/taints", taints), set("/metadata/labels", labels)})
	return wrote(err)
}

// IsRestageTaint reports whether [BlockScheduling] set the taint.
func IsRestageTaint(t corev1.Taint) bool {
	return strings.HasPrefix(t.Key, snapshot.RestageTaintPrefix)
}
