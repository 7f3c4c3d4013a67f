package inventory

import (
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// draw returns a branch for each pod, and for each VolumeAttachment that has none.
func (t taker) draw(c trace.Chain, v *Volume) *finding.Chain {
	drawn := &finding.Chain{Links: c.Links(), Branches: []finding.Branch{}}
	for _, a := range t.AttachmentsOf(c.Name) {
		if c.WantedOn(a.Node) {
			continue
		}
		branch := trace.LeftBranch(a, "")
		branch.Attachment, branch.Broken = describeAttachment(a), v.State == Stuck
		if v.Lacks(ColumnPods) {
			branch.Pod = "pods not seen"
		}
		drawn.Branches = append(drawn.Branches, branch)
	}
	for _, pod := range running(c) {
		held := v.State == Stuck && (pod.Starting() || pod.Deleting() || pod.Unreachable)
		drawn.Branches = append(drawn.Branches, trace.PodBranch(pod, t.linkTo(c, pod), "", held))
	}
	return drawn
}

// linkTo says how far the volume has come on its way to the pod.
func (t taker) linkTo(c trace.Chain, pod *snapshot.Pod) string {
	switch a := t.AttachmentOn(c.Name, pod.Node); {
	case a != nil:
		return describeAttachment(a)
	case pod.Mounted:
		return "mounted"
	case pod.Node == "":
		return "not scheduled"
	default:
		return "waiting"
	}
}

func describeAttachment(a *snapshot.VolumeAttachment) string {
	switch {
	case a.Deleting():
		return "detaching"
	case a.Attached:
		return "attached"
	default:
		return "attaching"
	}
}
