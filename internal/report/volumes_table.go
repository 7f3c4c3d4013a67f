package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/unmoor/unmoor/internal/diagnose/inventory"
)

// VolumeTable is a table of volumes to which rows can be added later.
type VolumeTable struct {
	wide    bool
	columns []inventory.Column
	// widths is nil until the heading has been printed.
	widths []int
}

// NewVolumeTable returns the table of [Text] or of [Wide].
func NewVolumeTable(format Format) *VolumeTable {
	t := &VolumeTable{wide: format == Wide, columns: inventory.Columns}
	if !t.wide {
		t.columns = t.columns[:slices.Index(t.columns, inventory.ColumnCause)+1]
	}
	return t
}

// among returns those of the columns that the table has.
func (t *VolumeTable) among(columns []inventory.Column) []inventory.Column {
	hidden := func(c inventory.Column) bool { return !slices.Contains(t.columns, c) }
	return slices.DeleteFunc(slices.Clone(columns), hidden)
}

func headings(columns []inventory.Column) (words []string) {
	for _, column := range columns {
		words = append(words, strings.ToUpper(string(column)))
	}
	return words
}

// VolumeRows adds a row to the table for each volume.
func (p *Printer) VolumeRows(d Volumes, t *VolumeTable) {
	var rows [][]string
	if t.widths == nil {
		rows, t.widths = append(rows, headings(t.columns)), make([]int, len(t.columns))
	}
	for _, v := range d.Volumes {
		row := make([]string, len(t.columns))
		for i, column := range t.columns {
			if row[i] = "?"; !v.Lacks(column) {
				row[i] = cmp.Or(t.cell(v, column, d.Now), "-")
			}
		}
		rows = append(rows, row)
	}
	p.rows(t.widths, rows)
}

// cell has no space in it, so that awk counts the columns right.
func (t *VolumeTable) cell(v *inventory.Volume, column inventory.Column, now time.Time) string {
	switch column {
	case inventory.ColumnNamespace:
		return v.Namespace
	case inventory.ColumnName:
		return cmp.Or(v.PVC, "pv/"+v.PV)
	case inventory.ColumnState:
		return string(v.State)
	case inventory.ColumnSize:
		return v.Size
	case inventory.ColumnUsed:
		if v.Use != nil {
			return binarySize(int64(min(v.Use.UsedBytes, math.MaxInt64)))
		}
	case inventory.ColumnUse:
		if v.Use != nil {
			return fmt.Sprint(v.Use.Percent, "%")
		}
	case inventory.ColumnAccess:
		return shortModes.Replace(strings.Join(v.Modes, ","))
	case inventory.ColumnDriver:
		return v.Driver
	case inventory.ColumnNode:
		return t.list(v.Nodes)
	case inventory.ColumnPods:
		return t.list(v.Pods)
	case inventory.ColumnAge:
		if !v.Created.IsZero() {
			return duration.HumanDuration(max(now.Sub(v.Created), 0))
		}
	case inventory.ColumnCause:
		return v.Cause
	case inventory.ColumnPV:
		return v.PV
	case inventory.ColumnClass:
		return v.Class
	case inventory.ColumnReclaim:
		return v.Reclaim
	case inventory.ColumnClaim:
		return v.Claim
	}
	return ""
}

var shortModes = strings.NewReplacer(
	"ReadWriteOncePod", "RWOP", "ReadWriteOnce", "RWO", "ReadWriteMany", "RWX", "ReadOnlyMany", "ROX")

// list counts what does not fit. One long cell would widen every row.
func (t *VolumeTable) list(names []string) string {
	most := 1
	if t.wide {
		most = 5
	}
	if len(names) <= most {
		return strings.Join(names, ",")
	}
	return fmt.Sprintf("%s,+%d", strings.Join(names[:most], ","), len(names)-most)
}
