//go:build linux

package lab

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/moby/sys/mountinfo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/unmoor/unmoor/test/lab/internal/driver"
)

// The CSI drivers. DiskDriver's disks have no identity. EBSDriver's look like
// those of Amazon's driver on a Nitro instance, and GCEDriver's like Google's
// on SCSI. AzureDriver's are known only by their LUNs.
// FUSE volumes are not attached.
const (
	DiskDriver  = driver.DiskDriver
	EBSDriver   = driver.EBSDriver
	GCEDriver   = driver.GCEDriver
	AzureDriver = driver.AzureDriver
	FUSEDriver  = driver.FUSEDriver
)

// Outside is a machine of the Cloud that is no node.
const Outside = driver.Outside

// Habits are how the cloud, the driver and the attacher treat one disk.
type Habits = driver.Habits

// sidecarLog is the log of the attacher and the provisioner.
const sidecarLog = "sidecars.log"

// VolumeOptions choose a kind of volume. The zero value is a ReadWriteOnce disk.
type VolumeOptions struct {
	// AccessMode defaults to ReadWriteOnce for a disk, and ReadWriteMany for FUSE.
	AccessMode corev1.PersistentVolumeAccessMode
	// EBS makes a disk of EBSDriver. It has no effect on a FUSE volume.
	EBS bool
	// GCE makes a disk of GCEDriver, in place of EBS.
	GCE bool
	// Azure makes a disk of AzureDriver, in place of EBS. An attach takes
	// it from any machine for which it has no VolumeAttachment.
	Azure bool
	// Habits hold from the first attach. Cloud.SetHabits changes them.
	Habits Habits
	// Unfenced makes a disk like one on iSCSI or RBD with no fencing. It attaches to a
	// second node, and a node that has it mounted writes on after the driver's detach.
	Unfenced bool
	// ForceAttach makes a disk that an attach takes from whichever machine has it, as with GCE's regional disks.
	ForceAttach bool
	// FUSE makes a FUSE volume, with a daemon for each pod.
	FUSE bool
	// SharedFUSE makes a FUSE volume whose pods on one node share a daemon.
	SharedFUSE bool
	// StatFirst imitates a driver that cannot unmount what it cannot stat.
	StatFirst bool
	// XFS formats a disk with XFS in place of ext4.
	XFS bool
	// Block makes a disk a raw block volume.
	Block bool
	// RBDLayout stages a disk as ceph-csi stages an RBD image: at globalmount/HANDLE, beside an image-meta.json.
	RBDLayout bool
}

func (o VolumeOptions) driver() string {
	switch {
	case o.FUSE || o.SharedFUSE:
		return FUSEDriver
	case o.GCE:
		return GCEDriver
	case o.Azure:
		return AzureDriver
	case o.EBS:
		return EBSDriver
	}
	return DiskDriver
}

// A Volume is a claim and the persistent volume that is bound to it.
type Volume struct {
	Namespace, Claim string
	Name             string // of the PersistentVolume
	Driver           string
	Handle           string // by which the driver and the Cloud know it
}

func (c *Cluster) startStorage(ctx context.Context) error {
	for _, name := range driver.Names {
		attach := driver.Attaches(name)
		if _, err := c.Client.StorageV1().CSIDrivers().Create(ctx, &storagev1.CSIDriver{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       storagev1.CSIDriverSpec{AttachRequired: &attach},
		}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	file, err := os.Create(c.path(sidecarLog))
	if err != nil {
		return err
	}
	c.Cloud = driver.NewCloud(driver.Store(c.Dir))
	logger := log.New(file, "", log.LstdFlags|log.Lmicroseconds)
	attacher := driver.Attacher{Client: c.Client, Cloud: c.Cloud, Log: logger, Nodes: c.nodeNames}
	provisioner := driver.Provisioner{Client: c.Client, Cloud: c.Cloud, Log: logger, Mkfs: c.tools.find("mkfs.ext4")}
	c.background.Go(func() {
		defer file.Close()
		defer c.Cloud.Close()
		var sidecars sync.WaitGroup
		sidecars.Go(func() { provisioner.Run(c.life) })
		attacher.Run(c.life)
		sidecars.Wait()
	})
	return nil
}

// attachBootDisk gives the node the EBS disk that every Nitro instance has. Nothing
// mounts it, but without one a node does not show that its disks follow EBS's rules.
func (c *Cluster) attachBootDisk(ctx context.Context, node string) error {
	id := driver.EBSID("vol", "boot disk of "+node)
	if err := driver.Store(c.Dir).Create(ctx, id, driver.Spec{Driver: EBSDriver}, c.tools.find("mkfs.ext4")); err != nil {
		return err
	}
	_, err := c.Cloud.Attach(id, node)
	return err
}

// CreateVolume makes a claim with an empty volume, and waits until they are bound.
func (c *Cluster) CreateVolume(ctx context.Context, namespace, claimName string, options VolumeOptions) (Volume, error) {
	spec := driver.Spec{
		FUSE: options.FUSE || options.SharedFUSE, SharedFUSE: options.SharedFUSE, StatFirst: options.StatFirst,
		Driver: options.driver(), Unfenced: options.Unfenced, XFS: options.XFS, RBDLayout: options.RBDLayout,
	}
	volumeMode := corev1.PersistentVolumeFilesystem
	if options.Block {
		volumeMode = corev1.PersistentVolumeBlock
	}
	source, mode := corev1.CSIPersistentVolumeSource{Driver: spec.Driver, FSType: spec.Filesystem()}, corev1.ReadWriteOnce
	if spec.FUSE {
		source, mode = corev1.CSIPersistentVolumeSource{Driver: FUSEDriver}, corev1.ReadWriteMany
	}
	modes := []corev1.PersistentVolumeAccessMode{cmp.Or(options.AccessMode, mode)}
	size := corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(driver.Size, resource.BinarySI)}

	id := uuid.NewUUID()
	volume := Volume{Namespace: namespace, Claim: claimName, Name: "pvc-" + string(id)}
	volume.Handle = driver.Handle(spec.Driver, string(id))
	c.Cloud.SetHabits(volume.Handle, options.Habits)
	if options.ForceAttach {
		source.VolumeAttributes = map[string]string{driver.ForceAttach: "true"}
	}
	volume.Driver, source.VolumeHandle = source.Driver, volume.Handle
	if err := driver.Store(c.Dir).Create(ctx, volume.Handle, spec, c.tools.find("mkfs."+spec.Filesystem())); err != nil {
		return Volume{}, err
	}
	if spec.Driver == GCEDriver {
		if err := c.waitForDriver(ctx, GCEDriver); err != nil {
			return Volume{}, err
		}
	}

	return volume, c.bind(ctx, volume, corev1.PersistentVolumeSpec{
		AccessModes:            modes,
		Capacity:               size,
		ClaimRef:               &corev1.ObjectReference{Namespace: namespace, Name: claimName},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &source},
		StorageClassName:       "lab",
		VolumeMode:             &volumeMode,
	})
}

func (c *Cluster) waitForDriver(ctx context.Context, name string) error {
	return Wait(ctx, name+" to be registered", func(context.Context) error {
		for _, node := range c.Nodes {
			if _, err := os.Stat(node.HostPath(driver.Registered(name))); err != nil && node.On() {
				return err
			}
		}
		return nil
	})
}

func (c *Cluster) bind(ctx context.Context, volume Volume, spec corev1.PersistentVolumeSpec) error {
	if _, err := c.Client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volume.Name},
		Spec:       spec,
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	claims := c.Client.CoreV1().PersistentVolumeClaims(volume.Namespace)
	if _, err := claims.Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: volume.Claim},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      spec.AccessModes,
			Resources:        corev1.VolumeResourceRequirements{Requests: spec.Capacity},
			StorageClassName: &spec.StorageClassName,
			VolumeMode:       spec.VolumeMode,
			VolumeName:       volume.Name,
		},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return Wait(ctx, "claim "+volume.Claim+" to be bound", func(ctx context.Context) error {
		claim, err := claims.Get(ctx, volume.Claim, metav1.GetOptions{})
		if err == nil && claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("it is %s", claim.Status.Phase)
		}
		return err
	})
}

// PodMounts returns the node's mounts of the volume in pods' directories.
func (n *Node) PodMounts(volume Volume) ([]*mountinfo.Info, error) {
	mounts, err := n.Mounts()
	return slices.DeleteFunc(mounts, func(m *mountinfo.Info) bool {
		return !strings.HasSuffix(m.Mountpoint, "/kubernetes.io~csi/"+volume.Name+"/mount")
	}), err
}
