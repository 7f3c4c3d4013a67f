package lostnode

import (
	"fmt"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// resetInUse follows the detaches from a deleted Node, if the plan waits for any pod. One step serves all its volumes.
func resetInUse(s *check.Pass, node finding.Object, waits finding.Plan) finding.Plan {
	for _, a := range s.AttachmentsOn(node.Name) {
		pv := s.PVs.Get("", a.PV)
		if len(waits) == 0 || pv == nil || !pv.Modes.OneNode() {
			continue
		}
		reset := step.ResetInUse{Node: node, PV: trace.ObjectOf(&pv.Meta), VolumeAttachment: trace.ObjectOf(&a.Meta)}
		return finding.Plan{step.New(reset, finding.Step{
			Summary: fmt.Sprintf("Once %s has no VolumeAttachment, create its Node again for a moment, cordoned and with no "+
				"volume in use. Otherwise, as without the RBAC permission, Kubernetes takes up to a minute to notice.",
				node.Name),
			ByHand: finding.Kubectl("create", "-f", "NODE.yaml").And(finding.Kubectl("delete", node.Arg())),
		})}
	}
	return nil
}
