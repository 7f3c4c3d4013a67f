package provisioning

import (
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	pvcStatusLine     = "claim status"
	firstConsumerLine = "first consumer"
	noNodeFitsLine    = "no node fits"
	// unboundInText joins what a paste says of a PVC with what it says of the pod, which shares no name with it.
	unboundInText = "in text"
	pvcTable      = `STATUS VOLUME|persistentvolumeclaim/`
)

var claimUnbound = &check.Cause{
	ID: causeid.ClaimUnbound,
	Signatures: trace.Refined("a PVC has no volume, and none is being made", unboundIn,
		unlessProvisioned(trace.NoVolumeYet.Signature(unboundInText)),
		check.Signature{
			Pattern: `no persistent volumes available for this claim|\bFailedBinding\b|\bVolumeMismatch\b|Cannot bind to requested volume|` +
				`already bound to a different claim|storageclass(?:es)?(?:\.storage\.k8s\.io)? "\S*" not found|no volume plugin matched`,
			Without: `Error from server|volumeSpec|delet|recycl|MountVolume|AttachVolume`,
		},
		check.Signature{
			Pattern: `ProvisioningFailed|(?:failed to|can't|cannot|could not|unable to) provision (?:volume|for claim)|error syncing claim|` +
				`provision "\S+" class "\S+": (?:unexpected )?error`,
			Without: `the object has been modified`,
			Summary: "a PVC has no volume, because provisioning fails",
		},
		check.Signature{
			Pattern: `error processing PVC \S+: (?:PVC is not bound|failed to fetch PVC .{0,200}not found)|` +
				`has non-bound phase`,
			Without: `no relationship found|forbidden: User "system:node`,
			Summary: "{pod} has a node, but one of its PVCs has no volume",
			// The kubelet says this, so its FailedMount does not show that the wait for a volume is over.
			Stage: check.Mount,
		},
		check.Signature{
			Pattern: `waiting for a volume to be created|cannot find provisioner "`,
			Summary: "a PVC waits for a provisioner that does not answer",
			Refine: func(s *check.Pass, c *check.Match) bool {
				// Every PVC says this once or twice, and then every fifteen seconds.
				m := c.Message
				undated := m.Last.Age == 0 && m.Last.Time.IsZero()
				c.Confidence = finding.Possible
				return (m.Count > 2 || m.Last.Age >= s.StuckAfter || undated) && unboundIn(s, c)
			},
		},
		check.Signature{
			Pattern:    `(?:^| )(?:persistentvolumeclaim/|pvc/)?(?P<pvc>` + wording.ObjectName + `) Pending (?:<unset> |(?P<cells>(?:\S+ ){1,4}?))??` + wording.SettledAge,
			With:       pvcTable,
			Summary:    "PVC {pvc} is Pending",
			Confidence: finding.Possible,
			Refine:     pendingInText,
		},
		check.Signature{
			Pattern:    `^Status: Pending$`,
			Summary:    "a PVC is Pending",
			Confidence: finding.Possible,
			Refine: func(s *check.Pass, c *check.Match) bool {
				return trace.FieldNear(s, c, storageFieldLine, 1) && pendingInText(s, c)
			},
		},
		check.Signature{
			// A PVC that is made ahead of its pod may well wait for an hour.
			Pattern:    `\bWaitForPodScheduled \S+ {{forLong}}|\bWaitForFirstConsumer \S+ \(x\d+ over (?:\d{3}m|\d+[hdy])`,
			Summary:    "a PVC has no volume, because it has long been waiting for a pod that has a node",
			LastResort: true,
			Refine: func(s *check.Pass, c *check.Match) bool {
				return len(s.ContextLines(noNodeFitsLine)) == 0 && unboundIn(s, c)
			},
		},
		check.Signature{ContextOnly: noNodeFitsLine, Pattern: `\b0/\d+ nodes are available`},
		check.Signature{ContextOnly: wording.ProvisionedLine, Pattern: `ProvisioningSucceeded|Successfully provisioned volume`},
		// Kept for gotANode, which reads every message.
		check.Signature{ContextOnly: "restarting", Pattern: `Back-off restarting failed container`, With: `PersistentVolumeClaim`},
		check.Signature{ContextOnly: pvcStatusLine, Pattern: `^Status: (?P<phase>Bound|Pending)$`},
		check.Signature{ContextOnly: wording.BoundRowLine, Pattern: `(?P<rows>(?:^| )\S+ Bound \S+ \d\S* R[WO][OXP].*)`, With: pvcTable},
		check.Signature{ContextOnly: firstConsumerLine, Pattern: `waiting for first consumer|WaitForFirstConsumer`},
	),
	PVC: trace.PendingPVC,
	Pod: pvcOutOfSight,
}

// unlessProvisioned drops the scheduler's complaint about a StatefulSet's pod whose PVC, named after it, has since got a volume.
func unlessProvisioned(signature check.Signature) check.Signature {
	refine := signature.Refine
	signature.Refine = func(s *check.Pass, c *check.Match) bool {
		age := c.Message.Last.Age
		return refine(s, c) && (trace.HasObjects(s) || !trace.IsExcerpt(s) || !slices.ContainsFunc(s.ContextLines(wording.ProvisionedLine), func(m *snapshot.Message) bool {
			return c.About.Pod.Name != "" && len(m.Quotes) > 0 && strings.Contains(m.Quotes[0].Text, "-"+c.About.Pod.Name+" ") &&
				(age == 0 || age >= m.Last.Age)
		}))
	}
	return signature
}

// pendingInText takes a bare status for trouble, unless something else accounts for it.
func pendingInText(s *check.Pass, c *check.Match) bool {
	boundLater := slices.ContainsFunc(s.ContextLines(wording.BoundRowLine), func(m *snapshot.Message) bool {
		row := c.Fields["pvc"] + " Bound "
		rows := " " + m.Fields["rows"]
		return m.Last.After(c.Message.Last) && (strings.Contains(rows, " "+row) || strings.Contains(rows, "/"+row))
	})
	// A row with empty cells has no class, and so none that waits for a pod.
	classless := c.Fields["pvc"] != "" && c.Fields["cells"] == ""
	mayWait := !classless && len(s.ContextLines(firstConsumerLine)) > 0
	return !mayWait && len(s.ContextLines(wording.ProvisionedLine)) == 0 && !boundLater &&
		!trace.MountFails(s) && unboundIn(s, c)
}

// unboundIn keeps a message unless the PVC has been bound since.
func unboundIn(s *check.Pass, c *check.Match) bool {
	about := c.About.Object
	if about.Kind == snapshot.KindPVC {
		c.Fields["pvc"] = about.Name
	}
	if pvc := s.PVCs.Get(about.Namespace, about.Name); pvc != nil {
		result := trace.PendingPVC(s, pvc)
		if len(result.Matches) > 0 {
			c.Key = result.Matches[0].Key
		}
		return len(result.Matches) > 0
	}
	c.Key = unboundInText
	return s.PVCs.Len() == 0 && !s.Listed[snapshot.KindPVC] && !trace.LaterLine(s, c, wording.ProvisionedLine) && !describedAsBound(s, c)
}

// describedAsBound reports whether the description that an event belongs to shows its PVC Bound.
func describedAsBound(s *check.Pass, c *check.Match) bool {
	const longest = 30
	for above := range longest + 1 {
		if nearest := s.ContextLinesNear(pvcStatusLine, c.Message.Last, -above); len(nearest) > 0 {
			return c.About.Table != "" && nearest[0].Fields["phase"] == "Bound"
		}
	}
	return false
}

// pvcOutOfSight takes the scheduler's word about a PVC that is missing, or was not seen.
func pvcOutOfSight(s *check.Pass, pod *snapshot.Pod) check.Result {
	found, refused := trace.NoVolumeYet.Of(pod)
	if !refused {
		return check.Result{}
	}
	for _, volume := range pod.Volumes {
		if volume.PVC == "" || s.PVCs.Get(pod.Namespace, volume.PVC) != nil {
			continue
		}
		pvc := snapshot.KindPVC.Resource().Ref(pod.Namespace, volume.PVC)
		if trace.BeingRescued(s, pvc) {
			continue
		}
		found.Key, found.Fields["pvc"] = unboundInText, volume.PVC
		if s.Listed[snapshot.KindPVC] {
			found.Key, found.Confidence = pod.Namespace+"/"+volume.PVC, finding.Certain
			found.Summary = "{pod} names PVC {pvc}, which does not exist"
			found.Evidence = append(found.Evidence, trace.StateAt(pod.Source, time.Time{}, "namespace %s has no PVC %s", pod.Namespace, volume.PVC))
			found.Advice = []finding.Advice{{
				Text:     "Correct the name, or create the PVC. If it once held data, this looks for its Released PV:",
				Commands: []string{"unmoor rescue -n {namespace} pvc/{pvc} --dry-run"},
			}}
		}
		trace.OfferRescue(s, &found, pvc)
		return trace.OnceStuck(s, pod.Since, found)
	}
	return check.Result{}
}
