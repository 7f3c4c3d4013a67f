package repair

import (
	"context"
	"path"
	"slices"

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

// machinesOf returns the Node's own machine, and each other that has an attachment under its name.
// It puts two IDs together only if they are shown to be one machine's, since a check may go by either.
func machinesOf(s *check.Scene, name string) []fence.Machine {
	own, node := fence.Machine{Node: name}, s.Nodes.Get("", name)
	if node != nil {
		own.ProviderID = node.ProviderID
	}
	var others []fence.Machine
	for _, a := range s.AttachmentsOn(name) {
		if a.NodeID == "" {
			continue
		}
		id := registeredID(s, name, a.Driver)
		// A driver that has stopped is not registered, but on the clouds its ID ends as the provider's does.
		if id == "" && (a.NodeID == name || path.Base(a.NodeID) == path.Base(own.ProviderID)) {
			id = a.NodeID
		}
		if id != "" {
			own.NodeID = id
		}
		if other := (fence.Machine{Node: name, NodeID: a.NodeID}); a.NodeID != id && !slices.Contains(others, other) {
			others = append(others, other)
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
