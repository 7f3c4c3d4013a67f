package device_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// This package is public, and so cannot import the profiles.
func TestTheDriversProfilesAgree(t *testing.T) {
	handles := map[string]string{
		"ebs.csi.aws.com":          "vol-0123456789abcdef0",
		"pd.csi.storage.gke.io":    "projects/p/zones/z/disks/d",
		"disk.csi.azure.com":       "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/d",
		"cinder.csi.openstack.org": "c1d2e3f4-5a6b-4c7d-8e9f-0a1b2c3d4e5f",
		"csi.vsphere.vmware.com":   "c1d2e3f4-5a6b-4c7d-8e9f-0a1b2c3d4e5f",
	}
	var profiled []string
	for _, p := range driver.All() {
		if p.Identity == "" {
			continue
		}
		for _, name := range p.Names.All() {
			profiled = append(profiled, strings.TrimPrefix(strings.ToLower(name), "kubernetes.io/"))
		}
		needs, err := device.NeedsContext(device.Volume{Driver: p.Name, Handle: handles[p.Name]})
		if err != nil || needs != (p.Identity == driver.ByAttachment) {
			t.Errorf("%s is identified by its %s, yet needs a publish context: %v, %v", p.Title, p.Identity, needs, err)
		}
	}
	slices.Sort(profiled)
	if diff := cmp.Diff(slices.Compact(profiled), slices.Sorted(slices.Values(device.DriversWithRules()))); diff != "" {
		t.Errorf("drivers (-profiles +rules):\n%s", diff)
	}
}

func TestANodeLocalEBSVolumeGoesByItsVolumeID(t *testing.T) {
	v := device.Volume{Driver: "ebs.csi.aws.com", Handle: "local-ebs://dev/xvdbz"}
	machine := &device.Machine{Disks: []*device.Disk{{
		Block: device.Block{Name: "nvme1n1", Path: "/dev/nvme1n1"},
		Model: "Amazon Elastic Block Store", Serial: "vol0123456789abcdef0",
	}}}
	if answer, err := machine.Find(v); err != nil || answer.Verdict != device.Unknown {
		t.Errorf("with no volumeID: %s, %v", answer.Verdict, err)
	}
	v.Context = map[string]string{"volumeID": "vol-0123456789abcdef0", "devicePath": "/dev/xvdbz"}
	if answer, err := machine.Find(v); err != nil || answer.Device != "/dev/nvme1n1" {
		t.Errorf("with its volumeID: %s %q, %v", answer.Verdict, answer.Device, err)
	}
}
