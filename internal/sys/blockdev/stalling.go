package blockdev

import (
	"cmp"
	"slices"

	"github.com/unmoor/unmoor/mount"
)

// Stalling is [Layer.QueueingMaps] for a layer that has no other way to its data, as a mirror has.
// shared is what [Layer.Sharing] gives for one of the maps.
func (l *Layer) Stalling() (maps []*Layer, shared *Layer) {
	if l.Offline() == nil {
		return nil, nil
	}
	maps = l.QueueingMaps()
	for _, m := range maps {
		shared = cmp.Or(shared, l.Sharing(m.Number))
	}
	return maps, shared
}

// QueueingMaps returns each multipath map for which the layer's I/O waits.
func (l *Layer) QueueingMaps() (maps []*Layer) {
	for _, layer := range l.All() {
		if layer.Queueing() == layer && !hasNumber(maps, layer.Number) {
			maps = append(maps, layer)
		}
	}
	return maps
}

// Sharing returns the map, or a layer above it, if that carries other devices too, whose I/O would fail if the map
// stopped queueing. It does not ask whether the map has a path, which can change at any moment.
func (l *Layer) Sharing(multipathMap mount.Device) *Layer {
	for _, layer := range l.All() {
		if layer.Shared && hasNumber(layer.All(), multipathMap) {
			return layer
		}
	}
	return nil
}

func hasNumber(layers []*Layer, number mount.Device) bool {
	return slices.ContainsFunc(layers, func(l *Layer) bool { return l.Number == number })
}
