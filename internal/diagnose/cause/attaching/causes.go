// Package attaching holds the causes of a disk that does not attach or detach, or that is not the device expected.
package attaching

import "github.com/unmoor/unmoor/internal/diagnose/check"

// Causes lists this family.
var Causes = []*check.Cause{
	attachLimit,
	attachedElsewhere,
	cloudThrottled,
	controllerBackOff,
	danglingAttachment,
	detachInProgress,
	devicePathMismatch,
	leftoverReport,
	multipathHoldsDevice,
	operationPending,
	slowAttach,
	staleAttachment,
	staleLink,
	volumeNotFound,
	wrongDisk,
}
