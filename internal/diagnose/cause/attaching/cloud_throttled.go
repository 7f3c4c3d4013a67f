package attaching

import (
	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

var cloudThrottled = &check.Cause{
	ID:    "cloud-throttled",
	Title: "the cloud is refusing calls because there are too many",
	Why: "The account has used up its allowance of API calls, so attaches, detaches and new disks are turned away. Kubernetes backs off " +
		"and tries again at least every five minutes. It clears once the calls slow down, which can take an hour.",
	Advice: []finding.Advice{{
		Text: "Pause rollouts, drains and autoscaling, and find what else uses the same account: its allowance is shared. " +
			"If it keeps happening, ask the provider for more.",
	}},
	Avoid: "Deleting pods or restarting the driver to hurry it, which makes more calls. " +
		"Removing a VolumeAttachment's finalizer leaves the disk attached unknown to Kubernetes.",
	Outlook:    finding.Wait,
	Supersedes: []string{causeid.AttachedElsewhere, causeid.StaleAttachment, causeid.ClaimUnbound, causeid.DeletionBlocked, "access-denied"},
	Stage:      check.Attach,
	Signatures: trace.Refined("the cloud is throttling the calls for {volume}", throttledStill, check.Signature{
		Pattern: wait.ThrottledWords,
		With: `AttachVolume|DetachVolume|(?:at|de)tach ?Error|(?:at|de)tach(?:ing)? (?:\w+ )?(?:volume|disk)|Controller(?:Un)?Publish|` +
			`attached to current node|VolumesAreAttached|Disk(?:At|De)tach|AttachDisk|DetachDisk|provision volume|CreateVolume|DeleteVolume|DescribeVolumes|MountVolume|VolumeFailedDelete|publish volume`,
		// The API server and image registries throttle too.
		Without: `client-side throttling|Throttling request took|pull rate|pull image|the server has received too many requests and has asked`,
	}),
}

func throttledStill(s *check.Pass, c *check.Match) bool {
	c.Key = "the account"
	if pvc := s.PVCs.Get(c.About.Object.Namespace, c.About.Object.Name); pvc != nil {
		if len(trace.PendingPVC(s, pvc).Matches) == 0 {
			return false
		}
		trace.ChainOfPVC(s, pvc).Draw(c, "throttled")
		return true
	}
	if c.About.Object.Kind == snapshot.KindPV && trace.HasObjects(s) && s.PVs.Get("", c.About.Object.Name) == nil {
		return false
	}
	return !trace.LaterLine(s, c, wording.ProvisionedLine) && trace.BorneOut("throttled")(s, c)
}
