package report

// ChangeType is what happened to an item between two looks, in the words of a Kubernetes watch.
type ChangeType string

// The types of change.
const (
	Added    ChangeType = "ADDED"
	Modified ChangeType = "MODIFIED"
	Deleted  ChangeType = "DELETED"
)

// Change is an item as it now is or, once deleted, as it was last seen.
type Change[T any] struct {
	Type ChangeType
	Item T
}

// Changes compares two looks. An item is known by its key, and is modified unless same holds. Those that were added
// or modified come first, in the order of now.
func Changes[T any, K comparable](before, now []T, key func(T) K, same func(a, b T) bool) []Change[T] {
	// Items that share a key are paired in order.
	unpaired := make(map[K][]int, len(before))
	for i, item := range before {
		unpaired[key(item)] = append(unpaired[key(item)], i)
	}
	var changes []Change[T]
	paired := make([]bool, len(before))
	for _, item := range now {
		earlier := unpaired[key(item)]
		if len(earlier) == 0 {
			changes = append(changes, Change[T]{Added, item})
			continue
		}
		paired[earlier[0]], unpaired[key(item)] = true, earlier[1:]
		if !same(before[earlier[0]], item) {
			changes = append(changes, Change[T]{Modified, item})
		}
	}
	for i, item := range before {
		if !paired[i] {
			changes = append(changes, Change[T]{Deleted, item})
		}
	}
	return changes
}
