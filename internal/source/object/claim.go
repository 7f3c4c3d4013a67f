package object

import (
	"cmp"
	"strings"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

type claim struct {
	header
	Spec struct {
		AccessModes      snapshot.AccessModes `json:"accessModes"`
		VolumeName       string               `json:"volumeName"`
		VolumeMode       string               `json:"volumeMode"`
		StorageClassName string               `json:"storageClassName"`
		DataSource       *struct{}            `json:"dataSource"`
		DataSourceRef    *struct{}            `json:"dataSourceRef"`
		Resources        struct {
			Requests ofStorage `json:"requests"`
		} `json:"resources"`
	} `json:"spec"`
	Status struct {
		Phase       string               `json:"phase"`
		AccessModes snapshot.AccessModes `json:"accessModes"`
		Conditions  conditions           `json:"conditions"`
		Capacity    ofStorage            `json:"capacity"`
		Resize      ofStorage            `json:"allocatedResourceStatuses"`
		Health      healthReport         `json:"healthStatus"`
	} `json:"status"`
}

// ofStorage is a map by resource name, of which a PVC has only this one.
type ofStorage struct {
	Storage looseString `json:"storage"`
}

// exceeds is false unless both are sizes.
func (s ofStorage) exceeds(other ofStorage) bool {
	if s == other {
		return false
	}
	size, ok := snapshot.ParseSize(string(s.Storage))
	otherSize, otherOK := snapshot.ParseSize(string(other.Storage))
	return ok && otherOK && size > otherSize
}

func (c *claim) addTo(d *Decoder, meta snapshot.Meta) {
	// Only a pod's deletion timestamp lies in the future.
	d.into.AdvanceClock(meta.Deleted)
	c.Status.Conditions.witness(d.into)
	annotations := c.Metadata.Annotations
	d.into.PVCs.Put(&snapshot.PVC{
		Meta:          meta,
		Phase:         c.Status.Phase,
		PV:            c.Spec.VolumeName,
		Requested:     c.Spec.AccessModes,
		Granted:       c.Status.AccessModes,
		Provisioner:   cmp.Or(annotations.Provisioner, annotations.OldProvisioner),
		Class:         cmp.Or(annotations.OldClass, c.Spec.StorageClassName),
		Size:          string(cmp.Or(c.Status.Capacity, c.Spec.Resources.Requests).Storage),
		SelectedNode:  annotations.SelectedNode,
		ResizeError:   c.resizeError(),
		Expansion:     c.expansion(),
		Block:         c.Spec.VolumeMode == "Block",
		HasDataSource: c.Spec.DataSource != nil || c.Spec.DataSourceRef != nil,
		Managers:      c.managers(),
		Health:        convertHealth(d, c.Status.Health),
	})
}

func (c *claim) resizeError() snapshot.Failure {
	failed := cmp.Or(c.Status.Conditions.get("ControllerResizeError"), c.Status.Conditions.get("NodeResizeError"))
	text := cmp.Or(failed.Message, failed.Type)
	// Before 1.31, Infeasible was spelt Failed.
	if state := string(c.Status.Resize.Storage); strings.HasSuffix(state, "Infeasible") ||
		strings.HasSuffix(state, "Failed") {
		text = strings.TrimSuffix(state+": "+text, ": ")
	}
	return snapshot.Failure{Message: safetext.Message(text), At: failed.LastTransitionTime}
}

func (c *claim) expansion() *snapshot.Expansion {
	wanted, has := c.Spec.Resources.Requests, c.Status.Capacity
	if c.Status.Phase != "Bound" || !wanted.exceeds(has) {
		return nil
	}
	step := cmp.Or(c.Status.Conditions.get(snapshot.FileSystemResizePending),
		c.Status.Conditions.get(snapshot.Resizing))
	return &snapshot.Expansion{
		From: string(has.Storage), To: string(wanted.Storage),
		Condition: step.Type, Since: cmp.Or(step.LastTransitionTime, c.lastEdit()),
	}
}
