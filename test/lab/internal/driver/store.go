//go:build linux

// Package driver is the lab's CSI driver: a cloud of loop-device disks with
// its attacher and provisioner, FUSE volumes, and the node plugin that mounts both.
package driver

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/unmoor/unmoor/test/lab/internal/bay"
	"github.com/unmoor/unmoor/test/lab/internal/machine"
)

// The names under which the kinds of volume are served.
const (
	DiskDriver  = "disk.lab.unmoor.test"
	EBSDriver   = "ebs.csi.aws.com"
	GCEDriver   = "pd.csi.storage.gke.io"
	AzureDriver = "disk.csi.azure.com"
	FUSEDriver  = "fuse.lab.unmoor.test"
)

var (
	// Resident lists the drivers that every node has from its start. GCE's comes with the first of its disks,
	// since its node ID makes a node that is EC2's by its providerID look like two machines.
	Resident = []string{DiskDriver, EBSDriver, AzureDriver, FUSEDriver}
	// Names lists all the drivers.
	Names = append([]string{GCEDriver}, Resident...)
)

// Attaches reports whether the driver is one of those that serve disks.
func Attaches(driver string) bool { return driver != FUSEDriver && slices.Contains(Names, driver) }

// Size is the capacity of every volume, in bytes.
const Size = 64 << 20

// smallestXFS is the least that mkfs.xfs formats.
const smallestXFS = 300 << 20

// A Spec says what a volume is, and how the node plugin treats it.
type Spec struct {
	Driver     string
	Unfenced   bool // a disk that two nodes can have, and that no detach takes from a mount
	FUSE       bool
	SharedFUSE bool // one daemon for each node, in place of one for each pod
	StatFirst  bool // unmounting fails when a stat of the target does
	XFS        bool
	RBDLayout  bool // staged beneath the staging directory, as by ceph-csi
}

// Filesystem returns the type of a disk's filesystem.
func (s Spec) Filesystem() string {
	if s.XFS {
		return "xfs"
	}
	return "ext4"
}

// A Store is the directory that holds the volumes. Every machine sees it.
type Store string

func (s Store) volume(id, name string) string { return filepath.Join(string(s), "volumes", id, name) }

// gceDisks is the directory that exists once there is a disk of GCE.
func (s Store) gceDisks() string { return s.volume(gceZone, "") }

// Image returns the file that is a disk.
func (s Store) Image(id string) string { return s.volume(id, "image") }

// Files returns the directory that a FUSE volume serves.
func (s Store) Files(id string) string { return s.volume(id, "files") }

// bay returns the disks of a node, whose own directory is in the store.
func (s Store) bay(node string) bay.Bay { return bay.Of(filepath.Join(string(s), node)) }

// deviceLink names a disk's device while it is attached to the node. It is the
// driver's secret, and the only way to find a disk that has no serial.
func (s Store) deviceLink(id, node string) string { return s.volume(id, "device-on-"+node) }

// PlainDisk returns the files that describe a disk which the caller provides, and the path of its deviceLink.
func (s Store) PlainDisk(id, node string) (files map[string]string, link string) {
	return map[string]string{s.volume(id, "spec.json"): "{}"}, s.deviceLink(id, node)
}

// Create makes an empty volume. A disk is formatted with the given mkfs.
func (s Store) Create(ctx context.Context, id string, spec Spec, mkfs string) error {
	if err := os.MkdirAll(s.volume(id, ""), 0o755); err != nil {
		return err
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.volume(id, "spec.json"), encoded, 0o644); err != nil {
		return err
	}
	if spec.FUSE {
		return os.Mkdir(s.Files(id), 0o755)
	}
	image := s.Image(id)
	if err := os.WriteFile(image, nil, 0o600); err != nil {
		return err
	}
	size := int64(Size)
	if spec.XFS {
		size = smallestXFS
	}
	if err := os.Truncate(image, size); err != nil {
		return err
	}
	_, err = machine.Output(exec.CommandContext(ctx, mkfs, "-q", image), "format "+image)
	return err
}

func (s Store) spec(id string) (Spec, error) {
	var spec Spec
	encoded, err := os.ReadFile(s.volume(id, "spec.json"))
	if err == nil {
		err = json.Unmarshal(encoded, &spec)
	}
	return spec, err
}
