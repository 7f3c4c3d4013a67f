package provisioning

import (
	"cmp"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	storageFieldLine  = "storage field"
	reclaimedLine     = "reclaimed"
	volumeDeletedLine = "volume deleted"
)

var pvcIsTerminating = trace.NewSchedulerRefusal(`persistentvolumeclaim "\S+" is being deleted|PVC (?:\S+ )?is being deleted`,
	"{pod} cannot start, because its PVC is being deleted")

var deletionBlocked = &check.Cause{
	ID: causeid.DeletionBlocked,
	Signatures: trace.Refined("{volume} cannot be deleted", undeleted,
		refusedAtRisk(pvcIsTerminating.Signature("")),
		check.Signature{
			Pattern: `FailedMount.*error processing PVC \S+ PVC is being deleted`,
			Summary: "{pod} cannot start, because its PVC is being deleted",
			Stage:   check.Mount,
			Refine:  atRiskInText(undeleted),
		},
		check.Signature{
			Pattern: `VolumeFailedDelete|VolumeFailedRecycle|volume deletion failed|persistentvolume \S+ is still attached to node|` +
				`Operation for "delete-pv\S+ failed|error syncing volume "|Deletion of volume \S+ failed|error getting deleter volume plugin|` +
				`pvc?-protection in \d+ resource instances|PersistentVolume "\S+" is marked for deletion|failed to remove finalizer for persistentvolume: .{0,200}forbidden`,
		},
		check.Signature{
			Pattern: `(?:failed to|could not|unable to|cannot) delete (?:\w+ ){0,2}(?:volume|disk|rbd image|subvolume|share)\b|` +
				`error deleting (?:\w+ ){0,2}(?:volume|disk)\b|DeleteVolume (?:failed|error)|` +
				`(?:volume|disk)\b.{0,200}(?:cannot|can't|can not) be deleted|has dependent clones`,
			With:    `rpc error|GRPC|\bcsi\b|pvc-|persistent ?volume|in use|attached|snapshot`,
			Without: `docker|podman|pods/|not ?found|delete volume ?(?:snapshot|attachment)`,
		},
		check.Signature{
			Pattern: `(?:^| )(?:persistentvolumeclaim/|pvc/)?(?P<pvc>` + wording.ObjectName + `) Terminating ` +
				`(?:(?P<volume>` + wording.ObjectName + `) \d+\w{0,2} R[WO][OXP]|pvc-[0-9a-f]{8})`,
			Summary: "PVC {pvc} is Terminating",
			Refine:  atRiskInText(undeleted),
		},
		check.Signature{
			Pattern: `^Status: Terminating \((?:lasts|since) `,
			Summary: "PVC {pvc} is Terminating",
			Refine:  atRiskInText(describesAPVC),
		},
		check.Signature{
			Pattern: `(?:^| )(?:persistentvolume/)?(?P<volume>` + wording.ObjectName + `) \d+\w{0,2} R[WO][OXP]\S* ` +
				`(?:(?:Delete|Retain|Recycle) Terminating|Delete Released|(?:Delete|Recycle) Failed) `,
			Summary:    "{volume} is to be deleted, and is still there",
			Confidence: finding.Possible,
			Refine:     undeletedAndAlone,
		},
		check.Signature{
			Pattern: `^Status: Terminating \((?:lasts ` + wording.SettledAge + `|lasts <invalid>|since )`,
			Summary: "a PVC or volume is Terminating",
			Refine:  statusBeside(storageFieldLine),
		},
		check.Signature{
			Pattern:    `^Status: (?P<phase>Released|Failed)$`,
			Summary:    "a volume is {phase}, and has not been reclaimed",
			Confidence: finding.Possible,
			Refine:     statusBeside(reclaimedLine),
		},
		check.Signature{
			// Part of an object, which cannot be decoded.
			Pattern:    `\bdeletionTimestamp: ["']?\d.{0,100}finalizers: .{0,100}kubernetes.io/pvc?-protection`,
			Summary:    "a PVC or volume was deleted, and a finalizer holds it",
			Confidence: finding.Possible,
			Refine:     undeletedAndAlone,
		},
		check.Signature{ContextOnly: reclaimedLine, Pattern: `^Reclaim Policy: (?:Delete|Recycle)`},
		check.Signature{ContextOnly: retainedLine, Pattern: `^Reclaim Policy: Retain`},
		check.Signature{
			ContextOnly: retainedRowsLine, Pattern: `(?P<rows>(?:^| )\S+ \d\S* R[WO][OXP]\S* Retain Bound .*)`,
		},
		check.Signature{ContextOnly: volumeFieldLine, Pattern: `^Volume: (?P<volume>\S+)$`},
		// The field is captured so that its lines are not folded into one.
		check.Signature{ContextOnly: storageFieldLine, Pattern: `^(?P<field>StorageClass|Reclaim Policy|Access Modes):|^Finalizers: .*kubernetes.io/pvc?-protection`},
		check.Signature{ContextOnly: volumeDeletedLine, Pattern: `delete "\S+": (?:succeeded|volume deleted|persistentvolume deleted)`},
	),
	PVC: pvcHeld,
	PV:  pvHeld,
}

func refusedAtRisk(refusal check.Signature) check.Signature {
	refusal.Refine = atRiskInText(refusal.Refine)
	return refusal
}

func undeleted(s *check.Pass, c *check.Match) bool {
	if c.About.Object.Kind == snapshot.KindPV {
		c.About.Volume = c.About.Object.Name
	}
	c.About.Volume = cmp.Or(c.Fields["volume"], c.About.Volume)
	if pv := s.PVs.Get("", c.About.Volume); pv != nil {
		result := pvHeld(s, pv)
		if len(result.Matches) > 0 {
			c.Key = result.Matches[0].Key
		}
		return len(result.Matches) > 0
	}
	if m := c.Message; strings.Contains(m.Quotes[0].Text, "still attached") && m.Count == 1 {
		c.Confidence = finding.Possible // routine while the detach is under way
	}
	if trace.IsExcerpt(s) {
		c.Key = "in text"
	}
	// The event of a routine failure outlives its volume by an hour.
	return !trace.HasObjects(s) && !s.Listed[snapshot.KindPV] && !trace.LaterLine(s, c, volumeDeletedLine)
}

// statusBeside accepts a status line that has the named line among the fields around it.
func statusBeside(lineName string) func(*check.Pass, *check.Match) bool {
	const near = 4
	return func(s *check.Pass, c *check.Match) bool {
		return trace.FieldNear(s, c, lineName, near) && undeletedAndAlone(s, c)
	}
}

func undeletedAndAlone(s *check.Pass, c *check.Match) bool {
	return !trace.MountFails(s) && undeleted(s, c)
}

func pvcHeld(s *check.Pass, pvc *snapshot.PVC) check.Result {
	if !pvc.Deleting() {
		return check.Result{}
	}
	chain := trace.ChainOfPVC(s, pvc)
	atRisk := chain.DataAtRisk(s)
	if !atRisk && trace.BeingRescued(s, pvc.Ref) {
		return check.Result{}
	}
	found := trace.PVCMatch(pvc)
	found.Confidence, found.Summary = finding.Likely, "PVC {pvc} was deleted, and a finalizer holds it"
	found.Evidence = []finding.Evidence{citeDeletion(&pvc.Meta)}
	var holders []finding.Branch
	since, leavers, stays := pvc.Deleted, 0, false
	for _, pod := range chain.Users {
		switch {
		case pod.Node == "":
		case pod.Deleting() && len(pod.Finalizers) == 0 && !atRisk:
			leavers++
		default:
			if stays = stays || !pod.Deleting(); pod.Deleted.After(since) {
				since = pod.Deleted
			}
			found.Confidence, found.Summary = finding.Certain, "PVC {pvc} was deleted, and will go once no pod names it"
			found.Related = append(found.Related, pod.Ref)
			found.Evidence = append(found.Evidence, trace.StateAt(pod.Source, pod.Since, "pod %s is %s, and names it", pod.Name, pod.Status))
			if !pod.Starting() {
				holders = append(holders, trace.PodBranch(pod, "in use", "holds the PVC", false))
			}
		}
	}
	if leavers > 0 && len(found.Related) == 0 {
		return check.Result{} // if those pods are stuck, that is the trouble
	}
	chain.Draw(&found, "deleting", holders...)
	if atRisk {
		markAtRisk(&found)
		found.Prevent = trace.DeletesAgain(pvc)
		if found.Summary += "; its disk will then be deleted too"; chain.PV == nil || chain.PV.Reclaim == "" {
			found.Summary += ", unless its PV has the reclaim policy Retain, which could not be read"
		}
	}
	switch {
	case atRisk && stays:
		return check.Found(found)
	case stays:
		since = pvc.Deleted
	}
	// A PVC that is deleted with its pods is routine, until they outlast their grace period.
	return trace.OnceStuck(s, since, found)
}

func pvHeld(s *check.Pass, pv *snapshot.PV) check.Result {
	unreclaimed := pv.Phase == "Failed" || pv.Phase == "Released" && pv.Reclaim == "Delete"
	if !pv.Deleting() && !unreclaimed || pv.Rescue != nil || s.Backup(pv.Name) != nil {
		return check.Result{}
	}
	if found, inUse := releasedInUse(s, pv); inUse {
		return check.Found(found)
	}
	chain := trace.ChainOfPV(s, pv.Name)
	if chain.PVC != nil && chain.PVC.Deleting() {
		return check.Result{} // the PVC comes first
	}
	found := check.Match{About: snapshot.About{Object: pv.Ref, Volume: pv.Name}}
	found.Severity, found.Confidence, found.Link = finding.Warning, finding.Likely, finding.LinkPV
	since := pv.Deleted
	if pv.Deleting() {
		found.Summary, found.Evidence = "{volume} was deleted, and a finalizer holds it", []finding.Evidence{citeDeletion(&pv.Meta)}
	} else {
		since, found.Summary = pv.PhaseSince, "{volume} has lost its PVC, and its backend has not deleted it"
		found.Evidence = []finding.Evidence{trace.StateAt(pv.Source, since, "volume %s is %s under the policy %s%s",
			pv.Name, pv.Phase, pv.Reclaim, strings.TrimSuffix(": "+pv.Message, ": "))}
		if since.IsZero() && pv.Phase == "Released" {
			found.Confidence = finding.Possible // it may only just have been released
		}
	}
	if pv.Phase == "Bound" {
		found.Confidence, found.Summary = finding.Certain, "{volume} was deleted while it is bound, and will go when its PVC does"
		if chain.PVC != nil {
			found.Related, found.Fields = []snapshot.Ref{chain.PVC.Ref}, map[string]string{"pvc": chain.PVC.Name, "namespace": chain.PVC.Namespace}
		}
		found.Advice = []finding.Advice{{
			Text: "If the deletion was a mistake, keep the disk, and put it under a PV that is not being deleted:",
			Run:  planning.RescueOf(pv.Ref),
		}, {Text: "If it was meant, delete its PVC, and the pods that name it."}}
		return trace.OnceStuck(s, since, found)
	}
	// Volumes that one driver fails to delete are one trouble.
	found.Key = "driver " + pv.Driver
	var attachments []finding.Branch
	for _, a := range s.AttachmentsOf(pv.Name) {
		attachments = append(attachments, trace.LeftBranch(a, "holds the volume"))
		found.Evidence = append(found.Evidence, trace.StateAt(a.Source, a.Created, "it still has a VolumeAttachment to %s", a.Node))
	}
	chain.Draw(&found, "deleting", attachments...)
	return trace.OnceStuck(s, since.Add(trace.SlowBackend), found)
}

func citeDeletion(m *snapshot.Meta) finding.Evidence {
	return trace.StateAt(m.Source, m.Deleted, "%s was deleted at %s, and has the finalizers [%s]", m.Arg(), trace.Timestamp(m.Deleted), strings.Join(m.Finalizers, ", "))
}
