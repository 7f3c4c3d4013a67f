package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/fusecache"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/text/safetext"
	"github.com/unmoor/unmoor/mount"
)

// reading is one look at the machine.
type reading struct {
	into *snapshot.Snapshot
	host *snapshot.Host
	// kernel has the table's entry for each mount of the snapshot.
	kernel map[*snapshot.Mount]mount.Mount
	table  mount.Table
	files  files
}

// Read takes a snapshot of this machine.
func Read(ctx context.Context, options Options) (*snapshot.Snapshot, error) {
	table, err := mount.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the mount table: %w", err)
	}
	r := &reading{into: snapshot.New(), table: table, kernel: map[*snapshot.Mount]mount.Mount{}}
	r.into.Live, r.into.Now, r.host = true, time.Now(), r.into.OnlyHost()
	r.host.Name, _ = os.Hostname() // only a label
	found := volumeMounts(table)

	// A hung mount costs each of these its deadline, so they wait together.
	var health map[subject]verdict
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if r.files, err = readFiles(groupCtx, options.Roots, found, false); err == nil {
			r.host.Blocked, err = findBlocked(groupCtx, &r.files)
		}
		return err
	})
	group.Go(func() (err error) {
		health, err = probe(groupCtx, found, options)
		return err
	})
	var disksErr error
	group.Go(func() error {
		r.host.Disks, disksErr = device.Read(groupCtx, device.Options{})
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r.tie(found, health)
	r.tieDisks(disksErr)
	r.addUnseen()
	r.noteNamespaces(ctx)
	r.noteKubeletNamespace(ctx)
	return r.into, r.findHolders(ctx)
}

// Kubelets returns the roots that [Read] would. It asks no volume.
func Kubelets(ctx context.Context, options Options) ([]*snapshot.Kubelet, error) {
	table, err := mount.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the mount table: %w", err)
	}
	found, err := readFiles(ctx, options.Roots, volumeMounts(table), true)
	return found.Kubelets, err
}

// volumeMount is an entry of the mount table whose path is a kubelet's.
type volumeMount struct {
	mount.Mount
	place kubelet.Place
}

func volumeMounts(table mount.Table) []volumeMount {
	var found []volumeMount
	for _, m := range table {
		if place, ok := kubelet.Locate(m.Point); ok {
			found = append(found, volumeMount{m, place})
		}
	}
	return found
}

// tie gives each mount under a root its pod, volume and driver.
func (r *reading) tie(found []volumeMount, health map[subject]verdict) {
	host := r.host
	host.Kubelets, host.PodDirs = r.files.Kubelets, r.files.PodDirs
	for _, dir := range host.PodDirs {
		dir.Pod, dir.Running = r.files.podNamed(dir.UID), r.files.mayRun(dir.UID)
	}
	host.PodUIDs, host.PodDirsUnread = r.files.PodUIDs, r.files.PodDirsUnread
	mountedElsewhere := map[mount.Device]bool{}
	for _, m := range r.table {
		if m.IsFUSE() {
			_, isKubelets := kubelet.Locate(m.Point)
			mountedElsewhere[m.Device] = mountedElsewhere[m.Device] || !isKubelets
		}
	}
	for _, m := range found {
		if !slices.ContainsFunc(host.Kubelets, func(k *snapshot.Kubelet) bool { return k.Root == m.place.Root }) {
			continue
		}
		fact := &snapshot.Mount{
			Place: m.place, Point: m.Point, Type: m.Type, Source: safetext.Redact(m.Source), Device: m.Device.String(),
			Pod:   r.files.podNamed(m.place.PodUID),
			InUse: m.place.PodUID != "" && r.files.mayRun(m.place.PodUID), Origin: "/proc/self/mountinfo",
			EndsCachingDaemon: fusecache.MayHoldWrites(m.Type, m.SuperOptions) && !mountedElsewhere[m.Device],
			Server:            m.Server(),
			SELinuxLabel:      kubelet.SELinuxLabel(m.SuperOptions),
		}
		health[subjectOf(m)].describe(fact, m.Mount)
		if volData, ok := r.files.VolData[volDataDir(m)]; ok {
			fact.Driver, fact.Handle = volData.Driver, volData.Handle
		} else if m.place.Role == kubelet.Staging {
			fact.Handle = inTreeHandle(m)
		}
		r.kernel[fact] = m.Mount
		host.Mounts = append(host.Mounts, fact)
	}
	r.tieRelatives()
}

// tieRelatives fills in what the path of a staging or subPath mount does not
// say, from a pod's mount of the same volume.
func (r *reading) tieRelatives() {
	type key struct{ scope, name string }
	byName, bySource := map[key]*snapshot.Mount{}, map[key]*snapshot.Mount{}
	for _, m := range r.host.Mounts {
		if m.Role != kubelet.PodMount {
			continue
		}
		byName[key{m.PodUID, m.Volume}] = m
		for _, source := range []key{{m.Device, r.kernel[m].Subtree()}, {m.Driver, m.Handle}} {
			if source.name != "" && (bySource[source] == nil || m.InUse) {
				bySource[source] = m
			}
		}
	}
	for _, m := range r.host.Mounts {
		if pod := byName[key{m.PodUID, m.Volume}]; m.Role == kubelet.SubPath && pod != nil {
			m.Plugin, m.Driver, m.Handle = pod.Plugin, pod.Driver, pod.Handle
		}
		pod := cmp.Or(bySource[key{m.Driver, m.Handle}], bySource[key{m.Device, r.kernel[m].Subtree()}])
		// Another volume on the same device is on the wrong disk, and no relative.
		if m.Role == kubelet.Staging && pod != nil &&
			(pod.Plugin != kubelet.CSI || snapshot.Compatible(pod.Handle, m.Handle)) {
			m.Volume, m.InUse = pod.Volume, pod.InUse
		}
	}
}

func (r *reading) addUnseen() {
	for _, what := range r.files.Unseen {
		r.into.AddUnseen(what)
	}
	switch {
	case len(r.host.Kubelets) == 0:
		r.into.AddUnseen("a kubelet's directory: none is running, mounted or in a usual place. " +
			"Name one with --kubelet-root")
	case os.Geteuid() != 0:
		r.into.AddUnseen("other users' processes and mount namespaces, and so what holds a mount: run as root")
	}
	r.addUnjudged()
}

// addUnjudged has one line for each reason why mounts are of unknown health.
func (r *reading) addUnjudged() {
	var reasons []string
	mounts := map[string][]*snapshot.Mount{}
	for _, m := range r.host.Mounts {
		if m.Health == mount.Unknown && m.Fault == "" {
			if mounts[m.Error] = append(mounts[m.Error], m); len(mounts[m.Error]) == 1 {
				reasons = append(reasons, m.Error)
			}
		}
	}
	for _, why := range reasons {
		m := mounts[why][len(mounts[why])-1] // a pod's mount comes after its staging mount
		what := fmt.Sprintf("the %s mount of volume %s", m.Type, cmp.Or(m.Volume, m.Handle, m.Point))
		if m.Pod.Name != "" {
			what += " in pod " + m.Pod.String()
		}
		if more := len(mounts[why]) - 1; more > 0 {
			what += fmt.Sprintf(", and of %d more", more)
		}
		r.into.AddUnseen(fmt.Sprintf("the health of %s: %s", what, why))
	}
}

// hostPIDs is the number that the kernel gives its first PID namespace.
const hostPIDs = "pid:[4026531836]"

// noteNamespaces says what a scan from inside a container cannot know.
func (r *reading) noteNamespaces(ctx context.Context) {
	pids, _ := os.Readlink("/proc/self/ns/pid")
	if pids != hostPIDs && slices.ContainsFunc(r.host.Kubelets, func(k *snapshot.Kubelet) bool { return k.Stopped }) {
		r.into.AddUnseen("processes outside this PID namespace: if this is a container, " +
			"the kubelet and its pods may be running after all")
	}
	own, _ := os.Readlink("/proc/self/ns/mnt")
	if first, err := os.Readlink("/proc/1/ns/mnt"); err != nil || first == own {
		return
	}
	theirs, _ := mount.ReadProcess(ctx, 1) // without it there is nothing to compare
	ours := map[mountKey]bool{}
	for _, m := range r.table {
		ours[sameMount(m)] = true
	}
	hidden := slices.DeleteFunc(volumeMounts(theirs), func(m volumeMount) bool {
		return ours[sameMount(m.Mount)]
	})
	if len(hidden) > 0 {
		r.host.MountsMissed = true
		r.into.AddUnseen(fmt.Sprintf("%d volume mounts that PID 1 has and this mount namespace lacks: "+
			"run it under nsenter --target 1 --mount", len(hidden)))
	}
}
