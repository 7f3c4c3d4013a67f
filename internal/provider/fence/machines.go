package fence

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/cloud"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// NodeStatus is off only if every machine that goes by the node's name is off. This keeps out a second writer:
// a replaced machine may still have the disks that its VolumeAttachments name.
func NodeStatus(ctx context.Context, provider Provider, s *snapshot.View, name string) Status {
	if provider == nil {
		return unknown("no fence check is configured")
	}
	for _, m := range machinesOf(s, name) {
		if status := provider.Status(ctx, m); !status.Off() {
			return status
		}
	}
	return Status{State: StateOff}
}

// namesAlike reports whether the driver's ID for a machine can be compared with the provider ID.
// That of k3s, say, is no cloud's.
func namesAlike(driverName, providerID string) bool {
	expected := driver.Named(driverName).Scheme
	scheme, _, hasScheme := strings.Cut(providerID, "://")
	return expected != "" && providerID != "" && (scheme == expected || !hasScheme)
}

// isOwn reports whether a driver's ID names the Node's own machine.
// Where no cloud's rules apply, the provider ID must end in it.
func isOwn(own Machine, id string) bool {
	if m := cloud.ParseMachine(id); m.ComparesWith(own.ProviderID) {
		return m.Has(own.ProviderID)
	}
	return id == own.Node || strings.EqualFold(id, path.Base(own.ProviderID))
}

// machinesOf returns the Node's own machine, and each other that has an attachment or a driver under its name.
// It keeps apart two IDs that may be two machines', since a check may go by either.
func machinesOf(s *snapshot.View, name string) []Machine {
	own, node := Machine{Node: name}, s.Nodes.Get("", name)
	if node != nil {
		own.ProviderID = node.ProviderID
	}
	var others []Machine
	addOther := func(id string) {
		if other := (Machine{Node: name, NodeID: id}); id != "" && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	registered := map[string]string{} // by driver; one that has stopped is not registered
	for _, d := range s.DriversOn(name) {
		// A machine that takes over a Node cannot change its provider ID.
		if namesAlike(d.Name, own.ProviderID) && !isOwn(own, d.NodeID) {
			addOther(d.NodeID)
		} else {
			registered[d.Name] = d.NodeID
		}
	}
	for _, a := range s.AttachmentsOn(name) {
		if a.NodeID == "" {
			continue
		}
		id := registered[a.Driver]
		if id == "" && isOwn(own, a.NodeID) {
			id = a.NodeID
		}
		own.NodeID = cmp.Or(id, own.NodeID)
		if a.NodeID != id {
			addOther(a.NodeID)
		}
	}
	// Of several drivers' IDs, the Node's own machine is asked about by one.
	// A cloud's may be the only one that a check understands.
	for _, d := range s.DriversOn(name) {
		if id := registered[d.Name]; driver.Named(d.Name).Scheme != "" && id != own.NodeID && !isOwn(own, id) {
			addOther(id)
		}
	}
	if node == nil && own.NodeID == "" && others != nil {
		return others
	}
	return append([]Machine{own}, others...)
}
