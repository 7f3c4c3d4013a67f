package attaching

import (
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause/holding"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// notAboutTheDisk matches what is missing in other troubles, and calls that do not care.
const notAboutTheDisk = holding.GivingUp + `|` + wording.Unmounting + `|failed to provision|ProvisioningFailed|CreateVolume|snapshot|` +
	`device ?path|not attached to node|to mount into container|\bdocker(?:d|:| run| volume)|vol_data\.json`

var pvGone = trace.NewSchedulerRefusal(`bound to non-existent (?:pv|persistentvolume)|unavailable due to one or more pvc\(s\) bound to`,
	"{pod} cannot be scheduled, because its PVC is bound to a volume that does not exist")

var volumeNotFound = &check.Cause{
	ID: "volume-not-found",
	Signatures: trace.Refined("the storage behind {volume} cannot be found", trace.BorneOut("not found"),
		pvGone.Signature(""),
		check.Signature{
			Pattern: `InvalidVolume\.NotFound|InvalidDiskId\.NotFound|\b(?:Volume|Disk|Share|FileSystem|DiskBlob)NotFound\b|` +
				`(?:\b(?:volume|disk|PD|rbd image|subvolume|file ?share|share|file ?system|bucket)(?: with)?(?: ID| name)?:?(?: ?\(\S+\)| \S+)?|` +
				`/(?:disks|volumes)/\S+(?: under resource group \S+)?|\.vmdk'?) ` +
				`(?:was |is )?(?:not found|(?:does )?not exists?|doesn't exist|(?:could not|cannot|can't) be found|no longer exists)|` +
				`dataset does not exist|Failed to find logical volume|\w+volumes(?:\.\w+)+ "\S+" not found|` +
				`(?:could not|couldn't|cannot|can't|failed to|unable to) find (?:the )?(?:disk|volume)(?: with| Key|:| ["']| pvc-|$)|disk not exist|` +
				`no such (?:volume|disk|bucket)|NoSuchBucket|image not found: RBD|RBD image not found|error opening image \S+ \(2\)|` +
				`The object or item referred to could not be found|No vSphere disk ID/Name found|(?:GetVolume|get volume) failed .{0,40}not found`,
			With: holding.AttachCall + `|GRPC error.*(?:image not found|InvalidVolume\.NotFound)`,
			Without: notAboutTheDisk + `|(?:secret|configmap)s? "|persistentvolume(?:claim)?s? "|/dev/\S+ (?:was |is )?(?:not found|does not exist)|` +
				`unknown filesystem|not found on node|(?:volume|link) ?path|volume ID not found`,
		},
		check.Signature{
			// The CSI specification gives this answer two meanings: no such volume, or no such node.
			Pattern:    `(?:AttachVolume\.Attach failed|attach ?Error).{0,200}(?:code = NotFound|itemNotFound|Error 404|StatusCode: ?404)`,
			Without:    notAboutTheDisk + `|(?:NotFound|404).*\b(?:node|host|instances?|server|droplet|linode|vm)\b`,
			Confidence: finding.Possible,
		},
		check.Signature{
			Pattern: `reason given by server: ?No such file or directory|mount\.nfs4?: .{0,300}failed: No such file or directory|` +
				`mount error ?\(?2\)?(?::| =) No such file or directory|NT_STATUS_BAD_NETWORK_NAME|BAD_NETWORK_NAME|` +
				`failed to fetch volume file`,
			Summary: "the server has no such export or share as {volume} names",
		},
		check.Signature{
			Pattern: `hostPath type check failed|(?:NewMounter initialization|MountVolume\.\w+) failed .{0,300}: path "\S+" does not exist|` +
				`~local-volume/.{0,300}special device /\S+ does not exist`,
			Without: `device /dev/|/dev/\S+" does not exist`,
			Summary: "the path that {volume} names is missing on {node}, or is of another type",
		},
		check.Signature{
			Pattern: `\bClaimLost\b|Bound claim has lost its PersistentVolume|ACCESS ?MODES .*\S Lost \S+ 0 `,
			Summary: "a PVC has lost its PersistentVolume",
			Refine:  func(s *check.Pass, _ *check.Match) bool { return s.PVCs.Len() == 0 },
		},
	),
	PVC: pvcLost,
}

func pvcLost(s *check.Pass, pvc *snapshot.PVC) check.Result {
	if pvc.Phase != "Lost" || pvc.Deleting() || trace.BeingRescued(s, pvc.Ref) {
		return check.Result{}
	}
	found := check.Match{About: snapshot.About{Object: pvc.Ref, Volume: pvc.PV}}
	found.Confidence, found.Summary = finding.Certain, "PVC "+pvc.String()+" has lost {volume}"
	found.Why = "The PVC was bound, and its PersistentVolume has since been deleted or given to another PVC. " +
		"That is only an object in Kubernetes: the disk itself may well be whole."
	found.Advice = []finding.Advice{{
		Text: "Look for the disk at the provider. If it is there, create the PersistentVolume again under the same name, " +
			"with the policy Retain and a claimRef to this PVC.",
	}}
	found.Evidence = []finding.Evidence{trace.StateAt(pvc.Source, time.Time{}, "PVC %s is Lost, and names volume %s", pvc.Ref, pvc.PV)}
	trace.ChainOfPVC(s, pvc).Draw(&found, "not found")
	return check.Found(found)
}
