package teardown

import (
	"slices"

	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/mount"
)

// subtree is like mountns.Source, and also tells one NFS export's directories apart.
func subtree(m mount.Mount) mountns.FSPath {
	return mountns.FSPath{Device: m.Device, Path: m.Subtree()}
}

// podOf returns the UID of the pod in whose directory m is, or "".
func podOf(m mount.Mount) string {
	at, _ := kubelet.Locate(m.Point)
	return at.PodUID
}

// holders returns, by mount id, those who stand in the way. An idle copy of the tree does not.
func (e *engine) holders(s *mountState, mounts []mount.Mount) (map[int][]mount.Holder, error) {
	defer e.watch.Excuse()()
	usage, err := mount.Holders(e.ctx, mounts)
	if err != nil || len(usage.Holders) == 0 {
		return nil, err
	}
	inTree, anywhere := map[int]bool{}, map[int]mount.Mount{}
	for _, l := range s.everywhere() {
		for id, anchor := range l.anchors {
			inTree[id], anywhere[id] = inTree[id] || anchor != 0, l.ByID[id]
		}
	}
	staysMounted := s.staysMounted()
	byID := mountns.Index(mount.Namespace{Table: mounts}).ByID
	inTheWay := func(h mount.Holder) bool {
		m := byID[h.MountID]
		_, filesInTree := s.sourceInTree(m)
		switch {
		case inTree[h.ThroughID]:
			return h.Use != mount.UseMount
		case s.mustRelease(m):
			return true
		case !isStorage(m) || filesInTree:
			return false
		case h.PodUID != "" && h.PodUID == podOf(m):
			// Whoever else has the filesystem, this pod would be called finished with it while it can still write.
			return true
		}
		through, listed := anywhere[h.ThroughID]
		return listed && !staysMounted(subtree(through))
	}
	found := map[int][]mount.Holder{}
	for _, h := range usage.Holders {
		if inTheWay(h) {
			found[h.MountID] = append(found[h.MountID], h)
		}
	}
	return found, nil
}

// staysMounted returns a test of whether a mount outside the tree shows an FSPath. Sharing a
// device number with one is not enough: many volumes can be directories of one filesystem.
func (s *mountState) staysMounted() func(mountns.FSPath) bool {
	outside := map[mountns.FSPath]bool{}
	for _, l := range s.openly() {
		for _, m := range l.Table {
			if !l.inTree(m) {
				outside[subtree(m)] = true
			}
		}
	}
	return func(p mountns.FSPath) bool {
		for above := range fspath.Ancestors(p.Path) {
			if outside[mountns.FSPath{Device: p.Device, Path: above}] {
				return true
			}
		}
		return outside[p]
	}
}

// withBlockedExits adds the hung mounts whose pods have a process that cannot finish exiting. Such a process may
// show no file and no namespace, yet its writes land when the server returns. Only a filesystem that stays mounted
// needs this: any other is flushed, which shows that it is hung.
func (e *engine) withBlockedExits(s *mountState, blockers []blocker) []blocker {
	suspects := slices.DeleteFunc(slices.Clone(s.targets), func(m mount.Mount) bool {
		return !m.IsServed() || s.mustRelease(m) || podOf(m) == "" ||
			slices.ContainsFunc(blockers, func(b blocker) bool { return b.ID == m.ID })
	})
	if len(suspects) == 0 {
		return blockers
	}
	exiting := procfs.Exiting()
	var ask []mount.Mount
	holders := map[int][]mount.Holder{}
	for _, m := range suspects {
		for _, p := range exiting {
			// cgroup v1 no longer says which pod an exiting process is of.
			if p.PodUID == podOf(m) || p.PodUID == "" && !mount.Process(p).IsWorker() {
				holders[m.ID] = append(holders[m.ID],
					mount.Holder{Process: mount.Process(p), Use: mount.UseExit, Path: m.Point, MountID: m.ID})
			}
		}
		if len(holders[m.ID]) > 0 {
			ask = append(ask, m)
		}
	}
	reports, err := e.probe(ask, fullProbe)
	for i, m := range ask {
		if err != nil || reports[i].Health == mount.Unknown && m.IsNFS() { // as it is while a slow server takes the writes
			blockers = append(blockers, blocker{Mount: m, holders: holders[m.ID]})
		} else if reports[i].Health == mount.Hung {
			blockers = append(blockers, blocker{
				Mount: m, holders: holders[m.ID], health: mount.Hung, stalled: reports[i].Stalled,
			})
		}
	}
	return blockers
}
