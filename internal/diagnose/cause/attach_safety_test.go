package cause_test

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

type edit = func(*snapshot.Snapshot, *check.Settings)

func all(edits ...edit) edit {
	return func(f *snapshot.Snapshot, s *check.Settings) {
		for _, one := range edits {
			one(f, s)
		}
	}
}

func released(nodes ...string) edit {
	return func(_ *snapshot.Snapshot, s *check.Settings) { s.Released = nodes }
}

func forceAttach(f *snapshot.Snapshot, _ *check.Settings) {
	f.PVs.Get("", "pvc-1").ForceAttach = true
}

func cUninspected(f *snapshot.Snapshot, _ *check.Settings) { f.Uninspected = []string{"c"} }

func TestAReattachTakesNoDiskFromAnotherMachine(t *testing.T) {
	azure := func(f *snapshot.Snapshot, _ *check.Settings) {
		pv := f.PVs.Get("", "pvc-1")
		pv.Driver, pv.Handle = "disk.csi.azure.com", "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/d"
		f.Attachments.Get("", "csi-1").Context = map[string]string{"LUN": "3"}
		f.Hosts[0].Disks = azureVM(t)
	}
	shared := func(f *snapshot.Snapshot, _ *check.Settings) {
		modes := snapshot.AccessModes{"ReadOnlyMany"}
		f.PVs.Get("", "pvc-1").Modes, f.PVCs.All()[0].Requested = modes, modes
	}
	bMounts := func(f *snapshot.Snapshot, _ *check.Settings) {
		f.Hosts = append(f.Hosts, &snapshot.Host{Name: "b", Mounts: []*snapshot.Mount{staged(ebs, volumeA, 0)}})
	}
	wantActions(t, func() *snapshot.Snapshot {
		facts := twoNodes()
		facts.Hosts = []*snapshot.Host{{Name: "a", Disks: nitro(t, []string{volumeB}, nil)}}
		return facts
	}, map[string]planned{
		"Azure":                      {azure, ""},
		"Azure, given in --released": {all(azure, released("a")), "reattach! await-workload"},
		"Azure, another node given in --released":     {all(azure, released("b")), ""},
		"Azure, with a mode for many nodes":           {all(azure, shared), ""},
		"Azure, given in --released, a node not seen": {all(azure, released("a"), cUninspected), ""},
		"force-attach":                               {forceAttach, ""},
		"force-attach, given in --released":          {all(forceAttach, released("a")), "reattach! await-workload"},
		"given in --released, and mounted elsewhere": {all(forceAttach, released("a"), bMounts), ""},
		"a node not seen":                            {cUninspected, ""},
		"that node given in --released":              {all(cUninspected, released("c")), "reattach await-workload"},
		"the Nodes not listed":                       {func(f *snapshot.Snapshot, _ *check.Settings) { f.NodesUnlisted = true }, ""},
	})
}

// danglingOnB has a disk that node b shows unused.
func danglingOnB(t *testing.T) func() *snapshot.Snapshot {
	return func() *snapshot.Snapshot {
		facts := twoNodes()
		a := facts.Attachments.Get("", "csi-1")
		a.Attached, a.AttachError.Message = false, "api error VolumeInUse: "+volumeA+" is already attached to an instance"
		facts.Hosts = []*snapshot.Host{
			{Name: "a", Disks: nitro(t, []string{volumeB}, nil)},
			{Name: "b", Disks: nitro(t, []string{volumeA}, nil), Usage: map[string]device.Usage{"nvme0n1": {InUse: device.InUseNo}}},
		}
		return facts
	}
}

func TestAReleaseTakesNoDiskFromAnotherMachine(t *testing.T) {
	const release = "adopt-attachment! release-attachment? retry-attach! await-workload"
	onNoNode := func(f *snapshot.Snapshot, _ *check.Settings) { f.Hosts[1].Disks = f.Hosts[0].Disks }
	blamesB := func(f *snapshot.Snapshot, _ *check.Settings) {
		f.Attachments.Get("", "csi-1").AttachError.Message = `the disk is already attached to node "b"`
	}
	unknownDriver := func(f *snapshot.Snapshot, _ *check.Settings) {
		pv := f.PVs.Get("", "pvc-1")
		pv.Driver, pv.Handle = "other.example", "disk-7"
	}
	wantActions(t, danglingOnB(t), map[string]planned{
		"shown on b":                                {forceAttach, release},
		"shown on b, a node not seen":               {all(forceAttach, cUninspected), release},
		"it has left b":                             {all(forceAttach, blamesB, onNoNode), ""},
		"it has left b, though given in --released": {all(forceAttach, blamesB, onNoNode, released("b")), ""},
		"it has left b, and cannot be taken":        {all(blamesB, onNoNode), "adopt-attachment release-attachment? retry-attach report-attached await-workload"},
		"on no node":                                {all(forceAttach, onNoNode), ""},
		"on no node, given in --released":           {all(forceAttach, onNoNode, released("a")), "retry-attach! await-workload"},
		"on no node that was seen":                  {all(onNoNode, cUninspected), ""},
		"on no node, the rest given in --released":  {all(onNoNode, cUninspected, released("c")), "retry-attach report-attached await-workload"},
		"an unknown driver, given in --released":    {all(unknownDriver, released("b")), release},
		"the same with a node not seen":             {all(unknownDriver, released("b"), cUninspected), ""},
		"the same with both given in --released":    {all(unknownDriver, released("b", "c"), cUninspected), release},
	})
}

func TestAReleaseNeedsAnAttacherThatCallsTheDriver(t *testing.T) {
	csiNode := func(drivers ...snapshot.NodeDriver) edit {
		return func(f *snapshot.Snapshot, _ *check.Settings) {
			f.CSINodes.Put(&snapshot.CSINode{Meta: snapshot.Meta{Ref: snapshot.Ref{Kind: snapshot.KindCSINode, Name: "b"}}, Drivers: drivers})
		}
	}
	wantActions(t, danglingOnB(t), map[string]planned{
		"registered":           {csiNode(snapshot.NodeDriver{Name: ebs}), "adopt-attachment release-attachment? retry-attach report-attached await-workload"},
		"only another driver":  {csiNode(snapshot.NodeDriver{Name: "other.example"}), ""},
		"there is no CSINode":  {func(f *snapshot.Snapshot, _ *check.Settings) { f.Listed[snapshot.KindCSINode] = true }, ""},
		"it went after a call": {all(csiNode(), func(f *snapshot.Snapshot, _ *check.Settings) { adoptedOnB(f) }), "release-attachment retry-attach report-attached await-workload"},
		"the attacher refused": {func(f *snapshot.Snapshot, _ *check.Settings) {
			a := adoptedOnB(f)
			a.Attached, a.Finalizers, a.AttachError.Message = false, nil, "CSINode b does not contain driver "+ebs
		}, "withdraw-attachment"},
		"its finalizer is gone": {func(f *snapshot.Snapshot, _ *check.Settings) { adoptedOnB(f).Finalizers = nil }, "withdraw-attachment"},
	})
}

func TestAnAdoptedVolumeAttachmentStaysOnlyIfHarmless(t *testing.T) {
	withNoProof := func(change func(*snapshot.VolumeAttachment)) edit {
		return func(f *snapshot.Snapshot, _ *check.Settings) {
			change(adoptedOnB(f))
			f.Hosts = nil
		}
	}
	wantActions(t, danglingOnB(t), map[string]planned{
		"inline":       {withNoProof(func(*snapshot.VolumeAttachment) {}), ""},
		"names its PV": {withNoProof(func(a *snapshot.VolumeAttachment) { a.Inline = false }), "withdraw-attachment"},
		"still tried":  {withNoProof(func(a *snapshot.VolumeAttachment) { a.Attached, a.AttachError.Message = false, "no" }), "withdraw-attachment"},
	})
}

// azureVM returns a machine with its OS disk, and a data disk at LUN 0.
func azureVM(t *testing.T) *device.Machine {
	t.Helper()
	files := fstest.MapFS{"dev/disk/by-id/.keep": {}}
	for _, namespace := range []string{"1", "2"} {
		name := "nvme0n" + namespace
		files["dev/"+name] = &fstest.MapFile{}
		for file, text := range map[string]string{
			"dev": "259:" + namespace, "size": "2048", "nsid": namespace, "device/model": "MSFT NVMe Accelerator v1.0",
		} {
			files["sys/block/"+name+"/"+file] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	machine, err := device.Read(t.Context(), device.Options{Root: root})
	if err != nil {
		t.Fatal(err)
	}
	return machine
}
