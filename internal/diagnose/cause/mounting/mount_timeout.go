package mounting

import (
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
)

// collectForMount gathers what tells one start-up failure from another.
var collectForMount = []finding.Advice{
	{
		Text: "Collect the pod's events and the volume's VolumeAttachment, and give them to unmoor explain:",
		Commands: []string{
			"kubectl -n {namespace} describe pod {pod}",
			"kubectl get volumeattachments -o yaml",
		},
	},
	{
		Text:     "On the node, the kubelet's log has the driver's own error:",
		Commands: []string{"sudo journalctl -u kubelet --since=-1h | grep {volume}"},
	},
	trace.ScanByScript,
}

const (
	waitTimedOut = "{pod} timed out waiting for {volume}, and nothing here says why"

	// bareTimeout is an operation's whole error, when all that it says is that time ran out.
	bareTimeout = `.* : (?:kubernetes\.io/csi: \S+ failed: )?(?:rpc error: code = \w+ desc = )*(?:rpc error: code = DeadlineExceeded|` +
		`context (?:deadline exceeded|canceled)|timed out waiting for the condition|stream terminated by RST_STREAM|attach(?:ment)? timeout for volume|` + driverGaveUp + `)`

	driverGaveUp = `time(?:d )?out (?:after \w+ (?:seconds )?)?(?:while )?waiting for (?:the )?mount\b`
)

var mountTimeout = &check.Cause{
	ID:    "mount-timeout",
	Title: "a pod timed out waiting for its volumes, and nothing here says why",
	Link:  finding.LinkUnknown,
	Why: "The kubelet waits two minutes for a pod's volumes, reports this, and starts again. Nearly every attach or mount " +
		"failure ends this way, so it proves no cause. Only the volumes listed as unmounted are at fault.",
	Advice:      collectForMount,
	Avoid:       "Deleting and recreating the PVC on a guess. The pod may then start, on an empty disk.",
	Outlook:     finding.Collect,
	Fallback:    true,
	Stage:       check.Mount,
	InDriverLog: true,
	Signatures: []check.Signature{{
		Pattern: `timeout expired waiting for volumes to attach|Unable to (?:attach or )?mount volumes.*` +
			`(?:timed out waiting for|context deadline exceeded)|unmounted volumes=\[[^\]]+\].*(?:context deadline exceeded|timed out waiting for)|` +
			`list of (?:unattached/)?unmounted volumes=|Unable to attach or mount volumes: unmounted volumes=[^:]*$`,
		Summary:    waitTimedOut,
		Confidence: finding.Possible,
		// The two messages name a volume differently. But if the pod waited for
		// one alone, then whichever was attached afterwards is that one.
		Refine: func(s *check.Pass, c *check.Match) bool {
			return c.About.Volume == "" || !s.SucceededSince(c.Message, check.Attach)
		},
	}, {
		Pattern:    `\b` + mountOperation + `(?: initialization)? failed` + bareTimeout,
		Summary:    waitTimedOut,
		Confidence: finding.Possible,
	}, {
		Pattern:    `AttachVolume\.Attach failed` + bareTimeout,
		Summary:    waitTimedOut,
		Confidence: finding.Possible,
		Stage:      check.Attach,
	}, {
		Pattern:    `(?:GRPC error|Mount failed).*` + driverGaveUp,
		Without:    wording.KubeletMountWords,
		Summary:    waitTimedOut,
		Confidence: finding.Possible,
	}},
}
