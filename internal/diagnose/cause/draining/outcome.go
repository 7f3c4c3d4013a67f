package draining

import (
	"fmt"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/mount"
)

// Verdict answers the question about a drain.
type Verdict string

// The verdicts.
const (
	Clear   Verdict = "clear"
	Blocked Verdict = "blocked"
	// Unknown is for a check that found nothing, and could not see all that it needs.
	Unknown Verdict = "unknown"
)

// Outcome is what the check of a drain adds to its findings.
type Outcome struct {
	Node    string              `json:"node"`
	Phase   snapshot.DrainPhase `json:"phase"`
	Verdict Verdict             `json:"verdict"`
	// Unknown lists what would have to be seen for the verdict clear.
	Unknown []string `json:"unknown,omitempty"`
	// Ephemeral are the volumes that the drain will delete with their pods.
	Ephemeral []Volume `json:"ephemeral,omitempty"`
	// Staying are the PVCs of the pods that a drain leaves. They are listed after it.
	Staying []Volume `json:"staying,omitempty"`
	// Silent is true if the kubelet is not known to be running, which may pass.
	Silent bool `json:"-"`
}

// Volume is a volume of a pod.
type Volume struct {
	Pod  snapshot.Ref           `json:"pod"`
	Name string                 `json:"name"`
	Type snapshot.EphemeralType `json:"type,omitempty"`
	PVC  string                 `json:"pvc,omitempty"`
}

// Judge takes a pass whose snapshot has a drain, and its findings.
func Judge(s *check.Pass, findings []finding.Finding) Outcome {
	o := Outcome{Node: s.Drain.Node, Phase: s.Drain.Phase, Verdict: Clear}
	if !s.Listed[snapshot.KindPod] {
		o.Unknown = append(o.Unknown, "which pods use the node's volumes: pods could not be listed")
	}
	if o.Phase == snapshot.BeforeDrain {
		o.judgeBefore(s)
	} else {
		o.judgeAfter(s)
	}
	if host := s.HostOf(o.Node); slices.Contains(s.Uninspected, o.Node) {
		o.Unknown = append(o.Unknown, "what is mounted: the node could not be inspected")
	} else if host != nil && (host.MountsMissed || len(host.Kubelets) == 0) {
		o.Unknown = append(o.Unknown, "what is mounted: not all of the kubelet's mounts could be seen")
	}
	if slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error }) {
		o.Verdict = Blocked
	} else if len(o.Unknown) > 0 {
		o.Verdict = Unknown
	}
	return o
}

func (o *Outcome) judgeBefore(s *check.Pass) {
	pods := leaving(s)
	for _, pod := range pods {
		for _, name := range slices.Sorted(maps.Keys(pod.Placement.Ephemeral)) {
			volume := Volume{Pod: pod.Ref, Name: name, Type: pod.Placement.Ephemeral[name]}
			if volume.Type == snapshot.GenericEphemeral {
				volume.PVC = pod.Name + "-" + name
			}
			// The emptyDirs and inline volumes of a finished pod are gone already.
			if !pod.Deleting() && (!pod.Finished() || volume.PVC != "") {
				o.Ephemeral = append(o.Ephemeral, volume)
			}
		}
	}
	o.Unknown = append(o.Unknown, unreadChains(s, s.PodsOn(o.Node))...)
	if len(budgeted(s)) > 0 {
		o.need(s, snapshot.KindBudget, "whether the pods may be evicted")
	}
	if movers := moving(s); len(movers) > 0 {
		o.need(s, snapshot.KindNode, "where the volumes could go")
		if drivers := rulesOf(s, movers).drivers; len(drivers) > 0 {
			o.need(s, snapshot.KindCSINode, "which nodes have the volumes' drivers")
			if hasLimit(s, drivers) {
				for _, kind := range []snapshot.Kind{snapshot.KindVolumeAttachment, snapshot.KindPVC, snapshot.KindPV} {
					o.need(s, kind, "how many slots the other nodes have free")
				}
			}
		}
	}
	if slices.ContainsFunc(pods, hasStorage) {
		o.needKubelet(s, "whether the volumes would be unmounted")
	}
	if host := s.HostOf(o.Node); host != nil {
		for _, m := range host.Mounts {
			if m.Health == mount.Unknown && m.Fault == "" {
				o.Unknown = append(o.Unknown, "whether the mount at "+m.Point+" is hung: it could not be probed")
			}
		}
	}
}

func hasLimit(s *check.Pass, drivers []string) bool {
	return slices.ContainsFunc(s.CSINodes.All(), func(node *snapshot.CSINode) bool {
		return slices.ContainsFunc(node.Drivers, func(d snapshot.NodeDriver) bool {
			return d.Limit > 0 && slices.Contains(drivers, d.Name)
		})
	})
}

func (o *Outcome) judgeAfter(s *check.Pass) {
	staying := keptOn(s).pods
	for _, pod := range staying {
		for _, volume := range pod.Volumes {
			if volume.PVC != "" {
				o.Staying = append(o.Staying, Volume{Pod: pod.Ref, Name: volume.Name, PVC: volume.PVC})
			}
		}
	}
	o.Unknown = append(o.Unknown, unreadChains(s, staying)...)
	o.need(s, snapshot.KindVolumeAttachment, "which disks are attached")
	if s.HostOf(o.Node) == nil {
		o.needKubelet(s, "what is mounted")
	}
}

func (o *Outcome) need(s *check.Pass, kind snapshot.Kind, question string) {
	if !s.Listed[kind] {
		o.Unknown = append(o.Unknown, fmt.Sprintf("%s: %ss could not be read", question, kind))
	}
}

// needKubelet doubts a Node's status unless its kubelet is known to be running.
func (o *Outcome) needKubelet(s *check.Pass, question string) {
	node, lease := s.Nodes.Get("", o.Node), s.Leases.Get("", o.Node)
	switch {
	case node == nil:
		o.Unknown = append(o.Unknown, question+": the Node has been deleted")
	case node.Ready != "True":
		o.Unknown, o.Silent = append(o.Unknown, question+": the node is not Ready"), true
	case lease == nil:
		o.need(s, snapshot.KindLease, "whether the kubelet is running")
	case s.Now.Sub(lease.Renewed) > snapshot.LeaseOverdue:
		o.Silent = true
		o.Unknown = append(o.Unknown, question+": the kubelet has been silent since "+trace.Timestamp(lease.Renewed))
	}
}

// unreadChains says which kinds of the pods' PVCs and PVs could not be read.
func unreadChains(s *check.Pass, pods []*snapshot.Pod) []string {
	for _, pod := range pods {
		for _, volume := range pod.Volumes {
			switch pvc := s.PVCs.Get(pod.Namespace, volume.PVC); {
			case volume.PVC == "":
			case pvc == nil && !s.Listed[snapshot.KindPVC]:
				return []string{fmt.Sprintf("the volumes of pod %s: PVC %s could not be read", pod.Ref, volume.PVC)}
			case pvc != nil && pvc.PV != "" && s.PVs.Get("", pvc.PV) == nil && !s.Listed[snapshot.KindPV]:
				return []string{fmt.Sprintf("the volumes of pod %s: PV %s could not be read", pod.Ref, pvc.PV)}
			}
		}
	}
	return nil
}
