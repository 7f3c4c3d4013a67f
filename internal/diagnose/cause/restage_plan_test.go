package cause_test

import (
	"path"
	"slices"
	"testing"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/mount"
)

const (
	checkStorage, blockScheduling, evictPod = "check-storage", "block-scheduling", "evict-pod"
	awaitUnstaged, allowScheduling          = "await-unstaged", "allow-scheduling"
)

func (w *tenancy) fail(kind string, fault snapshot.Fault) {
	for _, m := range w.host.Mounts {
		m.Type, m.Fault = kind, fault
	}
}

func (w *tenancy) taint(version string) {
	w.node.Restaging = []snapshot.Taint{{Key: snapshot.RestageTaint("pvc-1"), Version: version}}
}

func (w *tenancy) attachToOneNode() {
	w.PVs.Get("", "pvc-1").Modes = snapshot.AccessModes{"ReadWriteOnce"}
	name := snapshot.Ref{Kind: snapshot.KindVolumeAttachment, Name: "csi-1"}
	w.Attachments.Put(&snapshot.VolumeAttachment{Meta: snapshot.Meta{Ref: name}, PV: "pvc-1", Node: w.node.Name, Attached: true})
}

func TestEveryPodLeavesAStoppedFilesystem(t *testing.T) {
	aborted := func(w *tenancy) {
		w.mount("", "")
		w.mount(ownUID, "")
		w.fail("ext4", snapshot.Aborted)
		w.attachToOneNode()
	}
	unattached := func(w *tenancy, key, value string) {
		w.Attachments = snapshot.Table[*snapshot.VolumeAttachment]{}
		w.PVs.Get("", "pvc-1").Needs = map[string]string{key: value}
	}
	one := does(checkStorage, blockScheduling, evictPod, awaitUnstaged, allowScheduling)
	two := slices.Insert(slices.Clone(one), 2, evictPod)
	wantPlans(t, "read-only-remount", aborted, map[string]planCase{
		"one pod":           {func(*tenancy) {}, one, ""},
		"of a DaemonSet":    {func(w *tenancy) { w.pod.Owner.Kind = snapshot.KindDaemonSet }, one, ""},
		"two":               {func(w *tenancy) { w.neighbour(); w.mount(otherUID, ""); w.fail("ext4", snapshot.Aborted) }, two, ""},
		"one has no mount":  {(*tenancy).neighbour, two, ""},
		"no staging mount":  {func(w *tenancy) { w.host.Mounts = w.host.Mounts[1:] }, one, ""},
		"evicted":           {func(w *tenancy) { w.inGrace(); w.taint("1") }, does(awaitUnstaged, allowScheduling), ""},
		"deleted":           {(*tenancy).inGrace, nil, ""},
		"a newer taint":     {func(w *tenancy) { w.taint("2") }, nil, "newer release"},
		"a bare pod":        {func(w *tenancy) { w.neighbour(); w.pod.Owner = snapshot.Ref{} }, nil, "No controller"},
		"a static pod":      {func(w *tenancy) { w.mount(staticUID, ""); w.fail("ext4", snapshot.Aborted) }, nil, "static pod"},
		"a deleted PVC":     {func(w *tenancy) { w.pvc.Deleted = w.Now }, nil, "would be deleted"},
		"the PV is unseen":  {func(w *tenancy) { w.PVs = snapshot.Table[*snapshot.PV]{} }, nil, "was not seen"},
		"remounted by hand": {func(w *tenancy) { w.fail("ext4", ""); w.host.Mounts[1].WentReadOnly = true }, nil, ""},
		"never attached":    {func(w *tenancy) { unattached(w, "", "") }, nil, "Nothing keeps"},
		"kept to a zone":    {func(w *tenancy) { unattached(w, "zone", w.node.Name) }, nil, "Nothing keeps"},
		"kept to the node":  {func(w *tenancy) { unattached(w, "host", w.node.Name) }, one, ""},
		"for many nodes":    {func(w *tenancy) { w.PVs.Get("", "pvc-1").Modes = snapshot.AccessModes{"ReadWriteMany"} }, nil, "Nothing keeps"},
		"the disk has shrunk": {func(w *tenancy) {
			number := mount.Device{Major: 7, Minor: 1}
			w.host.Mounts[0].Backing = number
			w.host.Disks = &device.Machine{Disks: []*device.Disk{{Block: device.Block{Name: "loop1", Number: number, Size: 512}}}}
		}, nil, "still away"},
		"XFS that another node has": {func(w *tenancy) {
			w.fail("xfs", snapshot.ShutDown)
			w.host.Mounts[0].Health, w.host.Mounts[1].Health = mount.Dead, mount.Dead
			w.neighbour()
			w.Pods.Get("shop", "neighbour").Node = "b"
		}, nil, "Node b"},
		"another node has it": {func(w *tenancy) { w.neighbour(); w.Pods.Get("shop", "neighbour").Node = "b" }, nil, "Node b"},
	})
}

func TestNoPodIsEvictedFromADiskThatIsOffline(t *testing.T) {
	w := newTenancy()
	w.mount("", "")
	w.mount(ownUID, "")
	w.fail("ext4", snapshot.Aborted)
	w.attachToOneNode()
	for _, m := range w.host.Mounts {
		m.Stack = &blockdev.Layer{Name: "sdb", Kind: blockdev.KindDisk, State: "transport-offline"}
	}
	if planned := w.step(evictPod); planned.Action != "" {
		t.Errorf("it plans: %s", planned.Summary)
	}
}

func TestEveryPodLeavesADeadStagingMount(t *testing.T) {
	const release = "release-mount"
	stale := func(w *tenancy) { w.fail("nfs4", snapshot.StaleHandle) }
	wantPlans(t, "dead-mount", func(w *tenancy) { w.mount("", mount.Dead); w.mount(ownUID, mount.Dead) }, map[string]planCase{
		"FUSE": {func(*tenancy) {}, does(blockScheduling, evictPod, release, release, awaitUnstaged, allowScheduling), ""},
		"FUSE that a pod waits for": {func(w *tenancy) {
			w.host.Mounts = w.host.Mounts[:1]
			w.host.Mounts[0].Volume = ""
		}, does(blockScheduling, evictPod, release, awaitUnstaged, allowScheduling), ""},
		"FUSE of a deleted pod": {(*tenancy).overdue, does(release), ""},
		"NFS":                   {stale, does(checkStorage, blockScheduling, evictPod, awaitUnstaged, allowScheduling), ""},
		"NFS with no staging":   {func(w *tenancy) { stale(w); w.host.Mounts = w.host.Mounts[1:] }, does(checkStorage, evictPod), ""},
		"NFS beside a healthy neighbour": {func(w *tenancy) {
			stale(w)
			w.neighbour()
			w.mount(otherUID, mount.Healthy)
			w.host.Mounts = w.host.Mounts[1:]
		}, does(checkStorage, evictPod), ""},
	})
}

func TestATaintThatIsLeftIsRemoved(t *testing.T) {
	wantPlans(t, "unfinished-restage", func(w *tenancy) { w.taint("1"); w.mount("", "") }, map[string]planCase{
		"nothing was evicted": {func(*tenancy) {}, does(allowScheduling), ""},
		"still staged":        {(*tenancy).gone, does(awaitUnstaged, allowScheduling), ""},
		"unstaged":            {func(w *tenancy) { w.gone(); w.host.Mounts = nil }, does(allowScheduling), ""},
		"a newer taint":       {func(w *tenancy) { w.taint("2") }, nil, "newer release"},
		"only a cordon":       {func(w *tenancy) { w.node.Restaging, w.node.Unschedulable = nil, true }, nil, ""},
	})
}

func forgottenDisk(w *tenancy) {
	w.gone()
	w.mount("", "")
	w.mount(ownUID, "")
	w.fail("ext4", "")
	w.directory(snapshot.VolumeDir{Mounted: true, Damage: snapshot.VolDataMissing})
	w.Listed[snapshot.KindCSIDriver] = true
}

func TestAnOrphanThatOnlyItsDriverCanReleaseStays(t *testing.T) {
	wantPlans(t, "volume-metadata-lost", forgottenDisk, map[string]planCase{
		"ceph-csi's layout": {func(w *tenancy) {
			w.host.Mounts[0].Point = path.Join(kubelet.CSIDir("/k"), kubelet.StagingKey("d.example", "one"), "globalmount/one")
		}, nil, "RBD image mapped"},
		"RBD that is no longer staged": {func(w *tenancy) {
			w.host.Mounts = w.host.Mounts[1:]
			w.host.Mounts[0].Stack = &blockdev.Layer{Name: "rbd0", Kind: blockdev.KindDisk, Image: "pool/one"}
		}, nil, "RBD image mapped"},
		"raw block": {func(w *tenancy) { w.host.Mounts[1].Role = kubelet.Block }, nil, "raw block"},
	})
}

func TestAnOrphanWhoseFilesystemHasStoppedNeedsLossy(t *testing.T) {
	for fault, want := range map[snapshot.Fault]finding.Risk{"": finding.Safe, snapshot.Aborted: finding.Lossy} {
		w := newTenancy()
		forgottenDisk(w)
		w.fail("ext4", fault)
		if got := w.step("release-mount").Risk; got != want {
			t.Errorf("with the fault %q, the first unmount is %q", fault, got)
		}
	}
}
