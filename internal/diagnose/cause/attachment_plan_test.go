package cause_test

import (
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/mount"
)

// planned is a snapshot being edited, and the actions that its findings should then plan.
type planned struct {
	edit func(*snapshot.Snapshot, *check.Settings)
	want string
}

// wantActions goes by the steps that could run now: one that still awaits something has a "?",
// and one that may take the disk from another machine a "!".
func wantActions(t *testing.T, base func() *snapshot.Snapshot, cases map[string]planned) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			facts, settings := base(), check.Settings{StuckAfter: check.DefaultStuckAfter}
			if c.edit != nil {
				c.edit(facts, &settings)
			}
			var got []string
			for _, f := range cause.Catalog().NewPass(facts, settings).Diagnose().Findings {
				for _, step := range f.Plan {
					action := string(step.Action)
					if step.Awaits != "" {
						action += "?"
					}
					if step.TakesDisk {
						action += "!"
					}
					got = append(got, action)
				}
			}
			if got := strings.Join(got, " "); got != c.want {
				t.Errorf("the plan is %q, want %q", got, c.want)
			}
		})
	}
}

// twoNodes is [waitingOn] an EBS volume, with the nodes a and b.
func twoNodes() *snapshot.Snapshot {
	facts := waitingOn(ebs, volumeA, nil)
	facts.Listed = map[snapshot.Kind]bool{snapshot.KindNode: true, snapshot.KindVolumeAttachment: true, snapshot.KindPod: true}
	for _, name := range []string{"a", "b"} {
		meta := snapshot.Meta{Ref: snapshot.Ref{Kind: snapshot.KindNode, Name: name}, UID: name + "-uid"}
		facts.Nodes.Put(&snapshot.Node{Meta: meta, Ready: "True"})
		facts.Leases.Put(&snapshot.Lease{Meta: meta, Renewed: facts.Now})
	}
	return facts
}

func attachmentOnB(facts *snapshot.Snapshot) *snapshot.VolumeAttachment {
	a := *facts.Attachments.Get("", "csi-1")
	a.Name, a.UID, a.Node, a.Attached, a.AttachError = "csi-2", "csi-2-uid", "b", true, snapshot.Failure{}
	facts.Attachments.Put(&a)
	return &a
}

const attacherFinalizer = "external-attacher/ebs-csi-aws-com"

// adoptedOnB is unmoor's own VolumeAttachment, which the driver has confirmed.
func adoptedOnB(facts *snapshot.Snapshot) *snapshot.VolumeAttachment {
	a := attachmentOnB(facts)
	a.Adopted, a.Inline, a.Finalizers = true, true, []string{attacherFinalizer}
	return a
}

func TestOnlyADiskProvenAbsentIsAttachedAgain(t *testing.T) {
	wantActions(t, func() *snapshot.Snapshot {
		facts := twoNodes()
		facts.Hosts = []*snapshot.Host{{Name: "a", Disks: nitro(t, []string{volumeB}, nil)}}
		return facts
	}, map[string]planned{
		"absent":                {nil, "reattach await-workload"},
		"the node was not seen": {func(f *snapshot.Snapshot, _ *check.Settings) { f.Hosts = nil }, ""},
		"an unknown driver":     {func(f *snapshot.Snapshot, _ *check.Settings) { f.PVs.Get("", "pvc-1").Driver = "other.example" }, ""},
		"also recorded on b":    {func(f *snapshot.Snapshot, _ *check.Settings) { attachmentOnB(f) }, ""},
		"shown on b": {func(f *snapshot.Snapshot, _ *check.Settings) {
			f.Hosts = append(f.Hosts, &snapshot.Host{Name: "b", Disks: nitro(t, []string{volumeA}, nil)})
		}, ""},
		"mounted on b": {func(f *snapshot.Snapshot, _ *check.Settings) {
			f.Hosts = append(f.Hosts, &snapshot.Host{Name: "b", Mounts: []*snapshot.Mount{staged(ebs, volumeA, 0)}})
		}, ""},
		"attachments not listed": {func(f *snapshot.Snapshot, _ *check.Settings) { f.Listed[snapshot.KindVolumeAttachment] = false }, ""},
		"in use on b": {func(f *snapshot.Snapshot, _ *check.Settings) {
			f.Nodes.Get("", "b").InUse = []string{f.PVs.Get("", "pvc-1").UniqueName()}
		}, ""},
	})
}

func TestADanglingDiskIsReleasedOnlyIfUnused(t *testing.T) {
	adoptedInVain := func(answer string, finalizers ...string) func(*snapshot.Snapshot, *check.Settings) {
		return func(f *snapshot.Snapshot, _ *check.Settings) {
			a := adoptedOnB(f)
			a.Attached, a.AttachError.Message, a.Finalizers = false, answer, finalizers
			a.Created, f.Hosts[0].Mounts = f.Now, []*snapshot.Mount{staged(ebs, volumeA, 0)}
		}
	}
	const release = "adopt-attachment release-attachment? retry-attach report-attached await-workload"
	image := []string{"--image", "unmoor"}
	usage := func(f *snapshot.Snapshot, inUse device.InUse) {
		f.Hosts[1].Usage = map[string]device.Usage{"nvme0n1": {InUse: inUse, Users: []device.User{{Text: "it is mounted at /mnt"}}}}
	}
	wantActions(t, func() *snapshot.Snapshot {
		facts := twoNodes()
		a := facts.Attachments.Get("", "csi-1")
		a.Attached, a.AttachError.Message = false, "api error VolumeInUse: "+volumeA+" is already attached to an instance"
		facts.Hosts = []*snapshot.Host{{Name: "a", Disks: nitro(t, []string{volumeB}, nil)}, {Name: "b", Disks: nitro(t, []string{volumeA}, nil)}}
		return facts
	}, map[string]planned{
		"shown unused":                       {func(f *snapshot.Snapshot, _ *check.Settings) { usage(f, device.InUseNo) }, release},
		"its use is unknown":                 {nil, ""},
		"unknown, and given in --released":   {func(_ *snapshot.Snapshot, s *check.Settings) { s.Released = []string{"b"} }, release},
		"another node given in --released":   {func(_ *snapshot.Snapshot, s *check.Settings) { s.Released = []string{"a"} }, ""},
		"no such node given in --released":   {func(f *snapshot.Snapshot, s *check.Settings) { f.Hosts, s.Released = nil, []string{"c"} }, ""},
		"in use, though given in --released": {func(f *snapshot.Snapshot, s *check.Settings) { usage(f, device.InUseYes); s.Released = []string{"b"} }, ""},
		"in use by one of two paths, though given in --released": {func(f *snapshot.Snapshot, s *check.Settings) {
			usage(f, device.InUseYes)
			f.Hosts[1].Disks, s.Released = nitro(t, []string{volumeA, volumeA}, nil), []string{"b"}
		}, ""},
		"in use without its partition, though given in --released": {func(f *snapshot.Snapshot, s *check.Settings) {
			usage(f, device.InUseYes)
			f.PVs.Get("", "pvc-1").Partition, s.Released = "1", []string{"b"}
		}, ""},
		"staged from a layer over two disks, though given in --released": {func(f *snapshot.Snapshot, s *check.Settings) {
			usage(f, device.InUseYes)
			disks, layer := nitro(t, []string{volumeB, volumeB}, nil), device.Block{Name: "dm-0", Path: "/dev/dm-0", Number: mount.Device{Major: 253}}
			disks.Disks[0].Above, disks.Disks[1].Above = []device.Block{layer}, []device.Block{layer}
			disks.Staged = []device.Staging{{Volume: "other.example/" + kubelet.Hash(volumeA), Number: layer.Number}}
			f.PVs.Get("", "pvc-1").Driver, f.Hosts[1].Disks, s.Released = "other.example", disks, []string{"b"}
		}, ""},
		"mounted on another node than the one given in --released": {func(f *snapshot.Snapshot, s *check.Settings) {
			f.Hosts[1].Disks, s.Released = nil, []string{"b"}
			f.Hosts = append(f.Hosts, &snapshot.Host{Name: "c", Mounts: []*snapshot.Mount{staged(ebs, volumeA, 0)}})
		}, ""},
		"staged, though given in --released": {func(f *snapshot.Snapshot, s *check.Settings) {
			f.Hosts[1].Mounts, s.Released = []*snapshot.Mount{staged(ebs, volumeA, 0)}, []string{"b"}
		}, ""},
		"on no node": {func(f *snapshot.Snapshot, _ *check.Settings) { f.Hosts[1].Disks = f.Hosts[0].Disks }, "retry-attach report-attached await-workload"},
		"adopted, and unused": {func(f *snapshot.Snapshot, _ *check.Settings) {
			adoptedOnB(f)
			usage(f, device.InUseNo)
		}, "release-attachment retry-attach report-attached await-workload"},
		"adopted, and in use": {func(f *snapshot.Snapshot, s *check.Settings) {
			adoptedOnB(f)
			s.Released = []string{"b"}
			usage(f, device.InUseYes)
		}, "withdraw-attachment"},
		"adopted in vain, and mounted where it is wanted": {adoptedInVain("the disk is in use", attacherFinalizer), "withdraw-attachment"},
		"the same before the driver has answered":         {adoptedInVain("", attacherFinalizer), "withdraw-attachment?"},
		"the same after a call that timed out":            {adoptedInVain("rpc error: code = DeadlineExceeded", attacherFinalizer), "withdraw-attachment?"},
		"the same while the driver is busy":               {adoptedInVain("rpc error: code = Aborted", attacherFinalizer), "withdraw-attachment?"},
		"the same when every call times out": {func(f *snapshot.Snapshot, s *check.Settings) {
			adoptedInVain("rpc error: code = DeadlineExceeded", attacherFinalizer)(f, s)
			f.Attachments.Get("", "csi-2").Created = f.Now.Add(-time.Hour)
		}, "withdraw-attachment"},
		"the same before the driver was called": {adoptedInVain(""), "withdraw-attachment"},
		"only a dead mount is elsewhere": {func(f *snapshot.Snapshot, _ *check.Settings) {
			usage(f, device.InUseNo)
			dead := staged(ebs, volumeA, 7)
			dead.Health = mount.Dead
			f.Hosts = append(f.Hosts, &snapshot.Host{Name: "c", Mounts: []*snapshot.Mount{dead}})
		}, release},
		"adopted, and not seen":              {func(f *snapshot.Snapshot, _ *check.Settings) { adoptedOnB(f); f.Hosts = nil }, ""},
		"given in --released, with no image": {func(f *snapshot.Snapshot, s *check.Settings) { f.Hosts, s.Released = nil, []string{"b"} }, release},
		"given in --released, and looked at": {func(_ *snapshot.Snapshot, s *check.Settings) { s.Released, s.Helper = []string{"b"}, image }, release},
		"given in --released, and the look failed": {func(f *snapshot.Snapshot, s *check.Settings) {
			f.Hosts, s.Released, s.Helper = nil, []string{"b"}, image
		}, ""},
		"given in --released, and silent": {func(f *snapshot.Snapshot, s *check.Settings) {
			f.Nodes.Get("", "b").Ready, s.Released, s.Helper = "Unknown", []string{"b"}, image
		}, ""},
		"adopted, and being detached": {func(f *snapshot.Snapshot, _ *check.Settings) {
			a := attachmentOnB(f)
			a.Adopted, a.Deleted = true, f.Now
		}, "release-attachment retry-attach report-attached await-workload"},
	})
}

func TestOnlyASilentNodeIsFenced(t *testing.T) {
	silentFor := func(d time.Duration, fenced ...string) func(*snapshot.Snapshot, *check.Settings) {
		return func(f *snapshot.Snapshot, s *check.Settings) {
			f.Leases.Get("", "a").Renewed, s.Fenced = f.Now.Add(-d), fenced
		}
	}
	const failover = "taint-node remove-pod await-workload"
	wantActions(t, twoNodes, map[string]planned{
		"between two renewals":                {silentFor(10*time.Second, "a"), ""},
		"one missed":                          {silentFor(15 * time.Second), ""},
		"one missed, and given in --released": {silentFor(15*time.Second, "a"), failover},
		"the same by a clock in seconds":      {silentFor(14*time.Second, "a"), failover},
		"long silent":                         {silentFor(time.Hour), failover},
		"its kubelet reports a fault": {func(f *snapshot.Snapshot, s *check.Settings) {
			f.Nodes.Get("", "a").Ready, s.Fenced = "False", []string{"a"}
		}, ""},
	})
}

func TestAFinalizerGoesOnlyIfTheDriverSaysTheMachineIsGone(t *testing.T) {
	cases := map[string]planned{}
	const says, gce = "rpc error: code = Internal desc = ", "projects/p/zones/z/instances/c"
	const ec2 = says + `Could not detach volume "vol-1" from node "i-0123": api error InvalidInstanceID.NotFound: The instance `
	for _, c := range []struct {
		nodeID, answer string
		gone           bool
	}{
		{"i-0123", ec2 + "ID 'i-0123' does not exist", true},
		{"i-0123", ec2 + "IDs 'i-0fff, i-0123, i-0eee' do not exist", true},
		{"i-0123", ec2 + "ID 'i-0fff' does not exist", false},
		{"i-0123", ec2 + "IDs 'i-0fff, i-0eee' do not exist", false},
		{"i-0123", ec2 + "ID 'i-01234' does not exist", false},
		{"i-0123", ec2 + "ID 'i-012' does not exist", false},
		{"i-0123", ec2 + "IDs 'i-0fff, i-0123", false},
		{"i-0123", ec2 + "ID 'i-0fff' does not exist, while detaching from i-0123", false},
		{"i-0123", says + "instance i-0123: InvalidInstanceID.NotFound", false},
		{"", ec2 + "ID 'i-0123' does not exist", false},
		{gce, says + "googleapi: Error 404: The resource 'projects/p/zones/other/instances/c' was not found", false},
		{gce, says + "googleapi: Error 404: The resource '" + gce + "' was not found", true},
		{"c", says + "The Resource 'Microsoft.Compute/virtualMachines/c' under resource group 'g' was not found", true},
		{"12", says + "could not find server 12", true},
		{"i-0123", says + `node "i-0123" not found`, true},
		{"1", says + "could not find server 12", false},
		{gce, says + "The resource 'projects/p/zones/z/disks/c' was not found", false},
		{"c", says + "instance not found", false},
		{"c", says + `secret "csi-node-secret" not found`, false},
		{"c", says + "could not find server certificate", false},
		{"c", says + "instance profile not found", false},
		{"c", says + "volume v1 on node c not found", false},
		{"i-0123", says + "volume v1 on instance i-0123 not found", false},
		{"c", says + `node "c" not found`, false},
		{"4711", says + `failed to find VirtualMachine for node:"4711". Error: node wasn't found`, false},
		{"i-0123", says + `could not detach from node "i-0123": secret "cloud" not found`, false},
		{"i-0123", `node "i-0123" not found`, false},
		{"c", "", false},
	} {
		want := "forget-attachment? await-workload"
		if c.gone {
			want = "forget-attachment await-workload"
		}
		cases[c.nodeID+" "+c.answer] = planned{func(f *snapshot.Snapshot, s *check.Settings) {
			a := f.Attachments.Get("", "csi-1")
			a.Node, a.NodeID, a.Deleted, a.DetachError.Message, s.Fenced = "c", c.nodeID, f.Now, c.answer, []string{"c"}
		}, want}
	}
	wantActions(t, twoNodes, cases)
}

func TestOnlyOurTaintLeavesANodeShownClean(t *testing.T) {
	wantActions(t, func() *snapshot.Snapshot {
		facts := twoNodes()
		node := facts.Nodes.Get("", "b")
		node.OutOfService, node.Fenced = true, true
		facts.Hosts = []*snapshot.Host{{Name: "b", PodListComplete: true, Kubelets: []*snapshot.Kubelet{{Root: "/k"}}}}
		return facts
	}, map[string]planned{
		"clean":          {nil, "untaint-node"},
		"someone else's": {func(f *snapshot.Snapshot, _ *check.Settings) { f.Nodes.Get("", "b").Fenced = false }, ""},
		"not seen":       {func(f *snapshot.Snapshot, _ *check.Settings) { f.Hosts = nil }, ""},
		"silent": {func(f *snapshot.Snapshot, _ *check.Settings) {
			f.Leases.Get("", "b").Renewed = f.Now.Add(-20 * time.Second)
		}, ""},
		"an old mount": {func(f *snapshot.Snapshot, _ *check.Settings) {
			old := staged(ebs, volumeB, 0)
			old.InUse = false
			f.Hosts[0].Mounts = []*snapshot.Mount{old}
		}, ""},
	})
}

func TestAtAnUninstallTheTaintLeavesANodeThatIsOffAndEmpty(t *testing.T) {
	leaving := func(_ *snapshot.Snapshot, s *check.Settings) { s.Uninstalling, s.FenceCheck = true, true }
	wantActions(t, func() *snapshot.Snapshot {
		facts := twoNodes()
		node := facts.Nodes.Get("", "b")
		node.OutOfService, node.Fenced, node.Ready = true, true, "Unknown"
		return facts
	}, map[string]planned{
		"off and empty":  {leaving, "untaint-node"},
		"staying":        {func(_ *snapshot.Snapshot, s *check.Settings) { s.FenceCheck = true }, ""},
		"no fence check": {func(_ *snapshot.Snapshot, s *check.Settings) { s.Uninstalling = true }, ""},
		"still has a disk": {func(f *snapshot.Snapshot, s *check.Settings) {
			leaving(f, s)
			attachmentOnB(f).PV = "another"
		}, ""},
	})
}

func TestAFailoverSaysWhatCannotBeTakenBack(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*snapshot.Pod, *snapshot.PVC)
		want bool
	}{
		"a controller's pod": {func(*snapshot.Pod, *snapshot.PVC) {}, false},
		"a bare pod":         {func(p *snapshot.Pod, _ *snapshot.PVC) { p.Owner = snapshot.Ref{} }, true},
		"an ephemeral claim": {func(p *snapshot.Pod, c *snapshot.PVC) { c.Owner = p.Ref }, true},
		"already deleted":    {func(p *snapshot.Pod, c *snapshot.PVC) { c.Owner, p.Deleted = p.Ref, p.Created.Add(time.Second) }, false},
	} {
		facts := twoNodes()
		facts.Leases.Get("", "a").Renewed = facts.Now.Add(-time.Hour)
		pod := facts.Pods.All()[0]
		pod.Owner = snapshot.Ref{Kind: snapshot.KindStatefulSet, Namespace: pod.Namespace, Name: "db"}
		c.edit(pod, facts.PVCs.All()[0])
		plan := cause.Catalog().NewPass(facts, check.Settings{FenceCheck: true}).Diagnose().Findings[0].Plan
		if len(plan) < 2 || plan[1].Irreversible != c.want {
			t.Errorf("%s: the plan is %+v", name, plan)
		}
	}
}

func TestATaintSaysWhatItEndsBeside(t *testing.T) {
	for name, c := range map[string]struct {
		volume snapshot.PodVolume
		owner  string
		want   bool
	}{
		"a bare pod with no claim":     {},
		"a bare pod on a shared one":   {volume: snapshot.PodVolume{Name: "v", PVC: "shared"}, want: true},
		"a controller's pod on it":     {volume: snapshot.PodVolume{Name: "v", PVC: "shared"}, owner: "web"},
		"an ephemeral claim, not seen": {volume: snapshot.PodVolume{Name: "v", PVC: "other-v"}, owner: "web", want: true},
	} {
		facts := twoNodes()
		facts.Leases.Get("", "a").Renewed = facts.Now.Add(-time.Hour)
		delete(facts.Listed, snapshot.KindPVC)
		pod := facts.Pods.All()[0]
		pod.Owner = snapshot.Ref{Kind: snapshot.KindStatefulSet, Namespace: pod.Namespace, Name: "db"}
		other := *pod
		other.Name, other.UID, other.Owner.Name, other.Volumes = "other", "other", c.owner, []snapshot.PodVolume{c.volume}
		facts.Pods.Put(&other)
		plan := cause.Catalog().NewPass(facts, check.Settings{FenceCheck: true}).Diagnose().Findings[0].Plan
		if len(plan) == 0 || plan[0].Irreversible != c.want {
			t.Errorf("%s: the plan is %+v", name, plan)
		}
	}
}
