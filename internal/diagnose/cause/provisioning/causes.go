// Package provisioning holds the causes of a PVC or PV that cannot be bound, placed, resized or deleted.
package provisioning

import "github.com/unmoor/unmoor/internal/diagnose/check"

// Causes lists this family's logic. Each cause's texts, and the causes that need no logic, are in the YAML files.
var Causes = []*check.Cause{
	claimUnbound,
	deletionBlocked,
	rescueUnfinished,
	resizeFailed,
	resizeStuck,
	storagePoolFull,
	zonalImmediateBinding,
	zoneConflict,
}
