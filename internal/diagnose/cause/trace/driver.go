package trace

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// AttachKeepsFailing finds an attach error of any wording, long after its events
// have expired. A cause that recognises the wording takes its place.
func AttachKeepsFailing(s *check.Pass, a *snapshot.VolumeAttachment) check.Result {
	if a.Attached || a.Deleting() || a.AttachError.Message == "" {
		return check.Result{}
	}
	found := AttachmentMatch(a)
	found.Confidence, found.Link = finding.Possible, finding.LinkAttachment
	found.Summary = "the driver cannot attach {volume} to {node}, with an error that unmoor does not recognise"
	found.Evidence = []finding.Evidence{StateAt(a.Source, a.AttachError.At, "%s", a.AttachError.Message)}
	ChainOfPV(s, a.PV).Draw(&found, "refused")
	// Timeouts are routine while a slow cloud works.
	return OnceStuck(s, a.Created.Add(SlowBackend), found)
}

// Registration returns a driver's entry in a node's CSINode.
func Registration(s *check.Pass, node, name string) (snapshot.NodeDriver, bool) {
	for _, registered := range s.DriversOn(node) {
		if registered.Name == name {
			return registered, true
		}
	}
	return snapshot.NodeDriver{}, false
}

// PluginFault returns the evidence that a driver cannot work on a node, if there is any.
func PluginFault(s *check.Pass, node, name string) (finding.Evidence, bool) {
	plugins := s.Plugins(node, name)
	if len(plugins) > 0 && !slices.ContainsFunc(plugins, func(pod *snapshot.Pod) bool { return pod.Ready }) {
		plugin := plugins[0]
		return StateAt(plugin.Source, plugin.ReadySince, "its plugin on %s, pod %s, is %s and not Ready", node, plugin.Ref, plugin.Status), true
	}
	if _, registered := Registration(s, node, name); !registered {
		if csiNode := s.CSINodes.Get("", node); csiNode != nil {
			return finding.Evidence{Source: csiNode.Source, Text: "the CSINode of " + node + " does not list " + name}, true
		}
	}
	return finding.Evidence{}, false
}

// CannotAttach says why the volume, once let go of, could not go to the node. volume may be nil.
func CannotAttach(s *check.Pass, pv *snapshot.PV, node string) string {
	if pv == nil {
		return ""
	}
	if pv.Deleting() {
		return fmt.Sprintf("Volume %s is being deleted. Once detached it could not be attached again, for either revision.", pv.Name)
	}
	if _, faulty := PluginFault(s, node, pv.Driver); faulty && pv.CSI {
		return fmt.Sprintf("Driver %s is not running on node %s, so the new pod could not start there.", pv.Driver, node)
	}
	return ""
}

// Attaches reports whether a driver's volumes get VolumeAttachments. Its CSIDriver says so, or else its profile.
func Attaches(s *check.Pass, name string) bool {
	if own := s.CSIDrivers.Get("", name); own != nil {
		return own.Attaches
	}
	return driver.Named(name).Attaches()
}

// StaysOn reports whether a volume that the node has can be used on no other.
func (c Chain) StaysOn(node string) bool {
	if c.PV != nil && driver.Pinned(c.PV, node) {
		return true
	}
	// A hostPath with no node affinity may be a filesystem that every node has.
	_, name := c.ModesAndDriver()
	return (c.PV == nil || c.PV.CSI) && driver.Named(name).Kind == driver.NodeLocal
}
