package rescue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

func obstacle(format string, args ...any) Rest { return Rest{Obstacle: fmt.Sprintf(format, args...)} }

func (r Rest) then(next ...finding.Command) Rest {
	r.Next = next
	return r
}

// cannotBegin returns what would leave the pods down, or the rescue in doubt, if they were stopped now.
func (p planner) cannotBegin() Rest {
	if p.Namespace() != "" && (!p.Listed[snapshot.KindPod] || !p.Listed[snapshot.KindPVC]) {
		return obstacle("You are not allowed to read the pods and PVCs of namespace %s.", p.Namespace())
	}
	for _, v := range p.volumes {
		if words := v.cannotLetGo(); words != "" {
			return obstacle("%s", words)
		}
	}
	var byHand []string
	var next []finding.Command
	for _, pod := range p.stopping() {
		if node := p.Nodes.Get("", pod.Node); node != nil && node.Lost() {
			return obstacle("Pod %s cannot be stopped while its node, %s, is not Ready. Deal with that first.", pod.Ref,
				pod.Node).then(finding.Unmoor("doctor", node.Arg()))
		}
		if words, stop := p.stopByHand(pod); words != "" && !slices.Contains(byHand, words) {
			byHand, next = append(byHand, words), append(next, stop...)
		}
	}
	if len(byHand) > 0 {
		return obstacle("%s Then run the rescue again, and start them afterwards.", strings.Join(byHand, " ")).then(next...)
	}
	return Rest{}
}

func (v volume) cannotLetGo() string {
	switch state := v.state(); {
	case v.pv == nil && v.backup == nil:
		return fmt.Sprintf("PV %s has gone, or may not be read.", v.PV.Name)
	case state != nil && !state.Readable():
		return fmt.Sprintf("The annotation %s of PV %s is damaged, or is of a newer unmoor.", snapshot.RescueAnnotation,
			v.PV.Name)
	case v.pv != nil && v.backup != nil && v.pv.Handle != v.backup.BackupOf().Handle:
		return fmt.Sprintf("PV %s has been created again for another disk. The old PV is in the annotation %s of PV %s.",
			v.PV.Name, snapshot.SavedPVAnnotation, v.backup.Name)
	case v.pvcTerminating() && v.pv != nil && v.pv.PVC != v.PVC.Ref:
		return fmt.Sprintf("PVC %s names PV %s, which belongs to another PVC.", v.PVC.Ref, v.PV.Name)
	case v.pvcTerminating() && len(step.ForeignFinalizers(&v.pvc.Meta)) > 0:
		return heldBy(&v.pvc.Meta)
	case v.pvTerminating() && len(step.ForeignFinalizers(&v.pv.Meta)) > 0:
		return heldBy(&v.pv.Meta)
	}
	return ""
}

func heldBy(object *snapshot.Meta) string {
	return fmt.Sprintf("%s would stay after its pods had stopped, for the finalizer %s. Let its controller finish first.",
		planning.Arg(object.Ref), strings.Join(step.ForeignFinalizers(object), ", "))
}

// stopByHand says what to stop, for a pod that unmoor could not bring back, or could not keep away.
func (p planner) stopByHand(pod *snapshot.Pod) (string, []finding.Command) {
	v, workload := p.stopsFor(pod), planning.WorkloadOf(p.Pass, pod)
	switch {
	case pod.Deleting():
		return "", nil
	case v.pvc.Owner == pod.Ref:
		return fmt.Sprintf("PVC %s is an ephemeral volume of pod %s, and no other pod can have it under that name. "+
			"Stop that pod, and give the PV another PVC.", v.PVC.Ref, pod.Name), []finding.Command{v.rename()}
	case pod.Owner.Name == "":
		return fmt.Sprintf("No controller would replace pod %s. Save its manifest, and delete it.", pod.Ref),
			[]finding.Command{kubectl("get", pod.Ref, "-o", "yaml"), kubectl("delete", pod.Ref)}
	case workload.Name == "", !v.pvcTerminating() && workload.Kind != snapshot.KindStatefulSet && p.scaled(pod) == nil:
		owner := cmp.Or(workload, pod.Owner)
		return fmt.Sprintf("unmoor cannot stop the pods of %s %s. Stop them, and keep it from creating PVC %s again.",
			owner.Kind, owner, v.PVC.Name), nil
	}
	return "", nil
}

// cannotBind returns why a PV cannot have the PVC of that name. That PVC is never deleted to make room.
func (p planner) cannotBind(v volume) Rest {
	taken := func(format string, args ...any) Rest {
		return obstacle("PVC %s %s. unmoor deletes neither it nor a PV: give PV %s a PVC of another name.", v.PVC.Ref,
			fmt.Sprintf(format, args...), v.PV.Name).then(v.rename())
	}
	pending := v.pvc != nil && v.pvc.Phase == "Pending"
	switch {
	case v.nameTaken():
		rest := taken("is already bound to another PV, %s, so its pods do not see the old data", v.pvc.PV)
		rest.Obstacle += " Or, if nothing on the new disk is needed, scale its workload to 0, delete that PVC, run the " +
			"second command, and scale up."
		return rest.then(v.rename(), planning.RescueOf(v.PV.Ref))
	case v.pvc != nil && v.pvc.Deleting() && !v.ownsPVC():
		return obstacle("Another PVC named %s is being deleted. Run the rescue again once it has gone.", v.PVC.Ref)
	case v.pv == nil:
		return Rest{}
	case pending && !v.ownsPVC() && v.pvc.HasDataSource:
		return taken("is waiting to be filled from its dataSource")
	case pending && v.pvc.Block != v.pv.Block:
		return taken("has another volumeMode than the PV")
	case pending && slices.ContainsFunc(v.pvc.Requested, func(mode string) bool { return !slices.Contains(v.pv.Modes, mode) }):
		return taken("asks for an access mode that the PV lacks")
	case v.pv.PVC.Name != "" && v.pv.PVC != v.PVC.Ref:
		return p.stillInUse(v.pv)
	}
	return Rest{}
}

// stillInUse keeps a PV from getting a PVC of another name while it has its old PVC, or a pod of that.
// A pod outlives its PVC if somebody has removed the finalizer.
func (p planner) stillInUse(pv *snapshot.PV) Rest {
	pvc := p.PVCs.Get(pv.PVC.Namespace, pv.PVC.Name)
	if pvc != nil && (pvc.UID == pv.PVCUID || pvc.PV == pv.Name && pvc.Phase != "Pending") {
		return obstacle("PV %s is bound to PVC %s.", pv.Name, pv.PVC)
	}
	for _, pod := range p.OrphanedUsers(pv) {
		if !pod.Stopped() {
			return obstacle("Pod %s may still have PV %s mounted. Stop it first.", pod.Ref, pv.Name)
		}
	}
	return Rest{}
}

func (v volume) rename() finding.Command {
	return planning.RescueOf(v.PV.Ref, "--to", v.PVC.String()+"-rescued")
}

// afterNamespace says how to bind the PVs of a namespace that is gone or going.
func (p planner) afterNamespace() Rest {
	namespace := p.Namespace()
	all := planning.RescueOf(snapshot.Ref{Kind: snapshot.KindNamespace, Name: namespace})
	rest := obstacle("Namespace %s is being deleted or does not exist, so no PVC can be created in it. Once it has gone, "+
		"create it again and bind its PVs, before anything else is deployed there. "+
		"To bind a PV in another namespace, rescue that PV with --to.",
		namespace).then(finding.Kubectl("create", "namespace", namespace), all)
	if p.Subject.Kind != snapshot.KindNamespace {
		rest.Obstacle += " Its other PVs are NOT protected until you run the first of these."
		rest.Next = slices.Insert(rest.Next, 0, all)
	}
	return rest
}
