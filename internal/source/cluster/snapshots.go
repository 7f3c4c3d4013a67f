package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

var (
	volumeSnapshots  = snapshot.KindVolumeSnapshot.Resource()
	snapshotContents = snapshot.KindVolumeSnapshotContent.Resource()
)

// ErrNoSnapshotAPI means that the CRD is not installed, so that no VolumeSnapshot can exist.
var ErrNoSnapshotAPI = errors.New("this cluster has no VolumeSnapshot API")

// VolumeSnapshot is what a person needs to choose one to restore.
type VolumeSnapshot struct {
	snapshot.Ref
	// PVC is the name of the PVC that it was taken of.
	PVC   string
	Taken time.Time
	// Size is the least that a PVC restored from it must ask for. It is empty until the driver has said.
	Size  string
	Ready bool
}

// SnapshotSource is what is still known of a disk. Any part may be empty.
type SnapshotSource struct {
	PVC snapshot.Ref
	// PV is the PV's name, and Handle the driver's name for the disk.
	PV, Handle string
}

// snapshotObject is the part of a VolumeSnapshot or a VolumeSnapshotContent that is read.
type snapshotObject struct {
	Metadata struct {
		Name      string    `json:"name"`
		Namespace string    `json:"namespace"`
		Created   time.Time `json:"creationTimestamp"`
	} `json:"metadata"`
	Spec struct {
		Source struct {
			PVC    string `json:"persistentVolumeClaimName"`
			Handle string `json:"volumeHandle"`
		} `json:"source"`
	} `json:"spec"`
}

// volumeSnapshot adds the status, whose fields have other types in a VolumeSnapshotContent.
type volumeSnapshot struct {
	snapshotObject
	Status struct {
		Content string `json:"boundVolumeSnapshotContentName"`
		Size    string `json:"restoreSize"`
		Ready   bool   `json:"readyToUse"`
	} `json:"status"`
}

// VolumeSnapshots returns those of a disk, newest first: the ones that name its PVC, and the ones whose
// VolumeSnapshotContent names the disk. With an error, the list is what could be found all the same.
func (c *Cluster) VolumeSnapshots(ctx context.Context, of SnapshotSource) ([]VolumeSnapshot, error) {
	all, err := listSnapshotKind[volumeSnapshot](ctx, c, query{resource: volumeSnapshots, namespace: of.PVC.Namespace})
	if len(all) == 0 {
		return nil, err
	}
	ofDisk := map[string]bool{}
	if of.PV != "" || of.Handle != "" {
		var contents []snapshotObject
		contents, err = listSnapshotKind[snapshotObject](ctx, c, query{resource: snapshotContents})
		for _, content := range contents {
			ofDisk[content.Metadata.Name] = of.hasHandle(content.Spec.Source.Handle)
		}
	}
	var found []VolumeSnapshot
	for _, one := range all {
		if pvc := one.Spec.Source.PVC; pvc != "" && pvc == of.PVC.Name || ofDisk[one.Status.Content] {
			found = append(found, VolumeSnapshot{
				Ref: volumeSnapshots.Ref(one.Metadata.Namespace, one.Metadata.Name),
				PVC: pvc, Taken: one.Metadata.Created, Size: one.Status.Size, Ready: one.Status.Ready,
			})
		}
	}
	slices.SortStableFunc(found, func(a, b VolumeSnapshot) int { return b.Taken.Compare(a.Taken) })
	return found, err
}

// hasHandle falls back on the PV's name, after which many drivers name the disk. Only a provisioner's name for a PV
// is too odd to be part of another disk's handle.
func (s SnapshotSource) hasHandle(handle string) bool {
	if s.Handle != "" {
		return handle == s.Handle
	}
	const generated = "pvc-00000000-0000-0000-0000-000000000000"
	return handle == s.PV || len(s.PV) >= len(generated) && strings.Contains(handle, s.PV)
}

func listSnapshotKind[T any](ctx context.Context, c *Cluster, q query) ([]T, error) {
	all, err := list(ctx, c, q, func(raw []byte) (one T, err error) {
		err = json.Unmarshal(raw, &one)
		return one, err
	})
	switch {
	case err == nil:
		return all, nil
	case c.lacks(ctx, q.resource, err):
		return nil, ErrNoSnapshotAPI
	}
	return nil, fmt.Errorf("%s could not be listed: %s", q.resource.Plural, whyNot(err))
}
