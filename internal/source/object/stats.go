package object

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/mount"
)

// fsStats has the kubelet's names.
type fsStats struct {
	Time       time.Time `json:"time"`
	Capacity   uint64    `json:"capacityBytes"`
	Used       uint64    `json:"usedBytes"`
	Available  uint64    `json:"availableBytes"`
	Inodes     uint64    `json:"inodes"`
	InodesUsed uint64    `json:"inodesUsed"`
	InodesFree uint64    `json:"inodesFree"`
}

type volumeStats struct {
	header
	Node  string  `json:"node"`
	Stats fsStats `json:"stats"`
}

// ParseSummary returns the statistics of each PVC in a kubelet's /stats/summary.
func ParseSummary(raw []byte, node string) ([]Parsed, error) {
	var summary struct {
		Pods []struct {
			Volumes []struct {
				fsStats
				PVC snapshot.Ref `json:"pvcRef"`
			} `json:"volume"`
		} `json:"pods"`
	}
	if err := json.Unmarshal(raw, &summary, lenient); err != nil {
		return nil, plainly(err)
	}
	var all []Parsed
	for _, pod := range summary.Pods {
		for _, volume := range pod.Volumes {
			if volume.PVC.Name != "" {
				stats := &volumeStats{Node: node, Stats: volume.fsStats}
				stats.Metadata.Namespace, stats.Metadata.Name = volume.PVC.Namespace, volume.PVC.Name
				all = append(all, Parsed{kind: snapshot.KindVolumeStats, wire: stats})
			}
		}
	}
	return all, nil
}

// addTo takes a total only with its use. The kubelet has a zero for whatever a driver leaves out, so a bare total
// would look full.
func (v *volumeStats) addTo(d *Decoder, meta snapshot.Meta) {
	var space mount.Space
	if v.Stats.Used > 0 {
		space.Bytes, space.FreeBytes = v.Stats.Capacity, v.Stats.Available
	}
	if v.Stats.InodesUsed > 0 {
		space.Inodes, space.FreeInodes = v.Stats.Inodes, v.Stats.InodesFree
	}
	d.into.Stats.Put(&snapshot.VolumeStats{
		Meta: meta, Space: space, UsedBytes: v.Stats.Used, Node: v.Node, At: v.Stats.Time,
	})
}
