package rescue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// Rest is what follows [Rescue.Protect].
type Rest struct {
	Plan finding.Plan
	// Obstacle says why Plan, which may be empty, does not finish the rescue. Next is what to run then.
	Obstacle string
	Next     []finding.Command
}

// Plan returns the rest of the rescue, as it will be once the PVs are protected.
func (r Rescue) Plan(s *check.Pass) Rest { return r.planner(s).rest() }

// Due returns the steps that may change something now: the first, or those that a wait may run. As the guard of
// every step, it holds a rescue to its order.
func (r Rescue) Due(s *check.Pass) finding.Finding {
	f := finding.Finding{Cause: causeid.RescueUnfinished, Subject: r.Subject}
	if len(r.Protect(s)) > 0 {
		f.Obstacle = "A PV of this rescue is not protected now."
		return f
	}
	rest := r.Plan(s)
	f.Obstacle = rest.Obstacle
	for _, planned := range rest.Plan {
		switch op := planned.Op.(type) {
		case step.AwaitStopped:
			f.Plan = op.Reserve
			return f
		case step.Change:
			f.Plan = finding.Plan{planned}
			return f
		}
	}
	return f
}

type planner struct {
	*check.Pass
	Rescue
	volumes []volume
}

func (r Rescue) planner(s *check.Pass) planner { return planner{s, r, r.volumes(s)} }

// rest puts the stages in order. Reserving a PV makes its old PVC Lost, so that comes after the pods have stopped.
func (p planner) rest() Rest {
	if p.NamespaceGone {
		rest := p.afterNamespace()
		rest.Plan = p.releasePods(nil) // they would keep the namespace from going
		return rest
	}
	if rest := p.cannotBegin(); rest.Obstacle != "" {
		return rest
	}
	var rest Rest
	var checks, replace, reserve, bind, backups, awaits, restore finding.Plan
	for _, v := range p.volumes {
		checks = append(checks, v.checkPV()...)
		replace, backups = append(replace, v.replacePV()...), append(backups, v.removeBackup()...)
		if blocked := p.cannotBind(v); blocked.Obstacle != "" {
			rest.Obstacle = strings.TrimSpace(rest.Obstacle + " " + blocked.Obstacle)
			rest.Next = append(rest.Next, blocked.Next...)
			continue
		}
		checks, reserve, bind = append(checks, v.checkPVC()...), append(reserve, v.reserve()...), append(bind, v.bind()...)
		awaits, restore = append(awaits, p.awaitWorkloads(v)...), append(restore, v.restorePolicy()...)
	}
	stop, reserveEarly := p.stopPods(), reserve
	if len(replace) > 0 { // a Terminating PV that is reserved would go
		reserveEarly = nil
	}
	rest.Plan = slices.Concat(p.holdPods(stop), p.checkSuccessors(), checks, stop, p.awaitStopped(reserveEarly),
		replace, reserve, bind,
		p.releasePods(stop), p.scaleUp(stop), backups, awaits, restore)
	return rest
}

// plan returns a plan of one step, whose Events go to the PV.
func (v volume) plan(s step.Step, byHand finding.Command, format string, args ...any) finding.Plan {
	planned := step.New(s, finding.Step{Summary: fmt.Sprintf(format, args...), ByHand: byHand})
	if v.pv != nil && planned.Target.Volume.Name != "" {
		planned.Target.Volume.UID = v.pv.UID
	}
	return finding.Plan{planned}
}

func kubectl(verb string, of snapshot.Ref, flags ...string) finding.Command {
	return finding.Kubectl(planning.InNamespace(of, append([]string{verb, planning.Arg(of)}, flags...)...)...)
}

func (v volume) checkPV() finding.Plan {
	if !v.pvTerminating() {
		return nil
	}
	return v.plan(step.CheckPV{Rescued: v.Rescued}, finding.Kubectl("create", "--dry-run=server", "-f", "PV.yaml"),
		"Prove that PV %s can be created again.", v.PV.Name)
}

func (v volume) replacePV() (plan finding.Plan) {
	if v.pvTerminating() {
		plan = v.plan(step.ReleasePV{Rescued: v.Rescued}, kubectl("edit", v.PV.Ref),
			"Let the Terminating PV %s go once its disk is detached. The disk is retained.", v.PV.Name)
	}
	if v.needsNewPV() {
		plan = append(plan, v.plan(step.CreatePV{Rescued: v.Rescued}, finding.Kubectl("create", "-f", "PV.yaml"),
			"Create PV %s again, for the same disk.", v.PV.Name)...)
	}
	return plan
}

func (v volume) removeBackup() finding.Plan {
	if !v.needsNewPV() && (v.backup == nil || v.backup.Deleting()) {
		return nil
	}
	backup := pvRef(snapshot.BackupName(v.PV.Name))
	return v.plan(step.RemoveBackup{Rescued: v.Rescued}, kubectl("delete", backup),
		"Delete the backup, PV %s, which has no disk.", backup.Name)
}

func (v volume) needsNewPVC() bool { return v.PVC.Name != "" && (v.pvc == nil || v.pvcTerminating()) }

func (v volume) checkPVC() finding.Plan {
	if !v.pvcTerminating() || v.pv == nil {
		return nil
	}
	return v.plan(step.CheckPVC{Rescued: v.Rescued}, finding.Kubectl("create", "--dry-run=server", "-f", "PVC.yaml"),
		"Prove that PVC %s can be created again.", v.PVC.Ref)
}

func (v volume) reserve() finding.Plan {
	if v.PVC.Name == "" || v.pv != nil && step.IsReserved(v.pv, v.PVC.Ref, v.pvc) {
		return nil
	}
	patch := fmt.Sprintf(`{"spec":{"claimRef":{"namespace":%q,"name":%q,"uid":null}}}`, v.PVC.Namespace, v.PVC.Name)
	return v.plan(step.ReservePV{Rescued: v.Rescued}, kubectl("patch", v.PV.Ref, "-p", patch),
		"Reserve PV %s for the name %s. No other PVC can bind it, and a PVC of that name gets no empty disk.",
		v.PV.Name, v.PVC.Ref)
}

func (v volume) bind() (plan finding.Plan) {
	if v.PVC.Name == "" || step.IsBound(v.pv, v.pvc) {
		return nil
	}
	if v.pvcTerminating() {
		plan = v.plan(step.ReleasePVC{Rescued: v.Rescued}, kubectl("edit", v.PVC.Ref),
			"Let the Terminating PVC %s go. By now its PV is retained, and no pod has it mounted.", v.PVC.Ref)
	}
	if v.needsNewPVC() {
		plan = append(plan, v.plan(step.CreatePVC{Rescued: v.Rescued}, finding.Kubectl("create", "-f", "PVC.yaml"),
			"Create PVC %s, with the labels, annotations and size of the old PVC if that was saved.", v.PVC.Ref)...)
	}
	patch := fmt.Sprintf(`{"spec":{"volumeName":%q}}`, v.PV.Name)
	return append(plan, v.plan(step.BindPVC{Rescued: v.Rescued}, kubectl("patch", v.PVC.Ref, "-p", patch),
		"Bind PVC %s to PV %s, and verify that each names the other.", v.PVC.Ref, v.PV.Name)...)
}

func (v volume) restorePolicy() finding.Plan {
	if v.isWell() {
		return nil
	}
	policy := "Retain"
	if state := v.state(); state != nil && v.PVC.Name != "" {
		policy = state.ReclaimPolicy
	} else if v.PVC.Name != "" {
		policy = v.pv.Reclaim
	}
	words := "Restore the reclaim policy of PV %s to %s, and remove unmoor's annotations."
	if policy == "Retain" {
		words = "Remove unmoor's annotations from PV %s, whose reclaim policy stays %s."
	}
	return v.plan(step.RestorePolicy{Rescued: v.Rescued}, SetPolicy(policy, v.PV.Name), words, v.PV.Name, policy)
}
