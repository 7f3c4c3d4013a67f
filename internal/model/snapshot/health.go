package snapshot

import (
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/mount"
)

// HealthCondition is something adverse that a CSI driver reports of a volume, or of its storage system.
type HealthCondition struct {
	// Of names a volume within its pod, or a driver within its CSINode.
	Of string
	// Status is Inaccessible, DataLoss, Degraded, StorageUnreachable or StorageDegraded.
	Status string
	// Detail is the driver's reason and message.
	Detail string
	Since  time.Time
}

// Degraded reports whether the volume still works.
func (c HealthCondition) Degraded() bool { return strings.HasSuffix(c.Status, "Degraded") }

// LonghornDriver is the CSI driver of a [LonghornVolume], whose name is the handle of its PV.
const LonghornDriver = "driver.longhorn.io"

// LonghornVolume is Longhorn's own record of a volume.
type LonghornVolume struct {
	Meta
	State, Robustness string
	// PV and PVC have no names if it is not bound.
	PV  string
	PVC Ref
}

// VolumeStats is how full a kubelet last found the PVC of the same name.
type VolumeStats struct {
	Meta
	mount.Space
	// UsedBytes leaves out what the filesystem reserves, and so may be less than all that is not free.
	UsedBytes uint64
	Node      string
	At        time.Time
}

// Incident is a VolumeIncident that the agent of Node has open.
type Incident struct {
	Meta
	Cause, Node       string
	Subject           Ref
	Summary, Severity string
	Evidence          []Quote
}

// Concerns reports whether the incident is about this very pod, and not an earlier one of its name.
// It names the pods that share its subject's trouble only by the UIDs in their directories.
func (i *Incident) Concerns(pod *Pod) bool {
	return pod.Node == i.Node && (pod.Ref == i.Subject && !pod.Created.After(i.Created) || i.Quotes(pod.UID))
}

// Quotes reports whether its evidence has the name as a directory of a path.
func (i *Incident) Quotes(name string) bool {
	directory := "/" + name + "/"
	return name != "" &&
		slices.ContainsFunc(i.Evidence, func(line Quote) bool { return strings.Contains(line.Text, directory) })
}
