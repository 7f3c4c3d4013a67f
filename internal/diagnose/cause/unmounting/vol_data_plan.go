package unmounting

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

// litters reports whether all that is left of a volume is a damaged record, which keeps the kubelet from
// clearing the directory.
func litters(s *check.Pass, dir *snapshot.PodDir, volume snapshot.VolumeDir) bool {
	return !volume.Mounted && volume.Damage != snapshot.VolDataMissing &&
		trace.PodOnNodeOf(s, dir.UID).State == trace.PodGone &&
		!tracked(s, trace.ChainOfPV(s, volume.Name))
}

// planForVolData writes vol_data.json again for a kubelet that will read it. One
// that has started without it has forgotten the volume, and never unmounts it.
func planForVolData(s *check.Pass, dir *snapshot.PodDir, volume snapshot.VolumeDir, c *check.Match) {
	at := slices.IndexFunc(s.Host.Mounts, func(m *snapshot.Mount) bool { return m.Point == volume.Point })
	t := trace.PodOnNodeOf(s, dir.UID)
	switch {
	case !trace.InCluster(s):
		return
	case litters(s, dir, volume):
		if c.Obstacle = abandoned(s, dir, t); c.Obstacle == "" {
			planning.Offer(s, c, trace.HostObject(s).Ref, finding.Plan{quarantineStep(s, volume.VolData, "the damaged file")})
		}
		return
	case at < 0:
		return
	}
	m := s.Host.Mounts[at]
	chain := trace.ChainOfPV(s, m.Volume)
	c.Key += " " + volume.Name // each volume has a plan of its own
	forgotten := t.State == trace.PodGone && !tracked(s, chain)
	modes, _ := chain.ModesAndDriver()
	switch rival := planning.RivalOf(s, m, chain); {
	case t.State == trace.PodStatic, t.State == trace.PodUnknown &&
		m.Role != kubelet.Staging, s.Nodes.Get("", s.Host.Name) == nil:
		c.Obstacle = t.WhyNotTerminated()
	// Given its record back, the kubelet would make that unmount.
	case rival != "" && (forgotten || modes.OneNode() && (t.Ended() || m.Role == kubelet.Staging)):
		c.Obstacle = fmt.Sprintf("Node %s has the volume now, and this node may still reach the disk. "+
			"An unmount here would write an old journal over the live filesystem.", rival)
		c.Advice = []finding.Advice{{Text: "Do not unmount it. Stop the pods that use the volume on " + rival +
			" first, and wait for its detach there. Or power this node off, without a shutdown."}}
	case forgotten:
		if c.Obstacle = abandoned(s, dir, t); c.Obstacle == "" {
			planForOrphan(s, m, volume, chain, c)
		}
	case chain.PV == nil || !chain.PV.CSI:
		c.Obstacle = "No PV was seen from which to write vol_data.json again."
	default:
		plan := finding.Plan{rebuildStep(s, m, volume.VolData, chain.PV)}
		planning.MarkKubeletUnmount(s, &plan[0], m)
		if t.Ended() {
			plan = slices.Concat(plan, planning.AwaitGone(s, t, m.Point), planning.AwaitFreed(s, chain, t.Pod))
		}
		planning.Offer(s, c, planning.TargetOf(s, t), plan)
	}
}

func rebuildStep(s *check.Pass, m *snapshot.Mount, path string, pv *snapshot.PV) finding.Step {
	label := kubeletLabel(s, m)
	// Nothing but strings, so it cannot fail.
	record, _ := json.Marshal(kubelet.VolData{Driver: pv.Driver, Handle: pv.Handle, Volume: pv.Name, SELinuxLabel: label})
	return step.New(step.RebuildVolData{
		Node: trace.HostObject(s), PV: trace.ObjectOf(&pv.Meta), Driver: pv.Driver, Handle: pv.Handle, SELinuxLabel: label,
		Path: path,
	}, finding.Step{
		Summary: fmt.Sprintf("On %s, write %s again from volume %s.", s.Host.Name, path, pv.Name),
		ByHand:  finding.WriteOnNode(string(record), path),
	})
}

// planForOrphan takes the pod's own mount last. It is the only sign of the trouble, so a run that is
// killed half-way leaves it for the next to find. For the same reason it stays while a disk must stay staged.
func planForOrphan(s *check.Pass, m *snapshot.Mount, volume snapshot.VolumeDir, chain trace.Chain, c *check.Match) {
	all := trace.FilesystemOf(s, m.Device)
	// Many volumes can be directories of one filesystem.
	same := slices.DeleteFunc(all, func(other *snapshot.Mount) bool { return other.Volume != m.Volume })
	inUse := chain.WantedOn(s.Host.Name) || slices.ContainsFunc(same, func(other *snapshot.Mount) bool {
		return other.PodUID != "" && (other.InUse || trace.PodOnNodeOf(s, other.PodUID).State != trace.PodGone)
	})
	if m.Role == kubelet.Block {
		leaveBlockOrphan(m, c)
		return
	} else if !inUse && leaveMappedImage(s, m, same, chain, c) {
		return
	}
	var plan finding.Plan
	own := same.Of(m.PodUID).Release(s, "")
	for _, staging := range same.Of("") {
		steps, objection := unstage(s, *staging, chain)
		byHand := finding.UnmoorOnNode("unmount", staging.Point)
		const beforeOthers = "Before any other node uses it, see that no pod on this one wants it, restart this kubelet, and"
		switch {
		case inUse:
		case objection == "":
			plan = append(plan, steps...)
		case planning.WritesToDisk(s.Host, staging):
			c.Obstacle = "The disk has to stay staged, and this mount is the only sign of that. " + objection
			c.Advice = []finding.Advice{{Text: beforeOthers + " unstage it. Then run fix again.", Run: byHand}}
			return
		default:
			own[len(own)-1].Summary += " The volume stays staged. " + objection + " " + beforeOthers + " run: " + s.CommandLine(byHand)
		}
	}
	plan = append(plan, own...)
	if !inUse {
		markUnwritten(s, m, plan)
	}
	planning.Offer(s, c, trace.HostObject(s).Ref,
		slices.Concat(plan, clearDirectory(s, trace.PodOnNodeOf(s, m.PodUID), volume, "the volume is still mounted"),
			planning.AwaitFreed(s, chain, nil)))
}

// showsInUse reports whether the node's status would list the volume if its kubelet took it for staged. It lists none
// whose driver does not attach, and a kubelet that remembered one would give the next pod the empty directory.
// That holds for a deleted volume too, since a retained disk is recovered by making its volume again.
func showsInUse(s *check.Pass, staging *snapshot.Mount, chain trace.Chain) bool {
	name := staging.Driver
	if chain.PV != nil {
		name = chain.PV.Driver
	} else if name == "" || !s.Listed[snapshot.KindPV] {
		return false
	}
	if driver := s.CSIDrivers.Get("", name); driver != nil {
		return driver.Attaches
	}
	return s.Listed[snapshot.KindCSIDriver]
}

// unstage writes no vol_data.json that the staging mount has lost too. Nothing would read it, and the unmount has to be
// the plan's first change, so that a failed flush is a refusal.
func unstage(s *check.Pass, staging snapshot.Mount, chain trace.Chain) (_ finding.Plan, objection string) {
	if !showsInUse(s, &staging, chain) {
		objection = "Nothing shows that the kubelet has forgotten the staging mount."
		if s.CSIDrivers.Len() == 0 && !s.Listed[snapshot.KindCSIDriver] {
			objection += " The CSIDrivers could not be listed."
		}
		return nil, objection
	}
	if (staging.Driver == "" || staging.Handle == "") && chain.PV != nil && chain.PV.CSI {
		staging.Driver, staging.Handle = chain.PV.Driver, chain.PV.Handle
	}
	// The mount's own record still names a volume that is deleted, or migrated to CSI.
	staged := snapshot.PV{Driver: staging.Driver, Handle: staging.Handle}
	if slices.Contains(s.Nodes.Get("", s.Host.Name).InUse, staged.UniqueName()) {
		return nil, "The kubelet still lists the volume as in use."
	}
	return trace.Filesystem{&staging}.Release(s, ""), planning.StagingWanted(s, &staging)
}

// goesWithOrphan reports whether the plan for an orphaned pod unmounts the staging mount at point.
func goesWithOrphan(s *check.Pass, point string) bool {
	releases := func(planned finding.Step) bool {
		return step.Is[step.ReleaseMount](planned) && planned.Target.Path == point
	}
	return slices.ContainsFunc(s.Host.PodDirs, func(dir *snapshot.PodDir) bool {
		return dir.UID != "" && slices.ContainsFunc(volDataDamaged(s, dir).Matches, func(c check.Match) bool {
			return slices.ContainsFunc(c.Plan, releases)
		})
	})
}
