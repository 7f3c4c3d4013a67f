package wait

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// Unreported returns a pod that waits for a disk which is attached, but is not in its Node's status.volumesAttached.
// It returns nil if there is none.
func Unreported(v *snapshot.View, a *snapshot.VolumeAttachment) *snapshot.Pod {
	pv, node := v.PVs.Get("", a.PV), v.Nodes.Get("", a.Node)
	if !a.Attached || a.Deleting() || a.Adopted || pv == nil || pv.UniqueName() == "" || node == nil || node.Lost() ||
		slices.Contains(node.Attached, pv.UniqueName()) || !slices.Contains(node.InUse, pv.UniqueName()) {
		return nil
	}
	for _, pod := range usersOf(v, pv) {
		if pod.Node == a.Node && pod.Starting() {
			return pod
		}
	}
	return nil
}

// Reportable reports whether the volume is of a kind that may be added to that list ahead of the controller.
// Until the controller has seen the attach itself, it does not keep the volume from a second node.
// So the provider must, unless the volume is meant for many.
func Reportable(pv *snapshot.PV) bool {
	forMany := len(pv.Modes) > 0 && !pv.Modes.OneNode()
	return pv.UniqueName() != "" && (forMany || !pv.ForceAttach && driver.Of(pv).Habits.AttachesOnce)
}

// WhyNotReport says why unmoor may not add the VolumeAttachment's volume to that list now, or nothing.
func WhyNotReport(v *snapshot.View, a *snapshot.VolumeAttachment) string {
	if Unreported(v, a) == nil {
		return fmt.Sprintf("no pod on %s is waiting only for the attach/detach controller", a.Node)
	}
	pv := v.PVs.Get("", a.PV)
	rivalPod := func(pod *snapshot.Pod) bool { return pod.Node != a.Node && pod.Node != "" && !pod.Finished() }
	switch {
	case !Reportable(pv):
		return fmt.Sprintf("driver %s is not known to refuse a second attach of this volume, and until the controller "+
			"has seen this one, nothing else would keep a second node from mounting it", pv.Driver)
	case v.Nodes.Get("", a.Node).OutOfService:
		return fmt.Sprintf("node %s is tainted out-of-service, so its disks are detached without waiting for an unmount",
			a.Node)
	case !v.Listed[snapshot.KindVolumeAttachment] || !v.Listed[snapshot.KindPod]:
		return "the volume's VolumeAttachments and pods could not all be read"
	case len(rivalsOf(v, pv, a.Node)) > 0, pv.Modes.OneNode() && slices.ContainsFunc(usersOf(v, pv), rivalPod):
		return "another node has or wants the volume"
	}
	return ""
}
