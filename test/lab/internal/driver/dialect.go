//go:build linux

package driver

import (
	"path"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/unmoor/unmoor/test/lab/internal/bay"
)

// A dialect is how one driver names disks and machines, and what it says of a disk that is taken.
type dialect struct {
	handle func(uid string) string
	nodeID func(node string) string
	inUse  func(disk, holder, node string) error
	// identity is what a disk says of itself on a node. It is nil if that is nothing.
	identity func(disk string, lun int) bay.Disk
}

const gceZone = "projects/lab/zones/lab-1a/"

func sameName(node string) string { return node }

func gceInstance(node string) string { return gceZone + "instances/" + node }

var dialects = map[string]dialect{
	EBSDriver: {
		handle:   func(uid string) string { return EBSID("vol", uid) },
		nodeID:   InstanceID,
		inUse:    ebsInUse,
		identity: func(disk string, _ int) bay.Disk { return bay.Disk{Model: ebsModel, Serial: ebsSerial(disk)} },
	},
	GCEDriver: {
		handle: func(uid string) string { return gceZone + "disks/pvc-" + uid },
		nodeID: gceInstance,
		inUse: func(disk, holder, _ string) error {
			return status.Errorf(codes.InvalidArgument, "Failed to Attach: googleapi: Error 400: "+
				"RESOURCE_IN_USE_BY_ANOTHER_RESOURCE - The disk resource '%s' is already being used by '%s'",
				disk, gceInstance(holder))
		},
		identity: func(disk string, _ int) bay.Disk { return bay.Disk{Model: "PersistentDisk", Serial: path.Base(disk)} },
	},
	AzureDriver: {
		handle: func(uid string) string {
			return "/subscriptions/lab/resourceGroups/lab/providers/Microsoft.Compute/disks/pvc-" + uid
		},
		nodeID: sameName,
		inUse: func(disk, holder, _ string) error {
			return status.Errorf(codes.FailedPrecondition,
				"volume %s still has VolumeAttachments on node %s, refusing dangling detach", disk, holder)
		},
		identity: func(_ string, lun int) bay.Disk {
			const firstDataNamespace = 2
			return bay.Disk{Model: "MSFT NVMe Accelerator v1.0", Serial: "SN: 00000", Namespace: firstDataNamespace + lun}
		},
	},
}

var plainDialect = dialect{
	handle: func(uid string) string { return "vol-" + uid[:8] },
	nodeID: sameName,
	inUse: func(disk, holder, _ string) error {
		return status.Errorf(codes.FailedPrecondition, "disk %s is already attached to %s", disk, holder)
	},
}

func dialectOf(driver string) dialect {
	if d, known := dialects[driver]; known {
		return d
	}
	return plainDialect
}

// Handle returns the driver's name for a new volume, given a UUID.
func Handle(driver, uid string) string { return dialectOf(driver).handle(uid) }
