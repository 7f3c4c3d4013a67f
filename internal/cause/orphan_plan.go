package cause

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/invocation"
	"github.com/unmoor/unmoor/internal/kubelet"
	"github.com/unmoor/unmoor/internal/safetext"
	"github.com/unmoor/unmoor/internal/snapshot"
	"github.com/unmoor/unmoor/mount"
)

// abandoned says why a folder's pod is not known to have ended, or nothing if it is.
func abandoned(s *check.Scene, dir *snapshot.PodDir, t tenant) string {
	switch {
	case !t.ended():
		return t.standing()
	case dir.Running:
		return fmt.Sprintf("Pod %s still has a process on the node.", t.name())
	}
	for _, volume := range dir.Volumes {
		// A static pod can be given any UID, and shows in the cluster only after it has started. It cannot have a claim.
		claimed := strings.Contains(volume.Point, "/kubernetes.io~csi/") && !volume.Inline && s.Volumes.Get("", volume.Name) != nil
		if _, old := s.Stuck(volume.Changed); t.fate == gone && !claimed && !old {
			return "The folder has only just changed, and may be that of a static pod which is starting."
		}
	}
	return ""
}

func quarantineStep(s *check.Scene, path, what string) finding.Step {
	return finding.Step{
		Action: finding.QuarantineFiles, Risk: finding.Safe, Target: finding.Target{Node: hostObject(s), Path: path},
		Summary: fmt.Sprintf("On %s, move %s %s to the quarantine.", s.Host.Name, what, path),
		Command: invocation.OnNode("rm", path),
	}
}

// leaveAlone stands in for the advice to remove a folder, where its pod may yet use it.
var leaveAlone = map[fate]string{
	wanted:  "Leave the folder alone: its pod may be starting. If it does not start, delete the pod and look again.",
	inGrace: "Leave the folder alone until the pod's grace period is over, and look again.",
	static:  "Leave the folder alone unless the pod's manifest is gone from the node. If it is, run there: sudo unmoor rm {folder}",
}

// clearFolder has the kubelet remove an empty volume folder with no sound record, which it does within seconds.
func clearFolder(s *check.Scene, t tenant, volume snapshot.VolumeDir, awaits string) finding.Plan {
	var plan finding.Plan
	if volume.Damage != snapshot.RecordMissing {
		move := quarantineStep(s, volume.Record, "the damaged record")
		move.Awaits = awaits
		plan = append(plan, move)
	}
	return append(plan, awaitGone(s, t, volume.Point)...)
}

// planQuarantine moves the stray files, and leaves the rest to the kubelet, which needs its record to finish.
func planQuarantine(s *check.Scene, dir *snapshot.PodDir, c *check.Case) {
	if !inCluster(s) {
		return
	}
	t := tenantOf(s, dir.UID)
	if c.Obstacle = abandoned(s, dir, t); c.Obstacle != "" {
		if advice, known := leaveAlone[t.fate]; known {
			c.Confidence, c.Advice = finding.Possible, []finding.Advice{{Text: advice}}
		}
		return
	}
	var moves, waits finding.Plan
	for _, volume := range dir.Volumes {
		if len(volume.Strays) > 0 {
			moves = append(moves, quarantineStep(s, volume.Point, "the files in"))
			if volume.Damage != "" && t.fate == gone && !tracked(s, chainOfVolume(s, volume.Name)) {
				moves = append(moves, clearFolder(s, t, volume, "the stray files are still there")...)
			}
			waits = append(waits, awaitWorkload(s, chainOfVolume(s, volume.Name), t.pod)...)
		}
	}
	c.Confidence = finding.Certain
	offer(s, c, targetOf(s, t), distinct(slices.Concat(moves, awaitGone(s, t, ""), waits)))
}

// tracked reports whether the kubelet still counts the volume as in use for the sake of a pod that has ended.
func tracked(s *check.Scene, chain chain) bool {
	node := s.Nodes.Get("", s.Host.Name)
	return node != nil && chain.volume != nil && slices.Contains(node.InUse, chain.volume.UniqueName()) && !chain.wantedOn(s.Host.Name)
}

// litters reports whether all that is left of a volume is a damaged record, which keeps the kubelet from clearing the folder.
func litters(s *check.Scene, dir *snapshot.PodDir, volume snapshot.VolumeDir) bool {
	return !volume.Mounted && volume.Damage != snapshot.RecordMissing && tenantOf(s, dir.UID).fate == gone &&
		!tracked(s, chainOfVolume(s, volume.Name))
}

// planForRecord writes the record again for a kubelet that will read it. One
// that has started without it has forgotten the volume, and never unmounts it.
func planForRecord(s *check.Scene, dir *snapshot.PodDir, volume snapshot.VolumeDir, c *check.Case) {
	at := slices.IndexFunc(s.Host.Mounts, func(m *snapshot.Mount) bool { return m.Point == volume.Point })
	t := tenantOf(s, dir.UID)
	switch {
	case !inCluster(s):
		return
	case litters(s, dir, volume):
		if c.Obstacle = abandoned(s, dir, t); c.Obstacle == "" {
			offer(s, c, hostObject(s).Ref, finding.Plan{quarantineStep(s, volume.Record, "the damaged record")})
		}
		return
	case at < 0:
		return
	}
	m := s.Host.Mounts[at]
	chain := chainOfVolume(s, m.Volume)
	c.Key += " " + volume.Name // each volume has a plan of its own
	switch {
	case t.fate == static, t.fate == unasked && m.Role != kubelet.Staging, s.Nodes.Get("", s.Host.Name) == nil:
		c.Obstacle = t.standing()
	case t.fate == gone && !tracked(s, chain):
		if other := rivalOf(s, m, chain); other != "" {
			c.Obstacle = fmt.Sprintf("Node %s has the volume now, and this node may still reach the disk. "+
				"An unmount here would write an old journal over the live filesystem.", other)
			c.Advice = []finding.Advice{{Text: "Do not unmount it. Stop the pods that use the volume on " + other +
				" first, and wait for its detach there. Or power this node off, without a shutdown."}}
		} else if c.Obstacle = abandoned(s, dir, t); c.Obstacle == "" {
			offer(s, c, hostObject(s).Ref, releaseOrphan(s, m, volume, chain))
		}
	case chain.volume == nil || !chain.volume.CSI:
		c.Obstacle = "No PersistentVolume was seen from which to write the record again."
	default:
		plan := finding.Plan{rebuildStep(s, volume.Record, chain.volume)}
		if t.ended() {
			plan = slices.Concat(plan, awaitGone(s, t, m.Point), awaitWorkload(s, chain, t.pod))
		}
		offer(s, c, targetOf(s, t), plan)
	}
}

// rivalOf returns another node that has the disk beneath a mount, unless nothing can be written to it from here.
func rivalOf(s *check.Scene, m *snapshot.Mount, chain chain) string {
	if (mount.Mount{Type: m.Type}).IsServed() || m.Type == "tmpfs" || m.Role == kubelet.Block || cutOff(s.Host, m) {
		return ""
	}
	for _, pod := range chain.users {
		if pod.Node != s.Host.Name && pod.Mounted && !pod.Finished() {
			return pod.Node
		}
	}
	for _, a := range s.AttachmentsOf(chain.name) {
		if a.Node != s.Host.Name {
			return a.Node
		}
	}
	for _, host := range s.Hosts {
		if host != s.Host && chain.volume != nil && len(mountsOf(host, chain.volume)) > 0 {
			return host.Name
		}
	}
	return ""
}

// cutOff reports whether a mount's disk is gone, or has shrunk to nothing as some do when they are detached.
func cutOff(host *snapshot.Host, m *snapshot.Mount) bool {
	const smallestDisk = 1 << 20
	if m.Health == mount.Dead || host.Disks == nil || m.Backing == (mount.Device{}) {
		return m.Health == mount.Dead
	}
	disks := host.Disks.DisksByNumber(m.Backing)
	return len(disks) > 0 && !slices.ContainsFunc(disks, func(d *device.Disk) bool { return d.Unread != "" || d.Size >= smallestDisk })
}

func rebuildStep(s *check.Scene, path string, volume *snapshot.Volume) finding.Step {
	record := fmt.Sprintf(`{"driverName":%q,"volumeHandle":%q,"specVolID":%q}`, volume.Driver, volume.Handle, volume.Name)
	return finding.Step{
		Action: finding.RebuildRecord, Risk: finding.Safe,
		Target:  finding.Target{Node: hostObject(s), Volume: objectOf(&volume.Meta), Driver: volume.Driver, Handle: volume.Handle, Path: path},
		Summary: fmt.Sprintf("On %s, write %s again from volume %s.", s.Host.Name, path, volume.Name),
		Command: "echo " + safetext.Quote(record) + " | sudo tee " + safetext.Quote(path),
	}
}

// releaseOrphan takes the pod's own mount last. It is the only sign of the
// trouble, so a run that is killed half-way leaves it for the next to find.
func releaseOrphan(s *check.Scene, m *snapshot.Mount, volume snapshot.VolumeDir, chain chain) finding.Plan {
	all := filesystemOf(s, m.Device)
	// Many volumes can be folders of one filesystem.
	same := slices.DeleteFunc(all, func(other *snapshot.Mount) bool { return other.Volume != m.Volume })
	var plan finding.Plan
	for _, staging := range same.of("") {
		if len(same.tenants(s)) == 1 && !chain.wantedOn(s.Host.Name) && stagingWanted(s, staging) == "" {
			plan = append(plan, filesystem{staging}.release(s, "")...)
		}
	}
	plan = append(plan, same.of(m.PodUID).release(s, "")...)
	return slices.Concat(plan, clearFolder(s, tenantOf(s, m.PodUID), volume, "the volume is still mounted"), awaitWorkload(s, chain, nil))
}
