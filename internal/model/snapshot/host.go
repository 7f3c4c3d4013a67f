package snapshot

import (
	"strings"
	"time"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/mount"
)

// Host is the state of one node: its mounts, directories and disks.
type Host struct {
	Name     string
	Kubelets []*Kubelet
	// Mounts are those under the kubelets' roots, in the kernel's order.
	Mounts []*Mount
	// MountsMissed is true if the kubelet may have others, in a mount namespace that was not read.
	MountsMissed bool
	PodDirs      []*PodDir
	// Blocked are the pods' processes that wait for a filesystem which is no longer among Mounts.
	Blocked []BlockedProcess
	// PodUIDs are the names of all the pod directories, ordinary ones too.
	PodUIDs []string
	// PodDirsUnread is true if a kubelet's could not be listed, so that PodUIDs may lack some.
	PodDirsUnread bool
	// Disks is nil if they were not looked at.
	Disks *device.Machine
	// Usage says what uses a disk, by its kernel name. Only disks that were asked about are in it.
	Usage map[string]device.Usage
	// PodListComplete is true if the node's pods were listed after it was looked at. A
	// directory whose pod is not in the snapshot then belongs to no pod of the cluster.
	PodListComplete bool
}

// Suspects returns the disks that the volume may be. Unless a device is known to be it,
// they include those beneath the path that its driver gave. That path is only a
// hint, which can show a disk in use and never that the volume is idle.
func (h *Host) Suspects(volume device.Volume) (disks []*device.Disk, verdict device.Verdict) {
	if h.Disks == nil {
		return nil, device.Unknown
	}
	answer, _ := h.Disks.Find(volume) // a bad value is Unknown
	disks = answer.Candidates
	if answer.Device != "" {
		return disks, answer.Verdict
	}
	for key, path := range volume.Context {
		if block, err := h.Disks.Resolve(path); strings.EqualFold(key, "devicePath") && err == nil && answer.Verdict != device.Absent {
			disks = append(disks, h.Disks.DisksByNumber(block.Number)...)
		}
	}
	return disks, answer.Verdict
}

// OnlyHost returns the host of a source that shows one machine, adding it if need be.
func (s *Snapshot) OnlyHost() *Host {
	if len(s.Hosts) == 0 {
		s.Hosts = []*Host{{}}
	}
	return s.Hosts[0]
}

// HostOf returns what was seen on the named node, or nil.
func (s *Snapshot) HostOf(node string) *Host {
	for _, host := range s.Hosts {
		if host.Name == node && node != "" {
			return host
		}
	}
	return nil
}

// Kubelet is a kubelet's root directory.
type Kubelet struct {
	Root string
	// Stopped is true only if it is known that no kubelet uses the directory.
	Stopped bool
}

// Mount is a mount of a volume, tied to its pod and driver.
type Mount struct {
	kubelet.Place
	Point, Type, Source string
	// Device is the same for every mount of one filesystem or FUSE connection.
	Device string
	// Backing is the block device that it shows, if any, and Whole is true unless it shows only a directory of that.
	Backing mount.Device
	Whole   bool
	// Stack is the Backing and all that it lies on.
	Stack *blockdev.Layer `json:",omitempty"`
	// Pod is set if the node shows the name that goes with the pod's UID.
	Pod    Ref
	Handle string
	// Server is the host that serves an NFS or SMB mount.
	Server string
	// Health is this mount's own, and is empty if it had no need of a probe.
	Health mount.Health
	// Fault says how it has failed, where Health does not say it all.
	Fault Fault
	// Error is what a probe of it failed with, why it could not be judged, or what shows its Fault.
	Error string
	// Space is nil unless it can be written to, and its filesystem counts what is left.
	Space *mount.Space
	// Unanswered counts the FUSE requests or their callers that wait, if that and not a probe showed the mount hung.
	Unanswered int
	// WentReadOnly is true if it was mounted for writing, and its filesystem refuses writes.
	WentReadOnly bool
	// EndsCachingDaemon is true if its FUSE daemon may hold writes that it has acknowledged, and has no mount but the
	// kubelet's.
	EndsCachingDaemon bool
	// SELinuxLabel is its context= option.
	SELinuxLabel string
	// InUse is true if a pod that still has processes uses the mount.
	InUse bool
	// Holders are looked for only if the mount is not InUse, or is hung or dead.
	Holders []Holder
	// Origin is where the mount was read.
	Origin string
}

// Broken reports whether the mount is hung or dead.
func (m *Mount) Broken() bool { return m.Health == mount.Hung || m.Health == mount.Dead }

// Troubled reports whether anything is wrong with the mount, so that its pod and volume are worth reading.
func (m *Mount) Troubled() bool {
	return m.Broken() || m.Fault != "" || m.WentReadOnly || m.Space != nil && m.Space.Full() ||
		m.Stack.Offline() != nil || m.Stack.Reserved() != nil
}

// IsNFS reports whether it is an NFS mount, of any version.
func (m *Mount) IsNFS() bool { return mount.Mount{Type: m.Type}.IsNFS() }

// HungNFS reports whether it is an NFS mount whose server does not answer.
func (m *Mount) HungNFS() bool { return m.IsNFS() && m.Health == mount.Hung }

// Stopped reports whether the kernel has stopped its filesystem, until every mount of that is unmounted.
func (m *Mount) Stopped() bool { return m.Fault == Aborted || m.Fault == ShutDown }

// Fault is the way in which a mount has failed.
type Fault string

// The faults.
const (
	// StaleHandle is a dead mount whose server no longer knows its directory. Others of that Device may be healthy.
	StaleHandle Fault = "stale-handle"
	// Disconnected is a dead mount whose FUSE connection has ended.
	Disconnected Fault = "disconnected"
	// DiskGone is a dead mount whose block device has left the machine.
	DiskGone Fault = "disk-gone"
	// Erroring is a FUSE or network mount that answers with an error, and may recover with its server.
	Erroring Fault = "erroring"
	// Aborted is ext4 that refuses writes after an error, whatever its options say. It can still be read.
	Aborted Fault = "aborted"
	// ShutDown is a filesystem on a disk that fails every call, as XFS does after an error.
	ShutDown Fault = "shut-down"
)

// BlockedProcess is a pod's process that waits for a mount which was unmounted lazily.
type BlockedProcess struct {
	mount.Process
	Pod Ref
	// Wait is the kernel function in which it sleeps.
	Wait string
	// Type is the filesystem that it waits for. Device, Source and Server are set if its container still shows the mount.
	Type, Device, Source, Server string
	// Volumes are those of its pod that have a directory and no mount.
	Volumes []string
}

// Holder is a process that keeps a mount in use.
type Holder struct {
	mount.Holder
	// Pod is the holder's own pod, if the node shows its name.
	Pod Ref
	// Elsewhere is true if it holds the mount from another mount namespace.
	Elsewhere bool
}

// PodDir is a pod's directory under a kubelet's root or, with no UID, a staging
// directory. Only those that are out of the ordinary are kept.
type PodDir struct {
	Path, UID string
	Pod       Ref
	// Running is true unless it is known that the pod has no process.
	Running bool
	Volumes []VolumeDir
}

// VolDataMissing is the Damage of a vol_data.json that is not there at all.
const VolDataMissing = "is missing"

// VolumeDir is the directory of one persistent volume of a pod, or of a staging mount.
type VolumeDir struct {
	Name, Point string
	Mounted     bool
	// Strays are some of the files under the mount point, if nothing is mounted there.
	Strays []string
	// VolData is the path of the kubelet's vol_data.json, and Damage what is wrong with it.
	VolData, Damage string
	// Inline is true for a CSI volume that lives and dies with its pod.
	Inline  bool
	Changed time.Time
}
