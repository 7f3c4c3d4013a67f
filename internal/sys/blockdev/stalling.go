package blockdev

import "slices"

// Stalling is [Layer.QueueingMaps] for a layer that has no other way to its data, as a mirror has.
func (l *Layer) Stalling() (maps []*Layer, shared *Layer) {
	if l.Offline() == nil {
		return nil, nil
	}
	return l.QueueingMaps()
}

// QueueingMaps returns each multipath map for which the layer's I/O waits. shared is one of them, or a layer above
// one, that carries other devices too, whose I/O would fail if the map stopped queueing.
func (l *Layer) QueueingMaps() (maps []*Layer, shared *Layer) {
	for _, layer := range l.All() {
		queueing := layer.Queueing()
		if queueing != nil && layer.Shared {
			shared = layer
		}
		if queueing == layer && !slices.ContainsFunc(maps, func(m *Layer) bool { return m.Number == layer.Number }) {
			maps = append(maps, layer)
		}
	}
	return maps, shared
}
