package node

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/sys/cgroups"
	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/text/invocation"
	"github.com/unmoor/unmoor/mount"
	"github.com/unmoor/unmoor/teardown"
)

// ReleaseMount unmounts a volume that no pod uses.
var ReleaseMount = declare("release-mount", (*run).atMountPoint, (*run).releaseMount)

func (r *run) releaseMount() error {
	all, err := r.readMounts()
	if err != nil {
		return err
	}
	m, mounted, err := r.planned(all)
	if err != nil {
		return err
	}
	if err := guardPods(r.Path); err != nil {
		return err
	}
	if mounted && r.place.Role == kubelet.Staging {
		if err := guardStaging(all, m); err != nil {
			return err
		}
	}
	// A lossy step is about this daemon's cache or this disk, and permits nothing at a mount beneath it.
	beneath := all.Where(func(other mountns.Mount) bool {
		return other.Ours() && other.Device != m.Device && fspath.Within(other.Point, r.Path)
	})
	onDisk := mounted && !m.IsServed()
	// A plan takes a disk's staging mount first. If the last unmount would lose writes, the first must refuse.
	staysStaged := slices.ContainsFunc(all, func(other mountns.Mount) bool {
		place, _ := kubelet.Locate(other.Point)
		return other.Ours() && other.Device == m.Device && other.Point != r.Path && place.Role == kubelet.Staging
	})
	if onDisk && r.risk == finding.Lossy {
		cgroups.Disown(os.Getpid()) // it may stop a map queueing, and what restores that must outlive a helper pod
	}
	// Even with the mount gone: a run that was killed may not have seen its device released.
	options := teardown.Options{
		AllowLossy: r.risk == finding.Lossy && (m.IsFUSE() || onDisk) && len(beneath) == 0,
		FlushFirst: onDisk && !staysStaged,
	}
	if onDisk { // of a FUSE daemon's cache, nothing shows whether it had any writes
		options.Progress = r.tellLostWrites()
	}
	return r.unmount(r.Path, options)
}

// tellLostWrites tells the caller at once: the kernel reports a failed write only once, and the unmount may yet fail.
func (r *run) tellLostWrites() func(teardown.Result) {
	told := 0
	return func(result teardown.Result) {
		if len(result.Forced) > told {
			r.send(message{Report: &Report{LostWrites: result.Forced[told:]}})
			told = len(result.Forced)
		}
	}
}

// guardStaging refuses if a pod that runs has the staged files mounted, in its directory or in a container.
func guardStaging(all mountns.Mounts, staging mountns.Mount) error {
	same := all.Where(func(m mountns.Mount) bool { return m.Source().Within(staging.Source()) })
	ours := same.Where(mountns.Mount.Ours)
	var points []string
	for _, m := range ours {
		points = append(points, m.Point)
	}
	if err := guardPods(points...); err != nil {
		return err
	}
	for _, m := range same {
		if process := m.Namespace.Process; process.PodUID != "" && !ours.HasCopy(m) {
			return refusal(transient(process), "the volume at %s is also mounted at %s", staging.Point, describeMount(m))
		}
	}
	return nil
}

// ReleaseLeftovers unmounts what a stopped kubelet left.
var ReleaseLeftovers = declare("release-leftovers", (*run).atRoot, (*run).releaseLeftovers)

func (r *run) releaseLeftovers() error {
	if !r.stopped {
		return refuse("a kubelet is running at %s, or may be", r.Path)
	}
	table, err := mount.Read(r.ctx)
	if err != nil {
		return err
	}
	var points []string
	for _, m := range table.Beneath(r.Path) {
		points = append(points, m.Point)
	}
	if err := guardPods(points...); err != nil {
		return err
	}
	for _, dir := range leftoverTrees(r.Path, points) {
		if err := r.unmount(dir, teardown.Options{}); err != nil {
			return err
		}
	}
	return nil
}

// leftoverTrees returns the fewest directories that hold all the mounts but those of the
// kubelet's own directories, which it will need when it starts.
func leftoverTrees(root string, points []string) []string {
	own := []string{root, kubelet.PodsDir(root), kubelet.PluginsDir(root)}
	own = slices.DeleteFunc(own, func(p string) bool { return !slices.Contains(points, p) })
	if len(own) == 0 {
		return []string{root}
	}
	var trees []string
	for _, tree := range points {
		if slices.Contains(own, tree) {
			continue
		}
		for above := range fspath.Ancestors(tree) {
			if !slices.ContainsFunc(own, func(p string) bool { return fspath.Within(p, above) }) {
				tree = above
			}
		}
		trees = append(trees, tree)
	}
	slices.Sort(trees)
	return slices.Compact(trees)
}

func (r *run) unmount(dir string, options teardown.Options) error {
	options.Quarantine = r.Quarantine
	result, err := teardown.Unmount(r.ctx, dir, options)
	if result.Unmounted > 0 {
		r.changed(result.Quarantined...)
	}
	refused, ok := errors.AsType[*teardown.RefusedError](err)
	if !ok {
		return err
	}
	var reasons []string
	retryable := true
	for _, o := range refused.Obstacles {
		reason, mayPass := explain(o)
		if o.Reason == teardown.WriteFailed && options.FlushFirst {
			reason = o.String() + ". The writes that it did not take are only in the kernel's cache, which may drop them " +
				"at any time. Copy what you need now, and then run this fix with --allow lossy, which gives them up"
		}
		reasons, retryable = append(reasons, reason), retryable && mayPass
	}
	return refusal(retryable, "%s", strings.Join(reasons, "; "))
}

func explain(o teardown.Obstacle) (reason string, retryable bool) {
	var holders []mount.Process
	for _, h := range o.Holders {
		holders = append(holders, h.Process)
	}
	reason = o.String()
	if len(holders) > 0 {
		reason += ": held by " + describeAll(holders)
	}
	switch o.Reason {
	case teardown.WriteFailed:
		return reason + ". The kernel may drop them from its cache at any time, so copy the data off now, and then run: " +
			invocation.OnNode("unmount", o.Path, "--allow", "lossy"), false
	case teardown.WriteCache:
		return reason + ". Once its log shows that it has uploaded everything, run: " +
			invocation.OnNode("unmount", o.Path, "--allow", "lossy"), false
	case teardown.Busy:
		// With no holder to be found, it was a call that has since returned.
		return reason, o.Related == "" && allTransient(holders)
	case teardown.DeviceHeld:
		return reason, allTransient(holders)
	case teardown.Hung:
		return reason, len(holders) > 0 && allTransient(holders)
	default:
		return reason, o.Reason == teardown.Changing
	}
}
