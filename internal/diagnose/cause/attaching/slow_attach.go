package attaching

import (
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

var slowAttach = &check.Cause{
	ID:    "slow-attach",
	Title: "an attach has outlasted the attacher's deadline, and may yet succeed",
	Why: "The attacher gives each call 15 s by default, and the cloud carries on after that. The VolumeAttachment " +
		"keeps the timeout as its error until the next call, which can be five minutes away. The disk may be " +
		"attached already.",
	Advice: []finding.Advice{{
		Text: "If it lasts more than a few minutes, ask the provider what state the disk is in, and read the log of " +
			"the driver's controller.",
	}},
	Prevent: []finding.Advice{{
		Text: "Raise the --timeout of the driver's csi-attacher container above the time that an attach takes.",
	}},
	Avoid: "Removing the VolumeAttachment's finalizer. If the attach then succeeds, the disk is attached unknown " +
		"to Kubernetes.",
	Outlook:    finding.Wait,
	Supersedes: []string{causeid.AttachedElsewhere},
	Stage:      check.Attach,
	Attachment: attachTimedOut,
}

const longerThanAnyAttach = 15 * time.Minute

func attachTimedOut(s *check.Pass, a *snapshot.VolumeAttachment) check.Result {
	chain := trace.ChainOfPV(s, a.PV)
	if a.Attached || a.Deleting() || a.Adopted || !a.AttachError.TimedOut() || !wait.Slow(a) || chain.PV == nil ||
		chain.PV.Modes.OneNode() && len(s.AttachmentsOf(a.PV)) > 1 {
		return check.Result{}
	}
	found := trace.AttachmentMatch(a)
	found.Confidence = finding.Likely
	found.Summary = "the attach of {volume} to {node} has timed out, and may yet succeed"
	found.Evidence = []finding.Evidence{trace.StateAt(a.Source, a.AttachError.At, "%s", a.AttachError.Message)}
	chain.Draw(&found, "attaching")
	if s.Now.Sub(a.Created) > longerThanAnyAttach {
		found.Outlook = finding.Collect // unless it failed otherwise until just now, the driver is stuck
	}
	if plan := planning.AwaitWorkload(s, chain, nil); plan != nil && s.Live {
		planning.Offer(s, &found, chain.PV.Ref, plan)
	}
	return trace.OnceStuck(s, a.Created, found)
}
