package report

import (
	"cmp"
	"reflect"

	"github.com/unmoor/unmoor/internal/diagnose/inventory"
)

// gone is the state in the last row of a volume that has left a watched list.
const gone inventory.State = "gone"

// Since returns the document with only the volumes that have changed.
func (d Volumes) Since(before Volumes) Volumes {
	changes := Changes(before.Volumes, d.Volumes, (*inventory.Volume).Ref, func(a, b *inventory.Volume) bool {
		return reflect.DeepEqual(steady(*a), steady(*b))
	})
	d.Volumes = nil
	for _, change := range changes {
		v := *change.Item
		if change.Type == Deleted {
			v.State, v.Use, v.Nodes, v.Pods, v.Cause, v.Unknown = gone, nil, nil, nil, "", nil
		}
		d.Volumes = append(d.Volumes, &v)
	}
	return d
}

// steady leaves out what no row shows, or what would differ at every look.
func steady(v inventory.Volume) inventory.Volume {
	v.Summary, v.Chain, v.Use = "", nil, &inventory.Use{Percent: cmp.Or(v.Use, &inventory.Use{}).Percent}
	return v
}
