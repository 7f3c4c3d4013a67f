package provisioning

import (
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	retainedRowsLine = "retained rows"
	retainedLine     = "retained"
	volumeFieldLine  = "volume field"
)

// markAtRisk gives a match the words for a Terminating PVC whose disk may go with it.
func markAtRisk(c *check.Match) {
	c.DataAtRisk = true
	c.Why = "A deleted PVC stays while a pod names it, even a finished one. When the last such pod is gone, so is the " +
		"PVC, and so is its disk unless the PV has the reclaim policy Retain. Kubernetes cannot undo a deletion. " +
		"unmoor rescue first makes the data safe, which stops no pod."
	c.Advice = []finding.Advice{{
		Text:     "Only if the deletion was meant, and the data is not needed, delete the pods under Used By:",
		Commands: []string{"kubectl -n {namespace} describe pvc {pvc}"},
	}}
	c.Avoid = "Stopping, restarting or deleting its pods, draining their node, or removing the PVC's finalizer, " +
		"until the PV has the reclaim policy Retain. Each of those can delete the data for good."
}

// releasedInUse finds the pods that outlive their PVC because its finalizer was removed. Only they keep the disk.
func releasedInUse(s *check.Pass, pv *snapshot.PV) (found check.Match, inUse bool) {
	hasPVCs := s.Listed[snapshot.KindPVC] || s.PVCs.Len() > 0
	if pv.Phase == "Bound" || pv.Retained() || !hasPVCs {
		return found, false
	}
	found = trace.PVCMatch(&snapshot.PVC{Meta: snapshot.Meta{Ref: pv.PVC}, PV: pv.Name})
	found.Evidence = []finding.Evidence{
		trace.StateAt(pv.Source, pv.PhaseSince, "PV %s is %s, with the reclaim policy %s", pv.Name, pv.Phase, pv.Reclaim),
	}
	for _, pod := range s.OrphanedUsers(pv) {
		if !pod.Finished() && !pod.Deleting() {
			found.Related = append(found.Related, pod.Ref)
			found.Evidence = append(found.Evidence,
				trace.StateAt(pod.Source, pod.Since, "pod %s is %s, and names the PVC", pod.Name, pod.Status))
		}
	}
	markAtRisk(&found)
	found.Confidence, found.Summary = finding.Certain, "PVC {pvc} has gone while in use, and its disk is to be deleted"
	found.Why = "A PVC goes before its pods only if its finalizer is removed. Kubernetes has already asked for the disk " +
		"to be deleted, and most drivers put that off only while it is attached. unmoor rescue stops no pod for this."
	found.Advice = []finding.Advice{{Text: "Only if the deletion was meant, and the data is not needed, delete the pods."}}
	return found, len(found.Related) > 0
}

// atRiskInText accepts what refine does, and takes the data to be at risk unless the input shows that it is retained.
func atRiskInText(refine func(*check.Pass, *check.Match) bool) func(*check.Pass, *check.Match) bool {
	return func(s *check.Pass, c *check.Match) bool {
		if !refine(s, c) {
			return false
		}
		if s.PVCs.Len() == 0 && !retainedInText(s, c.About.Volume) {
			markAtRisk(c)
		}
		return true
	}
}

// retainedInText looks at the volume's own row or, in an excerpt, at descriptions that all agree.
func retainedInText(s *check.Pass, volume string) bool {
	if !trace.IsExcerpt(s) {
		return false
	}
	if volume != "" && slices.ContainsFunc(s.ContextLines(retainedRowsLine), func(m *snapshot.Message) bool {
		// The name is followed by the capacity, the access modes and the policy.
		cells := strings.Fields(strings.ReplaceAll(m.Fields["rows"], "persistentvolume/", ""))
		at := slices.Index(cells, volume)
		return at >= 0 && at+3 < len(cells) && cells[at+3] == "Retain"
	}) {
		return true
	}
	described := s.ContextLines(retainedLine)
	return len(s.ContextLines(reclaimedLine)) == 0 && slices.ContainsFunc(described, func(m *snapshot.Message) bool {
		return snapshot.Compatible(m.Object.Name, volume)
	})
}

// describesAPVC tells its status from a PV's or a pod's by the field that follows.
func describesAPVC(s *check.Pass, c *check.Match) bool {
	return trace.FieldNear(s, c, volumeFieldLine, 1) && undeleted(s, c)
}
