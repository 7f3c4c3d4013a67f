package blockdev

import (
	"testing"

	"github.com/unmoor/unmoor/mount"
)

// A path may be up for a moment just when a force is judged.
func TestAMapIsSharedWhetherOrNotItHasAPath(t *testing.T) {
	for usable := range 2 {
		shared := &Layer{Number: mount.Device{Minor: 1}, Shared: true, Multipath: &Multipath{Usable: usable, Queues: true}}
		own := &Layer{Number: mount.Device{Minor: 2}, Multipath: &Multipath{Queues: true}}
		volume := &Layer{Number: mount.Device{Minor: 3}, Lower: []*Layer{shared, own}}
		if volume.Sharing(shared.Number) != shared || volume.Sharing(own.Number) != nil {
			t.Errorf("with %d paths, got %v and %v", usable, volume.Sharing(shared.Number), volume.Sharing(own.Number))
		}
	}
}
