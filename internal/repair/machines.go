package repair

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/fence"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// AskFence returns nil only if the check says of every machine that goes by the node's name that it is off.
func AskFence(ctx context.Context, isOff func(context.Context, fence.Machine) error, s *check.Scene, name string) error {
	for _, m := range machinesOf(s, name) {
		if err := isOff(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// namesInstances are the drivers whose ID for a machine ends as the provider's does, unless it is the node's name.
var namesInstances = []string{"ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "pd.csi.storage.gke.io", "cinder.csi.openstack.org", "csi.vsphere.vmware.com"}

// machinesOf returns the Node's own machine, and each other that has an attachment or a driver under its name.
// It keeps apart two IDs that may be two machines', since a check may go by either.
func machinesOf(s *check.Scene, name string) []fence.Machine {
	own, node := fence.Machine{Node: name}, s.Nodes.Get("", name)
	if node != nil {
		own.ProviderID = node.ProviderID
	}
	agrees := func(id string) bool { return id == name || strings.EqualFold(path.Base(id), path.Base(own.ProviderID)) }
	var others []fence.Machine
	for _, a := range s.AttachmentsOn(name) {
		if a.NodeID == "" {
			continue
		}
		// A driver that has stopped is not registered. A machine that takes over a Node cannot change its provider ID.
		registered := registeredID(s, name, a.Driver)
		trusted := own.ProviderID == "" || !slices.Contains(namesInstances, a.Driver)
		for _, id := range []string{registered, a.NodeID} {
			switch other := (fence.Machine{Node: name, NodeID: id}); {
			case id == "":
			case id == registered && (trusted || agrees(id)), registered == "" && agrees(id):
				own.NodeID = id
			case !slices.Contains(others, other):
				others = append(others, other)
			}
		}
	}
	if node == nil && own.NodeID == "" && others != nil {
		return others
	}
	return append([]fence.Machine{own}, others...)
}

// registeredID returns a driver's name for the machine that is the node now, or nothing.
func registeredID(s *check.Scene, node, driver string) string {
	if now := s.CSINodes.Get("", node); now != nil {
		if at := slices.IndexFunc(now.Drivers, func(d snapshot.NodeDriver) bool { return d.Name == driver }); at >= 0 {
			return now.Drivers[at].NodeID
		}
	}
	return ""
}
