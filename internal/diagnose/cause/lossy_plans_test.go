package cause_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/mount"
)

// hungNFS adds a mount of one server's superblock.
func (w *tenancy) hungNFS(uid, device string) *snapshot.Mount {
	w.mount(uid, mount.Hung)
	m := w.host.Mounts[len(w.host.Mounts)-1]
	m.Type, m.Server, m.Source, m.Device = "nfs4", "10.0.0.1", "10.0.0.1:/"+device, device
	m.Point = strings.Replace(m.Point, "/pvc-1/", "/pvc-1-"+device+"/", 1)
	return m
}

func (w *tenancy) deletedNeighbour() {
	w.neighbour()
	w.Pods.Get("shop", "neighbour").Deleted = w.pod.Created
}

func TestOnlyASuperblockOfDeletedPodsIsForced(t *testing.T) {
	force := does("force-nfs")
	shared := func(w *tenancy) { w.overdue(); w.hungNFS(otherUID, "0:50") }
	onlyStaged := func(w *tenancy) { w.host.Mounts = nil; w.hungNFS("", "0:50") }
	wantPlans(t, "hung-mount", func(w *tenancy) { w.hungNFS(ownUID, "0:50") }, map[string]planCase{
		"overdue":               {(*tenancy).overdue, force, ""},
		"gone":                  {(*tenancy).gone, force, ""},
		"running":               {func(*tenancy) {}, nil, "has not been deleted"},
		"in grace":              {(*tenancy).inGrace, nil, "grace period"},
		"a running neighbour":   {func(w *tenancy) { shared(w); w.neighbour() }, nil, "pods shop/db and shop/neighbour"},
		"a deleted neighbour":   {func(w *tenancy) { shared(w); w.deletedNeighbour() }, force, ""},
		"a static neighbour":    {func(w *tenancy) { w.overdue(); w.hungNFS(staticUID, "0:50") }, nil, "static pod"},
		"pods not listed":       {func(w *tenancy) { shared(w); w.host.PodListComplete = false }, nil, "was not asked"},
		"two superblocks":       {func(w *tenancy) { w.overdue(); w.hungNFS(ownUID, "0:51") }, force, ""},
		"only staged, and idle": {func(w *tenancy) { w.gone(); onlyStaged(w) }, force, ""},
		"only staged, wanted":   {onlyStaged, nil, "wants the volume"},
		"a neighbour on another export": {
			func(w *tenancy) { w.overdue(); w.neighbour(); w.hungNFS(otherUID, "0:51") }, force, "neighbour has not",
		},
		"a neighbour on its second superblock": {func(w *tenancy) {
			w.overdue()
			w.neighbour()
			w.hungNFS(ownUID, "0:51")
			w.hungNFS(otherUID, "0:51")
		}, nil, "neighbour has not been deleted"},
		"a neighbour on its healthy superblock": {func(w *tenancy) {
			w.overdue()
			w.neighbour()
			w.hungNFS(ownUID, "0:51").Health = mount.Healthy
			w.hungNFS(otherUID, "0:51").Health = mount.Healthy
		}, force, ""},
	})
}

func TestAForceNamesItsPodsAndIsNoFence(t *testing.T) {
	w := newTenancy()
	w.overdue()
	w.deletedNeighbour()
	w.hungNFS(otherUID, "0:50")
	w.hungNFS(ownUID, "0:50")
	planned := w.step("force-nfs")
	if !slices.Equal(planned.Target.PodUIDs, []string{ownUID, otherUID}) || planned.Risk != finding.Lossy ||
		!strings.Contains(planned.Summary, "pods shop/db and shop/neighbour") ||
		!strings.Contains(planned.Summary, "no fence") || !strings.Contains(planned.Command, "--force-pod "+otherUID) {
		t.Errorf("got %+v", planned)
	}
	pass := cause.Catalog().NewPass(w.Snapshot, check.Settings{})
	if touched := planned.Op.(step.Toucher).Touches(pass); len(touched) != 2 {
		t.Errorf("the opt-outs that count are those of %v, want both pods'", touched)
	}
}

func TestAPodOnTwoSuperblocksIsForcedByHandInOneCommand(t *testing.T) {
	w := newTenancy()
	w.overdue()
	w.deletedNeighbour()
	single := w.hungNFS(otherUID, "0:50")
	w.hungNFS(ownUID, "0:51")
	both := w.hungNFS(ownUID, "0:50").PodDir()
	commands := strings.Split(w.step("force-nfs").Command, " && ")
	if len(commands) != 2 || !strings.Contains(commands[0], both+" --allow") ||
		!strings.Contains(commands[1], single.Point) {
		t.Errorf("got %q", commands)
	}
}

// In a pod's directory, --allow lossy would give up the writes to its other volumes too.
func TestAPodWithASubPathIsForcedByHandMountByMount(t *testing.T) {
	w := newTenancy()
	w.overdue()
	volume, subPath := w.hungNFS(ownUID, "0:50"), w.hungNFS(ownUID, "0:50")
	subPath.Point, subPath.Role = volume.PodDir()+"/volume-subpaths/pv/app/0", kubelet.SubPath
	command := w.step("force-nfs").Command
	if strings.Count(command, " unmount ") != 2 || !strings.Contains(command, volume.Point+" --allow") ||
		!strings.Contains(command, subPath.Point+" --allow") {
		t.Errorf("got %q", command)
	}
}

func TestAForceLeavesAStagingMountThatIsWanted(t *testing.T) {
	for _, wanted := range []bool{false, true} {
		w := newTenancy()
		w.overdue()
		w.hungNFS(ownUID, "0:50")
		staging := w.hungNFS("", "0:50")
		if wanted {
			w.neighbour()
		}
		if got := w.step("force-nfs").Target.Path; got == "" || (got == staging.Point) == wanted {
			t.Errorf("with the volume wanted: %v, the step is at %q", wanted, got)
		}
	}
}

func TestARefusedForceSaysHowToGetThere(t *testing.T) {
	w := newTenancy()
	w.overdue()
	w.neighbour()
	w.hungNFS(ownUID, "0:50")
	w.hungNFS(otherUID, "0:50")
	f := w.findings()[0]
	if want := "kubectl cordon a && kubectl -n shop delete --wait=false pod/neighbour"; f.Fix != want {
		t.Errorf("the next command is %q, want %q", f.Fix, want)
	}
	if last := f.Advice[len(f.Advice)-1].Commands; !slices.Equal(last, []string{"unmoor fix node/a --allow lossy"}) {
		t.Errorf("the last command is %q", last)
	}
}

func TestRunningPodsOfOneServerStayOneFinding(t *testing.T) {
	w := newTenancy()
	w.neighbour()
	w.hungNFS(ownUID, "0:50")
	w.hungNFS(otherUID, "0:51")
	if found := w.findings(); len(found) != 1 {
		t.Errorf("got %d findings", len(found))
	}
}

// onMap adds a mount on a multipath map that queues, and has no path.
func (w *tenancy) onMap(uid string, minor uint32) *snapshot.Mount {
	w.mount(uid, "")
	m, number := w.host.Mounts[len(w.host.Mounts)-1], mount.Device{Major: 253, Minor: minor}
	m.Type, m.Device, m.Backing = "ext4", number.String(), number
	m.Stack = &blockdev.Layer{
		Number: number, Name: "dm", Mapped: "mpath" + number.String(), Kind: blockdev.KindMultipath,
		Multipath: &blockdev.Multipath{Queues: true},
	}
	return m
}

func TestOnlyAPathlessMapOfDeletedPodsStopsQueueing(t *testing.T) {
	stop := does("stop-queueing")
	each := func(change func(*snapshot.Mount)) func(*tenancy) {
		return func(w *tenancy) {
			w.overdue()
			for _, m := range w.host.Mounts {
				change(m)
			}
		}
	}
	wantPlans(t, "disk-offline", func(w *tenancy) { w.onMap("", 0); w.onMap(ownUID, 0) }, map[string]planCase{
		"overdue":             {(*tenancy).overdue, stop, ""},
		"gone":                {(*tenancy).gone, stop, ""},
		"running":             {func(*tenancy) {}, nil, "has not been deleted"},
		"in grace":            {(*tenancy).inGrace, nil, "grace period"},
		"a running neighbour": {func(w *tenancy) { w.overdue(); w.neighbour(); w.onMap(otherUID, 0) }, nil, "has not"},
		"a starting pod":      {func(w *tenancy) { w.overdue(); w.neighbour() }, nil, "wants the volume"},
		"two maps":            {func(w *tenancy) { w.overdue(); w.onMap(ownUID, 1).Point += "2" }, stop, ""},
		"one good path":       {each(func(m *snapshot.Mount) { m.Stack.Multipath.Usable = 1 }), nil, ""},
		"it does not queue":   {each(func(m *snapshot.Mount) { m.Stack.Multipath.Queues = false }), nil, ""},
		"other volumes on it": {each(func(m *snapshot.Mount) { m.Stack.Shared = true }), nil, "Other partitions or volumes"},
		"a raw block volume":  {each(func(m *snapshot.Mount) { m.Role = kubelet.Block }), nil, "raw block"},
	})
}
