package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Columns has them all, in the order in which they are shown.
var Columns = []Column{
	ColumnNamespace, ColumnName, ColumnState, ColumnSize, ColumnUsed, ColumnUse, ColumnAccess, ColumnDriver, ColumnNode,
	ColumnPods, ColumnAge, ColumnCause, ColumnPV, ColumnClass, ColumnReclaim, ColumnClaim,
}

// An Order compares two volumes.
type Order func(a, b *Volume) int

func by[T cmp.Ordered](key func(*Volume) T) Order {
	return func(a, b *Volume) int { return cmp.Compare(key(a), key(b)) }
}

func byList(key func(*Volume) []string) Order {
	return func(a, b *Volume) int { return slices.Compare(key(a), key(b)) }
}

func (o Order) reversed() Order { return func(a, b *Volume) int { return o(b, a) } }

func oldestFirst(a, b *Volume) int { return a.Created.Compare(b.Created) }

var orders = map[Column]Order{
	ColumnNamespace: by(func(v *Volume) string { return v.Namespace }),
	ColumnName:      by(func(v *Volume) string { return v.Ref().Name }),
	ColumnState:     by(func(v *Volume) int { return slices.Index(States, v.State) }),
	ColumnSize:      by(func(v *Volume) int64 { return v.SizeBytes }),
	ColumnUsed:      by(func(v *Volume) uint64 { return cmp.Or(v.Use, &Use{}).UsedBytes }),
	ColumnUse:       by(func(v *Volume) int { return cmp.Or(v.Use, &Use{}).Percent }),
	ColumnAccess:    byList(func(v *Volume) []string { return v.Modes }),
	ColumnDriver:    by(func(v *Volume) string { return v.Driver }),
	ColumnNode:      byList(func(v *Volume) []string { return v.Nodes }),
	ColumnPods:      byList(func(v *Volume) []string { return v.Pods }),
	ColumnAge:       Order(oldestFirst).reversed(),
	ColumnCause:     by(func(v *Volume) string { return v.Cause }),
	ColumnPV:        by(func(v *Volume) string { return v.PV }),
	ColumnClass:     by(func(v *Volume) string { return v.Class }),
	ColumnReclaim:   by(func(v *Volume) string { return v.Reclaim }),
	ColumnClaim:     by(func(v *Volume) string { return v.Claim }),
}

// paths are the fields that kubectl's users sort PVCs and PVs by, in lower case.
var paths = map[string]Order{
	"metadata.name":                      orders[ColumnName],
	"metadata.namespace":                 orders[ColumnNamespace],
	"metadata.creationtimestamp":         oldestFirst,
	"spec.capacity.storage":              orders[ColumnSize],
	"status.capacity.storage":            orders[ColumnSize],
	"spec.resources.requests.storage":    orders[ColumnSize],
	"spec.accessmodes":                   orders[ColumnAccess],
	"spec.csi.driver":                    orders[ColumnDriver],
	"spec.volumename":                    orders[ColumnPV],
	"spec.storageclassname":              orders[ColumnClass],
	"spec.persistentvolumereclaimpolicy": orders[ColumnReclaim],
	"status.phase":                       by(func(v *Volume) string { return v.Phase }),
}

// ParseOrder takes a column's name or a JSONPath, either with a minus sign before it for the reverse.
func ParseOrder(text string) (Order, error) {
	key, reverse := strings.CutPrefix(strings.ToLower(text), "-")
	key = strings.Trim(key, "{}.")
	column := Column(key)
	if key == "use" {
		column = ColumnUse
	}
	order := orders[column]
	if order == nil {
		order = paths[key]
	}
	switch {
	case order == nil:
		return nil, fmt.Errorf("cannot sort by %q: choose a column from %s, or a path such as .metadata.name",
			text, strings.Trim(fmt.Sprint(Columns), "[]"))
	case reverse:
		return order.reversed(), nil
	default:
		return order, nil
	}
}
