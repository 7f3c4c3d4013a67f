package planning

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// InNamespace puts the -n flag of an object before the arguments.
func InNamespace(of snapshot.Ref, args ...string) []string {
	if of.Namespace == "" && !of.Kind.Resource().Namespaced {
		return args
	}
	return append([]string{"-n", cmp.Or(of.Namespace, finding.SomeNamespace)}, args...)
}

// RescueOf returns the command that rescues a PVC, a PV or a namespace.
func RescueOf(target snapshot.Ref, flags ...string) finding.Command {
	if target.Kind == snapshot.KindNamespace {
		return finding.Unmoor(append([]string{"rescue", "-n", target.Name, "--all"}, flags...)...)
	}
	return finding.Unmoor(slices.Concat([]string{"rescue"}, InNamespace(target, Arg(target)), flags)...)
}

// Arg returns a TYPE/NAME, and shortens only the kinds that people know by their short names.
func Arg(ref snapshot.Ref) string {
	if ref.Kind != snapshot.KindPV && ref.Kind != snapshot.KindPVC {
		return ref.Arg()
	}
	return ref.Kind.Resource().Short + "/" + ref.Name
}

// FixOf returns the fix command for an object.
func FixOf(target snapshot.Ref, flags ...string) finding.Command {
	return finding.Unmoor(slices.Concat([]string{"fix"}, InNamespace(target, target.Arg()), flags)...)
}

// Offer gives a case a plan that needs its node, and the command that carries it out.
func Offer(s *check.Pass, c *check.Match, target snapshot.Ref, plan finding.Plan, flags ...string) {
	markLastUnmounts(s, plan)
	for _, risk := range plan.Needs(nil) {
		flags = append(flags, "--allow", string(risk))
	}
	c.Plan, c.FixWith = plan, FixOf(target, append(flags, s.Helper...)...)
}

// TargetOf is the narrowest name by which fix finds a trouble on the scene's host again.
func TargetOf(s *check.Pass, t trace.PodOnNode) snapshot.Ref {
	if t.Pod != nil {
		return t.Pod.Ref
	}
	return trace.HostObject(s).Ref
}

// WorkloadOf returns what replaces the pod, or nothing.
func WorkloadOf(s *check.Pass, pod *snapshot.Pod) snapshot.Ref {
	if deployment := trace.DeploymentOf(s, pod); deployment.Name != "" {
		return deployment
	}
	switch pod.Owner.Kind {
	case snapshot.KindReplicaSet, snapshot.KindStatefulSet, snapshot.KindDaemonSet, snapshot.KindReplicationController:
		return pod.Owner
	default:
		return snapshot.Ref{}
	}
}

// hasOperator reports whether a pod that has no workload is likely to be replaced all the same.
func hasOperator(pod *snapshot.Pod) bool {
	ranToItsEnd := pod.Finished() && !pod.Deleting()
	return pod.Owner.Name != "" && pod.Owner.Kind != snapshot.KindJob && pod.Mirrors == "" && !ranToItsEnd
}

// GoesWithADeletedPod follows advice to delete one.
const GoesWithADeletedPod = "A pod's emptyDirs go with it, and so does a PVC that is ephemeral or Terminating."

// AwaitWorkload ends a plan once a volume's pods are back. former is a pod that
// the plan gets rid of, and may be nil. With nobody to wait for, there is no step.
func AwaitWorkload(s *check.Pass, c trace.Chain, former *snapshot.Pod) finding.Plan {
	var await step.AwaitWorkload
	if waiters := c.Waiters(); former == nil && len(waiters) == 0 {
		return nil
	} else if former == nil {
		former = waiters[0]
	}
	await.Workload.Ref = WorkloadOf(s, former)
	awaited := await.Workload.Ref
	// A PVC that its pod owns goes with it.
	if c.PVC != nil && c.PVC.Owner.Kind != snapshot.KindPod {
		await.PVC, awaited = trace.ObjectOf(&c.PVC.Meta), c.PVC.Ref
		if await.Workload.Name == "" && !c.PVC.Deleting() && hasOperator(former) {
			await.Workload.Ref = former.Owner
		}
	}
	if awaited.Name == "" {
		return nil
	}
	pods := "the pods of " + awaited.Arg()
	if awaited.Kind == snapshot.KindPVC {
		pods = "the pods that use PVC " + awaited.String()
	}
	return finding.Plan{step.New(await, finding.Step{
		Summary: fmt.Sprintf("Wait until %s in %s are Ready.", pods, awaited.Namespace) + Hastens(s, c.Name),
		ByHand:  finding.Kubectl(InNamespace(awaited, "get", "pods", "--watch")...),
	})}
}

// Hastens is a sentence for the summary of a wait, if the PV is of a kind that is attached.
func Hastens(s *check.Pass, pv string) string {
	if len(s.AttachmentsOf(pv)) == 0 {
		return ""
	}
	return " " + Meanwhile
}

// Meanwhile says what any wait for a disk may write.
const Meanwhile = "Meanwhile, cut the back-offs of the attacher and the attach/detach controller short where that is safe."

// AwaitGone waits for the kubelet to finish with a pod, and with its mount at path if one is given.
func AwaitGone(s *check.Pass, t trace.PodOnNode, path string) finding.Plan {
	await, command := step.AwaitPodGone{Node: trace.HostObject(s), Path: path}, finding.UnmoorOnNode("scan", "--list")
	// A finalizer keeps the record for reasons of its own.
	if t.Pod == nil || len(t.Pod.Finalizers) > 0 || !t.Pod.Deleting() && t.Pod.Finished() {
		if path == "" {
			return nil
		}
	} else {
		await.Pod, command = t.Object(), finding.Kubectl(InNamespace(t.Pod.Ref, "wait", "--for=delete", t.Pod.Arg())...)
	}
	return finding.Plan{step.New(await, finding.Step{
		Summary: fmt.Sprintf("Wait until the kubelet has finished with pod %s. It retries at least every 2m2s.", t.Name()),
		ByHand:  command,
	})}
}

// AwaitPodDir waits for the kubelet to remove the directory of a pod that the cluster no longer has.
func AwaitPodDir(s *check.Pass, t trace.PodOnNode) finding.Plan {
	if t.State != trace.PodGone {
		return nil
	}
	return finding.Plan{step.New(step.AwaitPodDir{Node: trace.HostObject(s), PodUID: t.UID}, finding.Step{
		Summary: fmt.Sprintf("Wait until the kubelet has removed the directory of pod %s.", t.Name()),
		ByHand:  finding.UnmoorOnNode("scan", "--list"),
	})}
}

// AwaitFreed ends a plan that lets the kubelet finish with a volume: once that has left the node, and its
// pods are back.
func AwaitFreed(s *check.Pass, c trace.Chain, former *snapshot.Pod) finding.Plan {
	a := s.AttachmentOn(c.Name, s.Host.Name)
	stays := slices.ContainsFunc(c.Users, func(pod *snapshot.Pod) bool {
		return pod.Node == s.Host.Name && pod != former && !pod.Finished()
	})
	if a == nil || c.Name == "" || stays {
		return AwaitWorkload(s, c, former)
	}
	return append(finding.Plan{step.New(step.AwaitDetach{Node: trace.HostObject(s), VolumeAttachment: trace.ObjectOf(&a.Meta)}, finding.Step{
		Summary: fmt.Sprintf("Wait until PV %s is detached from %s, unless a pod there wants it.", c.Name, a.Node),
		ByHand:  finding.Kubectl("wait", "--for=delete", a.Arg()),
	})}, AwaitWorkload(s, c, former)...)
}

// Distinct drops the repeats of a step, as when two pods of one workload are waited for.
func Distinct(plan finding.Plan) finding.Plan {
	var kept finding.Plan
	// A node can have hundreds of volumes, and comparing two steps is slow.
	byTarget := map[[2]finding.Object]finding.Plan{}
	for _, planned := range plan {
		target := [2]finding.Object{planned.Target.Claim, planned.Target.Workload}
		if !slices.ContainsFunc(byTarget[target], planned.Same) {
			kept, byTarget[target] = append(kept, planned), append(byTarget[target], planned)
		}
	}
	return kept
}
