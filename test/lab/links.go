//go:build linux

package lab

import (
	"github.com/unmoor/unmoor/test/lab/internal/bay"
	"github.com/unmoor/unmoor/test/lab/internal/driver"
)

// Link returns the path in /dev/disk/by-id by which the driver finds an EBS volume.
func (v Volume) Link() string { return driver.EBSLink(v.Handle) }

// PointLink makes the node's link for an EBS volume lead to the device, whichever disk that is.
func (n *Node) PointLink(volume Volume, device string) error {
	return bay.Of(n.machine.Dir).Link(volume.Link(), device)
}

// RemoveLink removes the node's link for an EBS volume. The disk stays.
func (n *Node) RemoveLink(volume Volume) error { return bay.Of(n.machine.Dir).Unlink(volume.Link()) }

// InstanceID returns the EBS driver's name for the node, which also ends its providerID.
func (n *Node) InstanceID() string { return driver.InstanceID(n.Name) }
