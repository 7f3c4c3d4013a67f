package object

import (
	"cmp"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
	"github.com/unmoor/unmoor/internal/source/message"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// volumeSource is the part that a PV and a pod's volume have in common.
type volumeSource struct {
	CSI  *namedDriver `json:"csi"`
	Flex *namedDriver `json:"flexVolume"`

	GCE     *inTreeDisk `json:"gcePersistentDisk"`
	EBS     *inTreeDisk `json:"awsElasticBlockStore"`
	Azure   *inTreeDisk `json:"azureDisk"`
	Cinder  *inTreeDisk `json:"cinder"`
	VSphere *inTreeDisk `json:"vsphereVolume"`

	NFS       *struct{} `json:"nfs"`
	CephFS    *struct{} `json:"cephfs"`
	GlusterFS *struct{} `json:"glusterfs"`
	AzureFile *struct{} `json:"azureFile"`
	ISCSI     *struct{} `json:"iscsi"`
	FC        *struct{} `json:"fc"`
	RBD       *struct{} `json:"rbd"`
	Portworx  *struct{} `json:"portworxVolume"`
	Local     *struct{} `json:"local"`
	HostPath  *struct {
		Path string `json:"path"`
	} `json:"hostPath"`
}

type namedDriver struct {
	Driver     string           `json:"driver"`
	Handle     looseString      `json:"volumeHandle"`
	Attributes volumeAttributes `json:"volumeAttributes"`
}

// inTreeDisk has each cloud's name for a disk's identity. One of them is set.
type inTreeDisk struct {
	PDName     string      `json:"pdName"`
	VolumeID   string      `json:"volumeID"`
	DiskURI    string      `json:"diskURI"`
	VolumePath string      `json:"volumePath"`
	Partition  looseString `json:"partition"`
	ReadOnly   bool        `json:"readOnly"`
}

func (d *inTreeDisk) name() string { return cmp.Or(d.PDName, d.VolumeID, d.DiskURI, d.VolumePath) }

// cloudDisk returns nil for a source that is no in-tree cloud disk.
func (s volumeSource) cloudDisk() *inTreeDisk {
	return cmp.Or(s.GCE, s.EBS, s.Azure, s.Cinder, s.VSphere)
}

// driver returns the CSI or FlexVolume driver, or else the in-tree source's name.
func (s volumeSource) driver() string {
	if named := cmp.Or(s.CSI, s.Flex); named != nil {
		return named.Driver
	}
	for _, source := range []struct {
		name string
		set  bool
	}{
		{"gcePersistentDisk", s.GCE != nil},
		{"awsElasticBlockStore", s.EBS != nil},
		{"azureDisk", s.Azure != nil},
		{"cinder", s.Cinder != nil},
		{"vsphereVolume", s.VSphere != nil},
		{"nfs", s.NFS != nil},
		{"cephfs", s.CephFS != nil},
		{"glusterfs", s.GlusterFS != nil},
		{"azureFile", s.AzureFile != nil},
		{"iscsi", s.ISCSI != nil},
		{"fc", s.FC != nil},
		{"rbd", s.RBD != nil},
		{"portworxVolume", s.Portworx != nil},
		{"hostPath", s.HostPath != nil},
		{"local", s.Local != nil},
	} {
		if source.set {
			return source.name
		}
	}
	return ""
}

// oneNodeDisk identifies a cloud disk that one node at a time can attach.
func (s volumeSource) oneNodeDisk() string {
	disk := s.cloudDisk()
	// Of these, only GCE attaches a read-only disk to many nodes.
	if disk == nil || s.GCE != nil && disk.ReadOnly {
		return ""
	}
	return s.driver() + " " + disk.name()
}

type volume struct {
	header
	Spec struct {
		AccessModes  snapshot.AccessModes `json:"accessModes"`
		Reclaim      string               `json:"persistentVolumeReclaimPolicy"`
		NodeAffinity nodeAffinity         `json:"nodeAffinity"`
		ClaimRef     struct {
			snapshot.Ref
			UID string `json:"uid"`
		} `json:"claimRef"`
		Capacity   ofStorage `json:"capacity"`
		VolumeMode string    `json:"volumeMode"`
		Class      string    `json:"storageClassName"`
		volumeSource
	} `json:"spec"`
	Status struct {
		Phase   string    `json:"phase"`
		Message string    `json:"message"`
		Since   time.Time `json:"lastPhaseTransitionTime"`
	} `json:"status"`
}

func (v *volume) addTo(d *Decoder, meta snapshot.Meta) {
	d.into.AdvanceClock(meta.Deleted)
	d.into.AdvanceClock(v.Status.Since)
	fact := &snapshot.PV{
		Meta:       meta,
		Modes:      v.Spec.AccessModes,
		Driver:     v.Spec.driver(),
		Phase:      v.Status.Phase,
		PhaseSince: v.Status.Since,
		Message:    safetext.Message(v.Status.Message),
		Reclaim:    v.Spec.Reclaim,
		PVC:        snapshot.Ref{Kind: snapshot.KindPVC, Namespace: v.Spec.ClaimRef.Namespace, Name: v.Spec.ClaimRef.Name},
		PVCUID:     v.Spec.ClaimRef.UID,
		Size:       string(v.Spec.Capacity.Storage),
		Class:      v.Spec.Class,
		Block:      v.Spec.VolumeMode == "Block",
		Managers:   v.managers(),
		Rescue:     snapshot.ParseRescue(v.Metadata.Annotations.Rescue),
		Place:      v.Spec.NodeAffinity.selector(),
		Needs:      v.Spec.NodeAffinity.needs(),
	}
	if csi := v.Spec.CSI; csi != nil {
		fact.CSI, fact.Handle = true, string(csi.Handle)
		fact.Partition = csi.Attributes["partition"]
		fact.ForceAttach = !strings.EqualFold(cmp.Or(csi.Attributes["force-attach"], "false"), "false")
		fact.Variant = driver.Named(csi.Driver).VariantOf(fact.Handle, csi.Attributes)
	} else if disk := v.Spec.cloudDisk(); disk != nil {
		fact.Disk, fact.Partition = disk.name(), string(disk.Partition)
	}
	if fact.Partition == "0" {
		fact.Partition = "" // both spell the whole disk
	}
	d.into.PVs.Put(fact)
}

type attachment struct {
	header
	Spec struct {
		Attacher string `json:"attacher"`
		NodeName string `json:"nodeName"`
		Source   struct {
			Volume string `json:"persistentVolumeName"`
			Inline struct {
				CSI namedDriver `json:"csi"`
			} `json:"inlineVolumeSpec"`
		} `json:"source"`
	} `json:"spec"`
	Status struct {
		Attached    bool           `json:"attached"`
		Context     publishContext `json:"attachmentMetadata"`
		AttachError *volumeError   `json:"attachError"`
		DetachError *volumeError   `json:"detachError"`
	} `json:"status"`
}

type volumeError struct {
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

func (a *attachment) addTo(d *Decoder, meta snapshot.Meta) {
	d.into.AdvanceClock(meta.Deleted)
	fact := &snapshot.VolumeAttachment{
		Meta: meta, PV: a.Spec.Source.Volume, Node: a.Spec.NodeName, Driver: a.Spec.Attacher, Attached: a.Status.Attached,
		NodeID: string(a.Metadata.Annotations.NodeID), Context: a.Status.Context,
	}
	if fact.PV == "" {
		fact.PV, fact.Inline = string(a.Metadata.Annotations.Volume), true
		fact.Handle = string(a.Spec.Source.Inline.CSI.Handle)
	}
	fact.Adopted = a.Metadata.Annotations.Adopted == "1" || a.Metadata.Annotations.Adopted == snapshot.AdoptedVersion
	fact.Prompted, _ = time.Parse(time.RFC3339, string(a.Metadata.Annotations.Retried)) // most have none
	fact.AttachError = a.Status.AttachError.report(d, fact, "attachError")
	fact.DetachError = a.Status.DetachError.report(d, fact, "detachError")
	d.into.Attachments.Put(fact)
}

// report also hands the error to the signatures, since it outlasts the events that repeat it.
func (e *volumeError) report(d *Decoder, a *snapshot.VolumeAttachment, field string) snapshot.Failure {
	if e == nil {
		return snapshot.Failure{}
	}
	d.into.AdvanceClock(e.Time)
	text := "VolumeAttachment " + field + ": " + e.Message
	d.messages.Add(message.Entry{
		Lines:   []snapshot.Quote{{Source: a.Source, Text: text}},
		When:    snapshot.LogTime{Time: e.Time, Line: d.count},
		Context: snapshot.About{Object: a.Ref, Volume: a.PV, Node: a.Node},
	})
	return snapshot.Failure{Message: message.Quote(a.Source, text).Text, At: e.Time}
}
