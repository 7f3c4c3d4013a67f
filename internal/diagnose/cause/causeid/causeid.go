// Package causeid names the causes that another cause, the CLI or the operator refers to.
package causeid

// The ids.
const (
	AttachedElsewhere = "attached-elsewhere"
	ClaimUnbound      = "claim-unbound"
	DeletionBlocked   = "deletion-blocked"
	NodeLost          = "node-lost"
	RescueUnfinished  = "rescue-unfinished"
	RolloutDeadlock   = "rollout-deadlock"
	RolloutOverlap    = "rollout-overlap"
	SharedRWOClaim    = "shared-rwo-claim"
	StaleAttachment   = "stale-attachment"
	VolumeError       = "volume-error"
)
