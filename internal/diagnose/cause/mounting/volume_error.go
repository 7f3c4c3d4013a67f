package mounting

import (
	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
)

var volumeError = &check.Cause{
	ID:    causeid.VolumeError,
	Title: "a volume operation failed with an error that unmoor does not recognise",
	Why: "The kubelet wraps the driver's error, which wraps the error of mount or of the storage system. " +
		"The innermost one, at the end of the message, says what went wrong. Kubernetes retries about every two minutes.",
	Advice:      collectForMount,
	Avoid:       "Deleting the PVC, forcing a detach or removing the pod's directory before the cause is known.",
	Outlook:     finding.Collect,
	Fallback:    true,
	Supersedes:  []string{"mount-timeout"},
	Attachment:  trace.AttachKeepsFailing,
	InDriverLog: true,
	Signatures: []check.Signature{
		operationFailed(`AttachVolume\.\w+`, check.Attach),
		mountFailedOutsideAPI(),
		mountFailedForAnObject(),
		operationFailed(`(?:Unmount|Unmap)Volume\.\w+|UnmountDevice`, check.Unmount),
		operationFailed(`DetachVolume\.\w+`, check.Detach),
		{
			// A driver's log, or a message that has lost its start.
			Pattern:    `(?:\bmount failed: exit status \d+|format of disk \S+ failed|failed to stage volume|rbd: map failed).*`,
			With:       wording.VolumePath + `|stage volume|rbd: `,
			Without:    `Volume\.\w+ failed|` + driverGaveUp,
			Summary:    "the mount of {volume} failed, with an error that unmoor does not recognise",
			Confidence: finding.Possible,
			Stage:      check.Mount,
		},
	},
}

func operationFailed(operation string, stage check.Stage) check.Signature {
	return check.Signature{
		Pattern:    `\b(?P<operation>` + operation + `)(?: initialization)? failed.*`,
		Without:    bareTimeoutAt(stage),
		Summary:    "{operation} failed for {volume}, with an error that unmoor does not recognise",
		Confidence: finding.Possible,
		Stage:      stage,
	}
}

const mountOperation = `(?:Mount|Map)Volume\.\w+`

// mountFailedOutsideAPI leaves the API server's faults to kubelet-api-failure, which knows when one has passed.
// They are kept out of the match, since a signature's messages about one volume are folded and judged by the first.
func mountFailedOutsideAPI() check.Signature {
	s := operationFailed(mountOperation, check.Mount)
	s.Without = wording.AnyOf(s.Without, apiServerWords)
	return s
}

// mountFailedForAnObject takes back the answers of the API server that kubelet-api-failure declines.
func mountFailedForAnObject() check.Signature {
	s := operationFailed(mountOperation, check.Mount)
	s.Pattern += `(?:` + apiServerWords + `).*`
	s.With = objectAtFault
	return s
}

// bareTimeoutAt leaves to mount-timeout the errors that say nothing.
func bareTimeoutAt(stage check.Stage) string {
	if stage == check.Attach || stage == check.Mount {
		return bareTimeout
	}
	return ""
}
