package trace

import (
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// DataAtRisk reports whether a PVC is Terminating, and nothing shows that its data will outlast it. That of an
// ephemeral volume is not meant to.
func (c Chain) DataAtRisk(s *check.Pass) bool {
	bound := c.Name != "" && c.PVC.Phase != "Pending" && c.PVC.Phase != "Lost" &&
		(c.PV != nil || !s.Listed[snapshot.KindPV])
	return c.PVC.Deleting() && bound && !c.retained() && c.PVC.Owner.Kind != snapshot.KindPod
}

// BeingRescued reports whether a rescue that has not finished accounts for the state of a PVC, which may be gone.
func BeingRescued(s *check.Pass, pvc snapshot.Ref) bool {
	return slices.ContainsFunc(s.PVsNaming(pvc), func(pv *snapshot.PV) bool { return pv.Rescue != nil })
}

// OfferRescue puts rescue before the advice about a PVC that is missing or Pending, if its name has left a PV behind.
func OfferRescue(s *check.Pass, found *check.Match, pvc snapshot.Ref) {
	offered := false
	for _, pv := range s.PVsNaming(pvc) {
		if pv.Phase == "Released" {
			found.Evidence = append(found.Evidence,
				StateAt(pv.Source, pv.PhaseSince, "PV %s is Released, and was bound to PVC %s", pv.Name, pvc))
			offered = true
		}
	}
	if offered {
		// Joined to the other PVCs of its class, it would lose this advice.
		found.Key, found.First = pvc.String(), &finding.Advice{
			Text: "An earlier PVC of this name has left a Released PV. If PVC {pvc} should have that data, and not " +
				"an empty disk, run this in place of what follows:",
			Commands: []string{check.RescueCommand},
		}
	}
}
