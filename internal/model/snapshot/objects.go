package snapshot

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/device"
)

// Meta is what every object has.
type Meta struct {
	Ref
	UID     string
	Created time.Time
	// Deleted is the deletion timestamp. For a pod that is the end of its grace period.
	Deleted    time.Time
	Finalizers []string
	// Owner is the controlling owner, if any.
	Owner    Ref
	OwnerUID string
	// Source is where the object was read: a file and line, or its own name on a live cluster.
	Source string
	// Placement is nil unless the snapshot was taken for a drain.
	Placement *Placement
}

func (m *Meta) meta() *Meta { return m }

// Deleting reports whether the object has been asked to go.
func (m *Meta) Deleting() bool { return !m.Deleted.IsZero() }

// Pod holds what checks need of a pod.
type Pod struct {
	Meta
	Node  string
	Phase string
	// Status is the word that says most about the pod, such as ContainerCreating.
	Status       string
	TemplateHash string
	Volumes      []PodVolume

	// Mounted is true once the kubelet has got past mounting the pod's volumes.
	Mounted bool
	// SandboxLost is since when it has had no sandbox, if the kubelet says so.
	SandboxLost time.Time
	// Since is when the pod was scheduled, or else created.
	Since time.Time
	// Grace is how long before Deleted its deletion was asked for.
	Grace      time.Duration
	Ready      bool
	ReadySince time.Time
	Restarts   int
	// Unreachable is true when the control plane marked the pod unready
	// against its kubelet's last word, as it does when a node goes silent.
	Unreachable bool
	// Unschedulable is the scheduler's reason for not placing the pod.
	Unschedulable string
	// Plugin is the CSI driver whose socket this pod serves on its node, if any.
	Plugin string
	// Mirrors is the UID, on its node, of the static pod that this one stands for.
	Mirrors string
	// SELinuxLevels are those of the pod and its containers, as they are written.
	SELinuxLevels []string
	// Health is what the node's drivers report against its volumes.
	Health []HealthCondition
	// Agent is true of a pod of unmoor's agent.
	Agent bool
}

// Finished reports whether every container has ended for good.
func (p *Pod) Finished() bool { return p.Phase == "Succeeded" || p.Phase == "Failed" }

// Starting reports whether the pod is wanted, and has yet to get its volumes.
func (p *Pod) Starting() bool { return !p.Mounted && !p.Finished() && !p.Deleting() }

// Predates reports whether the pod was on its node before the PVC was created, and so may have an earlier PVC's volume.
func (p *Pod) Predates(pvc *PVC) bool {
	return p.Node != "" && !p.Since.IsZero() && p.Since.Before(pvc.Created)
}

// Restarting reports whether a pod that has run waits for its volumes or its sandbox again, as after a reboot.
func (p *Pod) Restarting() bool {
	return p.Phase == "Running" && !p.SandboxLost.IsZero() && !p.Deleting()
}

// PodVolume is a volume of a pod that lives outside the node.
type PodVolume struct {
	Name string
	// PVC is the name of the PVC, if the volume has one.
	PVC string
	// Disk identifies a disk that the pod names itself, and that only one node can have.
	Disk string
	// Driver is the CSI or FlexVolume driver of an inline volume.
	Driver string
	// ReadOnly is true if no container of a pod can write to the PVC.
	ReadOnly bool
}

// OnlyReads reports whether none of the pod's containers can write to the PVC.
func (p *Pod) OnlyReads(pvc *PVC) bool {
	return slices.Equal(pvc.Requested, AccessModes{"ReadOnlyMany"}) ||
		!slices.ContainsFunc(p.Volumes, func(v PodVolume) bool { return v.PVC == pvc.Name && !v.ReadOnly })
}

// AccessModes are those of a PVC or PV.
type AccessModes []string

// OneNode reports whether Kubernetes keeps the volume to one node at a time.
func (m AccessModes) OneNode() bool {
	return len(m) > 0 && !slices.Contains(m, "ReadWriteMany") && !slices.Contains(m, "ReadOnlyMany")
}

// OnePod reports whether Kubernetes keeps the volume to one pod at a time.
func (m AccessModes) OnePod() bool { return slices.Contains(m, "ReadWriteOncePod") }

// PVC is a PersistentVolumeClaim.
type PVC struct {
	Meta
	Phase string
	PV    string
	// Requested is what the PVC asks for, and Granted what its PV offers.
	Requested, Granted AccessModes
	Provisioner, Class string
	// Size is its capacity, or until it has one its request, as it is written.
	Size string
	// SelectedNode is where the scheduler asked for the volume to be made.
	SelectedNode string
	// ResizeError is the latest failure to grow the volume or its filesystem.
	ResizeError Failure
	// Expansion is nil unless the PVC has yet to reach the size that it asks for.
	Expansion *Expansion
	// Block is true of a raw block volume.
	Block bool
	// HasDataSource is true if its volume is to be filled from a snapshot, another PVC or a populator.
	HasDataSource bool
	// Health is what the driver's controller reports against the volume.
	Health   []HealthCondition
	Managers Managers
}

// Expansion is the growth of a PVC.
type Expansion struct {
	// From and To are sizes, as they are written.
	From, To string
	// Condition is that of the step under way. It is empty if none has begun.
	Condition string
	// Since is when that step began, or else the latest time at which the size can have been asked for. It may be zero.
	Since time.Time
}

// The conditions of a PVC while its disk grows, and then while its filesystem has yet to.
const (
	Resizing                = "Resizing"
	FileSystemResizePending = "FileSystemResizePending"
)

// Failure is an error that an object's status keeps. The zero value is none.
type Failure struct {
	Message string
	At      time.Time
}

var notFinal = regexp.MustCompile(`code = (?:DeadlineExceeded|Aborted|Canceled|Unavailable|ResourceExhausted)`)

// Unfinished reports whether it is an answer after which a CSI driver may go on with the call.
func (f Failure) Unfinished() bool { return notFinal.MatchString(f.Message) }

// TimedOut reports whether the caller gave up on a driver that was at work.
func (f Failure) TimedOut() bool { return strings.Contains(f.Message, "code = DeadlineExceeded") }

// PV is a PV.
type PV struct {
	Meta
	Modes AccessModes
	// Driver is the CSI driver, or the name of the in-tree source, such as "nfs".
	Driver string
	CSI    bool
	// Handle is a CSI driver's own name for the volume.
	Handle string
	// Disk is an in-tree source's own name for the disk: its pdName, volumeID, diskURI or volumePath.
	Disk string
	// Partition is the number of the partition that is mounted. It is empty for the whole disk.
	Partition string
	// ForceAttach is true if it asks its driver to attach the disk even while another machine has it.
	ForceAttach bool
	// Phase has lasted since PhaseSince, which releases before 1.29 do not record.
	Phase      string
	PhaseSince time.Time
	// Message explains the phase Failed.
	Message string
	// Reclaim is what becomes of the disk once its PVC is gone: Retain or Delete.
	Reclaim string
	// PVC is the PVC that it is or was bound to. It has no name if there is none.
	PVC Ref
	// PVCUID is empty while the PV is only reserved for that name.
	PVCUID string
	// Size is its capacity, as it is written.
	Size  string
	Class string
	// Block is true of a raw block volume.
	Block    bool
	Managers Managers
	// Rescue is nil unless a rescue of it has begun, and not finished.
	Rescue *Rescue
	// Place is the volume's node affinity, as a label selector.
	Place string
	// Needs has the labels that its node affinity allows one value for. [NodeNameField] counts as one.
	Needs map[string]string
	// Variant is the title of its sort of volume in the driver's profile, if it is not of the usual sort.
	Variant string
}

// Retained reports whether its disk outlasts its PVC.
func (v *PV) Retained() bool { return v.Reclaim == "Retain" }

// Released reports whether it has lost its PVC, even if reclaiming it has failed since.
func (v *PV) Released() bool { return v.Phase == "Released" || v.Phase == "Failed" }

// NodeNameField is the key by which a node affinity asks for a Node's name.
const NodeNameField = "metadata.name"

// UniqueName is what a Node's lists call a CSI volume. It is empty for any other.
func (v *PV) UniqueName() string {
	if v.Handle == "" {
		return ""
	}
	return csiPrefix + v.Driver + "^" + v.Handle
}

const csiPrefix = "kubernetes.io/csi/"

// SplitUniqueName undoes [PV.UniqueName].
func SplitUniqueName(name string) (driver, handle string) {
	driver, handle, _ = strings.Cut(strings.TrimPrefix(name, csiPrefix), "^")
	return driver, handle
}

// AsDevice returns the volume as the device package takes it. The VolumeAttachment may be nil.
func (v *PV) AsDevice(a *VolumeAttachment) device.Volume {
	disk := device.Volume{Driver: v.Driver, Handle: cmp.Or(v.Handle, v.Disk), Context: map[string]string{}}
	if a != nil {
		maps.Copy(disk.Context, a.Context)
	}
	if v.Partition != "" {
		disk.Context["partition"] = v.Partition
	}
	return disk
}

// VolumeAttachment is a VolumeAttachment.
type VolumeAttachment struct {
	Meta
	PV       string
	Node     string
	Driver   string
	Attached bool
	// NodeID is the driver's name for the node. It outlives the Node and its CSINode.
	NodeID string
	// Context is the part of the publish context that identifies the device.
	Context map[string]string

	AttachError, DetachError Failure
	// Prompted is when unmoor last had the attacher try again, if ever.
	Prompted time.Time
	// Adopted is true if unmoor made it, to have a dangling disk detached.
	Adopted bool
	// Inline is true if it has a volume's spec in place of a PV's name. A controller manager that starts passes over
	// those.
	Inline bool
	// Handle is the driver's name for the volume in that spec.
	Handle string
}

// LastError returns that of the attach or the detach that is under way.
func (a *VolumeAttachment) LastError() Failure {
	switch {
	case a.Deleting():
		return a.DetachError
	case a.Attached:
		return Failure{}
	}
	return a.AttachError
}

// AttacherFinalizer starts the finalizer that an attacher adds before it calls the driver.
const AttacherFinalizer = "external-attacher/"

// Detaches reports whether deleting it has the driver detach the disk.
func (a *VolumeAttachment) Detaches() bool {
	return slices.ContainsFunc(a.Finalizers, func(f string) bool { return strings.HasPrefix(f, AttacherFinalizer) })
}

// HolderField is the field of a [Message] with the words in which a refusal to attach names the machine that has
// the disk.
const HolderField = "holderWords"

// Node holds what checks need of a node.
type Node struct {
	Meta
	// Ready is the status of that condition: True, False, Unknown, or empty.
	Ready      string
	ReadySince time.Time
	ProviderID string
	// OutOfService is somebody's word, in a taint, that the machine is off.
	// ShutDown is the cloud's, which may be stale.
	OutOfService, ShutDown bool
	// OutOfServiceSince is zero if the taint does not say.
	OutOfServiceSince time.Time
	// Fenced is true if that taint is unmoor's own.
	Fenced bool
	// Restaging are the taints that keep pods off it while a PV is unstaged there.
	Restaging []Taint
	// Unschedulable is true of a node that is cordoned.
	Unschedulable bool
	// InUse is the kubelet's list of volumes, and Attached the controller's. See [Volume.UniqueName].
	InUse, Attached []string
	// Reported are those of Attached that unmoor added.
	Reported []string
}

// Lease is a node's heartbeat. It has the node's name, and here no namespace.
type Lease struct {
	Meta
	Renewed time.Time
}

// Lost reports whether the node is known not to be Ready.
func (n *Node) Lost() bool { return n.Ready == "False" || n.Ready == "Unknown" }
