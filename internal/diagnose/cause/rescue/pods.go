package rescue

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// stopping returns each pod that has to stop, once.
func (p planner) stopping() (pods []*snapshot.Pod) {
	for _, v := range p.volumes {
		pods = append(pods, v.mustStop(p.Pass)...)
	}
	slices.SortFunc(pods, func(a, b *snapshot.Pod) int { return a.Compare(b.Ref) })
	return slices.Compact(pods)
}

// stopsFor returns the first volume for which a pod has to stop. One whose PVC stays comes before any other:
// only a Terminating PVC keeps the pod's successor from starting.
func (p planner) stopsFor(pod *snapshot.Pod) (first volume) {
	for _, v := range p.volumes {
		switch {
		case !slices.Contains(v.mustStop(p.Pass), pod):
		case !v.pvcTerminating():
			return v
		case first.pvc == nil:
			first = v
		}
	}
	return first
}

// scaled returns the Deployment that has to be scaled to 0 for a pod to stop, or nil.
func (p planner) scaled(pod *snapshot.Pod) *snapshot.Deployment {
	if p.stopsFor(pod).pvcTerminating() {
		return nil
	}
	deployment := trace.DeploymentOf(p.Pass, pod)
	return p.Deployments.Get(deployment.Namespace, deployment.Name)
}

// holdPods covers the pods that the steps in stop evict.
func (p planner) holdPods(stop finding.Plan) (plan finding.Plan) {
	for _, planned := range stop {
		if evict, is := planned.Op.(step.StopPod); is && !step.HoldPod(evict).Done(p.Pass) {
			plan = append(plan, volume{}.plan(step.HoldPod(evict), kubectl("edit", evict.Pod.Ref),
				"Add the finalizer %s to pod %s, so that nothing creates an empty PVC once it stops.",
				snapshot.RescueFinalizer, evict.Pod.Ref)...)
		}
	}
	return plan
}

func (p planner) checkSuccessors() (plan finding.Plan) {
	checked := map[snapshot.Ref]bool{}
	for _, pod := range p.stopping() {
		if pod.Deleting() || checked[pod.Owner] {
			continue
		}
		checked[pod.Owner] = true
		plan = append(plan, volume{}.plan(step.CheckSuccessor{Pod: trace.ObjectOf(&pod.Meta)}, kubectl("describe", pod.Ref),
			"Prove that the images, Secrets and ConfigMaps of a successor to pod %s can be had.", pod.Ref)...)
	}
	return plan
}

func (p planner) stopPods() (plan finding.Plan) {
	for _, pod := range p.stopping() {
		v, loss := p.stopsFor(pod), p.lossOfEphemeralPVCs(pod)
		var stop finding.Plan
		switch deployment := p.scaled(pod); {
		case pod.Deleting(), deployment != nil && deployment.Replicas == 0:
			continue
		case deployment != nil:
			stop = v.plan(step.ScaleDown{Rescued: v.Rescued, Deployment: trace.ObjectOf(&deployment.Meta)},
				kubectl("scale", deployment.Ref, "--replicas=0"),
				"Scale Deployment %s from %d to 0 within its PodDisruptionBudget. Its pods' emptyDir volumes go with them.%s",
				deployment.Ref, deployment.Replicas, loss)
		default:
			stop = v.plan(step.StopPod{Rescued: v.Rescued, Pod: trace.ObjectOf(&pod.Meta)}, kubectl("delete", pod.Ref),
				"Evict pod %s within its PodDisruptionBudget. Its emptyDir volumes go with it.%s", pod.Ref, loss)
		}
		stop[0].DeletesVolumes = slices.DeleteFunc(trace.DeletedWithPods(p.Pass, pod), p.rescues)
		stop[0].Irreversible = len(stop[0].DeletesVolumes) > 0
		if !slices.ContainsFunc(plan, stop[0].Same) {
			plan = append(plan, stop...)
		}
	}
	return plan
}

func (p planner) rescues(ref snapshot.Ref) bool {
	return slices.ContainsFunc(p.volumes, func(v volume) bool { return v.PV.Ref == ref || v.PVC.Ref == ref })
}

// lossOfEphemeralPVCs names the PVCs that go with a pod and are not rescued, in sentences to append.
func (p planner) lossOfEphemeralPVCs(pod *snapshot.Pod) (words string) {
	for _, chain := range trace.ChainsOfPod(p.Pass, pod) {
		if trace.GoesWithPod(chain.PVC) && !p.rescues(chain.PVC.Ref) {
			words += fmt.Sprintf(" So does PVC %s. %s", chain.PVC.Ref, trace.FateOfData(chain))
		}
	}
	return words
}

func (p planner) awaitStopped(reserve finding.Plan) (plan finding.Plan) {
	for _, pod := range p.stopping() {
		plan = append(plan, volume{}.plan(step.AwaitStopped{Pod: trace.ObjectOf(&pod.Meta), Reserve: reserve},
			kubectl("get", pod.Ref, "--watch"), "Wait until pod %s has stopped.", pod.Ref)...)
	}
	return plan
}

// releasePods covers the pods that are held, and those that the steps in stop will hold.
func (p planner) releasePods(stop finding.Plan) (plan finding.Plan) {
	for _, pod := range p.Pods.All() {
		object := trace.ObjectOf(&pod.Meta)
		stops := func(planned finding.Step) bool { return planned.Target.Pod == object }
		uses := func(v volume) bool { return slices.Contains(p.UsersOfPVC(v.PVC.Ref), pod) }
		if pod.HeldByRescue() && slices.ContainsFunc(p.volumes, uses) || slices.ContainsFunc(stop, stops) {
			v := p.volumes[0]
			plan = append(plan, v.plan(step.ReleasePod{Rescued: v.Rescued, Pod: object}, kubectl("edit", pod.Ref),
				"Remove the finalizer %s from pod %s.", snapshot.RescueFinalizer, pod.Ref)...)
		}
	}
	return plan
}

// scaleUp covers the Deployments that were scaled to 0, and those that the steps in stop will scale.
func (p planner) scaleUp(stop finding.Plan) (plan finding.Plan) {
	for _, v := range p.volumes {
		for _, deployment := range p.Deployments.All() {
			object, replicas := trace.ObjectOf(&deployment.Meta), p.ScaledDown(v.PV.Name, deployment.Ref)
			if slices.ContainsFunc(stop, step.New(step.ScaleDown{Rescued: v.Rescued, Deployment: object}, finding.Step{}).Same) {
				replicas = deployment.Replicas
			} else if replicas == 0 || deployment.Replicas > 0 {
				continue
			}
			plan = append(plan, v.plan(step.ScaleUp{Rescued: v.Rescued, Deployment: object},
				kubectl("scale", deployment.Ref, fmt.Sprint("--replicas=", replicas)),
				"Scale Deployment %s back to %d.", deployment.Ref, replicas)...)
		}
	}
	return plan
}

func (p planner) awaitWorkloads(v volume) (plan finding.Plan) {
	// A pod that has mounted the volume and never gets Ready must not keep a second run from finishing.
	if v.isWell() || step.IsBound(v.pv, v.pvc) && v.isMounted(p.Pass) {
		return nil
	}
	workloads := v.workloads(p.Pass)
	if len(workloads) == 0 && slices.ContainsFunc(v.pods(p.Pass), (*snapshot.Pod).Starting) {
		workloads = []snapshot.Ref{{}}
	}
	for _, workload := range workloads {
		pods := "the pods"
		if workload.Name != "" {
			pods += " of " + workload.Arg()
		}
		plan = append(plan, v.plan(step.AwaitWorkload{Workload: finding.Object{Ref: workload}, PVC: v.PVC},
			finding.Kubectl(planning.InNamespace(v.PVC.Ref, "get", "pods", "--watch")...),
			"Wait until %s that use PVC %s are Ready.", pods, v.PVC.Ref)...)
	}
	return plan
}
