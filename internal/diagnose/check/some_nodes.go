package check

import (
	"fmt"
	"strings"
)

// SomeNodes names the first few of many nodes.
func SomeNodes(names []string) string {
	const few = 3
	if len(names) > few {
		return fmt.Sprintf("%s and %d more nodes", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}
