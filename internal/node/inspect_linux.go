package node

import (
	"context"
	"slices"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/source/host"
)

// Inspect implements [Access].
func (l Local) Inspect(ctx context.Context, name string, volumes []device.Volume) (State, error) {
	seen, err := host.Read(ctx, host.Options{Roots: l.Roots, Memory: l.memory, Watcher: l.watcher})
	if err != nil {
		return State{}, err
	}
	h := seen.OnlyHost()
	h.Name = name
	var disks []*device.Disk
	for _, volume := range volumes {
		suspects, _ := h.Suspects(volume)
		for _, disk := range suspects {
			if !slices.Contains(disks, disk) {
				disks = append(disks, disk)
			}
		}
	}
	if len(disks) > 0 {
		usages, err := h.Disks.Usage(ctx, disks...)
		if err != nil {
			return State{}, err
		}
		h.Usage = map[string]device.Usage{}
		for i, disk := range disks {
			h.Usage[disk.Name] = usages[i]
		}
	}
	return State{Host: h, Unseen: seen.Unseen}, nil
}
