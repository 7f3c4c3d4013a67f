// Package draining holds the causes that are looked for before and after the drain of a node.
package draining

import "github.com/unmoor/unmoor/internal/diagnose/check"

// Causes lists this family's logic. Each cause's texts are in the YAML files.
var Causes = []*check.Cause{
	deletesVolume,
	noDestination,
	sharedPVC,
	blockedByBudget,
	unfinished,
}
