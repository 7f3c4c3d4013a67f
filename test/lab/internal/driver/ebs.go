//go:build linux

package driver

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/unmoor/unmoor/test/lab/internal/bay"
)

// What sets an EBS volume on a Nitro instance apart from the lab's plain disks.

const ebsModel = "Amazon Elastic Block Store"

// EBSID returns an ID in EC2's form, such as a volume's or an instance's, that depends only on the seed.
func EBSID(prefix, seed string) string {
	return prefix + "-" + fmt.Sprintf("%x", sha256.Sum256([]byte(seed)))[:17]
}

// InstanceID returns the name by which the EBS driver knows the node.
func InstanceID(node string) string { return EBSID("i", node) }

// EBSLink returns the path of the link that udev makes for the volume.
func EBSLink(id string) string {
	return bay.ByID + "/nvme-" + strings.ReplaceAll(ebsModel, " ", "_") + "_" + ebsSerial(id)
}

func ebsSerial(id string) string { return strings.Replace(id, "-", "", 1) }

// ebsDevicePath is the name that the driver asks of EC2. Nitro makes no such device.
func ebsDevicePath(device string) (string, error) {
	var slot int
	if _, err := fmt.Sscanf(device, "/dev/loop%d", &slot); err != nil {
		return "", fmt.Errorf("%s is no loop device: %w", device, err)
	}
	return fmt.Sprintf("/dev/xvd%c%c", 'a'+slot/26, 'a'+slot%26), nil
}

// ebsInUse names the node that wants the volume, and not the one that has it.
func ebsInUse(id, _, node string) error {
	return status.Errorf(codes.Internal, "Could not attach volume %[1]q to node %[2]q: could not attach volume %[1]q to node %[2]q: "+
		"operation error EC2: AttachVolume, https response error StatusCode: 400, api error VolumeInUse: %[1]s is already attached to an instance",
		id, InstanceID(node))
}

// ebsBatchError is what every call in a batch gets, if one of them is about an instance that does not exist.
func ebsBatchError(action string, r request, missing string) error {
	return status.Errorf(codes.Internal, "Could not "+action+" node %q: error listing AWS instances: "+
		"operation error EC2: DescribeInstances, https response error StatusCode: 400, "+
		"api error InvalidInstanceID.NotFound: The instance ID '%s' does not exist", r.disk, r.nodeID(), missing)
}

// findEBS believes the link, as the real driver did before it compared serials.
func findEBS(id, devicePath string) (string, error) {
	device, err := filepath.EvalSymlinks(EBSLink(id))
	if err != nil {
		return "", status.Errorf(codes.NotFound, "Failed to find device path %[1]s. no device path for device %[1]q volume %[2]q found", devicePath, id)
	}
	return device, nil
}
