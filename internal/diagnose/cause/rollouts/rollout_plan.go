package rollouts

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// switchPlan is the plan that passes a volume from old revisions to the new one.
// The first switch's revision is the one to come back to.
func switchPlan(s *check.Pass, switches []finding.RevisionSwitch, replicas int) finding.Plan {
	first := switches[0]
	plan := finding.Plan{checkStep(first), checkRollbackStep(first)}
	for _, h := range switches {
		plan = append(plan, retireStep(s, h, replicas))
	}
	return append(plan, awaitStep(first), fallbackStep(s, first))
}

func checkStep(h finding.RevisionSwitch) finding.Step {
	return step.New(step.CheckRevision{RevisionSwitch: h}, finding.Step{
		Summary: fmt.Sprintf("Prove that the images, Secrets and ConfigMaps of %s can be had, with a probe pod that runs nothing.", h.To.Name),
		ByHand:  finding.Kubectl(planning.InNamespace(h.To.Ref, "describe", h.To.Arg())...),
	})
}

// checkRollbackStep is needed because an upgrade often deletes the old revision's
// ConfigMap or Secret, which its running pod does not miss.
func checkRollbackStep(h finding.RevisionSwitch) finding.Step {
	return step.New(step.CheckRollback{RevisionSwitch: h.Reversed()}, finding.Step{
		Summary: fmt.Sprintf("Prove the same of %s, and that the cluster would accept a rollback to it.", h.From.Name),
		ByHand:  checkStep(h.Reversed()).ByHand,
	})
}

func retireStep(s *check.Pass, h finding.RevisionSwitch, replicas int) finding.Step {
	stopped := h.From.Name
	if pods := podNames(s, h.From.Ref); len(pods) > 0 {
		stopped = strings.Join(pods, ", ")
	}
	summary := fmt.Sprintf("Scale ReplicaSet %s to 0. This stops %s, and the workload is down until the volume has moved and "+
		"a new pod is Ready.", h.From.Name, stopped) + trace.LossOfPVCs(s, s.PodsOf(h.From.Ref)...)
	if replicas > 1 {
		summary += fmt.Sprintf(" Of the %d new replicas, only those that land on one node can start. One that lands beside the old "+
			"pods shares the volume with them while they stop, as in any rolling update.", replicas)
	}
	return step.New(step.RetireRevision{RevisionSwitch: h}, finding.Step{
		Summary: summary,
		ByHand:  finding.Kubectl(planning.InNamespace(h.From.Ref, "scale", h.From.Arg(), "--replicas=0")...),
	})
}

func awaitStep(h finding.RevisionSwitch) finding.Step {
	return step.New(step.AwaitRevision{RevisionSwitch: h}, finding.Step{
		Summary: fmt.Sprintf("Wait until %s is Ready, and stays so. %s", h.To.Name, planning.Meanwhile),
		ByHand:  finding.Kubectl(planning.InNamespace(h.Deployment.Ref, "rollout", "status", h.Deployment.Arg())...),
	})
}

// fallbackStep takes back the switch h if its new revision fails.
func fallbackStep(s *check.Pass, h finding.RevisionSwitch) finding.Step {
	planned := restoreStep(s, h.Reversed())
	planned.Fallback = true
	planned.Summary += " A timeout alone is no failure: this is not done while a container is running or a disk is attaching."
	return planned
}

func restoreStep(s *check.Pass, h finding.RevisionSwitch) finding.Step {
	undo := []string{"rollout", "undo", h.Deployment.Arg()}
	if revision := s.ReplicaSets.Get(h.To.Namespace, h.To.Name); revision != nil {
		undo = append(undo, "--to-revision="+strconv.Itoa(revision.Revision))
	}
	return step.New(step.RestoreRevision{RevisionSwitch: h}, finding.Step{
		Summary: fmt.Sprintf("Roll the Deployment back to %s. The pods of %s stop first, and what they wrote stays on the volume.",
			h.To.Name, h.From.Name) + trace.LossOfPVCs(s, s.PodsOf(h.From.Ref)...),
		ByHand: finding.Kubectl(planning.InNamespace(h.Deployment.Ref, undo...)...).And(
			finding.Kubectl(planning.InNamespace(h.From.Ref, "scale", h.From.Arg(), "--replicas=0")...)),
	})
}

func fixCommand(deployment snapshot.Ref, flags ...string) finding.Command {
	return planning.FixOf(deployment, append(flags, "--allow", string(finding.Disruptive))...)
}

func podNames(s *check.Pass, owner snapshot.Ref) []string {
	var names []string
	for _, pod := range s.PodsOf(owner) {
		if !pod.Deleting() && !pod.Finished() {
			names = append(names, pod.Name)
		}
	}
	return names
}
