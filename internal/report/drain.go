package report

import (
	"fmt"

	"github.com/unmoor/unmoor/internal/diagnose/cause/draining"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Drain prints the check of a drain. It ends with the verdict, which is the line that a script's log shows last.
func (p *Printer) Drain(d Diagnosis) {
	p.findings(d)
	if len(d.Findings) > 0 {
		p.line()
	}
	p.drainVolumes("These ephemeral volumes will be lost with their pods:", d.Drain.Ephemeral)
	p.drainVolumes("These volumes stay in use, by pods that a drain leaves:", d.Drain.Staying)
	p.checked(d)
	if d.Checked.InspectedNodes == 0 {
		p.paragraph("", "  ", plain, drainCaveats[d.Drain.Phase])
	}
	p.unseen(d.Unseen)
	for _, what := range d.Drain.Unknown {
		p.paragraph(paint(wary, "unknown:")+" ", "  ", plain, what)
	}
	p.line()
	verdict := drainVerdicts[d.Drain.Phase][d.Drain.Verdict]
	if d.Drain.Phase == snapshot.AfterDrain && d.Drain.Verdict == draining.Clear && d.Checked.InspectedNodes == 0 {
		verdict = "No volume of an evicted pod is attached to node %s. Its mounts were not examined."
	}
	p.paragraph("", "  ", strong, fmt.Sprintf(verdict, d.Drain.Node))
}

var drainCaveats = map[snapshot.DrainPhase]string{
	snapshot.BeforeDrain: "Mounts were not examined, so a hung one would not show. --image or --carrier-image adds them.",
	snapshot.AfterDrain: "Mounts were not examined. The Node's volumesInUse stood in for them, which leaves out " +
		"volumes that need no attach, such as NFS and FUSE, and mounts that the kubelet has lost track of. " +
		"--image or --carrier-image adds them.",
}

var drainVerdicts = map[snapshot.DrainPhase]map[draining.Verdict]string{
	snapshot.BeforeDrain: {
		draining.Clear:   "Node %s can be drained: nothing was found that would strand or lose a persistent volume.",
		draining.Blocked: "Do not drain node %s yet.",
		draining.Unknown: "Whether node %s can be drained is not known.",
	},
	snapshot.AfterDrain: {
		draining.Clear:   "Node %s has let go of the volumes of its evicted pods, and can be shut down.",
		draining.Blocked: "Do not power node %s off: it still holds a volume.",
		draining.Unknown: "Do not power node %s off: whether it still holds a volume is not known.",
	},
}

func (p *Printer) drainVolumes(title string, volumes []draining.Volume) {
	if len(volumes) == 0 {
		return
	}
	p.paragraph("", "  ", wary, title)
	for _, v := range volumes {
		what := "PVC " + v.PVC
		switch v.Type {
		case snapshot.EmptyDir:
			what = "emptyDir " + v.Name
		case snapshot.InlineCSI:
			what = "inline CSI volume " + v.Name
		default:
		}
		p.paragraph("  ", "    ", plain, fmt.Sprintf("pod %s: %s", v.Pod, what))
	}
	p.line()
}
